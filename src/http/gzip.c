#include "gzip.h"

#include "base/memory.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <stdlib.h>

/* Level 0 encodes in one pass, with a Huffman code that is made beforehand. One scrape is much like
 * the next, so a code made for an earlier one packs as tightly as level 1 does in two passes. */
struct gzip {
    size_t fitted_length;   /* of the text that the code was made for; 0 if there is none */
    uint64_t edition;       /* of the last preamble */
    struct buffer preamble; /* the gzip header, and that preamble's blocks */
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

/* Starts a gzip stream and leaves it open, or appends its last blocks. */
static bool deflate(struct gzip *gzip, uint8_t *text, size_t length, bool last, struct buffer *out)
{
    /* Text that does not shrink is stored as it is, with 5 bytes for each block of 64 KiB. The gzip
     * header takes 10 more. */
    size_t room = length + length / 1024 + 64;
    struct isal_zstream *stream = &gzip->stream;
    isal_deflate_stateless_init(stream);
    if (gzip->fitted_length)
        stream->hufftables = &gzip->code;
    stream->gzip_flag = last ? IGZIP_DEFLATE : IGZIP_GZIP;
    stream->flush = last ? NO_FLUSH : FULL_FLUSH; /* which ends on a byte, for others to follow */
    stream->end_of_stream = last;
    stream->next_in = text;
    stream->avail_in = (uint32_t)length;
    stream->next_out = (uint8_t *)buffer_reserve(out, room);
    stream->avail_out = (uint32_t)room;
    if (isal_deflate_stateless(stream) != COMP_OK)
        return false;
    out->length += stream->total_out;
    return true;
}

static bool keep_preamble(struct gzip *gzip, const struct rendering *rendering)
{
    if (gzip->preamble.length && gzip->edition == rendering->edition)
        return true;
    uint8_t *text = (uint8_t *)rendering->text.data;
    gzip->edition = rendering->edition;
    gzip->preamble.length = 0;
    gzip->preamble_crc = crc32_gzip_refl(0, text, rendering->preamble);
    return deflate(gzip, text, rendering->preamble, false, &gzip->preamble);
}

static void put_little_endian(struct buffer *out, uint32_t value)
{
    for (int shift = 0; shift < 32; shift += 8)
        buffer_putc(out, (char)(value >> shift));
}

bool gzip_compress(struct gzip *gzip, struct rendering *rendering, struct buffer *out)
{
    if (rendering->text.length > INT32_MAX)
        return false;
    uint8_t *rest = (uint8_t *)buffer_text(&rendering->text) + rendering->preamble;
    size_t length = rendering->text.length - rendering->preamble, before = out->length;
    fit_code(gzip, rest, length);
    if (!keep_preamble(gzip, rendering))
        return false;
    buffer_append(out, gzip->preamble.data, gzip->preamble.length);
    if (!deflate(gzip, rest, length, true, out)) {
        out->length = before;
        return false;
    }
    /* ISA-L's own trailer would leave the preamble out. */
    put_little_endian(out, crc32_gzip_refl(gzip->preamble_crc, rest, length));
    put_little_endian(out, (uint32_t)rendering->text.length);
    return true;
}
