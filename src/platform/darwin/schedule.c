#include "schedule.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

/* What the counters are to count. Sets that want the same fixed event share its counter. */
struct arrangement {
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
        if (left->demands[i].word != right->demands[i].word ||
            left->demands[i].counters != right->demands[i].counters)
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
        memcpy(set->demands, wanted->demands, sizeof set->demands);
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

static size_t entry_for(struct arrangement *arrangement, const struct demand *demand, uint64_t used)
{
    for (size_t entry = 0; demand->fixed && entry < arrangement->count; entry++)
        if (!(used >> entry & 1) && arrangement->words[entry] == demand->word &&
            arrangement->masks[entry] == demand->counters)
            return entry;
    arrangement->words[arrangement->count] = demand->word;
    arrangement->masks[arrangement->count] = demand->counters;
    return arrangement->count++;
}

static bool admit(struct arrangement *arrangement, struct event_set *set)
{
    struct arrangement wider = *arrangement;
    uint64_t used = 0;
    for (size_t member = 0; member < set->count; member++) {
        set->entries[member] = entry_for(&wider, &set->demands[member], used);
        used |= UINT64_C(1) << set->entries[member];
    }
    if (placement_find(wider.masks, wider.count, wider.counters) < wider.count)
        return false;
    *arrangement = wider;
    return true;
}

static void note_counters(const struct arrangement *arrangement, struct event_set *set)
{
    for (size_t member = 0; member < set->count; member++) {
        int counter = arrangement->counters[set->entries[member]];
        set->undisturbed &= set->counters[member] == counter;
        set->counters[member] = counter;
    }
}

void schedule_arrange(struct schedule *schedule, uint64_t words[PLACEMENT_COUNTERS])
{
    struct arrangement arrangement = {0};
    for (struct event_set *set = schedule->first; set; set = set->next) {
        bool admitted = admit(&arrangement, set);
        set->undisturbed = set->scheduled && admitted;
        set->scheduled = admitted;
    }
    /* A later set may have moved an earlier one, so the counters are known only now. */
    for (struct event_set *set = schedule->first; set; set = set->next)
        if (set->scheduled)
            note_counters(&arrangement, set);
    memset(words, 0, PLACEMENT_COUNTERS * sizeof *words);
    for (size_t entry = 0; entry < arrangement.count; entry++)
        words[arrangement.counters[entry]] = arrangement.words[entry];
}

bool schedule_is_crowded(const struct schedule *schedule)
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
