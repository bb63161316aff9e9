/* The configuration as plain data. What names mean on this machine is for `events` and `plan`. */
#pragma once

#include "base/array.h"
#include "base/cpuset.h"
#include "base/log.h"

enum mode { MODE_ALL, MODE_USER, MODE_KERNEL };
enum aggregate {
    AGGREGATE_CPU,
    AGGREGATE_CORE,
    AGGREGATE_PACKAGE,
    AGGREGATE_NUMA_NODE,
    AGGREGATE_MACHINE,
};

struct config_item {
    const char *text;
    unsigned line; /* 0 when it came from no file */
};

typedef ARRAY(struct config_item) config_list;

/* Here and below, a path is already relative to the file, and NULL when not given. */
struct config_server {
    config_list listen;
    const char *metrics_path;
    const char *tls_cert_file, *tls_key_file, *tls_client_ca_file;
    const char *users_file, *token_file;
};

struct config_collector {
    struct cpuset cpus; /* full for "all" */
    bool count_isolated;
    enum aggregate aggregate;
    uint64_t min_interval, rescan_interval;
    uint64_t grace_period; /* how long the series of a departed cgroup or process stay */
    bool raw;
    unsigned reserve_counters;
    config_list catalog;
};

struct config_group {
    const char *name;
    unsigned line;
    config_list presets, metrics;
    config_list events;           /* a braced group is one item */
    config_list optional_presets; /* built in only: counted where the machine has them */
    enum mode mode;
    bool together, pinned, required;
    struct cpuset cpus;
    config_list cpu_model, cgroups, processes;
    const char *pid_file;
    unsigned max_targets;
    int command_pid; /* for `stat`: a child that is about to exec, counted with its children */
};

struct config_event {
    const char *name;
    unsigned line;
    config_list spec;
    const char *help; /* never NULL */
};

struct config_metric {
    const char *name;
    unsigned line;    /* of `expr` */
    const char *expr; /* its syntax is checked */
    uint64_t window;
    const char *help; /* never NULL */
};

struct config {
    struct arena arena;
    const char *file; /* for messages; "built-in" when there is none */
    struct config_server server;
    struct config_collector collector;
    ARRAY(struct config_group) groups; /* the built-in ones when the file has no [group] */
    ARRAY(struct config_event) events;
    ARRAY(struct config_metric) metrics;
};

#define CONFIG_DEFAULT_WINDOW (30 * UINT64_C(1000000000))

/* Reads a file, or with NULL gives the built-in configuration. Returns NULL if anything is wrong,
 * with every error in `notes` as "FILE:LINE: what is wrong". */
struct config *config_load(const char *path, struct notes *notes);

/* The same for bytes in memory. `path` is for messages and relative paths. */
struct config *config_parse(const char *path, const char *bytes, size_t length,
                            struct notes *notes);
void config_free(struct config *config);

/* Appends a group with every default. The pointer holds until the next one is added. */
struct config_group *config_add_group(struct config *config, const char *name);

/* Appends the items of a list as `events` is split: never inside pmu/.../ or {...}. */
bool config_split_events(struct arena *arena, const char *text, unsigned line, config_list *list,
                         struct error *err);

/* By name, ignoring case. NULL if there is none. */
const struct config_event *config_find_event(const struct config *config, const char *name);
const struct config_metric *config_find_metric(const struct config *config, const char *name);

const char *mode_name(enum mode mode);
