#include "stat_table.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { BAR_WIDTH = 40 };

typedef ARRAY(struct row *) row_list;

/* One series, or the sum of an uncore unit's domains. */
struct row {
    const struct series *series;
    double value;
    bool present;
    const row_list *beside; /* the rows of its place, PMU and mode */
};

struct sheet {
    struct arena arena;
    row_list rows;
    const struct snapshot *snapshot;
};

static const char *place_key(struct arena *arena, const struct series *series)
{
    const struct place *place = series->place;
    return arena_printf(arena, "%d %s %s %s", place->scope, series->pmu, series->mode,
                        place->name ? place->name : "");
}

static const char *row_key(struct arena *arena, const struct series *series)
{
    return arena_printf(arena, "%s\n%d %s %s %d", place_key(arena, series), series->family,
                        series->name, series->detail,
                        family_is_gauge(series->family) ? series->place->domain : 0);
}

static struct row *add_row(struct sheet *sheet, struct map *places, const struct series *series)
{
    const char *key = place_key(&sheet->arena, series);
    row_list *beside = map_get(places, key);
    if (!beside)
        map_put(&sheet->arena, places, key, beside = ARENA_NEW(&sheet->arena, row_list));
    struct row *row =
        arena_copy(&sheet->arena, &(struct row){series, 0, true, beside}, sizeof *row);
    ARRAY_APPEND(&sheet->arena, beside, row);
    ARRAY_APPEND(&sheet->arena, &sheet->rows, row);
    return row;
}

static struct sheet advance(struct stat_table *table, const struct snapshot *snapshot)
{
    struct sheet sheet = {.snapshot = snapshot};
    struct map rows = {0}, places = {0};
    ARRAY_FOR_EACH (item, &snapshot->series) {
        const struct series *series = *item;
        const char *key = row_key(&sheet.arena, series);
        const char *own_key = arena_printf(&sheet.arena, "%s %d", key, series->place->domain);
        struct row *row = map_get(&rows, key);
        if (!row)
            map_put(&sheet.arena, &rows, key, row = add_row(&sheet, &places, series));
        wide *before = map_get(&table->totals, own_key);
        if (!before)
            map_put(&table->arena, &table->totals, arena_strdup(&table->arena, own_key),
                    before = ARENA_NEW(&table->arena, wide));
        wide change = series->total >= *before ? series->total - *before : series->total;
        row->value +=
            family_is_gauge(series->family) ? series->level : (double)change * series->scale;
        row->present &= series->present;
        *before = series->total;
    }
    table->time = snapshot->time;
    return sheet;
}

void stat_table_start(struct stat_table *table, const struct snapshot *snapshot)
{
    struct sheet sheet = advance(table, snapshot);
    arena_free(&sheet.arena);
}

/* The sum over a family's rows beside `like`: those with this name, or with NULL all of them. */
static double sum_beside(const struct row *like, enum family family, const char *name)
{
    double sum = 0;
    ARRAY_FOR_EACH (row, like->beside)
        if ((*row)->series->family == family && (!name || text_equal((*row)->series->name, name)))
            sum += (*row)->present || name ? (*row)->value : NAN;
    return sum;
}

static double coverage_of(const struct sheet *sheet, const struct row *row)
{
    const struct series *series = row->series;
    ARRAY_FOR_EACH (health, &sheet->snapshot->health)
        if ((*health)->scope == series->place->scope &&
            text_equal((*health)->event, series->name) && text_equal((*health)->pmu, series->pmu))
            return sum_beside(row, FAMILY_RUNNING, (*health)->group) /
                   sum_beside(row, FAMILY_ENABLED, (*health)->group);
    return NAN;
}

static double share_of(const struct row *row)
{
    return row->present ? row->value / sum_beside(row, FAMILY_SLOTS, NULL) : NAN;
}

static const char *unit_of(const struct series *series)
{
    return series->family < FAMILY_LEVEL ? unit_name((enum unit)series->family) : "";
}

static const char *with_commas(struct arena *arena, double value, bool whole)
{
    const char *plain = arena_printf(arena, whole || fabs(value) >= 1e6 ? "%.0f" : "%.4f", value);
    char *grouped = arena_alloc(arena, 2 * strlen(plain) + 1), *out = grouped;
    size_t digits = strcspn(plain, ".");
    for (size_t i = 0; plain[i]; i++) {
        if (i > 0 && i < digits && (digits - i) % 3 == 0 && plain[i - 1] != '-')
            *out++ = ',';
        *out++ = plain[i];
    }
    return grouped;
}

static const char *origin_of(struct sheet *sheet, const struct series *series)
{
    const struct place *place = series->place;
    const char *origin = series->pmu;
    if (place->name && !text_equal(place->name, "command"))
        origin = arena_printf(&sheet->arena, "%s, %s", origin, place->name);
    if (family_is_gauge(series->family) && place->domain != NO_LABEL)
        origin = arena_printf(&sheet->arena, "%s, domain %d", origin, place->domain);
    if (series->mode[0] && !text_equal(series->mode, mode_name(MODE_ALL)))
        origin = arena_printf(&sheet->arena, "%s, %s mode", origin, series->mode);
    return text_printable(&sheet->arena, origin);
}

static void print_value(struct sheet *sheet, const struct row *row)
{
    const struct series *series = row->series;
    bool metric = series->family == FAMILY_METRIC;
    const char *value =
        row->present ? with_commas(&sheet->arena, row->value, series->family == FAMILY_EVENTS)
        : metric     ? "undefined"
                     : "not counted";
    double coverage = metric ? NAN : coverage_of(sheet, row);
    printf("%20s %-7s %-36s %8s  %s\n", value, metric ? "" : unit_of(series),
           text_printable(&sheet->arena, series->name),
           isfinite(coverage) ? arena_printf(&sheet->arena, "%.1f%%", 100 * coverage) : "",
           origin_of(sheet, series));
}

static void print_bar(struct sheet *sheet, const struct row *row)
{
    const struct series *series = row->series;
    double share = share_of(row);
    char bar[BAR_WIDTH + 1] = "";
    memset(bar, series->detail[0] ? '-' : '#',
           isfinite(share) ? (size_t)lround(fmin(share, 1) * (double)BAR_WIDTH) : 0);
    printf("%20s %-*s%-*s %s\n",
           isfinite(share) ? arena_printf(&sheet->arena, "%.1f%%", 100 * share) : "undefined",
           series->detail[0] ? 10 : 8, "", series->detail[0] ? 19 : 21,
           series->detail[0] ? series->detail : series->name, bar);
}

static void print_topdown(struct sheet *sheet)
{
    const char *heading = "";
    ARRAY_FOR_EACH (row, &sheet->rows) {
        const struct series *category = (*row)->series;
        if (category->family != FAMILY_SLOTS)
            continue;
        if (!text_equal(heading, origin_of(sheet, category)))
            printf("\nTop-down, as shares of pipeline slots (%s):\n",
                   heading = origin_of(sheet, category));
        print_bar(sheet, *row);
        ARRAY_FOR_EACH (part, (*row)->beside) {
            const struct series *detail = (*part)->series;
            if (detail->family == FAMILY_DETAIL_SLOTS && text_equal(detail->name, category->name))
                print_bar(sheet, *part);
        }
    }
}

static void print_text(struct sheet *sheet, const struct stat_table *table, double seconds)
{
    printf("\nCounts for %s over %.3f s%s:\n%20s %-7s %-36s %8s  %s\n",
           text_printable(&sheet->arena, table->subject), seconds,
           table->user_only ? ", user mode only" : "", "value", "", "name", "coverage", "PMU");
    ARRAY_FOR_EACH (row, &sheet->rows)
        if ((*row)->series->family <= FAMILY_LEVEL)
            print_value(sheet, *row);
    ARRAY_FOR_EACH (row, &sheet->rows)
        if ((*row)->series->family == FAMILY_METRIC)
            print_value(sheet, *row);
    print_topdown(sheet);
}

static json_t *number_or_null(double value, bool whole)
{
    if (!isfinite(value))
        return json_null();
    return whole && value < 0x1p63 ? json_integer((json_int_t)value) : json_real(value);
}

static json_t *describe_row(const struct sheet *sheet, const struct row *row)
{
    const struct series *series = row->series;
    const struct place *place = series->place;
    bool slots = series->family == FAMILY_SLOTS || series->family == FAMILY_DETAIL_SLOTS;
    json_t *object = json_pack(
        "{so so ss so}",
        slots                             ? "category"
        : series->family == FAMILY_METRIC ? "metric"
                                          : "event",
        json_text(series->name), "pmu", json_text(series->pmu), "scope", scope_name(place->scope),
        "value",
        number_or_null(row->present ? row->value : NAN, slots || series->family == FAMILY_EVENTS));
    if (place->name)
        json_object_set_new(object, scope_name(place->scope), json_text(place->name));
    if (family_is_gauge(series->family) && place->domain != NO_LABEL)
        json_object_set_new(object, "domain", json_integer(place->domain));
    if (series->mode[0])
        json_object_set_new(object, "mode", json_text(series->mode));
    if (slots)
        json_object_update_new(object, json_pack("{ss so}", "detail", series->detail, "share",
                                                 number_or_null(share_of(row), false)));
    else if (series->family != FAMILY_METRIC)
        json_object_update_new(object, json_pack("{ss so}", "unit", unit_of(series), "coverage",
                                                 number_or_null(coverage_of(sheet, row), false)));
    return object;
}

/* One line for each table, so that a stream of them can be read as it comes. */
static void print_json(const struct sheet *sheet, const struct stat_table *table, double seconds)
{
    json_t *events = json_array(), *metrics = json_array(), *topdown = json_array();
    ARRAY_FOR_EACH (row, &sheet->rows) {
        enum family family = (*row)->series->family;
        json_t *list = family <= FAMILY_LEVEL    ? events
                       : family == FAMILY_METRIC ? metrics
                       : family >= FAMILY_SLOTS  ? topdown
                                                 : NULL;
        if (list)
            json_array_append_new(list, describe_row(sheet, *row));
    }
    json_t *document =
        json_pack("{sf sb so so so}", "seconds", seconds, "user_mode_only", table->user_only,
                  "events", events, "metrics", metrics, "topdown", topdown);
    json_dumpf(document, stdout, JSON_REAL_PRECISION(15));
    putchar('\n');
    json_decref(document);
}

void stat_table_print(struct stat_table *table, const struct snapshot *snapshot)
{
    double seconds = (double)(snapshot->time - table->time) / SECOND;
    struct sheet sheet = advance(table, snapshot);
    if (table->json)
        print_json(&sheet, table, seconds);
    else
        print_text(&sheet, table, seconds);
    fflush(stdout);
    arena_free(&sheet.arena);
}
