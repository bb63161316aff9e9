/* A section's strict sets are packed first, then its related sets, then single events. Each goes
 * to a group that has it already, else to one with room for it, else to a new one. */
#include "pack.h"

#include "base/text.h"
#include "members.h"
#include "pooling.h"

enum {
    GROUPS_TRIED = 12, /* older groups are full, and trying all would make packing quadratic */
    MOST_COUNTERS = 64,
    MOST_SPACERS = 8,
};

/* The kernel's order of placement, which is the order of packing too. */
enum precedence { PRECEDENCE_PINNED, PRECEDENCE_CPU, PRECEDENCE_TASK };

enum set_kind { SET_STRICT, SET_RELATED, SET_SINGLE };

/* What a group has to run beside. */
struct bounds {
    int cpu;
    event_list pinned;
    size_t spare;    /* general counters that it leaves free */
    tick_list ticks; /* for a process: those at which the CPU's list leaves a general counter */
};

struct packer {
    struct arena *arena;
    struct fit *fit;
    const struct requests *requests;
    struct packing packing;
    bool may_grow;
    bool *is_packed;                    /* for each request */
    const struct plan_section *bounded; /* the section whose bounds were found last */
    struct bounds bounds;
};

struct packed_group *packed_group_new(struct arena *arena, const struct event_request *request,
                                      event_list members)
{
    struct packed_group *packed = ARENA_NEW(arena, struct packed_group);
    packed->group = (struct plan_group){
        .section = request->section,
        .scope = request->scope,
        .pmu = members.items->pmu,
        .pmu_kind = members.items->pmu_kind,
        .cpus = request->cpus,
        .pinned = request->pinned,
        .per_package = members.items->per_package,
        .members = members,
        .coverage = 1,
        .why_starved = "the kernel does not run its group",
    };
    return packed;
}

static enum precedence precedence_of(bool pinned, enum scope scope)
{
    return pinned ? PRECEDENCE_PINNED : scope == SCOPE_PROCESS ? PRECEDENCE_TASK : PRECEDENCE_CPU;
}

static enum precedence group_precedence(const struct plan_group *group)
{
    return precedence_of(group->pinned, group->scope);
}

static bool is_on_pmu(const struct packer *packer, const struct event_request *request)
{
    return text_equal(scheduling_pmu(&request->event), packer->packing.pmu);
}

static struct bounds find_bounds(const struct packer *packer, const struct plan_group *group)
{
    const packed_list *groups = &packer->packing.groups;
    struct bounds bounds = {.cpu = rotation_trial_cpu(groups, group),
                            .pinned = rotation_pinned(packer->arena, groups, group),
                            .spare = fit_spare(packer->fit)};
    bool splits =
        group_precedence(group) == PRECEDENCE_CPU && packer->packing.sharing == SHARING_COUNTERS;
    if (!splits && (group_precedence(group) != PRECEDENCE_TASK || bounds.cpu < 0))
        return bounds;

    struct event padding = fit_padding(packer->fit, group->members.items, bounds.cpu);
    const event_list one = {&padding, 1, 1};
    if (splits) {
        size_t others = 0; /* the free general counters, less one */
        while (others < MOST_COUNTERS &&
               fit_runs(packer->fit, &one, &bounds.pinned, others + 1, bounds.cpu))
            others++;
        bounds.spare = others / 2 > bounds.spare ? others / 2 : bounds.spare;
        return bounds;
    }
    const tick_list ticks = rotation_ticks(packer->arena, packer->fit, groups, group->section);
    ARRAY_FOR_EACH (tick, &ticks)
        if (fit_runs(packer->fit, &one, &tick->placed, 0, tick->cpu))
            ARRAY_APPEND(packer->arena, &bounds.ticks, *tick);
    return bounds;
}

/* Whether `group` would be within its bounds with these members. */
static bool runs(struct packer *packer, const struct plan_group *group, const event_list *members)
{
    if (group->pmu_kind == PMU_SOFTWARE)
        return true;
    if (packer->bounded != group->section)
        packer->bounds = find_bounds(packer, group);
    packer->bounded = group->section;
    const struct bounds *bounds = &packer->bounds;
    ARRAY_FOR_EACH (tick, &bounds->ticks)
        if (!fit_runs(packer->fit, members, &tick->placed, 0, tick->cpu))
            return false;
    return fit_runs(packer->fit, members, &bounds->pinned, bounds->spare, bounds->cpu);
}

static size_t count_shared(const struct plan_group *group, const event_list *events)
{
    size_t shared = 0;
    ARRAY_FOR_EACH (event, events)
        shared += members_have(&group->members, event);
    return shared;
}

/* A group that counts all that `wanted` would: one of its own section if there is a choice. */
static struct packed_group *find_serving(const struct packer *packer,
                                         const struct plan_group *wanted)
{
    struct packed_group *found = NULL;
    ARRAY_FOR_EACH (item, &packer->packing.groups) {
        const struct plan_group *group = &(*item)->group;
        if (group->support || (wanted->pinned && !group->pinned) ||
            count_shared(group, &wanted->members) < wanted->members.count ||
            !text_equal(group->section->selection, wanted->section->selection) ||
            !cpuset_contains(&group->cpus, &wanted->cpus))
            continue;
        if (group->section == wanted->section)
            return *item;
        found = found ? found : *item;
    }
    return found;
}

static bool try_to_join(struct packer *packer, struct plan_group *group, const event_list *events)
{
    if (group->pmu_kind == PMU_SOFTWARE) {
        if (events->count > 1 || group->members.count == MOST_SOFTWARE_MEMBERS)
            return false;
        ARRAY_APPEND(packer->arena, &group->members, events->items[0]);
        return true;
    }
    struct arena brief = {0};
    const event_list joined = members_merge(&brief, &group->members, events);
    bool fits = runs(packer, group, &joined);
    if (fits)
        group->members = members_copy(packer->arena, &joined);
    arena_free(&brief);
    return fits;
}

/* With `any_section`, another section's group will do if it counts the same targets. */
static bool may_join(const struct packed_group *packed, const struct plan_group *wanted,
                     bool any_section)
{
    const struct plan_group *group = &packed->group;
    if (group == wanted || group->support || !text_equal(group->pmu, wanted->pmu) ||
        group->per_package != wanted->per_package)
        return false;
    return !any_section ? group->section == wanted->section
                        : packed->requests.count && !group->pinned &&
                              text_equal(group->section->selection, wanted->section->selection) &&
                              cpuset_equal(&group->cpus, &wanted->cpus);
}

/* Groups that have some of the events already are tried first, so that fewer are opened twice. */
static struct packed_group *find_room(struct packer *packer, const struct plan_group *wanted,
                                      bool any_section)
{
    const packed_list *groups = &packer->packing.groups;
    struct packed_group *newest[GROUPS_TRIED];
    size_t count = 0;
    for (size_t i = groups->count; i-- > 0 && count < GROUPS_TRIED;)
        if (may_join(groups->items[i], wanted, any_section) &&
            (!groups->items[i]->open || packer->may_grow))
            newest[count++] = groups->items[i];
    for (int overlaps = 1; overlaps >= 0; overlaps--)
        for (size_t i = count; i-- > 0;)
            if ((count_shared(&newest[i]->group, &wanted->members) > 0) == overlaps &&
                try_to_join(packer, &newest[i]->group, &wanted->members))
                return newest[i];
    return NULL;
}

/* The events that a group counts only for the sake of a pool. */
static event_list pooled_events(const struct packer *packer, const struct plan_group *group)
{
    bool pools = packer->packing.pools;
    ARRAY_FOR_EACH (selection, &packer->packing.unpooled)
        pools &= !text_equal(*selection, group->section->selection);
    return pools ? pooling_events(packer->arena, packer->requests, group) : (event_list){0};
}

/* Puts those of the set that are still to be packed on this PMU into one group. A related set is
 * left for later if that group would be out of bounds. */
static void pack_set(struct packer *packer, const request_list *set, enum set_kind kind)
{
    struct arena *arena = packer->arena;
    request_list requests = {0};
    ARRAY_FOR_EACH (request, set)
        if (!(*request)->problem &&
            (kind == SET_STRICT || (!(*request)->strict && is_on_pmu(packer, *request) &&
                                    !packer->is_packed[(*request)->number])))
            ARRAY_APPEND(arena, &requests, *request);
    if (!requests.count || !is_on_pmu(packer, leading_request(&requests)))
        return;
    const event_list events = members_for(arena, &requests);
    struct packed_group *fresh = packed_group_new(arena, leading_request(&requests), events);
    struct packed_group *packed = find_serving(packer, &fresh->group);
    if (!packed)
        packed = find_room(packer, &fresh->group, false);
    if (!packed) {
        const event_list pooled = pooled_events(packer, &fresh->group);
        bool fits = pooled.count ? try_to_join(packer, &fresh->group, &pooled)
                                 : kind != SET_RELATED || runs(packer, &fresh->group, &events);
        if (!fits && kind == SET_RELATED)
            return;
        ARRAY_APPEND(arena, &packer->packing.groups, packed = fresh);
    }
    ARRAY_FOR_EACH (request, &requests) {
        ARRAY_APPEND(arena, &packed->requests, *request);
        packer->is_packed[(*request)->number] = true;
        packed->group.divisible |= !(*request)->strict;
    }
}

/* Packs the events of each software PMU as one set. They take no counters, so to share only some of
 * them with a group of CPUs would add a group and save nothing. */
static void pack_software_whole(struct packer *packer, const request_list *requests)
{
    ARRAY_FOR_EACH (first, requests) {
        request_list set = {0};
        ARRAY_FOR_EACH (request, requests)
            if (text_equal((*request)->event.pmu, (*first)->event.pmu))
                ARRAY_APPEND(packer->arena, &set, *request);
        pack_set(packer, &set, SET_RELATED);
    }
}

static void pack_section(struct packer *packer, const struct section_request *section)
{
    ARRAY_FOR_EACH (set, &section->strict)
        pack_set(packer, set, SET_STRICT);
    if (!text_equal(packer->packing.pmu, "software"))
        ARRAY_FOR_EACH (set, &section->related)
            pack_set(packer, set, SET_RELATED);
    else if (section->section->on_behalf_of)
        pack_software_whole(packer, &section->events);
    ARRAY_FOR_EACH (request, &section->events)
        pack_set(packer, &(request_list){request, 1, 1}, SET_SINGLE);
}

/* A command's sections share one timer, since each takes a counter. */
static void add_support(struct packer *packer, const struct section_request *section)
{
    ARRAY_FOR_EACH (request, &section->support) {
        if (!is_on_pmu(packer, *request) ||
            (section->section->command_pid && packer->packing.groups.count))
            continue;
        struct packed_group *packed =
            packed_group_new(packer->arena, *request, (event_list){&(*request)->event, 1, 1});
        packed->group.support = true;
        ARRAY_APPEND(packer->arena, &packer->packing.groups, packed);
    }
}

/* Removes the members that no request is counted by. A software group keeps its leader, which
 * costs no counter and could not leave without the others being reopened. */
static void shed(const struct packer *packer, struct packed_group *packed)
{
    event_list *members = &packed->group.members;
    bool *used = arena_alloc(packer->arena, members->count + 1);
    used[0] = packed->group.pmu_kind == PMU_SOFTWARE;
    const event_list pooled = pooled_events(packer, &packed->group);
    ARRAY_FOR_EACH (event, &pooled)
        used[members_find(members, event)] = true;
    ARRAY_FOR_EACH (request, &packed->requests) {
        used[members_find(members, &(*request)->event)] = true;
        used[0] |= (*request)->event.needs_slots;
    }
    size_t kept = 0;
    for (size_t i = 0; i < members->count; i++)
        if (used[i])
            members->items[kept++] = members->items[i];
    members->count = kept;
}

/* A group that counts nothing of interest. It only takes a turn in the list of `like`. */
static struct packed_group *new_spacer(const struct packer *packer, const struct plan_group *like)
{
    struct packed_group *spacer = ARENA_NEW(packer->arena, struct packed_group);
    int cpu = rotation_trial_cpu(&packer->packing.groups, like);
    spacer->group = *like;
    spacer->group.support = true;
    spacer->group.members = (event_list){0};
    ARRAY_APPEND(packer->arena, &spacer->group.members,
                 fit_padding(packer->fit, like->members.items, cpu));
    return spacer;
}

/* Two small groups of the CPU's list would go on the PMU together, and take the room that each
 * was to leave. So each is padded until it is as large as its bounds allow. */
static void pad(struct packer *packer, struct plan_group *group)
{
    event_list *members = &group->members;
    struct event padding = fit_padding(packer->fit, members->items, cpuset_next(&group->cpus, 0));
    for (size_t added = 0; added < MOST_COUNTERS; added++) {
        const event_list more =
            members_concat(packer->arena, members, &(event_list){&padding, 1, 1});
        if (!runs(packer, group, &more))
            break;
        *members = more;
    }
}

/* Leaves room for processes in the CPU's list. */
static void share(struct packer *packer)
{
    packed_list groups = {0};
    ARRAY_FOR_EACH (item, &packer->packing.groups) {
        ARRAY_APPEND(packer->arena, &groups, *item);
        if (group_precedence(&(*item)->group) != PRECEDENCE_CPU)
            continue;
        pad(packer, &(*item)->group);
        if (packer->packing.sharing == SHARING_TICKS)
            ARRAY_APPEND(packer->arena, &groups, new_spacer(packer, &(*item)->group));
    }
    packer->packing.groups = groups;
}

static void pack_sections(struct packer *packer, const packed_list *seeds,
                          enum precedence precedence)
{
    packer->bounded = NULL;
    ARRAY_FOR_EACH (seed, seeds)
        if (group_precedence(&(*seed)->group) == precedence &&
            runs(packer, &(*seed)->group, &(*seed)->group.members))
            ARRAY_APPEND(packer->arena, &packer->packing.groups, *seed);
    ARRAY_FOR_EACH (section, &packer->requests->sections)
        if (precedence_of((*section)->config->pinned, (*section)->section->scope) == precedence)
            pack_section(packer, *section);
}

/* Trims the groups from index `from` on to what is asked of them. Those before may be padded. */
static void remove_unused(struct packer *packer, size_t from)
{
    packed_list *groups = &packer->packing.groups;
    size_t kept = 0;
    ARRAY_FOR_EACH (item, groups) {
        if ((*item)->requests.count && item >= groups->items + from)
            shed(packer, *item);
        if ((*item)->requests.count || (*item)->group.support)
            groups->items[kept++] = *item;
    }
    groups->count = kept;
}

/* A group takes a whole turn, however small it is. So a section's last group, and any with a lone
 * event, joins another that has room. Each section keeps its first group, which bears its name. */
static void merge_leftovers(struct packer *packer, size_t from)
{
    const packed_list *groups = &packer->packing.groups;
    remove_unused(packer, from);
    for (size_t i = groups->count; i-- > from;) {
        struct packed_group *packed = groups->items[i];
        const struct plan_group *group = &packed->group;
        if (group->pmu_kind != PMU_CORE || group->pinned || (packed->open && !packer->may_grow))
            continue;
        size_t before = 0, after = 0;
        for (size_t other = from; other < groups->count; other++)
            if (other != i && groups->items[other]->group.section == group->section &&
                groups->items[other]->requests.count)
                ++*(other < i ? &before : &after);
        bool lone = group->members.count == pooled_events(packer, group).count + 1;
        struct packed_group *room =
            before && (!after || lone) ? find_room(packer, group, true) : NULL;
        if (!room)
            continue;
        ARRAY_FOR_EACH (request, &packed->requests)
            ARRAY_APPEND(packer->arena, &room->requests, *request);
        room->group.divisible = true;
        packed->requests.count = 0;
    }
    remove_unused(packer, from);
}

/* Adds a process's flexible groups to the outlook, once for all sections that count it. Where its
 * list would rotate in step with the CPU's, spacers give it another length. */
static void check_process(struct packer *packer, const struct plan_section *section)
{
    struct packing *packing = &packer->packing;
    const struct plan_group *last = NULL;
    ARRAY_FOR_EACH (item, &packing->groups)
        if (!(*item)->group.pinned && sections_coincide((*item)->group.section, section))
            last = &(*item)->group;
    if (!last || last->section != section || last->pmu_kind != PMU_CORE ||
        rotation_trial_cpu(&packing->groups, last) < 0)
        return;
    struct process_outlook outlook = rotation_outlook(packer->fit, &packing->groups, section);
    for (int added = 0; outlook.in_step && added < MOST_SPACERS; added++) {
        ARRAY_APPEND(packer->arena, &packing->groups, new_spacer(packer, last));
        outlook = rotation_outlook(packer->fit, &packing->groups, section);
    }
    packing->outlook.starved += outlook.starved;
    packing->outlook.waits |= outlook.waits;
}

struct packing pack_around(struct arena *arena, struct fit *fit, const struct requests *requests,
                           const struct packing *like, const packed_list *seeds, bool may_grow)
{
    struct packer packer = {.arena = arena,
                            .fit = fit,
                            .requests = requests,
                            .packing = {.pmu = like->pmu,
                                        .sharing = like->sharing,
                                        .pools = like->pools,
                                        .unpooled = like->unpooled},
                            .may_grow = may_grow,
                            .is_packed = arena_alloc(arena, requests->count)};
    ARRAY_FOR_EACH (section, &requests->sections)
        add_support(&packer, *section);
    pack_sections(&packer, seeds, PRECEDENCE_PINNED);
    pack_sections(&packer, seeds, PRECEDENCE_CPU);
    merge_leftovers(&packer, 0);
    if (like->sharing != SHARING_NONE)
        share(&packer);
    size_t padded = packer.packing.groups.count;
    pack_sections(&packer, seeds, PRECEDENCE_TASK);
    merge_leftovers(&packer, padded);
    ARRAY_FOR_EACH (section, &requests->sections)
        if ((*section)->section->scope == SCOPE_PROCESS)
            check_process(&packer, (*section)->section);
    return packer.packing;
}
