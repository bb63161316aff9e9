/* An event is silent while all its series are shown and 0. Most tracepoints stay that way, so a
 * scrape keeps the text of the CPUs' silent events in its preamble. */
#pragma once

#include "series/frame.h"

typedef ARRAY(const struct series_id *) id_list;

/* Their series in order, and then NULL. The list is on the heap. */
id_list silent_find(struct sample_span events);
