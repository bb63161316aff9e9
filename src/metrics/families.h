/* The names and labels of the counted families. */
#pragma once

#include "collector/snapshot.h"

enum { MOST_LABELS = 8 };

struct labels {
    size_t count;
    struct {
        const char *name, *value;
        char number[12]; /* holds the value where that is NULL */
    } items[MOST_LABELS];
};

void labels_add(struct labels *labels, const char *name, const char *value);
void labels_add_number(struct labels *labels, const char *name, int value);
const char *labels_value(const struct labels *labels, size_t index);

/* The place comes last, so that neighbouring lines differ only at their ends. */
struct labels series_labels(const struct series *series);
const char *series_family_name(struct arena *arena, const struct series *series);
const char *series_family_help(const struct series *series);

/* By family, then by labels. For qsort over pointers to series. */
int series_compare(const void *left, const void *right);
