#include "metrics/exposition.h"

#include "base/clock.h"
#include "number.h"
#include "platform/system.h"

#include <string.h>

static const struct family event_problem = {"pmu_event_problem", "Why an event is down.",
                                            FAMILY_GAUGE,
                                            .labels = {"scope", "pmu", "event", "reason"}};

/* OpenMetrics leaves the type's suffix out of a family's name. The older format has no info type.
 */
static void put_header(struct buffer *out, const struct family *family, const char *line,
                       bool openmetrics)
{
    static const struct {
        const char *type, *openmetrics_type, *suffix;
    } types[] = {[FAMILY_COUNTER] = {" counter\n", " counter\n", "_total"},
                 [FAMILY_GAUGE] = {" gauge\n", " gauge\n", ""},
                 [FAMILY_INFO] = {" gauge\n", " info\n", "_info"}};
    size_t length = strcspn(line, "{ ") - (openmetrics ? strlen(types[family->type].suffix) : 0);
    buffer_puts(out, "# HELP ");
    buffer_append(out, line, length);
    buffer_putc(out, ' ');
    buffer_puts(out, family->help);
    buffer_puts(out, "\n# TYPE ");
    buffer_append(out, line, length);
    buffer_puts(out, openmetrics ? types[family->type].openmetrics_type : types[family->type].type);
}

static void put_value(struct buffer *out, const struct sample *sample)
{
    char *at = buffer_reserve(out, sample->length + LONGEST_NUMBER);
    memcpy(at, sample->text, sample->length);
    out->length = (size_t)(number_write(at + sample->length, sample) - out->data);
}

static void put_samples(const struct frame *frame, bool openmetrics, struct buffer *out)
{
    const struct series_id *last = NULL;
    ARRAY_FOR_EACH (sample, &frame->samples) {
        const struct series_id *id = sample->id;
        if (!sample->present)
            continue;
        if (!last || id->family != last->family ||
            (id->family->scoped && id->target->scope != last->target->scope))
            put_header(out, id->family, sample->text, openmetrics);
        put_value(out, sample);
        last = id;
    }
}

static void put_problems(const struct frame *frame, bool openmetrics, struct buffer *out)
{
    size_t start = out->length;
    ARRAY_FOR_EACH (health, &frame->health) {
        if (!health->problem)
            continue;
        if (out->length == start)
            put_header(out, &event_problem, event_problem.name, openmetrics);
        series_id_write(&(struct series_id){&event_problem,
                                            .labels = {scope_name(health->scope), health->pmu,
                                                       health->event, cause_name(health->problem)}},
                        out);
        buffer_puts(out, "1\n");
    }
}

/* These are taken at the scrape, and not at the reading. Returns how many there are. */
static size_t put_exporter(const struct frame_stats *stats, struct reload_state reload,
                           bool openmetrics, struct buffer *out)
{
    struct process_usage usage = {0};
    bool has_usage = system_process_usage(&usage);
    const struct {
        const char *name, *help;
        enum family_type type;
        bool known, in_nanoseconds;
        uint64_t value;
    } rows[] = {
        // clang-format off
        {"pmu_exporter_reads_total", "Times the counters were read.",
         FAMILY_COUNTER, true, false, stats->readings},
        {"pmu_exporter_read_errors_total", "Failed reads of a group.",
         FAMILY_COUNTER, true, false, stats->read_errors},
        {"pmu_exporter_read_duration_seconds", "Time the last reading took.",
         FAMILY_GAUGE, true, true, stats->read_duration},
        {"pmu_exporter_open_groups", "Counter groups open.",
         FAMILY_GAUGE, true, false, stats->open_groups},
        {"pmu_exporter_open_counters", "Counters open.",
         FAMILY_GAUGE, true, false, stats->descriptors},
        {"pmu_exporter_config_last_reload_successful", "Whether the last reload succeeded.",
         FAMILY_GAUGE, true, false, reload.successful},
        {"pmu_exporter_config_last_reload_success_timestamp_seconds",
         "When the configuration was loaded.",
         FAMILY_GAUGE, true, false, (uint64_t)reload.succeeded_at},
        {"process_cpu_seconds_total", "User and system CPU time.",
         FAMILY_COUNTER, has_usage, true, (uint64_t)(usage.cpu_seconds * SECOND)},
        {"process_start_time_seconds", "When the process started.",
         FAMILY_GAUGE, has_usage, false, (uint64_t)usage.start_time_seconds},
        {"process_resident_memory_bytes", "Resident memory.",
         FAMILY_GAUGE, has_usage, false, usage.resident_bytes},
        {"process_virtual_memory_bytes", "Virtual memory.",
         FAMILY_GAUGE, has_usage, false, usage.virtual_bytes},
        {"process_open_fds", "Open file descriptors.",
         FAMILY_GAUGE, has_usage, false, usage.open_descriptors},
        {"process_max_fds", "Limit on file descriptors.",
         FAMILY_GAUGE, has_usage, false, usage.max_descriptors},
        // clang-format on
    };
    for (size_t i = 0; out && i < COUNT_OF(rows); i++) {
        if (!rows[i].known)
            continue;
        put_header(out, &(struct family){rows[i].name, rows[i].help, .type = rows[i].type},
                   rows[i].name, openmetrics);
        buffer_puts(out, rows[i].name);
        put_value(out, &(struct sample){rows[i].value, rows[i].in_nanoseconds ? 1e-9 : 1,
                                        .text = " ", .length = 1});
    }
    return COUNT_OF(rows);
}

void exposition_render(const struct frame *frame, struct reload_state reload, bool openmetrics,
                       struct buffer *out)
{
    put_samples(frame, openmetrics, out);
    put_problems(frame, openmetrics, out);
    put_exporter(&frame->stats, reload, openmetrics, out);
    if (openmetrics)
        buffer_puts(out, "# EOF\n");
}

size_t exposition_count(const struct frame *frame)
{
    size_t count =
        frame->samples.count + put_exporter(&frame->stats, (struct reload_state){0}, false, NULL);
    ARRAY_FOR_EACH (health, &frame->health)
        count += health->problem && health->problem != CAUSE_NOT_SCHEDULED;
    return count;
}
