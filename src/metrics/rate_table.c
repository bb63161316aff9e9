#include "rate_table.h"

#include <math.h>
#include <stdlib.h>

static enum scope scope_of(const struct series_id *id)
{
    return id->target ? id->target->scope : SCOPE_COUNT;
}

/* The series of the key's own column count as less, so a search ends behind them. */
static int compare_past_column(const void *change, const void *key)
{
    const struct series_id *id = key, *other = ((const struct change *)change)->sample->id;
    bool alike = other->family == id->family && scope_of(other) == scope_of(id) &&
                 (!id->family->scoped || !series_id_compare_labels(other, id));
    return alike ? -1 : 1;
}

/* The series from `first` on that make one column. Those of an info family, whose labels all
 * differ, are taken together too. Bisecting spares reading the labels of every series. */
static change_list next_run(struct change *first, const struct change *end)
{
    size_t alike = array_search(first, (size_t)(end - first), sizeof *first, first->sample->id,
                                compare_past_column);
    return (change_list){first, alike, alike};
}

/* A frame has each target once, so nearly every row is found by its address. */
static void add_rows(struct arena *arena, struct rate_table *table, const change_list *run,
                     bool is_info)
{
    size_t at = 0;
    ARRAY_FOR_EACH (change, run) {
        const struct rate_row row = {change->sample->id->target, NULL};
        while (at < table->rows.count && table->rows.items[at].target != row.target &&
               target_compare(table->rows.items[at].target, row.target) < 0)
            at++;
        if (at == table->rows.count || table->rows.items[at].target != row.target)
            ARRAY_INSERT(arena, &table->rows, at, row);
        if (is_info)
            table->rows.items[at].workload_info = change->sample->id;
        at++;
    }
}

static void fill_column(struct arena *arena, const struct rate_table *table,
                        struct rate_column *column)
{
    column->rates = arena_alloc(arena, table->rows.count * sizeof *column->rates);
    const struct change *next = column->changes.items, *end = next + column->changes.count;
    for (size_t row = 0; row < table->rows.count; row++)
        column->rates[row] = next < end && next->sample->id->target == table->rows.items[row].target
                                 ? next++->rate
                                 : NAN;
}

struct rate_table rate_table_new(struct arena *arena, const change_list *changes, enum scope scope)
{
    struct rate_table table = {0};
    for (size_t at = 0; at < changes->count;) {
        const change_list run = next_run(changes->items + at, changes->items + changes->count);
        const struct series_id *id = run.items->sample->id;
        at += run.count;
        bool is_info = id->family == &family_workload_info;
        if (scope_of(id) != scope || !(id->family->scoped || is_info))
            continue;
        add_rows(arena, &table, &run, is_info);
        if (!is_info)
            ARRAY_APPEND(arena, &table.columns, (struct rate_column){id, run, NULL});
    }
    ARRAY_FOR_EACH (column, &table.columns)
        fill_column(arena, &table, column);
    return table;
}

double *rate_table_blank(struct arena *arena, const struct rate_table *table)
{
    double *values = arena_alloc(arena, table->rows.count * sizeof *values);
    for (size_t row = 0; row < table->rows.count; row++)
        values[row] = NAN;
    return values;
}

static int compare_to_column(const void *key, const void *column)
{
    const struct series_id *left = key, *right = ((const struct rate_column *)column)->id;
    return left->family == right->family ? series_id_compare_labels(left, right)
                                         : strcmp(left->family->name, right->family->name);
}

const struct rate_column *rate_table_find(const struct rate_table *table,
                                          const struct series_id *id)
{
    return table->columns.count ? bsearch(id, table->columns.items, table->columns.count,
                                          sizeof *table->columns.items, compare_to_column)
                                : NULL;
}

const struct rate_column *rate_table_find_event(const struct rate_table *table, const char *pmu,
                                                const char *event)
{
    const struct family *const families[] = {&family_events, &family_seconds, &family_bytes,
                                             &family_joules, &family_level};
    const struct rate_column *column = NULL;
    for (size_t i = 0; i < COUNT_OF(families) && !column; i++)
        column =
            rate_table_find(table, &(struct series_id){families[i], .labels = LABELS(pmu, event)});
    return column;
}

const char *rate_column_name(const struct rate_column *column)
{
    const struct series_id *id = column->id;
    return id->family == &family_metric ? id->labels[2] : id->family->unit ? id->labels[1] : NULL;
}

double rate_column_sum(const struct rate_column *column)
{
    if (!column)
        return NAN;
    double sum = 0;
    ARRAY_FOR_EACH (change, &column->changes)
        sum += change->rate;
    return sum;
}

double rates_divide(const double *above, const double *below, struct row_range rows)
{
    double top = 0, bottom = 0;
    for (size_t row = rows.first; above && below && row < rows.end; row++) {
        if (!isnan(above[row] + below[row])) {
            top += above[row];
            bottom += below[row];
        }
    }
    return bottom > 0 ? top / bottom : NAN;
}

double rates_add(double left, double right)
{
    return isnan(left) ? right : isnan(right) ? left : left + right;
}
