#include "prober.h"

#include "base/text.h"

#include <inttypes.h>

int prober_cpu(const struct prober *prober, const struct event *event)
{
    const struct machine *machine = prober->survey->setup.machine;
    const struct pmu *pmu = machine_pmu(machine, event->pmu);
    const struct cpuset *cpus = pmu ? &pmu->cpus : &machine->online;
    CPUSET_FOR_EACH (cpu, cpus)
        if (!cpuset_has(&machine->isolated, cpu))
            return cpu;
    return cpuset_next(cpus, 0);
}

static bool probe(struct prober *prober, const struct event *event, struct error *err)
{
    int cpu = prober_cpu(prober, event);
    if (cpu < 0)
        return FAIL(err, CAUSE_OFFLINE, "the CPUs of the %s PMU are all offline", event->pmu);
    return backend_probe(prober->backend, event, cpu, err);
}

const struct error *prober_ask(struct prober *prober, const struct event *event)
{
    static const struct error none;
    struct arena *arena = &prober->survey->arena;
    struct error err;
    if (event->foreign) {
        error_set(&err, CAUSE_UNSUPPORTED, "%s", event->foreign);
        return arena_copy(arena, &err, sizeof err);
    }
    /* Closing a tracepoint takes some 60 ms, and what stops one stops them all. */
    const char *key =
        text_equal(event->pmu, "tracepoint")
            ? "tracepoint"
            : arena_printf(arena, "%s %" PRIu32 " %" PRIx64 " %" PRIx64 " %" PRIx64 " %d%d",
                           event->pmu, event->type, event->config, event->config1, event->config2,
                           event->exclude_user, event->exclude_kernel);
    const struct error *answer = map_get(&prober->answers, key);
    if (!answer) {
        answer = probe(prober, event, &err) ? &none : arena_copy(arena, &err, sizeof err);
        map_put(arena, &prober->answers, key, answer);
    }
    return answer == &none ? NULL : answer;
}

static enum group_fit ask(struct group_tester *tester, const struct event *const *events,
                          size_t count, int cpu, struct error *err)
{
    (void)cpu;
    struct prober *prober = (struct prober *)tester;
    for (size_t i = 0; i < count; i++) {
        const struct error *problem = prober_ask(prober, events[i]);
        if (problem &&
            !(prober->assumes_privilege && problem->cause == CAUSE_PERMISSION && *events[i]->pmu)) {
            *err = *problem;
            return GROUP_REFUSED;
        }
    }
    return GROUP_RUNS;
}

struct prober prober_new(struct survey *survey, struct backend *backend)
{
    return (struct prober){.tester = {ask}, .survey = survey, .backend = backend};
}

struct plan *prober_plan(struct prober *prober, const struct config *config, struct notes *notes)
{
    const struct plan_request request = {
        .config = config,
        .machine = prober->survey->setup.machine,
        .resolver = prober->survey->resolver,
        .tester = &prober->tester,
    };
    return plan_build(&request, notes);
}
