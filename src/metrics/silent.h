/* An event is silent while all its series are shown and 0. Most tracepoints stay that way, so a
 * scrape keeps the text of the CPUs' silent events in its preamble. */
#pragma once

#include "series/frame.h"

/* Lists their series in order, then NULL, and returns how many there are. `silent` needs room for
 * one more than `events` has. */
size_t silent_find(struct sample_span events, const struct series_id **silent);
