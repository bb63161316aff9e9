/* Debian 12's ISA-L for arm64 rewrites its own code as it loads, which the systemd unit's
 * MemoryDenyWriteExecute forbids. So Linux on arm64 compresses with libdeflate. */
#include "../gzip.h"

#include "base/memory.h"

#include <libdeflate.h>
#include <stdlib.h>

struct gzip {
    struct libdeflate_compressor *compressor;
};

struct gzip *gzip_new(void)
{
    struct gzip *gzip = xcalloc(1, sizeof *gzip);
    gzip->compressor = libdeflate_alloc_compressor(1);
    return gzip;
}

void gzip_free(struct gzip *gzip)
{
    if (gzip)
        libdeflate_free_compressor(gzip->compressor);
    free(gzip);
}

/* libdeflate cannot go on from blocks that it made before, so the preamble is compressed anew. */
bool gzip_compress(struct gzip *gzip, struct rendering *rendering, struct buffer *out)
{
    struct buffer *text = &rendering->text;
    if (!gzip->compressor || text->length > INT32_MAX)
        return false;
    size_t room = libdeflate_gzip_compress_bound(gzip->compressor, text->length);
    char *start = buffer_reserve(out, room);
    size_t length =
        libdeflate_gzip_compress(gzip->compressor, buffer_text(text), text->length, start, room);
    out->length += length;
    return length > 0;
}
