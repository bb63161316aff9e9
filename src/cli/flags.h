/* The commands and flags, as tables that both the parser and the help read. */
#pragma once

#include "arguments.h"

struct verb_info {
    const char *name, *operands, *help;
    size_t fewest_operands, most_operands;
};

enum flag {
    FLAG_CONFIG,
    FLAG_LISTEN,
    FLAG_METRICS_PATH,
    FLAG_SYSTEMD_SOCKET,
    FLAG_SYNTAX_ONLY,
    FLAG_RECORD,
    FLAG_EVENTS,
    FLAG_PRESET,
    FLAG_METRICS,
    FLAG_INTERVAL,
    FLAG_REPEAT,
    FLAG_ROOT,
    FLAG_CATALOG,
    FLAG_JSON,
    FLAG_LOG_LEVEL,
    FLAG_LOG_FORMAT,
    FLAG_VERSION,
    FLAG_HELP,
    FLAG_COUNT,
};

struct flag_info {
    const char *name;
    char letter;       /* or 0 */
    unsigned verbs;    /* a bit for each that takes it */
    const char *value; /* or NULL */
    const char *help;
};

extern const struct verb_info verb_table[VERB_COUNT];
extern const struct flag_info flag_table[FLAG_COUNT];
