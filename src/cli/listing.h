/* What `list` shows. */
#pragma once

#include "prober.h"

/* {"events": [...], "presets": [...], "metrics": [...]}, with those that match any of the globs in
 * their name or, if `in_descriptions`, in their description. */
json_t *listing_make(struct prober *prober, const string_list *globs, bool in_descriptions);
