#include "report.h"

#include "base/text.h"

enum { MOST_ERRORS = 1000 };

struct report_error {
    unsigned line;
    size_t order;
    const char *text;
};

void report_add(struct report *report, unsigned line, const char *format, ...)
{
    if (report->errors.count >= MOST_ERRORS)
        return;
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vprintf(&report->arena, format, arguments);
    va_end(arguments);
    ARRAY_APPEND(&report->arena, &report->errors,
                 (struct report_error){line, report->errors.count, text});
}

static int compare_errors(const void *left, const void *right)
{
    const struct report_error *a = left, *b = right;
    if (a->line != b->line)
        return a->line < b->line ? -1 : 1;
    return a->order < b->order ? -1 : a->order > b->order;
}

bool report_finish(struct report *report, const char *file, struct notes *notes)
{
    bool clean = report->errors.count == 0;
    ARRAY_SORT(&report->errors, compare_errors);
    ARRAY_FOR_EACH (error, &report->errors)
        notes_add(notes, LOG_LEVEL_ERROR, "%s:%u: %s", file, error->line,
                  text_printable(&report->arena, error->text));
    arena_free(&report->arena);
    *report = (struct report){0};
    return clean;
}
