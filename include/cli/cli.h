#pragma once

#include "platform/backend.h"

/* The whole program. Returns the exit status. */
int cli_main(int argc, char **argv, struct backend *(*make_backend)(const char *root));
