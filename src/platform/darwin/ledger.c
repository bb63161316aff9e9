#include "ledger.h"

#include <stdlib.h>

/* An interval in which a counter stepped back is one in which the group did not run. */
static bool add_counts(const struct ledger *ledger, struct counter_group *group)
{
    const struct event_set *set = group->set;
    const uint64_t *before = ledger->baseline + (size_t)group->cpu * ledger->kperf.counters;
    const uint64_t *after = ledger->latest + (size_t)group->cpu * ledger->kperf.counters;
    for (size_t member = 0; member < set->count; member++)
        if (after[set->counters[member]] < before[set->counters[member]])
            return false;
    for (size_t member = 0; member < set->count; member++)
        group->values[member] += after[set->counters[member]] - before[set->counters[member]];
    return true;
}

static bool sample(struct ledger *ledger, bool across_change)
{
    bool read = kperf_read(&ledger->kperf, ledger->latest);
    uint64_t now = clock_now(ledger->clock), elapsed = now - ledger->sampled_at;
    for (struct counter_group *group = ledger->groups; group; group = group->next) {
        bool ran = across_change ? group->set->undisturbed : group->set->scheduled;
        if (read && ledger->has_baseline && ran && add_counts(ledger, group))
            group->running += elapsed;
        group->enabled += elapsed;
        group->has_news = read;
    }
    uint64_t *spare = ledger->baseline;
    ledger->baseline = ledger->latest;
    ledger->latest = spare;
    ledger->has_baseline = read;
    ledger->sampled_at = now;
    return read;
}

bool ledger_sample(struct ledger *ledger)
{
    return sample(ledger, false);
}

bool ledger_rearrange(struct ledger *ledger, struct error *err)
{
    uint64_t words[PLACEMENT_COUNTERS];
    schedule_arrange(&ledger->schedule, words);
    bool configured = kperf_configure(&ledger->kperf, words, err);
    for (struct event_set *set = ledger->schedule.first; set && !configured; set = set->next)
        set->scheduled = set->undisturbed = false;
    /* Configuring does not zero a counter, and one that changed hands has counted both events. */
    sample(ledger, true);
    return configured;
}

bool ledger_open(struct ledger *ledger, const char *library, struct error *err)
{
    if (ledger->kperf.library)
        return true;
    if (!kperf_take(&ledger->kperf, library, err))
        return false;
    ledger->baseline = xcalloc(ledger->kperf.cpus * ledger->kperf.counters, sizeof(uint64_t));
    ledger->latest = xcalloc(ledger->kperf.cpus * ledger->kperf.counters, sizeof(uint64_t));
    return true;
}

void ledger_close(struct ledger *ledger)
{
    kperf_release(&ledger->kperf);
    free(ledger->baseline);
    free(ledger->latest);
}
