/* The shape of an INI file: sections, keys and values, with no meaning given to them yet. */
#pragma once

#include "report.h"

struct entry {
    const char *key;
    /* Without comments. It keeps a "\n" for each line that it spans, and their indents, so that a
     * place in the value gives a place in the file. */
    const char *value;
    unsigned line, column; /* where the value starts, from 1 */
};

struct section {
    const char *header; /* between the brackets; NULL for what comes before the first */
    unsigned line;
    ARRAY(struct entry) entries;
};

typedef ARRAY(struct section) document;

/* Reads decoded text, which it changes. The result lives in the report's arena. */
document document_read(char *text, struct report *report);
