/* What names a series: its family, its target and its labels. */
#pragma once

#include "targets/targets.h"

enum { MOST_FAMILY_LABELS = 5 };

enum family_type { FAMILY_COUNTER, FAMILY_GAUGE, FAMILY_INFO };

/* A metric family. It is told from others by its address, so define each one once. */
struct family {
    const char *name, *help;
    enum family_type type;
    const char *labels[MOST_FAMILY_LABELS];
    bool scoped;      /* the name follows "pmu_SCOPE_", and the target's labels follow its own */
    const char *unit; /* only where the series are events: "" for plain numbers */
};

/* The families that more than one file needs. */
extern const struct family family_events, family_seconds, family_bytes, family_joules, family_level,
    family_raw_events, family_enabled, family_running, family_slots, family_detail_slots,
    family_cause_slots, family_metric, family_event_up, family_metric_up, family_cgroup_info,
    family_workload_info, family_cpu_info, family_machine_info, family_targets_skipped,
    family_pattern_matches;

struct text_piece {
    const char *bytes;
    size_t length;
};

/* It only points to its labels and its text, so that the series of many targets can share them. */
struct series_id {
    const struct family *family;
    const struct target *target; /* NULL for a series about the exporter or the whole machine */
    const char *const *labels;   /* a value for each of the family's; make them with LABELS */
    /* Once it is kept: the series as Prometheus writes it, up to the value. The tail has the
     * target's labels, and is NULL unless the family is scoped. */
    const struct text_piece *head, *tail;
};

#define LABELS(...) ((const char *[MOST_FAMILY_LABELS]){__VA_ARGS__})

/* The one order of series, in which a family's are side by side. 0 means the same series. */
int series_id_compare(const struct series_id *left, const struct series_id *right);

/* By their scopes and families alone. */
int series_id_compare_families(const struct series_id *left, const struct series_id *right);

/* By the values of their own labels alone. A list comes before the longer ones that it begins. */
int series_id_compare_labels(const struct series_id *left, const struct series_id *right);

/* The value of one of the family's own labels, or NULL if it has none of that name. */
const char *series_id_label(const struct series_id *id, const char *name);

struct label {
    const char *name, *value;
};

typedef ARRAY(struct label) label_list;

/* The target's labels come last, so that neighbouring lines differ only at their ends. */
label_list series_id_labels(struct arena *arena, const struct series_id *id);
const char *series_id_name(struct arena *arena, const struct series_id *id);

const char *const *series_labels_copy(struct arena *arena, const char *const *labels);

/* The head for a series, and the tail for all of a target's. */
const struct text_piece *series_head_of(struct arena *arena, const struct series_id *id);
const struct text_piece *series_tail_of(struct arena *arena, const struct target *target);

/* The head and the tail together: `name{label="value"} `. */
const char *series_id_text(struct arena *arena, const struct series_id *id);
