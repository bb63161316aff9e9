#include "schedule.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

/* What the counters are to count. Sets that want the same fixed event share its counter. */
struct counter_assignment {
    size_t count;
    uint64_t words[2 * PLACEMENT_COUNTERS];
    uint32_t masks[2 * PLACEMENT_COUNTERS];
    int counters[2 * PLACEMENT_COUNTERS];
};

static bool are_alike(const struct event_set *left, const struct event_set *right)
{
    if (left->pinned != right->pinned || left->count != right->count)
        return false;
    for (size_t i = 0; i < left->count; i++)
        if (left->requests[i].word != right->requests[i].word ||
            left->requests[i].counters != right->requests[i].counters)
            return false;
    return true;
}

static struct event_set **after_pinned(struct schedule *schedule)
{
    struct event_set **link = &schedule->first;
    while (*link && (*link)->pinned)
        link = &(*link)->next;
    return link;
}

struct event_set *schedule_join(struct schedule *schedule, const struct event_set *wanted, int cpu)
{
    struct event_set *set = schedule->first;
    while (set && (!are_alike(set, wanted) || cpuset_has(&set->cpus, cpu)))
        set = set->next;
    if (!set) {
        struct event_set **link = after_pinned(schedule);
        set = xcalloc(1, sizeof *set);
        *set = (struct event_set){.next = *link, .pinned = wanted->pinned, .count = wanted->count};
        memcpy(set->requests, wanted->requests, sizeof set->requests);
        *link = set;
    }
    cpuset_add(&set->cpus, cpu);
    return set;
}

bool schedule_leave(struct schedule *schedule, struct event_set *set, int cpu)
{
    struct cpuset leaving = {0};
    cpuset_add(&leaving, cpu);
    cpuset_subtract(&set->cpus, &leaving);
    if (cpuset_count(&set->cpus))
        return false;
    struct event_set **link = &schedule->first;
    while (*link != set)
        link = &(*link)->next;
    *link = set->next;
    free(set);
    return true;
}

static size_t entry_for(struct counter_assignment *assignment,
                        const struct counter_request *request, uint64_t used)
{
    for (size_t entry = 0; request->fixed && entry < assignment->count; entry++)
        if (!(used >> entry & 1) && assignment->words[entry] == request->word &&
            assignment->masks[entry] == request->counters)
            return entry;
    assignment->words[assignment->count] = request->word;
    assignment->masks[assignment->count] = request->counters;
    return assignment->count++;
}

static bool try_to_add(struct counter_assignment *assignment, struct event_set *set)
{
    struct counter_assignment wider = *assignment;
    uint64_t used = 0;
    for (size_t member = 0; member < set->count; member++) {
        set->entries[member] = entry_for(&wider, &set->requests[member], used);
        used |= UINT64_C(1) << set->entries[member];
    }
    if (placement_find(wider.masks, wider.count, wider.counters) < wider.count)
        return false;
    *assignment = wider;
    return true;
}

static void note_counters(const struct counter_assignment *assignment, struct event_set *set)
{
    for (size_t member = 0; member < set->count; member++) {
        int counter = assignment->counters[set->entries[member]];
        set->undisturbed &= set->counters[member] == counter;
        set->counters[member] = counter;
    }
}

void schedule_arrange(struct schedule *schedule, uint64_t words[PLACEMENT_COUNTERS])
{
    struct counter_assignment assignment = {0};
    for (struct event_set *set = schedule->first; set; set = set->next) {
        bool admitted = try_to_add(&assignment, set);
        set->undisturbed = set->scheduled && admitted;
        set->scheduled = admitted;
    }
    /* A later set may have moved an earlier one, so the counters are known only now. */
    for (struct event_set *set = schedule->first; set; set = set->next)
        if (set->scheduled)
            note_counters(&assignment, set);
    memset(words, 0, PLACEMENT_COUNTERS * sizeof *words);
    for (size_t entry = 0; entry < assignment.count; entry++)
        words[assignment.counters[entry]] = assignment.words[entry];
}

bool schedule_needs_rotation(const struct schedule *schedule)
{
    for (const struct event_set *set = schedule->first; set; set = set->next)
        if (!set->scheduled && !set->pinned)
            return true;
    return false;
}

void schedule_rotate(struct schedule *schedule)
{
    struct event_set **link = after_pinned(schedule), *set = *link;
    if (!set)
        return;
    *link = set->next;
    while (*link)
        link = &(*link)->next;
    *link = set;
    set->next = NULL;
}
