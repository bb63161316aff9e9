/* Every byte of a scrape that does not depend on a reading, rendered when the series change. */
#pragma once

#include "syntax.h"

/* A part of the layout's text. */
struct span {
    uint32_t start, length;
};

/* The values that are not series of the collector. */
enum figure {
    FIGURE_ONE,
    FIGURE_READINGS,
    FIGURE_READ_ERRORS,
    FIGURE_READ_DURATION,
    FIGURE_GROUPS,
    FIGURE_DESCRIPTORS,
    FIGURE_RELOAD_SUCCESSFUL,
    FIGURE_RELOAD_TIME,
    FIGURE_CPU_TIME, /* from here on, they need the process's usage */
    FIGURE_START_TIME,
    FIGURE_RESIDENT_BYTES,
    FIGURE_VIRTUAL_BYTES,
    FIGURE_OPEN_DESCRIPTORS,
    FIGURE_MAX_DESCRIPTORS,
    FIGURE_COUNT,
};

enum block_kind { BLOCK_SERIES, BLOCK_UP, BLOCK_PROBLEMS, BLOCK_SKIPPED, BLOCK_FIGURE };

struct line {
    struct span prefix;
    const void *source; /* by the block's kind: a series, a health, a size_t or nothing */
};

/* One family. */
struct block {
    enum block_kind kind;
    enum figure figure;
    struct span headers[2]; /* text, OpenMetrics */
    size_t first_line, line_count;
};

struct layout {
    struct buffer text;
    struct arena arena;
    ARRAY(struct block) blocks;
    ARRAY(struct line) lines;
};

/* Points into the snapshot, and holds for as long as its generation. */
struct layout layout_build(const struct snapshot *snapshot);
void layout_free(struct layout *layout);

struct labels health_labels(const struct health *health);
