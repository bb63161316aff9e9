/* One entry of a table: what it is, and which PMUs it is for. */
#include "../units.h"
#include "base/file.h"
#include "base/text.h"
#include "table.h"

#include <string.h>

enum { LONGEST_NAME = 256, FOLDERS_ABOVE = 3 };

/* Any other Unit is "uncore_" and its name. */
static const struct {
    const char *unit, *pmu;
} unit_pmus[] = {
    {"CBO", "uncore_cbox"},   {"SBO", "uncore_sbox"},   {"UPI LL", "uncore_upi"},
    {"QPI LL", "uncore_qpi"}, {"iMPH-U", "uncore_arb"}, {"NCU", "uncore_clock"},
    {"L3PMC", "amd_l3"},      {"DFPMC", "amd_df"},      {"UMCPMC", "amd_umc"},
};

static void warn(const struct table_file *table, const char *name, const char *problem)
{
    notes_add(table->notes, LOG_LEVEL_WARN, "%s:%u: %.100s: %s; skipped it", table->path,
              table->line, name, problem);
}

static void remember_standard(struct table_file *table, json_t *entry)
{
    const char *name = entry_text(entry, "EventName");
    if (!name)
        name = entry_text(entry, "MetricName");
    struct arena scratch = {0};
    if (name)
        json_object_set(table->standard, text_lower(&scratch, name), entry);
    arena_free(&scratch);
}

/* Arm's common events are in the architecture's folder, above those of vendors and models. */
static void read_standard(struct table_file *table, struct arena *arena)
{
    table->standard = json_object();
    const char *slash = strrchr(table->path, '/');
    const char *folder =
        slash ? arena_strndup(arena, table->path, (size_t)(slash - table->path)) : ".";
    for (int up = 0; !file_exists("%s/common-and-microarch.json", folder); up++) {
        if (up == FOLDERS_ABOVE)
            return;
        folder = arena_printf(arena, "%s/..", folder);
    }
    string_list names = file_list(arena, "%s", folder);
    ARRAY_FOR_EACH (name, &names) {
        struct table_file common = *table;
        common.path = arena_printf(arena, "%s/%s", folder, *name);
        if (text_ends_with(*name, ".json"))
            table_read(&common, remember_standard);
    }
}

static bool inherit_standard(struct table_file *table, struct arena *arena, json_t *entry)
{
    const char *name = entry_text(entry, "ArchStdEvent");
    if (!name)
        return true;
    if (!table->standard)
        read_standard(table, arena);
    json_t *standard = json_object_get(table->standard, text_lower(arena, name));
    if (standard)
        json_object_update_missing(entry, standard);
    else
        warn(table, name,
             "the architecture's common files, such as common-and-microarch.json, do not define "
             "this ArchStdEvent");
    return standard != NULL;
}

static const char *description_of(const json_t *entry)
{
    const char *brief = entry_text(entry, "BriefDescription"),
               *full = entry_text(entry, "PublicDescription");
    return brief && *brief ? brief : full ? full : "";
}

/* False if the unit is no kind of core. */
static bool find_cores(struct table_file *table, struct arena *arena, const char *unit,
                       pmu_list *cores)
{
    bool role = text_equal(unit, "cpu_core") || text_equal(unit, "cpu_atom") ||
                text_equal(unit, "cpu_lowpower");
    table->catalog->hybrid |= role;
    const struct pmu *named = *unit ? cores_find_role(table->cores, unit) : NULL;
    if (named)
        ARRAY_APPEND(arena, cores, named);
    if (named || role)
        return true;
    bool arm = text_matches("armv[89]_*", unit);
    if (*unit && !arm && !text_equal_nocase(unit, "cpu") && !text_equal_nocase(unit, "core") &&
        !text_equal(unit, "default_core"))
        return false;
    if (!table->served.count)
        notes_add(
            table->notes, LOG_LEVEL_WARN,
            "%s: does not say which of this machine's core types it is for, so its core events "
            "are skipped; name the folder that holds mapfile.csv",
            table->path);
    *cores = table->served;
    return true;
}

static const char *pmu_of_unit(struct arena *arena, const char *unit)
{
    for (size_t i = 0; i < COUNT_OF(unit_pmus); i++)
        if (text_equal_nocase(unit, unit_pmus[i].unit))
            return unit_pmus[i].pmu;
    string_list parts = text_split(arena, text_lower(arena, unit), ",");
    if (parts.count > 1) /* "hisi_sccl,ddrc" stands for hisi_sccl1_ddrc0 */
        return arena_printf(arena, "%s*", text_join(arena, &parts, "*"));
    return arena_printf(arena, "uncore_%s", text_lower(arena, unit));
}

/* perf's "cpu/event=0x3c/". Returns the PMU, or NULL. */
static const char *split_encoding(struct arena *arena, const char *encoding, const char **terms)
{
    string_list parts = text_split(arena, encoding, "/");
    if (parts.count != 2)
        return NULL;
    *terms = parts.items[1];
    return parts.items[0];
}

static void add_event(struct table_file *table, struct arena *arena, const json_t *entry,
                      const char *name)
{
    struct catalog_event event = {.name = name,
                                  .description = description_of(entry),
                                  .scale_unit = entry_text(entry, "ScaleUnit")};
    const char *encoding = entry_text(entry, "Encoding"), *unit = entry_text(entry, "Unit");
    if (encoding)
        unit = split_encoding(arena, encoding, &event.terms);
    /* perf lists generic events, tracepoints and bare PMUs too, which other sources know. */
    if (encoding ? !unit || strchr(name, '/') : json_object_get(entry, "EventType") != NULL)
        return;
    event.needs_filter = entry_needs_filter(entry);
    pmu_list cores = {0};
    bool core = find_cores(table, arena, unit ? unit : "", &cores);
    struct error err;
    if (!encoding && !entry_terms(arena, entry, core, &event.terms, &err))
        event.problem = arena_printf(arena, "%s:%u: %s", table->path, table->line, err.text);
    if (!core && unit) {
        event.unit = encoding ? unit : pmu_of_unit(arena, unit);
        catalog_add_event(table->catalog, &event);
    }
    ARRAY_FOR_EACH (pmu, &cores) {
        event.core = *pmu;
        catalog_add_event(table->catalog, &event);
    }
}

static void add_metric(struct table_file *table, struct arena *arena, const json_t *entry,
                       const char *name)
{
    struct catalog_metric metric = {name, entry_text(entry, "MetricExpr"), description_of(entry),
                                    "", 1};
    const char *scale_unit = entry_text(entry, "ScaleUnit"), *unit = entry_text(entry, "Unit");
    struct error err;
    if (scale_unit && !units_metric_scale(scale_unit, &metric.scale, &err)) {
        warn(table, name, err.text);
        return;
    }
    pmu_list cores = {0};
    if (!find_cores(table, arena, unit ? unit : "", &cores) || cores.count == table->cores->count)
        catalog_add_metric(table->catalog, &metric);
    else
        ARRAY_FOR_EACH (pmu, &cores) {
            metric.pmu = (*pmu)->name;
            catalog_add_metric(table->catalog, &metric);
        }
}

static void add_named(struct table_file *table, struct arena *arena, const json_t *entry)
{
    const char *event = entry_text(entry, "EventName");
    const char *metric = entry_text(entry, "MetricExpr") ? entry_text(entry, "MetricName") : NULL;
    const char *name = event ? event : metric;
    if (!name || !*name || strlen(name) > LONGEST_NAME) {
        warn(table, "an entry",
             "it needs an EventName, or a MetricName and a MetricExpr, of up to 256 bytes");
        return;
    }
    table->entries++;
    if (json_object_get(entry, "Compat")) /* for one chip's devices, which we cannot identify */
        return;
    if (event)
        add_event(table, arena, entry, event);
    else
        add_metric(table, arena, entry, metric);
}

void entry_add(struct table_file *table, json_t *entry)
{
    struct arena scratch = {0};
    /* A Formula is in Intel's own language, which is not read. */
    if (!json_object_get(entry, "Formula") && inherit_standard(table, &scratch, entry))
        add_named(table, &scratch, entry);
    arena_free(&scratch);
}
