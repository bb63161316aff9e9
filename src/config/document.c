/* inih tells keys from malformed lines. By itself it cuts long lines and names, hides empty
 * sections and misreads indented keys, so its reader here deals with those. */
#include "document.h"

#include "lists.h"

#include "base/buffer.h"
#include "base/text.h"
#include "expr/expr.h"

#include <ctype.h>
#include <ini.h>
#include <stdio.h>
#include <string.h>

struct reader {
    struct report *report;
    document sections;
    char *rest;
    unsigned line;
    char *offered; /* the whole line that inih is looking at, until it finds a key there */

    /* The entry that is being read. */
    struct entry entry;
    struct buffer value;
    unsigned last_line;
    char separator;
    size_t open_brackets;
    bool in_terms; /* between the slashes of pmu/.../ */
};

static bool key_is(const struct reader *reader, const char *key)
{
    return reader->entry.key && text_equal_nocase(reader->entry.key, key);
}

static char *skip_blanks(char *text)
{
    return text + strspn(text, " \t");
}

static void cut_comment(char *text, bool formula)
{
    char *at = text;
    for (bool quotes_close = true; *at; at++) {
        bool after_blank = at == text || isblank((unsigned char)at[-1]);
        if (after_blank &&
            (*at == ';' || (*at == '#' && !(formula && expr_starts_with_literal(at)))))
            break;
        if (quotes_close && is_quote(*at) && (after_blank || at[-1] == ',')) {
            size_t length = quoted_length(at);
            quotes_close = length > 0; /* searching again and again would be quadratic */
            at += length ? length - 1 : 0;
        }
    }
    while (at > text && isblank((unsigned char)at[-1]))
        at--;
    *at = '\0';
}

static void extend_value(struct reader *reader, const char *text)
{
    for (; reader->last_line < reader->line; reader->last_line++)
        buffer_putc(&reader->value, '\n');
    buffer_puts(&reader->value, text);
    bool events = key_is(reader, "events") || key_is(reader, "spec");
    for (; *text; text++) {
        if (*text == '(' || *text == '{')
            reader->open_brackets++;
        else if ((*text == ')' || *text == '}') && reader->open_brackets)
            reader->open_brackets--;
        else if (*text == '/' && events)
            reader->in_terms = !reader->in_terms;
    }
}

static void finish_entry(struct reader *reader)
{
    if (reader->entry.key) {
        struct arena *arena = &reader->report->arena;
        reader->entry.value = arena_strdup(arena, buffer_text(&reader->value));
        ARRAY_APPEND(arena, &reader->sections.items[reader->sections.count - 1].entries,
                     reader->entry);
    }
    reader->entry = (struct entry){0};
    reader->value.length = reader->open_brackets = 0;
    reader->in_terms = false;
}

static void start_section(struct reader *reader, char *text)
{
    size_t length = strcspn(text, "]");
    const char *after = text[length] ? skip_blanks(text + length + 1) : NULL;
    if (!after)
        report_add(reader->report, reader->line, "the section header lacks its closing \"]\"");
    else if (*after && *after != ';' && *after != '#')
        report_add(reader->report, reader->line,
                   "\"%.80s\" follows the section header; give it a line of its own", after);
    text[length] = '\0';
    ARRAY_APPEND(&reader->report->arena, &reader->sections,
                 (struct section){.header = text + 1, .line = reader->line});
}

static bool starts_with_key(const struct reader *reader, char *text)
{
    char *end = text;
    while (isalnum((unsigned char)*end) || *end == '_' || *end == '-')
        end++;
    const char *after = skip_blanks(end);
    if (end > text && *after == ':')
        return reader->separator == ':' && isblank((unsigned char)after[1]);
    return end > text && *after == '=' && after[1] != '=';
}

/* A header is told from an IPv6 address or a glob by having nothing attached to its "]". */
static bool starts_with_header(const char *text)
{
    const char *close = *text == '[' ? strchr(text, ']') : NULL;
    return close && (!close[1] || isblank((unsigned char)close[1]));
}

static bool continues_value(const struct reader *reader, char *line)
{
    char *text = skip_blanks(line);
    if (text == line || !reader->entry.key)
        return false;
    return reader->open_brackets || reader->in_terms ||
           !(starts_with_key(reader, text) || starts_with_header(text));
}

/* Returns whether the line is left for inih. */
static bool take_line(struct reader *reader, char *line)
{
    if (continues_value(reader, line)) {
        cut_comment(line, key_is(reader, "expr"));
        if (*line)
            extend_value(reader, line);
        return false;
    }
    char *text = skip_blanks(line);
    if (!*text || *text == ';' || *text == '#')
        return false;
    finish_entry(reader);
    if (*text == '[')
        start_section(reader, text);
    return *text != '[';
}

static char *read_line(char *buffer, int size, void *context)
{
    struct reader *reader = context;
    if (reader->offered)
        report_add(reader->report, reader->line,
                   "\"%.80s\" is not \"key = value\"; to continue the value above, indent the line",
                   skip_blanks(reader->offered));
    reader->offered = NULL;
    while (reader->rest) {
        char *line = strsep(&reader->rest, "\n");
        reader->line++;
        if (take_line(reader, line)) {
            reader->offered = line;
            /* Half of the buffer, since newer versions refuse a line that fills it. */
            snprintf(buffer, (size_t)size, "%.*s\n", size / 2, skip_blanks(line));
            return buffer;
        }
    }
    return NULL;
}

/* inih saw only the start of the line, so the value comes from the reader. */
static int take_key(void *context, const char *section, const char *key, const char *start)
{
    (void)section, (void)start;
    struct reader *reader = context;
    char *separator = reader->offered ? strpbrk(reader->offered, "=:") : NULL;
    if (!separator || !key || !*key)
        return 1;
    char *value = skip_blanks(separator + 1);
    reader->entry = (struct entry){.key = arena_strdup(&reader->report->arena, key),
                                   .line = reader->line,
                                   .column = (unsigned)(value - reader->offered) + 1};
    reader->separator = *separator;
    reader->last_line = reader->line;
    reader->offered = NULL;
    cut_comment(value, key_is(reader, "expr"));
    extend_value(reader, value);
    return 1;
}

document document_read(char *text, struct report *report)
{
    struct reader reader = {.report = report, .rest = text};
    ARRAY_APPEND(&report->arena, &reader.sections, (struct section){0});
    /* Its result names the first malformed line alone; read_line has reported them all. */
    (void)ini_parse_stream(read_line, &reader, take_key, &reader);
    finish_entry(&reader);
    buffer_free(&reader.value);
    return reader.sections;
}
