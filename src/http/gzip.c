/* A deflate encoder (RFC 1951) for text in which each line resembles the one before. A general
 * compressor spends its time searching for matches and building codes. Here the match is always
 * in the line above and the codes are constant, so a line costs two comparisons and its digits. */
#include "gzip.h"

#include <libdeflate.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>

enum {
    END_OF_BLOCK = 256,
    SYMBOLS = 286,
    DISTANCES = 30,
    SHORTEST_MATCH = 3,
    LONGEST_MATCH = 257,
    WINDOW = 32768,
    LONGEST_CODE = 13,
    HEADER_ROOM = 256,
};

struct code {
    uint16_t bits, length;
};

struct writer {
    unsigned char *at;
    uint64_t pending;
    unsigned count;
};

static struct code symbol_codes[SYMBOLS], distance_codes[DISTANCES], length_codes[16];

/* Decoders demand a complete code: the sum of 2^-length over all symbols is exactly 1. */
static uint16_t symbol_length(int symbol)
{
    if (symbol >= END_OF_BLOCK)
        return symbol == END_OF_BLOCK ? LONGEST_CODE : 8;
    if (symbol >= '0' && symbol <= '9')
        return 4;
    if ((symbol >= 'a' && symbol <= 'z') || symbol == '_' || symbol == ' ' || symbol == '\n')
        return 7;
    return symbol && strchr("\"={},.:-#/", symbol) ? 10 : LONGEST_CODE;
}

static inline uint64_t little_endian(uint64_t word)
{
    return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? word : __builtin_bswap64(word);
}

static uint16_t reverse_bits(unsigned bits, unsigned length)
{
    unsigned reversed = 0;
    for (unsigned i = 0; i < length; i++)
        reversed = reversed << 1 | (bits >> i & 1);
    return (uint16_t)reversed;
}

static void assign_canonical_bits(struct code *codes, size_t count)
{
    unsigned next = 0;
    for (unsigned length = 1; length <= LONGEST_CODE; length++, next <<= 1)
        for (size_t i = 0; i < count; i++)
            if (codes[i].length == length)
                codes[i].bits = reverse_bits(next++, length);
}

static void build_codes(void)
{
    for (int symbol = 0; symbol < SYMBOLS; symbol++)
        symbol_codes[symbol].length = symbol_length(symbol);
    for (int symbol = 0; symbol < DISTANCES; symbol++) /* 12 and 13 span a line of 65 to 128 */
        distance_codes[symbol].length = symbol == 12 || symbol == 13 ? 4 : 5;
    for (int length = 0; length < 16; length++)
        length_codes[length].length = 4;
    assign_canonical_bits(length_codes, 16);
    assign_canonical_bits(symbol_codes, SYMBOLS);
    assign_canonical_bits(distance_codes, DISTANCES);
}

/* Always stores eight bytes, and keeps those that are complete: no branch to mispredict. */
static inline void put_bits(struct writer *writer, uint32_t bits, unsigned count)
{
    const uint64_t pending = writer->pending | (uint64_t)bits << writer->count;
    const uint64_t bytes = little_endian(pending);
    memcpy(writer->at, &bytes, sizeof bytes);
    count += writer->count;
    *writer = (struct writer){writer->at + count / 8, pending >> (count & ~7U), count % 8};
}

static inline void put_code(struct writer *writer, struct code code)
{
    put_bits(writer, code.bits, code.length);
}

/* Lengths and distances are coded alike: 2^fine symbols for each power of two, then extra bits. */
static inline void put_ranged(struct writer *writer, const struct code *codes, unsigned fine,
                              unsigned value)
{
    unsigned extra = 31 - (unsigned)__builtin_clz(value | 1U << fine) - fine;
    const struct code code = codes[(extra << fine) + (value >> extra)];
    put_bits(writer, code.bits | (value & ((1U << extra) - 1)) << code.length, code.length + extra);
}

static inline void put_block_header(struct writer *writer)
{
    put_bits(writer, 1 | 2 << 1, 3); /* the last block, with its own codes */
    put_bits(writer, SYMBOLS - 257, 5);
    put_bits(writer, DISTANCES - 1, 5);
    put_bits(writer, 19 - 4, 4);
    for (int i = 0; i < 19; i++) /* no repeat codes; four bits for each length */
        put_bits(writer, i < 3 ? 0 : 4, 3);
    for (size_t i = 0; i < SYMBOLS + DISTANCES; i++) {
        const struct code *code = i < SYMBOLS ? &symbol_codes[i] : &distance_codes[i - SYMBOLS];
        put_bits(writer, length_codes[code->length].bits, 4);
    }
}

static inline size_t common_length(const char *left, const char *right, size_t most)
{
    size_t length = 0;
    for (uint64_t a, b; length + sizeof a <= most; length += sizeof a) {
        memcpy(&a, left + length, sizeof a);
        memcpy(&b, right + length, sizeof b);
        if (a != b)
            return length + (size_t)__builtin_ctzll(little_endian(a ^ b)) / 8;
    }
    while (length < most && left[length] == right[length])
        length++;
    return length;
}

/* Copies what agrees with the line above. After a difference, both move on to their next quote. */
static inline void put_line(struct writer *writer, const char *above, const char *line,
                            const char *end)
{
    for (const char *at = line; at < end;) {
        size_t left = (size_t)(end - at), distance = (size_t)(at - above);
        size_t length = above < line && distance <= WINDOW
                            ? common_length(at, above, left < LONGEST_MATCH ? left : LONGEST_MATCH)
                            : 0;
        if (length >= SHORTEST_MATCH) {
            put_ranged(writer, symbol_codes + END_OF_BLOCK + 1, 2, (unsigned)length - 3);
            put_ranged(writer, distance_codes, 1, (unsigned)distance - 1);
            at += length;
            above += length;
            if (at == end || length == LONGEST_MATCH)
                continue;
        } else {
            put_code(writer, symbol_codes[(unsigned char)*at++]);
            above++;
        }
        while (at < end && *at != '"')
            put_code(writer, symbol_codes[(unsigned char)*at++]);
        while (at < end && above < line && *above != '"')
            above++;
    }
}

void gzip_compress(const char *text, size_t length, struct buffer *out)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, build_codes);

    buffer_append(out, "\x1f\x8b\x08\0\0\0\0\0\0\xff", 10);
    char *start = buffer_reserve(out, HEADER_ROOM + (length / 8 + 1) * LONGEST_CODE);
    struct writer writer = {.at = (unsigned char *)start};
    put_block_header(&writer);
    for (size_t above = 0, line = 0; line < length;) {
        const char *newline = memchr(text + line, '\n', length - line);
        size_t end = newline ? (size_t)(newline - text) + 1 : length;
        put_line(&writer, text + above, text + line, text + end);
        above = line;
        line = end;
    }
    put_code(&writer, symbol_codes[END_OF_BLOCK]);
    put_bits(&writer, 0, (8 - writer.count % 8) % 8);
    put_bits(&writer, libdeflate_crc32(0, text, length), 32);
    put_bits(&writer, (uint32_t)length, 32);
    out->length += (size_t)((char *)writer.at - start);
}
