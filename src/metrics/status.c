#include "metrics/status.h"

#include "base/clock.h"
#include "base/json.h"
#include "families.h"

static json_t *describe_machine(const struct machine *machine)
{
    return json_pack("{so so so so sI sI sI}", "vendor", json_text(machine->vendor), "family",
                     json_text(machine->family), "model", json_text(machine->model),
                     "microarchitecture", json_text(machine->microarchitecture), "cpus",
                     (json_int_t)machine->cpus.count, "cores",
                     (json_int_t)machine_count(machine, LEVEL_CORE), "packages",
                     (json_int_t)machine_count(machine, LEVEL_PACKAGE));
}

static json_t *describe_event(const struct health *health)
{
    json_t *coverage =
        health->enabled > 0 ? json_real(health->running / health->enabled) : json_null();
    return json_pack("{so so ss so sb ss so so so}", "event", json_text(health->event), "pmu",
                     json_text(health->pmu), "scope", scope_name(health->scope), "event_group",
                     json_text(health->group), "up", !health->problem, "reason",
                     cause_name(health->problem), "message", json_text(health->why), "help",
                     json_text(health->help), "coverage", coverage);
}

static json_t *describe_skipped(const struct snapshot *snapshot)
{
    json_t *skipped = json_array();
    for (enum scope scope = SCOPE_CPU; scope < SCOPE_COUNT; scope++)
        for (enum skip_reason reason = SKIP_ISOLATED; reason < SKIP_REASON_COUNT; reason++)
            if (snapshot->skipped[scope][reason])
                json_array_append_new(skipped,
                                      json_pack("{ss ss sI}", "scope", scope_name(scope), "reason",
                                                skip_reason_name(reason), "count",
                                                (json_int_t)snapshot->skipped[scope][reason]));
    return skipped;
}

static json_t *describe_series(const struct series *series)
{
    const struct labels labels = series_labels(series);
    json_t *object = json_object();
    for (size_t i = 0; i < labels.count; i++)
        json_object_set_new(object, labels.items[i].name, json_text(labels_value(&labels, i)));
    struct arena scratch = {0};
    json_t *described = json_pack("{ss so sf}", "family", series_family_name(&scratch, series),
                                  "labels", object, "value", series_value(series));
    arena_free(&scratch);
    return described;
}

static int append(const char *bytes, size_t length, void *out)
{
    buffer_append(out, bytes, length);
    return 0;
}

void status_render(const struct snapshot *snapshot, struct buffer *out)
{
    json_t *events = json_array(), *series = json_array();
    ARRAY_FOR_EACH (health, &snapshot->health)
        json_array_append_new(events, describe_event(*health));
    ARRAY_FOR_EACH (item, &snapshot->series)
        if ((*item)->present && !(*item)->place->name)
            json_array_append_new(series, describe_series(*item));
    json_t *status =
        json_pack("{ss sf so so so so}", "version", PMU_VERSION, "time",
                  (double)snapshot->time / SECOND, "machine", describe_machine(snapshot->machine),
                  "events", events, "skipped", describe_skipped(snapshot), "series", series);
    json_dump_callback(status, append, out, JSON_COMPACT);
    json_decref(status);
}
