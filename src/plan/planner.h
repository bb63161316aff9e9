/* A plan in the making. Sections become wishes, wishes are probed and packed into groups, and
 * what was placed becomes exports and formula sources. */
#pragma once

#include "base/map.h"
#include "plan/plan.h"
#include "presets/presets.h"

/* The kernel allows 2,045, but each open costs more than the last. */
enum { MOST_SOFTWARE_MEMBERS = 1024 };

/* One event that a section wants on one PMU. */
struct wish {
    struct event event;
    const char *help;
    unsigned line;
    bool exported;
    const char *health_label; /* for a hidden input: the name under which its health shows */
    bool optional;            /* left out without a word */
    bool per_core_type;       /* other types of core have a wish of their own */
    struct cpuset cpus;
    const struct error *problem;
    ARRAY(struct plan_group *) groups; /* where it was placed */
};

typedef ARRAY(struct wish *) wish_list;

struct formula_draft {
    struct plan_formula *formula;
    wish_list *inputs;           /* one list for each of the formula's inputs */
    const struct error *problem; /* if it did not compile */
    unsigned line;
    bool optional, from_catalog;
};

struct draft {
    const struct config_group *config;
    struct plan_section *section;
    wish_list wishes;
    ARRAY(wish_list) strict;  /* each is one kernel group or nothing */
    ARRAY(wish_list) related; /* each shares a kernel group if it can */
    ARRAY(struct formula_draft) formulas;
};

struct planner {
    struct plan_request request;
    struct plan *plan;
    struct notes *notes;
    struct arena scratch;
    ARRAY(struct draft *) drafts;    /* pinned sections first, since they shape the others */
    ARRAY(const struct pmu *) cores; /* the core PMUs, or one NULL */
    struct map probed;
};

/* Where a name was asked for. */
struct asker {
    struct planner *planner;
    struct draft *draft;
    const struct pmu *core; /* if set, events of other core PMUs are left out */
    unsigned line;
    bool optional;
};

/* plan.c */
const char *planner_origin(struct planner *planner, unsigned line);
const char *planner_encoding_key(struct planner *planner, const struct event *event);

/* sections.c */
void sections_draft(struct planner *planner);
/* Whether both count the same targets, as all do under `stat -- COMMAND`. */
bool sections_coincide(const struct plan_section *left, const struct plan_section *right);

/* wishes.c. A name that does not resolve gives one wish, with the problem. */
wish_list wishes_add(const struct asker *asker, const char *spec);
wish_list wishes_add_row(const struct asker *asker, const struct preset_row *row);
struct wish *wishes_add_problem(const struct asker *asker, const char *label,
                                const struct error *problem);
void wishes_export(const wish_list *wishes);
void wishes_extend(struct planner *planner, wish_list *list, const wish_list *more);
void wishes_probe(struct planner *planner);

/* gather.c */
void gather_section(struct planner *planner, struct draft *draft);
preset_rows gather_rows(const struct asker *asker, const struct preset *preset);
/* The row of this name in any preset, with that preset's rows in *beside; or NULL. */
const struct preset_row *gather_find_row(const struct asker *asker, const char *name,
                                         enum preset_role role, preset_rows *beside);

/* formulas.c. Each returns the wishes behind the formula. */
wish_list formulas_add_row(const struct asker *asker, const struct preset_row *row,
                           const preset_rows *beside);
bool formulas_add_named(const struct asker *asker, const char *name);

/* literals.c */
double literal_value(const struct machine *machine, const struct pmu *core, const char *name);

/* fit.c */
/* Whether these events run as one group beside the reserved counters and the pinned groups. */
bool fit_runs(struct planner *planner, const struct plan_group *group, const event_list *events);
/* Whether they may be a group at all, even one that must wait for counters. */
bool fit_admits(struct planner *planner, const struct plan_group *group, const event_list *events,
                struct error *err);
/* Opens one event alone. */
bool fit_probe(struct planner *planner, const struct event *event, int cpu, struct error *err);
/* `events` and `more` without repeats, in the order that the kernel needs. */
event_list fit_merge(struct arena *arena, const event_list *events, const event_list *more);
enum group_fit fit_ask(struct group_tester *tester, const struct plan_group *group,
                       const event_list *events, struct error *err);

/* pack.c */
struct plan_group pack_template(struct planner *planner, const struct draft *draft,
                                const struct event *leader);
struct plan_group *pack_add_group(struct planner *planner, const struct plan_group *template,
                                  const event_list *members);
void pack_section(struct planner *planner, struct draft *draft);

/* inherit.c */
void inherit_groups(struct planner *planner, bool pinned);
/* False where only `wanted` would keep these open, and pinned or on more CPUs than it asks. */
bool inherit_may_serve(struct planner *planner, const struct plan_group *group,
                       const struct plan_group *wanted, const event_list *events);
bool inherit_is_open(const struct planner *planner, const struct plan_group *group);
/* Whether the kernel group is open already on all of these CPUs. */
bool inherit_is_open_on(const struct planner *planner, const struct plan_group *group,
                        const struct cpuset *cpus);
void inherit_prune(struct planner *planner);

/* helpers.c */
void helpers_add_timers(struct planner *planner, const struct draft *draft);
void helpers_finish(struct planner *planner);

/* sources.c */
void sources_finish(struct planner *planner, const struct draft *draft);

/* exports.c */
void exports_finish(struct planner *planner);
