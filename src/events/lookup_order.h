/* What each operating system's folder provides. */
#pragma once

#include "source.h"

/* Its sources of names, in the order of lookup, ending with NULL. */
extern const struct name_source *const lookup_order[];

/* Fits an event to what this system can count, after its modifiers have been applied. */
void system_adjust_event(struct event_query *query, struct event *event);
