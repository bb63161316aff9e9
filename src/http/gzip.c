#include "gzip.h"

#include "base/memory.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <stdlib.h>

/* Level 0 encodes in one pass, with a Huffman code that is made beforehand. One scrape is much like
 * the next, so a code made for an earlier one packs as tightly as level 1 does in two passes. */
struct gzip {
    size_t fitted_length;   /* of the text that the code was made for; 0 if there is none */
    struct buffer preamble; /* the gzip header, and the last preamble's blocks */
    uint32_t preamble_crc;
    struct isal_hufftables code; /* it can encode any text */
    struct isal_zstream stream;
};

struct gzip *gzip_new(void)
{
    struct gzip *gzip = xrealloc(NULL, sizeof *gzip); /* most of the stream is never touched */
    gzip->fitted_length = 0;
    gzip->preamble = (struct buffer){0};
    return gzip;
}

void gzip_free(struct gzip *gzip)
{
    if (gzip)
        buffer_free(&gzip->preamble);
    free(gzip);
}

/* A text of about the same length is taken to be of the same kind. */
static void fit_code(struct gzip *gzip, uint8_t *text, size_t length)
{
    size_t slack = gzip->fitted_length / 64;
    if (length + slack >= gzip->fitted_length && length <= gzip->fitted_length + slack)
        return;
    struct isal_huff_histogram histogram = {0};
    isal_update_histogram(text, (int)length, &histogram);
    gzip->fitted_length = isal_create_hufftables(&gzip->code, &histogram) == 0 ? length : 0;
}

static bool deflate(struct isal_zstream *stream, uint8_t *text, size_t length, struct buffer *out)
{
    /* Text that does not shrink is stored as it is, with 5 bytes for each block of 64 KiB. A gzip
     * header takes 10 more. */
    size_t room = length + length / 1024 + 64;
    stream->next_in = text;
    stream->avail_in = (uint32_t)length;
    stream->next_out = (uint8_t *)buffer_reserve(out, room);
    stream->avail_out = (uint32_t)room;
    if (isal_deflate_stateless(stream) != COMP_OK)
        return false;
    out->length += stream->total_out;
    return true;
}

/* Level 1 makes a code of its own, so ours stays fitted to the rest. A full flush ends the blocks
 * on a byte, so that any others can follow. */
static bool compress_preamble(struct gzip *gzip, uint8_t *text, size_t length)
{
    gzip->preamble_crc = crc32_gzip_refl(0, text, length);
    isal_deflate_stateless_init(&gzip->stream);
    gzip->stream.level = 1;
    gzip->stream.gzip_flag = IGZIP_GZIP;
    gzip->stream.flush = FULL_FLUSH;
    return deflate(&gzip->stream, text, length, &gzip->preamble);
}

static bool compress_rest(struct gzip *gzip, uint8_t *text, size_t length, struct buffer *out)
{
    fit_code(gzip, text, length);
    isal_deflate_stateless_init(&gzip->stream);
    if (gzip->fitted_length)
        gzip->stream.hufftables = &gzip->code;
    gzip->stream.end_of_stream = 1;
    return deflate(&gzip->stream, text, length, out);
}

static void put_little_endian(struct buffer *out, uint32_t value)
{
    for (int shift = 0; shift < 32; shift += 8)
        buffer_putc(out, (char)(value >> shift));
}

bool gzip_compress(struct gzip *gzip, struct rendering *rendering, struct buffer *out)
{
    if (!rendering->kept)
        gzip->preamble.length = 0;
    if (rendering->text.length > INT32_MAX)
        return false;
    uint8_t *text = (uint8_t *)buffer_text(&rendering->text), *rest = text + rendering->preamble;
    size_t length = rendering->text.length - rendering->preamble, before = out->length;
    if (!gzip->preamble.length && !compress_preamble(gzip, text, rendering->preamble))
        return false;
    buffer_append(out, gzip->preamble.data, gzip->preamble.length);
    if (!compress_rest(gzip, rest, length, out)) {
        out->length = before;
        return false;
    }
    /* ISA-L's own trailer would leave the preamble out. */
    put_little_endian(out, crc32_gzip_refl(gzip->preamble_crc, rest, length));
    put_little_endian(out, (uint32_t)rendering->text.length);
    return true;
}
