/* What `list` shows. */
#pragma once

#include "base/json.h"
#include "event_tester.h"

/* {"events": [...], "presets": [...], "metrics": [...]}, with those that match any of the globs in
 * their name or, if `in_descriptions`, in their description. */
json_t *listing_make(struct event_tester *tester, const string_list *globs, bool in_descriptions);
