/* gzip, for speed rather than size. */
#pragma once

#include "base/rendering.h"

/* Working memory, kept between calls so that a scrape allocates nothing. */
struct gzip;

struct gzip *gzip_new(void);
void gzip_free(struct gzip *gzip);

/* Appends one gzip stream to `out`. Fails only for a text of 2 GiB or more. A kept preamble is
 * not compressed again, so always pass the same rendering, and do so after each restart of it. */
bool gzip_compress(struct gzip *gzip, struct rendering *rendering, struct buffer *out);
