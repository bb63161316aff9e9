#include "metrics/exposition.h"

#include "base/clock.h"
#include "layout.h"
#include "platform/system.h"

#include <stdlib.h>
#include <string.h>

struct exposition {
    struct layout layout;
    uint64_t generation;
};

struct figures {
    uint64_t values[FIGURE_COUNT];
    bool has_usage;
};

struct exposition *exposition_new(void)
{
    return xcalloc(1, sizeof(struct exposition));
}

void exposition_free(struct exposition *exposition)
{
    if (exposition)
        layout_free(&exposition->layout);
    free(exposition);
}

static struct figures gather_figures(const struct snapshot *snapshot, struct reload_state reload)
{
    struct process_usage usage = {0};
    bool has_usage = system_process_usage(&usage);
    return (struct figures){
        .has_usage = has_usage,
        .values =
            {
                [FIGURE_ONE] = 1,
                [FIGURE_READINGS] = snapshot->readings,
                [FIGURE_READ_ERRORS] = snapshot->read_errors,
                [FIGURE_READ_DURATION] = snapshot->read_duration,
                [FIGURE_GROUPS] = snapshot->open_groups,
                [FIGURE_DESCRIPTORS] = snapshot->descriptors,
                [FIGURE_RELOAD_SUCCESSFUL] = reload.successful,
                [FIGURE_RELOAD_TIME] = (uint64_t)reload.succeeded_at,
                [FIGURE_CPU_TIME] = (uint64_t)(usage.cpu_seconds * SECOND),
                [FIGURE_START_TIME] = (uint64_t)usage.start_time_seconds,
                [FIGURE_RESIDENT_BYTES] = usage.resident_bytes,
                [FIGURE_VIRTUAL_BYTES] = usage.virtual_bytes,
                [FIGURE_OPEN_DESCRIPTORS] = usage.open_descriptors,
                [FIGURE_MAX_DESCRIPTORS] = usage.max_descriptors,
            },
    };
}

static char *put_value(char *at, const struct block *block, const struct line *line,
                       const struct figures *figures)
{
    if (block->kind == BLOCK_SERIES)
        return syntax_value(at, line->source);
    if (block->kind == BLOCK_UP)
        return syntax_integer(at, !((const struct health *)line->source)->problem);
    if (block->kind == BLOCK_SKIPPED)
        return syntax_integer(at, *(const size_t *)line->source);
    if (block->figure == FIGURE_READ_DURATION || block->figure == FIGURE_CPU_TIME)
        return syntax_nanoseconds(at, figures->values[block->figure]);
    return syntax_integer(at, figures->values[block->figure]);
}

static void put_lines(const struct layout *layout, const struct block *block,
                      const struct figures *figures, struct buffer *out)
{
    for (size_t i = 0; i < block->line_count; i++) {
        const struct line *line = &layout->lines.items[block->first_line + i];
        if (block->kind == BLOCK_SERIES && !((const struct series *)line->source)->present)
            continue;
        char *at = buffer_reserve(out, line->prefix.length + LONGEST_VALUE);
        memcpy(at, layout->text.data + line->prefix.start, line->prefix.length);
        out->length =
            (size_t)(put_value(at + line->prefix.length, block, line, figures) - out->data);
    }
}

static void put_problems(const struct snapshot *snapshot, struct buffer *out)
{
    ARRAY_FOR_EACH (health, &snapshot->health) {
        if (!(*health)->problem)
            continue;
        struct labels labels = health_labels(*health);
        labels_add(&labels, "reason", cause_name((*health)->problem));
        syntax_prefix(out, "pmu_event_problem", &labels);
        buffer_puts(out, "1\n");
    }
}

void exposition_render(struct exposition *exposition, const struct snapshot *snapshot,
                       struct reload_state reload, bool openmetrics, struct buffer *out)
{
    struct layout *layout = &exposition->layout;
    if (exposition->generation != snapshot->generation) {
        layout_free(layout);
        *layout = layout_build(snapshot);
        exposition->generation = snapshot->generation;
    }
    const struct figures figures = gather_figures(snapshot, reload);
    ARRAY_FOR_EACH (block, &layout->blocks) {
        const struct span header = block->headers[openmetrics];
        size_t start = out->length;
        buffer_append(out, layout->text.data + header.start, header.length);
        if (block->kind == BLOCK_PROBLEMS)
            put_problems(snapshot, out);
        else if (block->figure < FIGURE_CPU_TIME || figures.has_usage)
            put_lines(layout, block, &figures, out);
        if (out->length == start + header.length) /* a family without samples is left out */
            out->length = start;
    }
    if (openmetrics)
        buffer_puts(out, "# EOF\n");
}

size_t exposition_count(const struct snapshot *snapshot)
{
    struct layout layout = layout_build(snapshot);
    size_t count = layout.lines.count;
    layout_free(&layout);
    ARRAY_FOR_EACH (health, &snapshot->health)
        count += (*health)->problem && (*health)->problem != CAUSE_NOT_SCHEDULED;
    return count;
}
