#include "summary_parts.h"

#include "base/clock.h"
#include "base/text.h"
#include "json_writer.h"

#include <math.h>

/* A poll after a longer wait gets no rates, as a mean over that time would pass for the present. */
#define LONGEST_WAIT (10 * SECOND)

static void write_labels(struct summary *summary, const struct series_id *id)
{
    for (size_t i = 0; i < MOST_FAMILY_LABELS && id->family->labels[i]; i++)
        json_put_text(summary->out, id->family->labels[i], id->labels[i]);
}

/* The series of a family whose values are 0, or those whose values are not. */
static void write_constants(struct summary *summary, const char *key, const struct family *family,
                            bool zero)
{
    json_open(summary->out, key, '[');
    ARRAY_FOR_EACH (sample, &summary->untargeted) {
        if (!(*sample)->total != zero || (*sample)->id->family != family)
            continue;
        json_open(summary->out, NULL, '{');
        write_labels(summary, (*sample)->id);
        json_put_integer(summary->out, "count", (long long)(*sample)->total);
        buffer_putc(summary->out, '}');
    }
    buffer_putc(summary->out, ']');
}

static void write_identity(struct summary *summary)
{
    const struct frame_stats *stats = &summary->frame->stats;
    bool paused = false;
    json_open(summary->out, "machine", '{');
    ARRAY_FOR_EACH (sample, &summary->untargeted) {
        if ((*sample)->id->family == &family_machine_info)
            write_labels(summary, (*sample)->id);
        paused |=
            text_equal((*sample)->id->family->name, "pmu_exporter_paused") && (*sample)->total;
    }
    json_put_integer(summary->out, "cpus", (long long)stats->cpus);
    json_put_integer(summary->out, "cores", (long long)stats->cores);
    json_put_integer(summary->out, "packages", (long long)stats->packages);
    buffer_printf(summary->out, "},\"paused\":%s", paused ? "true" : "false");
}

/* From the two times of the event's group. A software event in a hardware group has none under its
 * own PMU, so it gets that of the last reading. */
static double coverage_of(const struct rate_table *table, const struct sample *up)
{
    struct series_id id = {
        &family_enabled,
        .labels = LABELS(series_id_label(up->id, "pmu"), series_id_label(up->id, "event_group"))};
    const struct rate_column *enabled = rate_table_find(table, &id);
    id.family = &family_running;
    const struct rate_column *running = rate_table_find(table, &id);
    if (enabled && running && !up->health->lasting)
        return rates_divide(running->rates, enabled->rates,
                            (struct row_range){0, table->rows.count});
    return up->health->enabled ? (double)up->health->running / (double)up->health->enabled : NAN;
}

/* Workloads may lie within each other, so their rates are not summed. */
static void write_event_figures(struct summary *summary, enum scope scope, const struct sample *up)
{
    const struct rate_table *table = &summary->tables[scope];
    const struct rate_column *column = rate_table_find_event(table, series_id_label(up->id, "pmu"),
                                                             series_id_label(up->id, "event"));
    json_put_number(summary->out, "coverage", coverage_of(table, up));
    json_put_text(summary->out, "family", column ? column->id->family->name : "");
    json_put_number(summary->out, "rate",
                    scope == SCOPE_CPU || scope == SCOPE_UNCORE ? rate_column_sum(column) : NAN);
}

/* Metrics do not add up, so they get the range of their targets' values. */
static void write_metric_figures(struct summary *summary, enum scope scope, const struct sample *up)
{
    double lowest = NAN, highest = NAN;
    long long targets = 0;
    const char *pmu = series_id_label(up->id, "pmu"), *metric = series_id_label(up->id, "metric");
    ARRAY_FOR_EACH (column, &summary->tables[scope].columns) {
        if (column->id->family != &family_metric || !text_equal(rate_column_name(column), metric) ||
            !text_equal(column->id->labels[0], pmu))
            continue;
        ARRAY_FOR_EACH (change, &column->changes) {
            targets += !isnan(change->rate);
            lowest = fmin(lowest, change->rate);
            highest = fmax(highest, change->rate);
        }
    }
    json_put_integer(summary->out, "targets", targets);
    json_put_number(summary->out, "lowest", lowest);
    json_put_number(summary->out, "highest", highest);
}

static void write_health(struct summary *summary, const char *key, const struct family *family,
                         void (*write_figures)(struct summary *, enum scope, const struct sample *))
{
    json_open(summary->out, key, '[');
    ARRAY_FOR_EACH (item, &summary->untargeted) {
        const struct sample *up = *item;
        if (up->id->family != family)
            continue;
        json_open(summary->out, NULL, '{');
        write_labels(summary, up->id);
        json_put_text(summary->out, "help", up->health->help);
        json_put_text(summary->out, "reason",
                      up->health->problem ? cause_name(up->health->problem) : "");
        json_put_text(summary->out, "message", up->health->why);
        for (enum scope scope = SCOPE_CPU; scope < SCOPE_COUNT; scope++)
            if (text_equal(series_id_label(up->id, "scope"), scope_name(scope)))
                write_figures(summary, scope, up);
        buffer_putc(summary->out, '}');
    }
    buffer_putc(summary->out, ']');
}

static int compare_sequences(const void *left, const void *right)
{
    const struct sample *a = *(const struct sample *const *)left;
    const struct sample *b = *(const struct sample *const *)right;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

static void gather(struct summary *summary, const struct frame *before)
{
    struct arena *arena = &summary->arena;
    const struct frame *frame = summary->frame;
    const change_list changes = frame_changes_unsorted(arena, before, frame);
    for (enum scope scope = SCOPE_CPU; scope < SCOPE_COUNT; scope++) {
        summary->tables[scope] = rate_table_new(arena, &changes, scope);
        summary->cores[scope] = core_counts_find(arena, &summary->tables[scope]);
    }
    for (size_t at = frame->samples.count, first = frame_first_untargeted(frame); at > first; at--)
        ARRAY_APPEND(arena, &summary->untargeted, &frame->samples.items[at - 1]);
    ARRAY_SORT(&summary->untargeted, compare_sequences);
}

void summary_render(struct summary_history *history, const struct frame *frame,
                    const struct summary_request *request, struct buffer *out)
{
    if (frame->time > history->polled_at + LONGEST_WAIT)
        status_history_free(&history->frames);
    history->polled_at = request->now;
    const struct frame *before = status_history_add(&history->frames, frame);
    struct summary summary = {.frame = frame, .out = out};
    gather(&summary, before);

    json_open(out, NULL, '{');
    json_put_text(out, "version", PMU_VERSION);
    json_put_text(out, "metrics_path", request->metrics_path);
    json_put_text(out, "reload_error", request->reload_error);
    json_put_integer(out, "time", (long long)(frame->time / MILLISECOND));
    json_put_integer(out, "since", (long long)((before ? before : frame)->time / MILLISECOND));
    json_put_integer(out, "now", (long long)(request->now / MILLISECOND));
    write_identity(&summary);
    write_constants(&summary, "skipped", &family_targets_skipped, false);
    write_constants(&summary, "unmatched", &family_pattern_matches, true);
    write_health(&summary, "events", &family_event_up, write_event_figures);
    write_health(&summary, "metrics", &family_metric_up, write_metric_figures);
    summary_write_machine(&summary, request->map);
    summary_write_workloads(&summary, request->workload);
    buffer_putc(out, '}');
    arena_free(&summary.arena);
}
