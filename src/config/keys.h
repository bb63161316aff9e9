/* Which keys each kind of section takes. */
#pragma once

#include "ini_file.h"

#include "config/config.h"

enum section_kind {
    SECTION_SERVER,
    SECTION_COLLECTOR,
    SECTION_GROUP,
    SECTION_EVENT,
    SECTION_METRIC,
    SECTION_KIND_COUNT
};

const char *section_kind_name(enum section_kind kind);

/* Stores the section's entries in `target`, the config_* structure of that kind. */
void keys_apply(struct config *config, enum section_kind kind, const struct ini_section *section,
                void *target, struct diagnostics *diagnostics);
