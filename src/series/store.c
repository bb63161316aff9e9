/* Finds series by their identity, keeps them in order, and publishes them. A change costs work only
 * on the targets that it touches: the rest keep their series, their text and their order. */
#include "section_set.h"
#include "series.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Once this many later workloads have left, one goes before its grace period ends. */
enum { MOST_LINGERING = 1024 };

/* All series of one target. It lives in its own memory, with them. */
struct target_series {
    struct target target; /* first, so that a series' id leads here */
    const struct text_piece *tail;
    struct shared_arena *memory;
    series_list series;  /* in order */
    topdown_nodes nodes; /* top-down's among those that have parts, as of the last frame */
    size_t parts;
    bool awaits_name;   /* from the kubelet's logs */
    bool relabelled;    /* since the last frame, it has a new info series */
    bool selected;      /* by the last store_select */
    bool changed;       /* since the last frame */
    struct grace grace; /* as when it last lost a part */
    size_t departure;   /* while it lingers, its number among the workloads that have left */
};

/* Its arrays, and each target's of its series, are on the heap. */
struct store {
    ARRAY(struct target_series *) targets; /* in order */
    struct target_series *untargeted;      /* the last of those: the series that have no target */
    ARRAY(struct series_id *) heads;       /* in order: what the targets of a scope share */
    series_list listed;                    /* what frames have, in order */
    /* A scrape touches every head and health but no labels, and is faster with each kind in its own
     * pages. Frames hold the first two through the series without a target. */
    struct arena *labels, *head_texts, healths;
    struct section_sets section_sets;
    const char *sections; /* the set of all */
    struct grace grace;
    size_t departures;
    uint64_t edition; /* of the next frame */
    uint32_t sequence;
    bool changed;
};

static struct target_series *target_series_new(struct target target)
{
    struct shared_arena *memory = shared_arena_new(0);
    target.name = target.name ? arena_strdup(&memory->arena, target.name) : NULL;
    const struct target_series home = {target, .memory = memory};
    return arena_copy(&memory->arena, &home, sizeof home);
}

/* Frames may hold its memory for longer. */
static void target_series_release(struct target_series *home)
{
    ARRAY_FOR_EACH (series, &home->series)
        formula_state_free((*series)->formula);
    free(home->series.items);
    shared_arena_release(home->memory);
}

static struct arena *held_arena(struct shared_arena *holder)
{
    struct shared_arena *memory = shared_arena_new(0);
    ARRAY_APPEND(&holder->arena, &holder->held, memory);
    return &memory->arena;
}

struct store *store_new(void)
{
    struct store *store = xcalloc(1, sizeof *store);
    store->untargeted = target_series_new(target_unlabelled(SCOPE_COUNT));
    store->labels = held_arena(store->untargeted->memory);
    store->head_texts = held_arena(store->untargeted->memory);
    ARRAY_APPEND(NULL, &store->targets, store->untargeted);
    return store;
}

void store_free(struct store *store)
{
    ARRAY_FOR_EACH (home, &store->targets)
        target_series_release(*home);
    section_sets_free(&store->section_sets);
    arena_free(&store->healths);
    free(store->targets.items);
    free(store->heads.items);
    free(store->listed.items);
    free(store);
}

static struct target_series *home_of(const struct store *store, const struct series *series)
{
    return series->id.target ? (struct target_series *)series->id.target : store->untargeted;
}

/* These two compare items of an array. Those point to a series or its id, and to a target_series or
 * its target. */
static int compare_ids(const void *left, const void *right)
{
    return series_id_compare(*(struct series_id *const *)left, *(struct series_id *const *)right);
}

static int compare_targets(const void *left, const void *right)
{
    return target_compare(*(struct target *const *)left, *(struct target *const *)right);
}

/* The kept labels and head for a scoped family's series, which are the same on every target. */
static struct series_id find_head(struct store *store, struct series_id id)
{
    const struct target scope = target_unlabelled(id.target->scope);
    struct series_id *head = &id;
    id.target = &scope;
    size_t at = ARRAY_SEARCH(&store->heads, &head, compare_ids);
    if (at < store->heads.count && !compare_ids(&store->heads.items[at], &head))
        return *store->heads.items[at];

    id.target = arena_copy(store->labels, &scope, sizeof scope);
    id.labels = series_labels_copy(store->labels, id.labels);
    id.head = series_head_of(store->head_texts, &id);
    head = arena_copy(store->labels, &id, sizeof id);
    ARRAY_INSERT(NULL, &store->heads, at, head);
    return id;
}

static struct series *find_series(struct store *store, struct target_series *home,
                                  struct series_id id)
{
    const struct series_id *key = &id;
    const struct target *target = id.target = id.target ? &home->target : NULL;
    size_t at = ARRAY_SEARCH(&home->series, &key, compare_ids);
    if (at < home->series.count && !compare_ids(&home->series.items[at], &key))
        return home->series.items[at];

    struct arena *arena = &home->memory->arena;
    if (id.family->scoped) {
        id = find_head(store, id);
        id.target = target;
        id.tail = home->tail;
    } else {
        id.labels = series_labels_copy(target ? arena : store->labels, id.labels);
        id.head = series_head_of(target ? arena : store->head_texts, &id);
    }
    struct series *series = ARENA_NEW(arena, struct series);
    *series = (struct series){id, .sample = {.scale = 1, &series->id}};
    ARRAY_INSERT(NULL, &home->series, at, series);
    return series;
}

/* A target's only constants are its info series. */
static void set_info(struct store *store, struct target_series *home, struct series_id id)
{
    struct series *info = find_series(store, home, id);
    if (info->constant)
        return;
    ARRAY_FOR_EACH (series, &home->series)
        if ((*series)->id.family == id.family)
            (*series)->constant = *series == info;
    info->sample.total = 1;
    home->relabelled = store->changed = true;
}

static void name_cgroup(struct store *store, struct target_series *home,
                        const struct cgroup_owner *owner, struct pod_names names)
{
    const char *name = owner->kind == WORKLOAD_POD         ? names.pod
                       : owner->kind == WORKLOAD_CONTAINER ? names.container
                                                           : NULL;
    home->awaits_name =
        *owner->pod_uid && (!names.pod || (owner->kind == WORKLOAD_CONTAINER && !name));
    set_info(store, home,
             (struct series_id){&family_workload_info, &home->target,
                                .labels = LABELS(home->target.name, workload_kind_name(owner->kind),
                                                 name ? name : owner->name,
                                                 names.pod ? names.namespace : "",
                                                 names.pod ? names.pod : "")});
}

/* The search cannot run off the end, as the series without a target come last. */
static struct target_series *find_target(struct store *store, const struct target *target)
{
    size_t at = ARRAY_SEARCH(&store->targets, &target, compare_targets);
    if (!compare_targets(&store->targets.items[at], &target))
        return store->targets.items[at];

    struct target_series *home = target_series_new(*target);
    struct arena *arena = &home->memory->arena;
    home->tail = series_tail_of(arena, target);
    ARRAY_INSERT(NULL, &store->targets, at, home);
    if (target->scope == SCOPE_CGROUP) {
        const struct cgroup_owner owner = cgroup_owner_of(arena, target->name);
        set_info(store, home,
                 (struct series_id){&family_cgroup_info, target,
                                    .labels = LABELS(target->name, owner.unit, owner.pod_uid,
                                                     owner.container_id)});
        name_cgroup(store, home, &owner, (struct pod_names){0});
    }
    return home;
}

/* Reports from the old parts no longer count. */
static void set_parts(struct store *store, struct series *series, uint32_t parts)
{
    struct target_series *home = home_of(store, series);
    series->sample.sequence = series->parts ? series->sample.sequence : store->sequence++;
    home->parts = home->parts + parts - series->parts;
    home->changed = store->changed = true;
    home->grace = store->grace;
    series->parts = parts;
    series->reports = 0;
}

/* Earlier plans may have had the event in other groups. Those series are its neighbours. */
struct health *store_find_health(struct store *store, enum scope scope, const char *pmu,
                                 const char *event)
{
    const series_list *list = &store->untargeted->series;
    const char **labels = LABELS(scope_name(scope), pmu, event);
    const struct series_id *key = &(struct series_id){&family_event_up, .labels = labels};
    for (size_t at = ARRAY_SEARCH(list, &key, compare_ids); at < list->count; at++) {
        labels[3] = list->items[at]->id.labels[3];
        if (compare_ids(&list->items[at], &key) != 0)
            break;
        if (list->items[at]->parts)
            return list->items[at]->sample.health;
    }
    return NULL;
}

/* The first part says what the series is. */
static void adopt(struct arena *arena, struct series *series, const struct part *part)
{
    struct sample *sample = &series->sample;
    series->health = part->health;
    if (part->formula) {
        series->formula = formula_state_bind(series->formula, part->formula, part->since);
        if (part->formula->slots && !series->node)
            series->node =
                arena_copy(arena, &(struct topdown_node){.sample = sample}, sizeof *series->node);
        if (series->node)
            series->node->formula = series->formula;
    } else if (sample->scale != part->scale) {
        sample->total = (wide)fmin(ceil(sample_value(sample) / part->scale), 0x1p127);
        sample->scale = part->scale;
    }
}

struct series *store_add_part(struct store *store, const struct part *part)
{
    struct target_series *home = find_target(store, part->id.target);
    struct series *series = find_series(store, home, part->id);
    if (!series->parts)
        adopt(&home->memory->arena, series, part);
    else if (part->formula && !formula_state_accepts(series->formula, part->formula))
        return NULL;
    series->sections = section_set_add(&store->section_sets,
                                       series->parts ? series->sections : NULL, &part->sections);
    set_parts(store, series, series->parts + 1);
    return series;
}

void store_remove_part(struct store *store, struct series *series)
{
    set_parts(store, series, series->parts - 1);
}

struct series *store_set_constant(struct store *store, struct series_id id, uint64_t value)
{
    struct series *series = find_series(store, store->untargeted, id);
    if (!series->parts)
        set_parts(store, series, 1);
    store->edition += series->sample.total != value;
    series->sample.total = value;
    series->sample.present = series->constant = true;
    return series;
}

void store_clear_family(struct store *store, const struct family *family)
{
    ARRAY_FOR_EACH (series, &store->untargeted->series)
        if ((*series)->id.family == family)
            set_parts(store, *series, 0);
}

void store_set_info(struct store *store, struct series_id id)
{
    set_info(store, find_target(store, id.target), id);
}

bool store_name_pods(struct store *store, const struct pod_logs *logs)
{
    struct arena scratch = {0};
    bool nameless = false;
    ARRAY_FOR_EACH (home, &store->targets) {
        if (!(*home)->awaits_name)
            continue;
        const struct cgroup_owner owner = cgroup_owner_of(&scratch, (*home)->target.name);
        const struct pod_names names = pod_logs_find(logs, &owner);
        if (names.pod)
            name_cgroup(store, *home, &owner, names);
        nameless |= !names.pod;
    }
    arena_free(&scratch);
    return nameless;
}

static struct health *declare_health(struct store *store, struct series_id id, const char *help)
{
    struct series *series = store_set_constant(store, id, 1);
    if (!series->sample.health)
        series->sample.health = ARENA_NEW(&store->healths, struct health);
    struct health *health = series->sample.health;
    bool same = health->help && text_equal(health->help, help);
    *health = (struct health){.help = same ? health->help : arena_strdup(store->labels, help)};
    return health;
}

struct health *store_declare_health(struct store *store, enum scope scope, const char *pmu,
                                    const char *event, const char *group, const char *help)
{
    const struct series_id id = {&family_event_up,
                                 .labels = LABELS(scope_name(scope), pmu, event, group)};
    struct health *health = store_find_health(store, scope, pmu, event);
    return health ? health : declare_health(store, id, help);
}

struct health *store_metric_health(struct store *store, enum scope scope, const char *pmu,
                                   const char *metric, const char *help)
{
    const struct series_id id = {&family_metric_up,
                                 .labels = LABELS(scope_name(scope), pmu, metric)};
    const struct series *series = find_series(store, store->untargeted, id);
    return series->parts ? series->sample.health : declare_health(store, id, help);
}

void store_set_grace(struct store *store, struct grace grace)
{
    store->grace = grace;
}

static void hide_if_ended(struct store *store, struct target_series *home)
{
    if (!home->parts && home->grace.ended) {
        home->grace.ended = false;
        home->changed = store->changed = true;
    }
}

void store_hide_ended(struct store *store, enum scope scope)
{
    ARRAY_FOR_EACH (home, &store->targets)
        if ((*home)->target.scope == scope)
            hide_if_ended(store, *home);
}

void store_hide_workload(struct store *store, enum scope scope, const char *name)
{
    struct target workload = target_unlabelled(scope), *key = &workload;
    workload.name = name;
    size_t at = ARRAY_SEARCH(&store->targets, &key, compare_targets);
    if (!compare_targets(&store->targets.items[at], &key))
        hide_if_ended(store, store->targets.items[at]);
}

/* The first label is the PMU, or is empty for a formula that needs no particular one. */
static bool counts_on(const struct series *series, const struct machine *machine, int cpu)
{
    const struct pmu *pmu = machine_pmu(machine, series->id.labels[0]);
    return pmu ? pmu->kind != PMU_UNCORE && cpuset_has(&pmu->cpus, cpu)
               : series->id.target->scope != SCOPE_UNCORE;
}

void store_miss_cpu(struct store *store, const struct machine *machine, const struct cpu *cpu,
                    const string_list *sections)
{
    ARRAY_FOR_EACH (home, &store->targets)
        if (*home != store->untargeted && target_has_cpu(&(*home)->target, cpu))
            ARRAY_FOR_EACH (item, &(*home)->series) {
                struct series *series = *item;
                if (series->parts && !series->lacks_cpu &&
                    section_set_has_any(series->sections, sections))
                    series->lacks_cpu = counts_on(series, machine, cpu->id);
            }
}

bool store_has_changed(const struct store *store)
{
    return store->changed;
}

/* What the targets that have changed do to the list of series. */
struct relisting {
    series_list added; /* on the heap */
    bool some_dropped;
};

/* Decides which series of a changed target belong in frames. */
static void relist(struct target_series *home, struct relisting *relisting)
{
    bool lingers = home->departure && home->grace.ended;
    home->changed = home->relabelled = false;
    home->nodes.count = 0;
    ARRAY_FOR_EACH (item, &home->series) {
        struct series *series = *item;
        bool is_info = series->id.target && series->constant;
        bool listed =
            series->parts || (is_info && home->parts) || (lingers && (is_info || series->listed));
        if (listed && !series->listed)
            ARRAY_APPEND(NULL, &relisting->added, series);
        relisting->some_dropped |= series->listed && !listed;
        series->listed = listed;
        if (series->parts && series->node)
            ARRAY_APPEND(&home->memory->arena, &home->nodes, series->node);
        if (series->parts)
            continue;
        formula_state_free(series->formula);
        series->formula = NULL;
        series->sample.present = is_info || (series->sample.present && listed &&
                                             series->id.family->type == FAMILY_COUNTER);
    }
    topdown_arrange(&home->nodes);
}

/* Starts or ends a workload's grace period, if it is time to. `earlier` workloads had left by the
 * last frame, so however many leave at once, each is shown in one more. */
static void watch_grace(struct store *store, struct target_series *home, uint64_t now,
                        size_t earlier)
{
    if (home->changed)
        home->departure = !home->parts && home->target.name ? ++store->departures : 0;
    if (home->departure &&
        (home->grace.expires <= now || home->departure + MOST_LINGERING <= earlier)) {
        home->departure = 0;
        home->changed = store->changed = true;
    }
}

/* Drops the series that are no longer listed, and merges in the new. The merge goes from the back,
 * so that each of the others moves once and few are compared. */
static void update_list(series_list *listed, struct relisting *relisting)
{
    series_list *added = &relisting->added;
    size_t end = relisting->some_dropped ? 0 : listed->count;
    for (size_t i = end; i < listed->count; i++)
        if (listed->items[i]->listed)
            listed->items[end++] = listed->items[i];
    listed->count = end;
    ARRAY_SORT(added, compare_ids);
    ARRAY_FOR_EACH (series, added)
        ARRAY_APPEND(NULL, listed, *series);
    while (added->count) {
        struct series *series = added->items[--added->count];
        size_t at = array_search((const void *)listed->items, end, sizeof series,
                                 (const void *)&series, compare_ids);
        memmove(listed->items + at + added->count + 1, listed->items + at,
                (end - at) * sizeof series);
        listed->items[at + added->count] = series;
        end = at;
    }
    free(added->items);
}

/* Copies a health into the frame, and readies it for the next reading. */
static void publish_health(struct store *store, struct arena *arena, struct sample *sample,
                           struct health *copy)
{
    struct health *health = sample->health;
    store->edition += health->shown != health->problem;
    health->shown = health->problem;
    *copy = *health;
    sample->health = copy;
    copy->why = health->problem ? arena_strdup(arena, health->why) : "";
    sample->total = !health->problem;
    health->problem = health->lasting ? health->problem : CAUSE_NONE;
    health->enabled = health->running = 0;
}

const struct frame *store_publish(struct store *store, uint64_t now, struct frame_stats stats)
{
    size_t earlier = store->departures, kept = 0;
    struct relisting relisting = {0};
    store->edition += store->untargeted->changed;
    ARRAY_FOR_EACH (home, &store->targets) {
        watch_grace(store, *home, now, earlier);
        if ((*home)->changed || (*home)->relabelled)
            relist(*home, &relisting);
        if (*home != store->untargeted) /* those take no reports */
            series_settle(&(*home)->series, &(*home)->nodes, now);
    }
    update_list(&store->listed, &relisting);
    store->changed = false;

    size_t count = store->listed.count, most_health = store->untargeted->series.count;
    struct shared_arena *memory =
        shared_arena_new(count * sizeof(struct sample) + most_health * sizeof(struct health));
    ARRAY_FOR_EACH (item, &store->targets) {
        struct target_series *home = *item;
        /* Only cgroups and resctrl's groups are without number. Other targets keep their totals for
         * when they return. */
        if (!home->parts && !home->departure && home->target.name &&
            home->target.scope != SCOPE_PROCESS) {
            target_series_release(home);
            continue;
        }
        store->targets.items[kept++] = home;
        home->memory->holders++;
        ARRAY_APPEND(&memory->arena, &memory->held, home->memory);
    }
    store->targets.count = kept;

    struct sample *samples = (struct sample *)memory->room;
    struct health *health = (struct health *)(samples + count);
    for (size_t i = 0; i < count; i++) {
        if (count - i > 16)
            series_prefetch(store->listed.items[i + 16]);
        samples[i] = store->listed.items[i]->sample;
        if (samples[i].health)
            publish_health(store, &memory->arena, &samples[i], health++);
    }
    const struct frame frame = {memory, now, stats, {samples, count, count}, store->edition};
    return arena_copy(&memory->arena, &frame, sizeof frame);
}

void store_set_sections(struct store *store, const string_list *names)
{
    store->sections = section_set_add(&store->section_sets, NULL, names);
}

/* The latest frame has a sample for each listed series, in the same order. */
const struct frame *store_select(struct store *store, const struct frame *latest,
                                 const string_list *sections)
{
    if (!section_set_has_any(store->sections, sections))
        return frame_hold(latest);
    struct frame frame = *latest;
    frame.memory = shared_arena_new(frame.samples.count * sizeof(struct sample));
    struct arena *arena = &frame.memory->arena;
    ARRAY_APPEND(arena, &frame.memory->held, frame_hold(latest)->memory);
    frame.samples.items = (struct sample *)frame.memory->room;

    string_list wanted = {0}; /* without the names that are unknown or repeated, however many */
    const string_list known = text_split(arena, store->sections, " ");
    ARRAY_FOR_EACH (name, &known)
        if (section_set_has_any(*name, sections))
            ARRAY_APPEND(arena, &wanted, *name);

    ARRAY_FOR_EACH (home, &store->targets)
        (*home)->selected = *home == store->untargeted;
    for (size_t i = 0; i < frame.samples.count; i++) {
        const struct series *series = store->listed.items[i];
        bool asked = section_set_has_any(series->sections, &wanted);
        home_of(store, series)->selected |= asked;
        frame.samples.items[i] = latest->samples.items[i];
        frame.samples.items[i].present &= asked || series->constant;
    }
    for (size_t i = 0; i < frame.samples.count; i++)
        frame.samples.items[i].present &= home_of(store, store->listed.items[i])->selected;
    return arena_copy(arena, &frame, sizeof frame);
}

void store_restart_windows(struct store *store)
{
    ARRAY_FOR_EACH (series, &store->listed)
        if ((*series)->formula)
            formula_state_restart_window((*series)->formula);
}
