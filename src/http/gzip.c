#include "gzip.h"

#include "base/memory.h"

#include <isa-l/igzip_lib.h>
#include <stdlib.h>

struct gzip {
    struct isal_zstream stream;
    uint8_t level_buffer[ISAL_DEF_LVL1_SMALL];
};

struct gzip *gzip_new(void)
{
    return xcalloc(1, sizeof(struct gzip));
}

void gzip_free(struct gzip *gzip)
{
    free(gzip);
}

bool gzip_compress(struct gzip *gzip, struct buffer *text, struct buffer *out)
{
    if (text->length > INT32_MAX)
        return false;
    /* Text that does not shrink is stored as it is, with 5 bytes for each block of 64 KiB. The gzip
     * header and trailer take 18 more. */
    size_t room = text->length + text->length / 1024 + 64;
    struct isal_zstream *stream = &gzip->stream;
    isal_deflate_stateless_init(stream);
    stream->level = 1;
    stream->level_buf = gzip->level_buffer;
    stream->level_buf_size = sizeof gzip->level_buffer;
    stream->gzip_flag = IGZIP_GZIP;
    stream->end_of_stream = 1;
    stream->next_in = (uint8_t *)buffer_text(text);
    stream->avail_in = (uint32_t)text->length;
    stream->next_out = (uint8_t *)buffer_reserve(out, room);
    stream->avail_out = (uint32_t)room;
    if (isal_deflate_stateless(stream) != COMP_OK)
        return false;
    out->length += stream->total_out;
    return true;
}
