/* Holds every series and its total, and decides which can be shown. Totals live here rather than
 * with whatever counts, so that reopening and regrouping never show.
 *
 * A collector declares each part that it will add to a series, and then reports on every one of
 * them at each reading. The store has no lock of its own. */
#pragma once

#include "series/frame.h"
#include "series/part.h"
#include "targets/pod_logs.h"

struct store;
struct series;

struct store *store_new(void);

/* Frames may outlive it. */
void store_free(struct store *store);

/* A part to declare. The id is copied. The rest is borrowed until the part is removed. */
struct part {
    struct series_id id;
    double scale;          /* of its amounts. If a series' scale changes, its total is converted. */
    struct health *health; /* goes down whenever the series is withheld; or NULL */

    /* For an input of a formula. */
    const struct plan_formula *formula;
    uint64_t since; /* when the input starts counting */

    string_list sections; /* the names of those that asked for it; they are copied */
};

/* Finds or makes the series, which from now on expects one more report at each reading. Returns
 * NULL if the series has a formula with other inputs. */
struct series *store_add_part(struct store *store, const struct part *part);

/* A series that has no part left by the next frame leaves it. */
void store_remove_part(struct store *store, struct series *series);

/* A workload that loses its last part keeps its totals until they expire, in case it returns. */
struct grace {
    uint64_t expires;
    bool ended; /* its totals are final, so they are shown meanwhile */
};

/* For the workloads that lose their parts from now on. */
void store_set_grace(struct store *store, struct grace grace);

/* Stops showing the last totals of a scope's ended workloads. They are still kept. */
void store_hide_ended(struct store *store, enum scope scope);

/* The same for one workload, which is there again but is not counted. */
void store_hide_workload(struct store *store, enum scope scope, const char *name);

/* A series that has no target and takes no reports. It stays until its family is cleared. */
struct series *store_set_constant(struct store *store, struct series_id id, uint64_t value);
void store_clear_family(struct store *store, const struct family *family);

/* An info series about a target, in place of any other of its family. It is shown for as long as
 * the target's other series are. */
void store_set_info(struct store *store, struct series_id id);

/* Names the pods and their containers, which the kubelet only does after it has made their cgroups.
 * A name stays when the logs go. Returns whether some pod is still without one. */
bool store_name_pods(struct store *store, const struct pod_logs *logs);

/* An event has one pmu_event_up for each scope and PMU, with the group and the help that it was
 * first declared with. The health lasts as long as the store. Finding it may give NULL. */
struct health *store_declare_health(struct store *store, enum scope scope, const char *pmu,
                                    const char *event, const char *group, const char *help);
struct health *store_find_health(struct store *store, enum scope scope, const char *pmu,
                                 const char *event);

/* A metric's pmu_metric_up, which is made if there is none. */
struct health *store_metric_health(struct store *store, enum scope scope, const char *pmu,
                                   const char *metric, const char *help);

/* A part's report. A counter adds the amounts to its total; a gauge is the sum of the latest. */
void series_add(struct series *series, wide amount, const struct part_report *report);
void series_add_input(struct series *series, size_t input, double amount,
                      const struct part_report *report);

/* Starts loading a series into the CPU's cache, which it has left since the last scrape. Call it a
 * few series ahead of the one in hand. */
void series_prefetch(const struct series *series);

/* Withholds from this reading the series of these sections that should have a part on the CPU. */
void store_miss_cpu(struct store *store, const struct machine *machine, const struct cpu *cpu,
                    const string_list *sections);

/* Whether a part was added or removed since the last frame. */
bool store_has_changed(const struct store *store);

/* Ends a reading that began at `now`. The caller holds the frame. */
const struct frame *store_publish(struct store *store, uint64_t now, struct frame_stats stats);

/* The names of all sections of the configuration. They are copied. */
void store_set_sections(struct store *store, const string_list *names);

/* The latest frame, showing only the series that these sections asked for, the info series of their
 * targets, and all that have no target. If no name is a section's, it shows everything. The caller
 * holds it. */
const struct frame *store_select(struct store *store, const struct frame *latest,
                                 const string_list *sections);

/* From the next reading on, metrics leave out all that was read so far. */
void store_restart_windows(struct store *store);
