#pragma once

#include "command.h"

enum verb { VERB_SERVE, VERB_CHECK, VERB_LIST, VERB_DESCRIBE, VERB_DOCTOR, VERB_STAT, VERB_COUNT };

struct arguments {
    struct arena arena;
    enum verb verb;
    bool verb_given, help, version;
    enum log_level log_level;
    enum log_format log_format;
    struct invocation invocation;
};

/* The caller frees the arena, also on failure. */
bool arguments_parse(struct arguments *arguments, int argc, char **argv, struct error *err);
void arguments_print_help(const struct arguments *arguments);
