/* gzip, for speed rather than size. */
#pragma once

#include "base/rendering.h"

/* Working memory, kept between calls so that a scrape allocates nothing. */
struct gzip;

struct gzip *gzip_new(void);
void gzip_free(struct gzip *gzip);

/* Appends one gzip stream to `out`. Fails only for a text of 2 GiB or more. It reuses its last
 * preamble where the rendering's was kept, so give it one rendering, each time that is rendered. */
bool gzip_compress(struct gzip *gzip, struct rendering *rendering, struct buffer *out);
