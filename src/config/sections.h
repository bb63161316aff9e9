/* What the sections of a file mean, and the rules that hold between them. */
#pragma once

#include "ini_file.h"

#include "config/config.h"

/* Stores a file's sections in `config`, over its defaults, and reports every mistake. */
void sections_apply(struct config *config, const ini_file *sections,
                    struct diagnostics *diagnostics);
