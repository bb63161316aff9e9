#pragma once

#include "document.h"

#include "config/config.h"

/* Lays a file's sections over the defaults in `config`, and checks that they agree. */
void sections_apply(struct config *config, const document *sections, struct report *report);
