#pragma once

#include "base/buffer.h"

/* Appends one ordinary gzip stream. Any bytes are fine, but only an exposition shrinks much. */
void gzip_compress(const char *text, size_t length, struct buffer *out);
