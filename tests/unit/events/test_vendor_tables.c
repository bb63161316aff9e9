/* The vendors' real tables. */
#include "support/lookup.h"

#include "base/file.h"
#include "base/text.h"

#include <jansson.h>
#include <string.h>

static const struct {
    const char *machine, *catalog, *files; /* a file or a folder below the catalog */
    const char *pmu;                       /* for entries that name none */
} tables[] = {
    {"skylake", "intel-perfmon", "SKX/events/skylakex_core.json", "cpu"},
    {"sapphirerapids", "intel-perfmon", "SPR/events/sapphirerapids_core.json", "cpu"},
    {"graniterapids", "intel-perfmon", "GNR/events/graniterapids_core.json", "cpu"},
    {"alderlake", "intel-perfmon", "ADL/events/alderlake_goldencove_core.json", "cpu_core"},
    {"alderlake", "intel-perfmon", "ADL/events/alderlake_gracemont_core.json", "cpu_atom"},
    {"meteorlake", "intel-perfmon", "MTL/events/meteorlake_crestmont_core.json", "cpu_atom"},
    {"lunarlake", "intel-perfmon", "LNL/events/lunarlake_lioncove_core.json", "cpu_core"},
    {"lunarlake", "intel-perfmon", "LNL/events/lunarlake_skymont_core.json", "cpu_atom"},
    {"alderlake", "linux-pmu-events", "x86/alderlake", "cpu_core"},
    {"sapphirerapids", "linux-pmu-events", "x86/sapphirerapids", "cpu"},
    {"zen4", "linux-pmu-events", "x86/amdzen4", "cpu"},
    {"zen5", "linux-pmu-events", "x86/amdzen5", "cpu"},
    {"neoverse_n1", "linux-pmu-events", "arm64/arm/neoverse-n1", "armv8_pmuv3_0"},
    {"neoverse_v1", "linux-pmu-events", "arm64/arm/neoverse-v1", "armv8_pmuv3_0"},
    {"neoverse_n2", "linux-pmu-events", "arm64/arm/neoverse-n2-v2", "armv8_pmuv3_0"},
};

static const char *text_of(const json_t *entry, const char *key)
{
    return json_string_value(json_object_get(entry, key));
}

/* Reads the file apart from the loader, so that an entry which it drops is noticed. */
static size_t resolve_core_events(const char *path, const char *pmu)
{
    json_t *document = json_load_file(path, 0, NULL);
    const json_t *entries =
        json_is_array(document) ? document : json_object_get(document, "Events");
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(entries) && !text_ends_with(path, "metrics.json"); i++) {
        const json_t *entry = json_array_get(entries, i);
        const char *name =
            text_of(entry, text_of(entry, "EventName") ? "EventName" : "ArchStdEvent");
        const char *unit = text_of(entry, "Unit");
        if (name && (!unit || text_starts_with(unit, "cpu_"))) {
            assert_string_not_equal(lookup_on_pmu(name, unit ? unit : pmu).source, "libpfm4");
            count++;
        }
    }
    json_decref(document);
    return count;
}

TEST(every_core_event_resolves_on_its_pmu)
{
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        const char *catalog = shared_data(tables[i].catalog);
        const char *path = arena_printf(&test_arena, "%s/%s", catalog, tables[i].files);
        lookup_with_catalog(tables[i].machine, catalog);
        string_list names = file_list(&test_arena, "%s", path);
        size_t count = names.count ? 0 : resolve_core_events(path, tables[i].pmu);
        ARRAY_FOR_EACH (name, &names)
            count +=
                resolve_core_events(arena_printf(&test_arena, "%s/%s", path, *name), tables[i].pmu);
        assert_true(count > 100);
    }
}

TEST(vendor_names_match_the_known_encodings)
{
    known_encodings rows = read_known_encodings();
    const char *loaded = "";
    ARRAY_FOR_EACH (row, &rows) {
        if (text_equal(row->libpfm_pmu, "skl")) /* its table is not among the samples */
            continue;
        if (!text_equal(loaded, row->cpu_model))
            lookup_with_catalog(root_of_cpu(loaded = row->cpu_model),
                                shared_data(strstr(row->cpu_model, "Intel") ? "intel-perfmon"
                                                                            : "linux-pmu-events"));
        struct event event = lookup_one(row->vendor_name);
        assert_string_equal(event.source, "catalog");
        assert_int_equal(event.config, row->config);
        assert_int_equal(event.config1, row->config1);
    }
}

struct comparison {
    struct resolver *other;
    const char *source; /* of the other's events that are compared */
    size_t compared;
};

static void compare_with_other(void *context, const struct event_name *name)
{
    struct comparison *comparison = context;
    event_list ours = {0}, theirs = {0};
    struct error err;
    if (!text_equal(name->source, "catalog") ||
        !resolver_resolve(lookup.resolver, &test_arena, name->name, MODE_ALL, &ours, &err) ||
        !resolver_resolve(comparison->other, &test_arena, name->name, MODE_ALL, &theirs, &err) ||
        !text_equal(theirs.items->source, comparison->source) || theirs.items->foreign)
        return;
    comparison->compared++;
    if (!event_same_encoding(ours.items, theirs.items))
        fail_msg("%s is %#llx in the table and %#llx from %s", name->name,
                 (unsigned long long)ours.items->config, (unsigned long long)theirs.items->config,
                 comparison->source);
}

static size_t compare_with(const char *catalog, const char *source)
{
    struct config config = {0};
    if (catalog)
        ARRAY_APPEND(&test_arena, &config.collector.catalog, (struct config_item){.text = catalog});
    struct comparison comparison = {resolver_new(lookup.machine, &config, &lookup.notes), source,
                                    0};
    resolver_list(lookup.resolver, compare_with_other, &comparison);
    resolver_free(comparison.other);
    return comparison.compared;
}

TEST(libpfm_with_its_corrections_agrees_with_intels_tables)
{
    lookup_with_catalog("skylake", shared_data("intel-perfmon"));
    assert_true(compare_with(NULL, "libpfm4") > 200);
    lookup_with_catalog("sapphirerapids", shared_data("intel-perfmon"));
    assert_true(compare_with(NULL, "libpfm4") > 200);
}

TEST(intels_and_linuxs_tables_agree_on_core_and_uncore_events)
{
    lookup_with_catalog("sapphirerapids", shared_data("intel-perfmon"));
    assert_true(compare_with(shared_data("linux-pmu-events"), "catalog") > 200);
}

TEST(perfs_list_loads_despite_its_stray_line_and_its_core_events_encode)
{
    const char *path = shared_data("pmu-sysfs/go-perfevent/perf-list-j");
    lookup_with_catalog("tigerlake", path);
    assert_contains(lookup.notes.list.items[0].text, "perf-list-j:2613:");
    assert_non_null(resolver_metric(lookup.resolver, "tma_info_core_ilp", "cpu"));
    assert_int_equal(lookup_one("mem_inst_retired.any").config, 0x83d0);

    string_list lines = text_split(&test_arena, file_text(&test_arena, "%s", path), "\n");
    const char *name = "";
    size_t count = 0;
    ARRAY_FOR_EACH (line, &lines) {
        string_list parts = text_split(&test_arena, *line, "\"");
        if (parts.count > 3 && text_equal(parts.items[1], "EventName"))
            name = parts.items[3];
        if (parts.count > 3 && text_equal(parts.items[1], "Encoding") && strstr(*line, "period=")) {
            struct event named = lookup_one(name), spelled = lookup_one(parts.items[3]);
            assert_true(event_same_encoding(&named, &spelled));
            count++;
        }
    }
    assert_true(count > 250);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_core_event_resolves_on_its_pmu),
        cmocka_unit_test(vendor_names_match_the_known_encodings),
        cmocka_unit_test(libpfm_with_its_corrections_agrees_with_intels_tables),
        cmocka_unit_test(intels_and_linuxs_tables_agree_on_core_and_uncore_events),
        cmocka_unit_test(perfs_list_loads_despite_its_stray_line_and_its_core_events_encode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
