/* Collects a file's errors, so that they come out together and in the order of their lines. */
#pragma once

#include "base/log.h"

struct report {
    struct arena arena; /* also holds whatever else is needed only while the file is read */
    ARRAY(struct report_error) errors;
};

void report_add(struct report *report, unsigned line, const char *format, ...) PRINTF_LIKE(3);

/* Moves the errors into `notes` and frees the report. True if there were none. */
bool report_finish(struct report *report, const char *file, struct notes *notes);
