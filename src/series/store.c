/* Finds series by their identity, keeps them in order, and publishes them. A change costs work only
 * on the targets that it touches: the rest keep their series, their text and their order. */
#include "series.h"

#include "base/text.h"
#include "shared_arena.h"
#include "targets/cgroup_name.h"

#include <math.h>
#include <string.h>

/* Past this many departed workloads, the oldest go before their grace period ends. */
enum { MOST_LINGERING = 1024 };

typedef ARRAY(struct series *) series_list;

/* All series of one target. It lives in its own memory, with them. */
struct target_series {
    const struct target *target; /* NULL for the series that have none */
    struct shared_arena *memory;
    series_list series; /* in order */
    topdown_nodes nodes;
    size_t parts;
    bool changed; /* since the last frame */
    /* A workload without parts lingers until it expires, and is shown if it has ended. */
    bool lingering, ended;
    uint64_t expires;
};

struct store {
    struct arena arena;
    ARRAY(struct target_series *) targets;   /* in order */
    ARRAY(struct target_series *) lingering; /* the oldest first */
    series_list listed, added;               /* what frames have, in order; and will have */
    series_list health;                      /* in the order of the plan */
    uint32_t sequence;
    bool changed, ended;
    uint64_t expires;
};

struct store *store_new(void)
{
    return xcalloc(1, sizeof(struct store));
}

void store_free(struct store *store)
{
    ARRAY_FOR_EACH (home, &store->targets) {
        ARRAY_FOR_EACH (series, &(*home)->series)
            formula_state_free((*series)->formula);
        shared_arena_release((*home)->memory);
    }
    arena_free(&store->arena);
    free(store);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declared names and statements

/* Declares `at`: the index of the first item of a sorted array for which `is_before` is false. */
#define SEARCH(at, array, is_before)                                                               \
    size_t at = 0;                                                                                 \
    for (size_t end_ = (array)->count; at < end_;) {                                               \
        size_t middle_ = at + (end_ - at) / 2;                                                     \
        __typeof__(*(array)->items) item = (array)->items[middle_];                                \
        at = (is_before) ? middle_ + 1 : (end_ = middle_, at);                                     \
    }

#define INSERT(arena, array, at, value)                                                            \
    do {                                                                                           \
        ARRAY_APPEND(arena, array, value);                                                         \
        memmove((array)->items + at + 1, (array)->items + at,                                      \
                ((array)->count - at - 1) * sizeof *(array)->items);                               \
        (array)->items[at] = value;                                                                \
    } while (0)

/* Keeps the items for which `condition` holds, in their order. */
#define KEEP(array, condition)                                                                     \
    do {                                                                                           \
        size_t kept_ = 0;                                                                          \
        for (size_t i_ = 0; i_ < (array)->count; i_++) {                                           \
            __typeof__(*(array)->items) item = (array)->items[i_];                                 \
            if (condition)                                                                         \
                (array)->items[kept_++] = item;                                                    \
        }                                                                                          \
        (array)->count = kept_;                                                                    \
    } while (0)
// NOLINTEND(bugprone-macro-parentheses)

static struct series *find_series(struct target_series *home, const struct series_id *id)
{
    SEARCH(at, &home->series, series_id_compare(&item->id, id) < 0)
    if (at < home->series.count && !series_id_compare(&home->series.items[at]->id, id))
        return home->series.items[at];

    struct arena *arena = &home->memory->arena;
    struct series *series = ARENA_NEW(arena, struct series);
    series->home = home;
    series->id = (struct series_id){.family = id->family, .target = home->target};
    for (size_t i = 0; i < MOST_FAMILY_LABELS && id->labels[i]; i++)
        series->id.labels[i] = arena_strdup(arena, id->labels[i]);
    struct buffer text = {0};
    series_id_write(id, &text);
    series->sample = (struct sample){.scale = 1,
                                     .id = &series->id,
                                     .text = arena_strdup(arena, buffer_text(&text)),
                                     .length = (uint32_t)text.length};
    buffer_free(&text);
    INSERT(arena, &home->series, at, series);
    return series;
}

/* It has no parts, and is shown for as long as its cgroup is. */
static void add_cgroup_info(struct target_series *home)
{
    struct arena scratch = {0};
    const char *path = home->target->name;
    const struct cgroup_owner owner = cgroup_owner_of(&scratch, path);
    const struct series_id id = {
        &family_cgroup_info, home->target, {path, owner.unit, owner.pod_uid, owner.container_id}};
    find_series(home, &id)->sample.total = 1;
    arena_free(&scratch);
}

static struct target_series *find_target(struct store *store, const struct target *target)
{
    SEARCH(at, &store->targets, target_compare(item->target, target) < 0)
    if (at < store->targets.count && !target_compare(store->targets.items[at]->target, target))
        return store->targets.items[at];

    struct shared_arena *memory = shared_arena_hold(xcalloc(1, sizeof *memory));
    struct target_series *home = ARENA_NEW(&memory->arena, struct target_series);
    home->memory = memory;
    if (target) {
        struct target *copy = arena_copy(&memory->arena, target, sizeof *target);
        copy->name = target->name ? arena_strdup(&memory->arena, target->name) : NULL;
        home->target = copy;
        if (target->scope == SCOPE_CGROUP)
            add_cgroup_info(home);
    }
    INSERT(&store->arena, &store->targets, at, home);
    return home;
}

static struct series_id formula_id(const struct plan_formula *formula, const struct target *target)
{
    const struct family *family = !formula->slots   ? &family_metric
                                  : formula->detail ? &family_detail_slots
                                                    : &family_slots;
    return (struct series_id){
        family, target, {formula->pmu, formula->mode, formula->name, formula->detail}};
}

/* The first part says what the series is. */
static void adopt(struct store *store, struct series *series, const struct part *part)
{
    struct sample *sample = &series->sample;
    sample->sequence = store->sequence++ & INT32_MAX;
    series->owner = part->owner;
    series->health = part->health;
    if (!part->formula && sample->scale != part->scale) {
        sample->total = (wide)fmin(ceil(sample_value(sample) / part->scale), 0x1p127);
        sample->scale = part->scale;
    }
    if (part->formula)
        series->formula = formula_state_bind(series->formula, part->formula, part->since);
    if (part->formula && part->formula->slots && !series->node) {
        series->node = ARENA_NEW(&series->home->memory->arena, struct topdown_node);
        series->node->sample = sample;
    }
}

struct series *store_add_part(struct store *store, const struct part *part)
{
    const struct series_id id =
        part->formula ? formula_id(part->formula, part->id.target) : part->id;
    struct series *series = find_series(find_target(store, id.target), &id);
    if (!series->parts)
        adopt(store, series, part);
    else if ((part->owner && !text_equal(series->owner, part->owner)) ||
             (part->formula && !formula_state_accepts(series->formula, part->formula)))
        return NULL;
    series_expect(series, series->parts + 1);
    series->home->parts++;
    series->home->changed = store->changed = true;
    return series;
}

struct series *store_add_health(struct store *store, const struct health *health)
{
    const struct series_id id = {
        &family_event_up,
        NULL,
        {scope_name(health->scope), health->pmu, health->event, health->group}};
    struct series *series = store_add_part(store, &(struct part){.id = id, .scale = 1});
    struct arena *arena = &series->home->memory->arena;
    if (!series->as_health)
        series->as_health = ARENA_NEW(arena, struct health_state);
    struct health *declared = &series->as_health->declared;
    const char *help = declared->help && text_equal(declared->help, health->help)
                           ? declared->help
                           : arena_strdup(arena, health->help);
    *declared = *health;
    declared->pmu = series_id_label(&series->id, "pmu");
    declared->event = series_id_label(&series->id, "event");
    declared->group = series_id_label(&series->id, "event_group");
    declared->help = help;
    series->as_health->current = *declared;
    return series;
}

void store_remove_part(struct store *store, struct series *series)
{
    struct target_series *home = series->home;
    series_expect(series, series->parts - 1);
    home->parts--;
    home->changed = store->changed = true;
    home->expires = store->expires;
    home->ended = store->ended;
}

void store_set_grace(struct store *store, uint64_t expires, bool ended)
{
    store->expires = expires;
    store->ended = ended;
}

bool store_has_changed(const struct store *store)
{
    return store->changed;
}

static void update_lingering(struct store *store, uint64_t now)
{
    KEEP(&store->lingering, (item->lingering = !item->parts));
    size_t older = store->lingering.count;
    ARRAY_FOR_EACH (item, &store->targets) {
        struct target_series *home = *item;
        if (home->changed && !home->parts && !home->lingering && home->target &&
            home->target->name) {
            home->lingering = true;
            ARRAY_APPEND(&store->arena, &store->lingering, home);
        }
    }
    for (size_t i = 0; i < store->lingering.count; i++) {
        struct target_series *home = store->lingering.items[i];
        if (home->expires <= now || (i < older && i + MOST_LINGERING < store->lingering.count)) {
            home->lingering = false;
            home->changed = store->changed = true;
        }
    }
    KEEP(&store->lingering, item->lingering);
}

/* Decides which series of a changed target belong in frames. */
static void relist(struct store *store, struct target_series *home)
{
    bool shows_last_totals = home->lingering && home->ended;
    home->changed = false;
    home->nodes.count = 0;
    ARRAY_FOR_EACH (item, &home->series) {
        struct series *series = *item;
        bool is_info = series->id.family == &family_cgroup_info;
        bool listed =
            series->parts || (is_info && home->parts) || (series->listed && shows_last_totals);
        if (listed && !series->listed)
            ARRAY_APPEND(&store->arena, &store->added, series);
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

static int compare_series(const void *left, const void *right)
{
    return series_id_compare(&(*(struct series *const *)left)->id,
                             &(*(struct series *const *)right)->id);
}

static int compare_sequence(const void *left, const void *right)
{
    return (int)(*(struct series *const *)left)->sample.sequence -
           (int)(*(struct series *const *)right)->sample.sequence;
}

/* From the back, so that each of the other series moves once and few are compared. */
static void merge_added(struct store *store)
{
    series_list before = store->listed;
    ARRAY_SORT(&store->added, compare_series);
    ARRAY_FOR_EACH (series, &store->added)
        ARRAY_APPEND(&store->arena, &store->listed, *series);
    before.items = store->listed.items;
    while (store->added.count) {
        struct series *series = store->added.items[--store->added.count];
        SEARCH(at, &before, series_id_compare(&item->id, &series->id) < 0)
        struct series **gap = before.items + at + store->added.count;
        memmove(gap + 1, before.items + at, (before.count - at) * sizeof *gap);
        *gap = series;
        before.count = at;
    }
}

/* Only cgroups are without number. Other targets keep their totals for when they return. */
static bool keep_or_forget(struct target_series *home)
{
    if (home->parts || home->lingering || !home->target || home->target->scope != SCOPE_CGROUP)
        return true;
    shared_arena_release(home->memory);
    return false;
}

static void apply_changes(struct store *store)
{
    ARRAY_FOR_EACH (home, &store->targets) {
        if ((*home)->changed && !(*home)->target) {
            store->health.count = 0;
            ARRAY_FOR_EACH (series, &(*home)->series)
                if ((*series)->as_health && (*series)->parts)
                    ARRAY_APPEND(&store->arena, &store->health, *series);
            ARRAY_SORT(&store->health, compare_sequence);
        }
        if ((*home)->changed)
            relist(store, *home);
    }
    KEEP(&store->listed, item->listed);
    KEEP(&store->targets, keep_or_forget(item));
    merge_added(store);
    store->changed = false;
}

/* One block holds the frame and its three lists. */
static struct frame *new_frame(const struct store *store)
{
    struct sample_block {
        struct frame frame;
        struct sample samples[];
    } *block = xrealloc(NULL, sizeof *block + store->listed.count * sizeof(struct sample) +
                                  store->health.count * sizeof(struct health) +
                                  store->targets.count * sizeof(struct shared_arena *));
    struct frame *frame = &block->frame;
    *frame = (struct frame){.samples.items = block->samples, .holders = 1};
    frame->health.items = (void *)(frame->samples.items + store->listed.count);
    frame->borrowed.items = (void *)(frame->health.items + store->health.count);
    return frame;
}

const struct frame *store_publish(struct store *store, uint64_t now, struct frame_stats stats)
{
    if (store->changed || store->lingering.count)
        update_lingering(store, now);
    if (store->changed)
        apply_changes(store);

    struct frame *frame = new_frame(store);
    frame->time = now;
    frame->stats = stats;
    ARRAY_FOR_EACH (home, &store->targets) {
        frame->borrowed.items[frame->borrowed.count++] = shared_arena_hold((*home)->memory);
        for (size_t i = 0; (*home)->nodes.count && i < (*home)->series.count; i++)
            series_end_topdown_interval((*home)->series.items[i], now);
        topdown_advance(&(*home)->nodes);
    }
    /* Series without a target sort last, so each health comes after all that can bring it down. */
    ARRAY_FOR_EACH (series, &store->listed) {
        if ((*series)->parts)
            series_settle(*series, now);
        frame->samples.items[frame->samples.count++] = (*series)->sample;
    }
    ARRAY_FOR_EACH (series, &store->health) {
        struct health_state *state = (*series)->as_health;
        struct health *health = &frame->health.items[frame->health.count++];
        *health = state->current;
        health->why = health->problem ? arena_strdup(&frame->arena, health->why) : "";
        state->current = state->declared;
    }
    return frame;
}

void store_restart_windows(struct store *store)
{
    ARRAY_FOR_EACH (series, &store->listed)
        if ((*series)->formula)
            formula_state_restart_window((*series)->formula);
}
