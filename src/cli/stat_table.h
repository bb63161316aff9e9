/* What `stat` prints: the change in each series since the last table. */
#pragma once

#include "collector/snapshot.h"

struct stat_table {
    struct arena arena;
    struct map totals; /* as last printed */
    uint64_t time;
    bool json, user_only;
    const char *subject;
};

/* Remembers the totals without printing them. */
void stat_table_start(struct stat_table *table, const struct snapshot *snapshot);
void stat_table_print(struct stat_table *table, const struct snapshot *snapshot);
