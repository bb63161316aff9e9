#include "metrics/status.h"

#include "base/clock.h"
#include "base/json.h"

#include <math.h>

/* Several tabs may poll in turn. Their rates still span nearly the second that each waits. */
#define SHORTEST_SPAN (900 * MILLISECOND)

static json_t *describe_labels(const struct series_id *id)
{
    struct arena scratch = {0};
    json_t *object = json_object();
    const label_list labels = series_id_labels(&scratch, id);
    ARRAY_FOR_EACH (label, &labels)
        json_object_set_new(object, label->name, json_text(label->value));
    arena_free(&scratch);
    return object;
}

static json_t *describe_with(const struct series_id *id, json_t *fields)
{
    json_t *object = describe_labels(id);
    json_object_update_new(object, fields);
    return object;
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

static json_t *describe_series(struct arena *arena, const struct change *change)
{
    const struct series_id *id = change->sample->id;
    return json_pack("{ss so sf so}", "family", series_id_name(arena, id), "labels",
                     describe_labels(id), "value", sample_value(change->sample), "rate",
                     isfinite(change->rate) ? json_real(change->rate) : json_null());
}

static int append(const char *bytes, size_t length, void *out)
{
    buffer_append(out, bytes, length);
    return 0;
}

/* Returns the frame to take this one's rates against, or NULL. */
static const struct frame *remember(struct status_history *history, const struct frame *frame)
{
    if (!history->newer || frame->time - history->newer->time >= SHORTEST_SPAN) {
        frame_release(history->older);
        history->older = history->newer;
        history->newer = frame_hold(frame);
    }
    return history->older || history->newer == frame ? history->older : history->newer;
}

void status_render(struct status_history *history, const struct frame *frame, struct buffer *out)
{
    struct arena scratch = {0};
    json_t *events = json_array(), *series = json_array(), *skipped = json_array(), *machine = NULL;
    ARRAY_FOR_EACH (health, &frame->health)
        json_array_append_new(events, describe_event(health));
    const struct frame *before = remember(history, frame);
    const change_list changes = frame_changes(&scratch, before, frame);
    ARRAY_FOR_EACH (change, &changes) {
        const struct sample *sample = change->sample;
        const struct series_id *id = sample->id;
        if (id->family == &family_machine_info)
            machine =
                describe_with(id, json_pack("{sI sI sI}", "cpus", (json_int_t)frame->stats.cpus,
                                            "cores", (json_int_t)frame->stats.cores, "packages",
                                            (json_int_t)frame->stats.packages));
        else if (id->family == &family_targets_skipped && sample->total)
            json_array_append_new(
                skipped, describe_with(id, json_pack("{sI}", "count", (json_int_t)sample->total)));
        else if (sample->present && id->family->scoped && !id->target->name)
            json_array_append_new(series, describe_series(&scratch, change));
    }
    json_t *status = json_pack(
        "{ss sf so so so so so}", "version", PMU_VERSION, "time", (double)frame->time / SECOND,
        "since", before ? json_real((double)before->time / SECOND) : json_null(), "machine",
        machine, "events", events, "skipped", skipped, "series", series);
    json_dump_callback(status, append, out, JSON_COMPACT);
    json_decref(status);
    arena_free(&scratch);
}

void status_history_free(struct status_history *history)
{
    frame_release(history->older);
    frame_release(history->newer);
}
