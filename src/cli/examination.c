#include "examination.h"

#include <stdarg.h>

void finding_add(struct examination *exam, const char *check, enum severity severity,
                 const char *remedy, const char *format, ...)
{
    static const char *const names[] = {"ok", "warning", "problem"};
    va_list arguments;
    va_start(arguments, format);
    const char *detail = arena_vprintf(exam->arena, format, arguments);
    va_end(arguments);
    json_array_append_new(exam->findings,
                          json_pack("{ss ss so so}", "check", check, "status", names[severity],
                                    "detail", json_text(detail), "remedy",
                                    json_text(severity == SEVERITY_OK ? NULL : remedy)));
}
