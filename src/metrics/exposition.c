#include "metrics/exposition.h"

#include "base/clock.h"
#include "base/log.h"
#include "number.h"
#include "platform/system.h"
#include "silent.h"

#include <stdlib.h>
#include <string.h>

enum { EXPORTER_SERIES = 14 }; /* the calls of put_own */

static const struct family event_problem = {"pmu_event_problem", "Why an event is down.",
                                            FAMILY_GAUGE,
                                            .labels = {"scope", "pmu", "event", "reason"}};
static const struct family metric_problem = {"pmu_metric_problem", "Why a metric is down.",
                                             FAMILY_GAUGE,
                                             .labels = {"scope", "pmu", "metric", "reason"}};

struct writer {
    struct buffer *out;
    bool openmetrics;
    struct series_id last;
    const struct series_id *const *silent; /* in the preamble, and still to be passed over */
};

/* OpenMetrics leaves the type's suffix out of the name. The older format has no info type. */
static void put_header(struct writer *writer, const struct series_id *id)
{
    enum family_type type = id->family->type;
    size_t length = strcspn(id->head->bytes, "{ ");
    if (writer->openmetrics && type != FAMILY_GAUGE)
        length -= strlen(type == FAMILY_COUNTER ? "_total" : "_info");
    const char *name = type == FAMILY_COUNTER                       ? " counter\n"
                       : type == FAMILY_INFO && writer->openmetrics ? " info\n"
                                                                    : " gauge\n";
    char *at = buffer_reserve(writer->out, 2 * length + strlen(id->family->help) + 32);
    at = (char *)memcpy(stpcpy(at, "# HELP "), id->head->bytes, length) + length;
    at = stpcpy(stpcpy(stpcpy(at, " "), id->family->help), "\n# TYPE ");
    at = stpcpy((char *)memcpy(at, id->head->bytes, length) + length, name);
    writer->out->length = (size_t)(at - writer->out->data);
    writer->last = *id;
}

static inline void put_sample(struct writer *writer, const struct sample *sample)
{
    const struct series_id *id = sample->id;
    if (!writer->last.family || id->family != writer->last.family ||
        (id->family->scoped && id->target->scope != writer->last.target->scope))
        put_header(writer, id);
    size_t head = id->head->length, tail = id->tail ? id->tail->length : 0;
    char *at = buffer_reserve(writer->out, head + tail + LONGEST_NUMBER);
    memcpy(at, id->head->bytes, head);
    if (tail)
        memcpy(at + head, id->tail->bytes, tail);
    writer->out->length = (size_t)(number_write(at + head + tail, sample) - writer->out->data);
}

static void put_problem(struct writer *writer, const struct sample *up)
{
    struct arena scratch = {0};
    struct series_id id = *up->id; /* the same labels, but the reason is the fourth */
    id.family = id.family == &family_event_up ? &event_problem : &metric_problem;
    id.labels = LABELS(id.labels[0], id.labels[1], id.labels[2], cause_name(up->health->problem));
    id.head = series_head_of(&scratch, &id);
    put_sample(writer, &(struct sample){1, 1, .id = &id});
    arena_free(&scratch);
}

/* `text` is the name and a space. */
static void put_own(struct writer *writer, enum family_type type, const char *text, uint64_t total,
                    double scale, const char *help)
{
    const struct series_id id = {&(struct family){.help = help, type},
                                 .head = &(struct text_piece){text, strlen(text)}};
    put_sample(writer, &(struct sample){total, scale, .id = &id});
    writer->last.family = NULL;
}

/* What the preamble depends on, besides the silent events. It has no padding, so it can be compared
 * as bytes. */
struct preamble_inputs {
    uint64_t edition, openmetrics;
    uint64_t read_errors, open_groups, open_counters, reload_successful, reloaded_at, dropped_lines;
    uint64_t has_usage, started_at, max_descriptors;
};

/* A store never frees a CPU's series, so the addresses of the silent ones identify them. */
static bool keep_preamble(struct rendering *out, const struct preamble_inputs *inputs,
                          const id_list *silent)
{
    struct buffer all = {0};
    buffer_append(&all, inputs, sizeof *inputs);
    buffer_append(&all, (const void *)silent->items, silent->count * sizeof *silent->items);
    bool kept = rendering_restart(out, all.data, all.length);
    buffer_free(&all);
    return kept;
}

static void put_steady_own(struct writer *writer, const struct preamble_inputs *inputs)
{
    put_own(writer, FAMILY_COUNTER, "pmu_exporter_read_errors_total ", inputs->read_errors, 1,
            "Failed reads of a group.");
    put_own(writer, FAMILY_GAUGE, "pmu_exporter_open_groups ", inputs->open_groups, 1,
            "Counter groups open.");
    put_own(writer, FAMILY_GAUGE, "pmu_exporter_open_counters ", inputs->open_counters, 1,
            "Counters open.");
    put_own(writer, FAMILY_GAUGE, "pmu_exporter_config_last_reload_successful ",
            inputs->reload_successful, 1, "Whether the last reload succeeded.");
    put_own(writer, FAMILY_GAUGE, "pmu_exporter_config_last_reload_success_timestamp_seconds ",
            inputs->reloaded_at, 1, "When the configuration was loaded.");
    put_own(writer, FAMILY_COUNTER, "pmu_exporter_log_lines_dropped_total ", inputs->dropped_lines,
            1, "Log lines dropped.");
    if (!inputs->has_usage)
        return;
    put_own(writer, FAMILY_GAUGE, "process_start_time_seconds ", inputs->started_at, 1,
            "When the process started.");
    put_own(writer, FAMILY_GAUGE, "process_max_fds ", inputs->max_descriptors, 1,
            "Limit on file descriptors.");
}

/* `usage` may be NULL. */
static void put_changing_own(struct writer *writer, const struct frame_stats *stats,
                             const struct process_usage *usage)
{
    put_own(writer, FAMILY_COUNTER, "pmu_exporter_reads_total ", stats->readings, 1,
            "Times the counters were read.");
    put_own(writer, FAMILY_GAUGE, "pmu_exporter_read_duration_seconds ", stats->read_duration, 1e-9,
            "Time the last reading took.");
    if (!usage)
        return;
    put_own(writer, FAMILY_COUNTER, "process_cpu_seconds_total ",
            (uint64_t)(usage->cpu_seconds * SECOND), 1e-9, "User and system CPU time.");
    put_own(writer, FAMILY_GAUGE, "process_resident_memory_bytes ", usage->resident_bytes, 1,
            "Resident memory.");
    put_own(writer, FAMILY_GAUGE, "process_virtual_memory_bytes ", usage->virtual_bytes, 1,
            "Virtual memory.");
    put_own(writer, FAMILY_GAUGE, "process_open_fds ", usage->open_descriptors, 1,
            "Open file descriptors.");
}

static void put_untargeted(struct writer *writer, const struct frame *frame)
{
    const struct sample *first = frame->samples.items + frame_first_untargeted(frame);
    const struct sample *end = frame->samples.items + frame->samples.count;
    for (const struct sample *sample = first; sample < end; sample++)
        put_sample(writer, sample);
    for (const struct sample *sample = first; sample < end; sample++)
        if (sample->health && !sample->total)
            put_problem(writer, sample);
}

static void put_preamble(struct writer *writer, const struct frame *frame,
                         const struct preamble_inputs *inputs)
{
    put_untargeted(writer, frame);
    put_steady_own(writer, inputs);
    for (const struct series_id *const *id = writer->silent; *id; id++)
        put_sample(writer, &(struct sample){0, 1, .id = *id});
}

/* It stops at the first sample without a target. */
static void put_span(struct writer *writer, const struct sample *sample, const struct sample *end)
{
    for (; sample < end && sample->id->target; sample++) {
        if (end - sample > 16) { /* most of the time would go on waiting for these */
            __builtin_prefetch(&sample[16].id->head);
            __builtin_prefetch(sample[8].id->head);
        }
        if (sample->id == *writer->silent)
            writer->silent++;
        else if (sample->present)
            put_sample(writer, sample);
    }
}

/* A family stays in one piece, so the CPUs' events go on from the silent ones. */
static void put_targeted(struct writer *writer, const struct frame *frame,
                         struct sample_span events)
{
    if (*writer->silent)
        writer->last = **writer->silent;
    put_span(writer, events.first, events.end);
    put_span(writer, frame->samples.items, events.first);
    put_span(writer, events.end, frame->samples.items + frame->samples.count);
}

void exposition_render(const struct frame *frame, struct reload_state reload, bool openmetrics,
                       struct rendering *out)
{
    struct process_usage usage = {0};
    bool has_usage = system_process_usage(&usage);
    const struct sample_span events = frame_family(frame, SCOPE_CPU, &family_events);
    const id_list silent = silent_find(events);
    const struct preamble_inputs inputs = {
        .edition = frame->edition,
        .openmetrics = openmetrics,
        .read_errors = frame->stats.read_errors,
        .open_groups = frame->stats.open_groups,
        .open_counters = frame->stats.descriptors,
        .reload_successful = reload.successful,
        .reloaded_at = (uint64_t)reload.succeeded_at,
        .dropped_lines = log_dropped_lines(),
        .has_usage = has_usage,
        .started_at = (uint64_t)usage.start_time_seconds,
        .max_descriptors = usage.max_descriptors,
    };
    struct writer writer = {&out->text, openmetrics, .silent = silent.items};
    if (!keep_preamble(out, &inputs, &silent)) {
        put_preamble(&writer, frame, &inputs);
        out->preamble = out->text.length;
    }
    put_targeted(&writer, frame, events);
    free(silent.items);
    put_changing_own(&writer, &frame->stats, has_usage ? &usage : NULL);
    if (openmetrics)
        buffer_puts(&out->text, "# EOF\n");
}

size_t exposition_count(const struct frame *frame)
{
    size_t count = frame->samples.count + EXPORTER_SERIES;
    ARRAY_FOR_EACH (sample, &frame->samples)
        count += sample->health && !sample->total && sample->health->problem != CAUSE_NOT_SCHEDULED;
    return count;
}
