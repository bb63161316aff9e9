/* Which keys each kind of section takes. */
#pragma once

#include "document.h"

#include "config/config.h"

enum kind { KIND_SERVER, KIND_COLLECTOR, KIND_GROUP, KIND_EVENT, KIND_METRIC, KIND_COUNT };

const char *kind_name(enum kind kind);

/* Stores the section's entries in `target`, the config_* structure of that kind. */
void keys_apply(struct config *config, enum kind kind, const struct section *section, void *target,
                struct report *report);

/* The line on which the section gives this key, or 0. */
unsigned key_line(const struct section *section, const char *key);
