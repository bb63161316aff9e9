#include "series/family.h"

#include "base/buffer.h"
#include "base/text.h"

#include <string.h>

// clang-format off
const struct family
    family_events = {"events_total", "Events counted, scaled for multiplexing.",
        FAMILY_COUNTER, {"pmu", "event"}, .scoped = true, .unit = ""},
    family_seconds = {"seconds_total", "Time counted by an event.",
        FAMILY_COUNTER, {"pmu", "event"}, .scoped = true, .unit = "seconds"},
    family_bytes = {"bytes_total", "Bytes counted, scaled for multiplexing.",
        FAMILY_COUNTER, {"pmu", "event"}, .scoped = true, .unit = "bytes"},
    family_joules = {"joules_total", "Energy counted by an event.",
        FAMILY_COUNTER, {"pmu", "event"}, .scoped = true, .unit = "joules"},
    family_level = {"level", "Present level of a snapshot event.",
        FAMILY_GAUGE, {"pmu", "event"}, .scoped = true, .unit = ""},
    family_raw_events = {"raw_events_total", "Events counted, unscaled.",
        FAMILY_COUNTER, {"pmu", "event"}, .scoped = true},
    family_enabled = {"enabled_seconds_total", "Time the group was enabled.",
        FAMILY_COUNTER, {"pmu", "event_group"}, .scoped = true},
    family_running = {"running_seconds_total", "Time the group was counting.",
        FAMILY_COUNTER, {"pmu", "event_group"}, .scoped = true},
    family_slots = {"topdown_slots_total", "Pipeline slots by top-down category.",
        FAMILY_COUNTER, {"pmu", "mode", "category"}, .scoped = true},
    family_detail_slots = {"topdown_detail_slots_total", "Pipeline slots at top-down level 2.",
        FAMILY_COUNTER, {"pmu", "mode", "category", "detail"}, .scoped = true},
    family_cause_slots = {"topdown_cause_slots_total", "Pipeline slots at top-down level 3.",
        FAMILY_COUNTER, {"pmu", "mode", "category", "detail", "cause"}, .scoped = true},
    family_metric = {"metric", "A formula over its window.",
        FAMILY_GAUGE, {"pmu", "mode", "metric"}, .scoped = true},
    family_event_up = {"pmu_event_up", "Whether the event counts on every target that is not idle.",
        FAMILY_GAUGE, .labels = {"scope", "pmu", "event", "event_group"}},
    family_metric_up = {"pmu_metric_up", "Whether the metric is shown for every target that is not idle.",
        FAMILY_GAUGE, .labels = {"scope", "pmu", "metric"}},
    family_pattern_matches = {"pmu_pattern_matches", "Cgroups or processes that a pattern matches.",
        FAMILY_GAUGE, .labels = {"scope", "section", "pattern"}},
    family_cgroup_info = {"pmu_cgroup_info", "Whom each cgroup belongs to.",
        FAMILY_INFO, .labels = {"cgroup", "unit", "uid", "container_id"}},
    family_workload_info = {"pmu_workload_info", "What each cgroup is called.",
        FAMILY_INFO, .labels = {"cgroup", "kind", "name", "namespace", "pod"}},
    family_cpu_info = {"pmu_cpu_info", "Where each online CPU sits.",
        FAMILY_INFO, .labels = {"cpu", "core", "package", "numa_node", "core_type"}},
    family_machine_info = {"pmu_machine_info", "The processor.",
        FAMILY_INFO, .labels = {"vendor", "family", "model", "microarchitecture"}},
    family_targets_skipped = {"pmu_targets_skipped", "Targets that are not counted.",
        FAMILY_GAUGE, .labels = {"scope", "reason"}};
// clang-format on

int series_id_compare_labels(const struct series_id *left, const struct series_id *right)
{
    int order = 0;
    for (size_t i = 0; i < MOST_FAMILY_LABELS && !order && left->labels != right->labels; i++) {
        const char *a = left->labels[i], *b = right->labels[i];
        order = a && b ? strcmp(a, b) : (a != NULL) - (b != NULL);
    }
    return order;
}

int series_id_compare_families(const struct series_id *left, const struct series_id *right)
{
    int order = (int)(left->target ? left->target->scope : SCOPE_COUNT) -
                (int)(right->target ? right->target->scope : SCOPE_COUNT);
    if (!order && left->family != right->family)
        order = strcmp(left->family->name, right->family->name);
    return order;
}

int series_id_compare(const struct series_id *left, const struct series_id *right)
{
    int order = series_id_compare_families(left, right);
    order = order ? order : series_id_compare_labels(left, right);
    return order ? order : target_compare(left->target, right->target);
}

const char *series_id_label(const struct series_id *id, const char *name)
{
    for (size_t i = 0; i < MOST_FAMILY_LABELS && id->family->labels[i]; i++)
        if (text_equal(id->family->labels[i], name))
            return id->labels[i];
    return NULL;
}

static void add_own_labels(struct arena *arena, label_list *labels, const struct series_id *id)
{
    for (size_t i = 0; i < MOST_FAMILY_LABELS && id->family->labels[i]; i++)
        ARRAY_APPEND(arena, labels, (struct label){id->family->labels[i], id->labels[i]});
}

static void add_target_labels(struct arena *arena, label_list *labels, const struct target *target)
{
    const char *const names[] = {"cpu", "package", "core", "numa_node", "domain"};
    const int numbers[] = {target->cpu, target->package, target->core, target->numa_node,
                           target->domain};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (numbers[i] != NO_LABEL)
            ARRAY_APPEND(arena, labels,
                         (struct label){names[i], arena_printf(arena, "%d", numbers[i])});
    if (target->name)
        ARRAY_APPEND(arena, labels, (struct label){scope_name(target->scope), target->name});
}

label_list series_id_labels(struct arena *arena, const struct series_id *id)
{
    label_list labels = {0};
    add_own_labels(arena, &labels, id);
    if (id->family->scoped)
        add_target_labels(arena, &labels, id->target);
    return labels;
}

const char *series_id_name(struct arena *arena, const struct series_id *id)
{
    return id->family->scoped
               ? arena_printf(arena, "pmu_%s_%s", scope_name(id->target->scope), id->family->name)
               : id->family->name;
}

/* One byte that is not UTF-8 would fail the whole scrape. */
static void put_label_value(struct buffer *out, const char *text)
{
    for (size_t length; *text; text += length ? length : 1) {
        length = text_utf8_length(text);
        if (*text == '\\' || *text == '"')
            buffer_putc(out, '\\');
        if (!length || (unsigned char)*text < ' ')
            buffer_printf(out, "\xef\xbf\xbd%02x", (unsigned char)*text);
        else
            buffer_append(out, text, length);
    }
}

/* Labels that follow a name open the braces. Those that follow other labels do not. */
static const struct text_piece *write_piece(struct arena *arena, const char *name,
                                            const label_list *labels, const char *end)
{
    struct buffer text = {0};
    buffer_puts(&text, name);
    ARRAY_FOR_EACH (label, labels) {
        buffer_printf(&text, "%c%s=\"", *name && label == labels->items ? '{' : ',', label->name);
        put_label_value(&text, label->value);
        buffer_putc(&text, '"');
    }
    buffer_puts(&text, end);
    const struct text_piece piece = {arena_strdup(arena, buffer_text(&text)), text.length};
    buffer_free(&text);
    return arena_copy(arena, &piece, sizeof piece);
}

const char *const *series_labels_copy(struct arena *arena, const char *const *labels)
{
    const char **copy = arena_alloc(arena, MOST_FAMILY_LABELS * sizeof *copy);
    for (size_t i = 0; i < MOST_FAMILY_LABELS && labels[i]; i++)
        copy[i] = arena_strdup(arena, labels[i]);
    return copy;
}

const struct text_piece *series_head_of(struct arena *arena, const struct series_id *id)
{
    struct arena scratch = {0};
    label_list labels = {0};
    add_own_labels(&scratch, &labels, id);
    const char *end = labels.count ? "} " : " ";
    const struct text_piece *head =
        write_piece(arena, series_id_name(&scratch, id), &labels, id->family->scoped ? "" : end);
    arena_free(&scratch);
    return head;
}

const struct text_piece *series_tail_of(struct arena *arena, const struct target *target)
{
    struct arena scratch = {0};
    label_list labels = {0};
    add_target_labels(&scratch, &labels, target);
    const struct text_piece *tail = write_piece(arena, "", &labels, "} ");
    arena_free(&scratch);
    return tail;
}

const char *series_id_text(struct arena *arena, const struct series_id *id)
{
    return arena_printf(arena, "%s%s", id->head->bytes, id->tail ? id->tail->bytes : "");
}
