#include "syntax.h"

#include "base/clock.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>

void syntax_header(struct buffer *out, const char *name, const char *help, bool openmetrics)
{
    const char *type = "gauge";
    size_t length = strlen(name);
    if (text_ends_with(name, "_total")) {
        type = "counter";
        length -= openmetrics ? strlen("_total") : 0;
    } else if (openmetrics && text_ends_with(name, "_info")) {
        type = "info";
        length -= strlen("_info");
    }
    buffer_printf(out, "# HELP %.*s %s\n# TYPE %.*s %s\n", (int)length, name, help, (int)length,
                  name, type);
}

/* One byte that is not UTF-8 would fail the whole scrape. */
static void put_label_value(struct buffer *out, const char *text)
{
    for (size_t length; *text; text += length ? length : 1) {
        length = text_utf8_length(text);
        if (*text == '\\' || *text == '"')
            buffer_putc(out, '\\');
        if (!length || (unsigned char)*text < ' ')
            buffer_printf(out, "\xef\xbf\xbd%02x", (unsigned char)*text);
        else
            buffer_append(out, text, length);
    }
}

void syntax_prefix(struct buffer *out, const char *name, const struct labels *labels)
{
    buffer_puts(out, name);
    for (size_t i = 0; i < labels->count; i++) {
        buffer_putc(out, i ? ',' : '{');
        buffer_puts(out, labels->items[i].name);
        buffer_puts(out, "=\"");
        put_label_value(out, labels_value(labels, i));
        buffer_putc(out, '"');
    }
    buffer_puts(out, labels->count ? "} " : " ");
}

static char *put_digits(char *at, uint64_t value, int at_least)
{
    int count = 1;
    for (uint64_t bound = 10; count < 20 && value >= bound; bound *= 10)
        count++;
    count = count < at_least ? at_least : count;
    for (int i = count; i-- > 0; value /= 10)
        at[i] = (char)('0' + value % 10);
    return at + count;
}

static char *put_wide(char *at, wide value)
{
    const uint64_t eighteen_digits = SECOND * SECOND;
    if (value <= UINT64_MAX)
        return put_digits(at, (uint64_t)value, 1);
    return put_digits(put_wide(at, value / eighteen_digits), (uint64_t)(value % eighteen_digits),
                      18);
}

char *syntax_integer(char *at, wide value)
{
    at = put_wide(at, value);
    *at++ = '\n';
    return at;
}

char *syntax_nanoseconds(char *at, wide value)
{
    wide seconds = value <= UINT64_MAX ? (uint64_t)value / SECOND : value / SECOND;
    at = put_wide(at, seconds);
    *at++ = '.';
    at = put_digits(at, (uint64_t)(value - seconds * SECOND), 9);
    *at++ = '\n';
    return at;
}

char *syntax_value(char *at, const struct series *series)
{
    if (family_is_gauge(series->family))
        return at + snprintf(at, LONGEST_VALUE, "%.10g\n", series->level + 0.0); /* never -0 */
    if (series->scale == 1)
        return syntax_integer(at, series->total);
    if (series->scale == 1e-9)
        return syntax_nanoseconds(at, series->total);
    return at + snprintf(at, LONGEST_VALUE, "%.17g\n", series_value(series));
}
