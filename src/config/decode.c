#include "decode.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

static const struct replacement {
    const char *typed, *clean;
} replacements[] = {
    {"\r\r\n", "\n"},  {"\r\n", "\n"},  {"\r", "\n"},     {"\f", " "},
    {"\v", " "},       {"\x1a", ""}, /* the end mark of DOS */
    {"\xc2\xa0", " "},               /* a no-break space */
    {"\xa0", " "},                   /* the same in Latin-1 */
    {"\u2007", " "},   {"\u2009", " "}, {"\u202f", " "},  {"\u3000", " "},
    {"\u200b", ""},    {"\ufeff", ""},  {"\u201c", "\""}, {"\u201d", "\""},
};

static void put_utf8(struct buffer *text, uint32_t point)
{
    static const uint32_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    int tail = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    buffer_putc(text, (char)(leads[tail] | point >> (6 * tail)));
    while (tail--)
        buffer_putc(text, (char)(0x80 | (point >> (6 * tail) & 0x3f)));
}

static uint32_t utf16_unit(const char *bytes, bool big_endian)
{
    return (uint32_t)(unsigned char)bytes[!big_endian] << 8 | (unsigned char)bytes[big_endian];
}

/* Not iconv: its UTF-16 is a plug-in that small images leave out. */
static void convert_utf16(const char *bytes, size_t length, bool big_endian, struct buffer *text)
{
    for (size_t at = 0; at + 1 < length; at += 2) {
        uint32_t point = utf16_unit(bytes + at, big_endian);
        uint32_t low = at + 3 < length ? utf16_unit(bytes + at + 2, big_endian) : 0;
        if ((point & 0xfc00) == 0xd800 && (low & 0xfc00) == 0xdc00) {
            point = 0x10000 + ((point & 0x3ff) << 10 | (low & 0x3ff));
            at += 2;
        }
        put_utf8(text, point);
    }
}

static const struct replacement *find_replacement(const char *text)
{
    if (*text >= ' ' && *text <= '~')
        return NULL;
    for (size_t i = 0; i < COUNT_OF(replacements); i++)
        if (text_starts_with(text, replacements[i].typed))
            return &replacements[i];
    return NULL;
}

static bool clean_up(const char *at, const char *end, struct buffer *text)
{
    while (at < end) {
        const struct replacement *replacement = find_replacement(at);
        if (replacement) {
            buffer_puts(text, replacement->clean);
            at += strlen(replacement->typed);
            continue;
        }
        if (iscntrl((unsigned char)*at) && *at != '\n' && *at != '\t')
            return false;
        size_t length = text_utf8_length(at);
        length += !length;
        buffer_append(text, at, length);
        at += length;
    }
    return true;
}

bool decode_text(const char *bytes, size_t length, struct buffer *text, struct error *err)
{
    struct buffer utf8 = {0};
    if (length >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0))
        convert_utf16(bytes, length, bytes[0] == '\xfe', &utf8);
    else if (length)
        buffer_append(&utf8, bytes, length);
    const char *start = buffer_text(&utf8);
    bool clean = clean_up(start, start + utf8.length, text);
    buffer_free(&utf8);
    return clean ||
           FAIL(err, CAUSE_INVALID, "this is binary data, not text; name an INI file in UTF-8");
}
