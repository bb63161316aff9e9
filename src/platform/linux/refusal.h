#pragma once

#include "platform/backend.h"

/* Explains the errno with which the kernel refused one member of a request. */
void refusal_explain(const char *root, const struct group_request *request, size_t member,
                     int number, struct error *err);
