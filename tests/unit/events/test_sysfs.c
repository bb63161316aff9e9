#include "support/lookup.h"

#include "base/file.h"
#include "base/text.h"

/* One PMU, "unit", with a split format. */
static const char *root_with_unit(void)
{
    const char *root = root_of_cpu("GenuineIntel-6-55-4");
    write_pmu_file(root, "unit/type", "31");
    write_pmu_file(root, "unit/cpumask", "0");
    write_pmu_file(root, "unit/format/event", "config:0,2-3,5");
    write_pmu_file(root, "unit/format/core", "config2:8-15");
    write_pmu_file(root, "unit/events/thing", "event=0xf");
    return root;
}

TEST(terms_fill_the_bits_of_their_formats)
{
    static const struct {
        const char *machine, *spec;
        uint64_t config, config1;
    } rows[] = {
        {"skylake", "cpu/event=0xa3,umask=6,cmask=6/", 0x60006a3, 0},
        {"skylake", "CPU/Event=0x5E, umask=1, edge, inv, cmask=1/", 0x184015e, 0},
        {"skylake", "cpu/event=0x3c,any=1,pc,period=1000/", 0x28003c, 0},
        {"skylake", "cpu/event=0xb7,umask=1,offcore_rsp=0x3fbfc00001/", 0x1b7, 0x3fbfc00001},
        {"skylake", "cpu/event=0xc6,umask=1,frontend=0x401006/", 0x1c6, 0x401006},
        {"skylake", "cpu/mem-loads/", 0x1cd, 3},
        {"skylake", "cpu/ldlat=32,mem-loads/", 0x1cd, 32},
        {"skylake", "cpu/umask=2,config=0xffc2,config1=7/", 0x2c2, 7},
        {"skylake", "cpu/r1c2,inv/", 0x8001c2, 0},
        {"skylake", "cpu/cycles,cmask=1/", 0x100003c, 0},
        {"zen5", "cpu/event=0x1a0,umask=0x1e/", 0x100001ea0, 0},
        {"zen4", "amd_df/event=0x7df,umask=0x7fe/", 0x70700fedf, 0},
        {"neoverse_v2", "armv8_pmuv3/inst_retired,long/", 0x8, 1},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        lookup_on(rows[i].machine, NULL);
        struct event event = lookup_one(rows[i].spec);
        assert_int_equal(event.config, rows[i].config);
        assert_int_equal(event.config1, rows[i].config1);
        assert_int_equal(event.type, machine_pmu(lookup.machine, event.pmu)->type);
    }
}

TEST(an_amd_l3_event_takes_its_type_from_sysfs)
{
    lookup_on("zen3", NULL);
    struct event event = lookup_one("amd_l3/event=0x04,umask=0x01/");
    assert_int_equal(
        event.type, file_number(-1, MACHINES_DIR "/zen3/sys/bus/event_source/devices/amd_l3/type"));
    assert_int_equal(event.config, 0x104);
    assert_int_equal(event.pmu_kind, PMU_UNCORE);
}

TEST(the_label_is_the_name_term_or_the_events_name_or_the_text_in_lower_case)
{
    lookup_on("skylake", NULL);
    assert_string_equal(lookup_one("cpu/event=0xA3,name=Stalls/").label, "Stalls");
    assert_string_equal(lookup_one("MSR/TSC/").label, "tsc");
    assert_string_equal(lookup_one("TSC").label, "tsc");
    assert_string_equal(lookup_one("cpu/mem-loads,period=5/").label, "mem-loads");
    assert_string_equal(lookup_one("cpu/Event=0xA3, umask=6/").label, "cpu/event=0xa3,umask=6/");
    assert_string_equal(lookup_one("cpu/mem-loads,ldlat=9/").label, "cpu/mem-loads,ldlat=9/");
}

TEST(a_prefix_or_glob_covers_each_numbered_unit_and_no_other_kind)
{
    static const char *const rows[][2] = {
        {"uncore_imc/event=1/", "uncore_imc_0 uncore_imc_1"},
        {"imc/clockticks/", "uncore_imc_0 uncore_imc_1"},
        {"uncore_imc*/cas_count_read/", "uncore_imc_0 uncore_imc_1"},
        {"cas_count_read", "uncore_imc_0 uncore_imc_1"},
        {"cha_1/event=1/", "uncore_cha_1"},
        {"cstate_*/c6-residency/", "cstate_core cstate_pkg"},
        {"cstate_core/c6-residency/", "cstate_core"},
    };
    lookup_on("sapphirerapids", NULL);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        event_list events = lookup_all(rows[i][0], MODE_ALL);
        string_list pmus = {0};
        ARRAY_FOR_EACH (event, &events)
            ARRAY_APPEND(&test_arena, &pmus, event->pmu);
        assert_string_equal(text_join(&test_arena, &pmus, " "), rows[i][1]);
    }
}

TEST(unit_one_is_not_unit_ten)
{
    const char *root = root_of_cpu("GenuineIntel-6-55-4");
    write_pmu_file(root, "uncore_cha_1/type", "11");
    write_pmu_file(root, "uncore_cha_10/type", "12");
    lookup_on(root, NULL);
    assert_int_equal(lookup_one("cha_1/config=1/").type, 11);
}

TEST(a_hexadecimal_suffix_has_three_digits_or_more)
{
    const char *root = root_of_cpu("GenuineIntel-6-55-4");
    const char *const names[] = {"smmuv3_pmcg_ff88840", "smmuv3_pmcg_100020", "smmuv3_pmcg_abc",
                                 "smmuv3_pmcg_cf", "smmuv3_pmcg_root_0"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        write_pmu_file(root, arena_printf(&test_arena, "%s/type", names[i]), "11");
    lookup_on(root, NULL);
    assert_int_equal(lookup_all("smmuv3_pmcg/config=1/", MODE_ALL).count, 3);
}

TEST(scales_and_units_become_base_units)
{
    static const struct {
        const char *scale, *unit;
        enum unit base;
        double factor;
    } rows[] = {
        {"6.103515625e-5", "MiB", UNIT_BYTES, 64},
        {"2.3283064365386962890625e-10", "Joules", UNIT_JOULES, 0x1p-32},
        {"1", "ns", UNIT_SECONDS, 1e-9},
        {"2", "MB", UNIT_BYTES, 2e6},
        {"0.5", "C", UNIT_EVENTS, 0.5},
    };
    const char *root = root_with_unit();
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        write_pmu_file(root, "unit/events/thing.scale", rows[i].scale);
        write_pmu_file(root, "unit/events/thing.unit", rows[i].unit);
        lookup_on(root, NULL);
        assert_int_equal(lookup_one("thing").unit, rows[i].base);
        assert_near(lookup_one("thing").scale, rows[i].factor, 0);
    }
    lookup_refusal("unit/thing.scale/", CAUSE_UNKNOWN);
    lookup_on("haswell", NULL);
    assert_near(lookup_one("topdown-total-slots").scale, 2, 0);
    lookup_on("sapphirerapids", NULL);
    assert_near(lookup_one("imc_0/cas_count_read/").formula_scale, 64.0 / (1 << 20), 0);
}

TEST(snapshot_and_per_package_marks_are_kept)
{
    const char *root = root_with_unit();
    lookup_on(root, NULL);
    assert_int_equal(lookup_one("unit/thing/").config, 0x2d);
    assert_false(lookup_one("thing").snapshot || lookup_one("thing").per_package);
    write_pmu_file(root, "unit/events/thing.snapshot", "1\n");
    write_pmu_file(root, "unit/events/thing.per-pkg", "1\n");
    assert_true(lookup_one("thing").snapshot && lookup_one("thing").per_package);
}

TEST(a_parameter_must_be_given)
{
    const char *root = root_with_unit();
    write_pmu_file(root, "unit/events/thing", "event=1,core=?");
    lookup_on(root, NULL);
    assert_contains(lookup_refusal("unit/thing/", CAUSE_INVALID), "needs a value for \"core\"");
    assert_int_equal(lookup_one("unit/thing,core=3/").config2, 0x300);
}

TEST(damaged_sysfs_files_are_named_and_never_guessed_at)
{
    const char *root = root_with_unit();
    write_pmu_file(root, "unit/format/core", "config3:0-7");
    write_pmu_file(root, "unit/events/thing.scale", "1,5");
    lookup_on(root, NULL);
    assert_contains(lookup_refusal("unit/core=1/", CAUSE_UNSUPPORTED), "unit/format/core");
    assert_contains(lookup_refusal("thing", CAUSE_INVALID), "\"1,5\" is not a positive number");
}

TEST(an_unknown_term_is_named_with_those_allowed)
{
    lookup_on("zen4", NULL);
    const char *message = lookup_refusal("cpu/event=1,umsk=2/", CAUSE_INVALID);
    assert_contains(message, "no term \"umsk\"");
    assert_contains(message, "cmask, edge, event, inv, umask, config");
    assert_contains(message, "did you mean \"umask\"?");
    assert_contains(lookup_refusal("msr/tcs/", CAUSE_UNKNOWN), "aperf, mperf, tsc");
    assert_contains(lookup_refusal("cpu/event=c0/", CAUSE_INVALID), "not a number");
    assert_contains(lookup_refusal("cpu/event=-1/", CAUSE_INVALID), "not a number");
    lookup_refusal("cpu/name=x/", CAUSE_INVALID);
}

TEST(a_value_too_wide_is_named_with_the_maximum)
{
    lookup_on("zen4", NULL);
    assert_int_equal(lookup_one("cpu/event=0xfff/").config, 0xf000000ff);
    assert_contains(lookup_refusal("cpu/event=0x1000/", CAUSE_INVALID),
                    "event=0x1000 is too wide for cpu, where it has 12 bits: the maximum is 4095");
    assert_contains(lookup_refusal("cpu/event=1,edge=2/", CAUSE_INVALID), "the maximum is 1");
}

TEST(an_unknown_pmu_is_named_with_those_present)
{
    lookup_on("sapphirerapids", NULL);
    const char *message = lookup_refusal("uncore_imcc/event=1/", CAUSE_UNKNOWN);
    assert_contains(message, "no PMU \"uncore_imcc\"");
    assert_contains(message, "cpu, cstate_core, cstate_pkg, msr, power");
    assert_contains(message, "did you mean \"uncore_imc\"?");
}

TEST(another_machines_pmu_is_unsupported_rather_than_a_mistake)
{
    lookup_on("neoverse_v2", NULL);
    lookup_refusal("cpu/event=0x3c/", CAUSE_UNSUPPORTED);
    lookup_refusal("uncore_imc_*/cas_count_read/", CAUSE_UNSUPPORTED);
    lookup_refusal("amd_umc_3/event=1/", CAUSE_UNSUPPORTED);
}

TEST(topdown_events_are_known_by_encoding_on_a_pmu_with_slots)
{
    lookup_on("alderlake", NULL);
    assert_true(lookup_one("TOPDOWN.SLOTS").leads_topdown);
    assert_true(lookup_on_pmu("r400", "cpu_core").leads_topdown);
    assert_true(lookup_on_pmu("topdown-fe-bound", "cpu_core").needs_slots);
    assert_true(lookup_one("cpu_core/event=0,umask=0x87/").needs_slots);
    assert_false(lookup_on_pmu("topdown-fe-bound", "cpu_atom").needs_slots);
    assert_false(lookup_on_pmu("r400", "cpu_atom").leads_topdown);
    assert_false(lookup_on_pmu("r80a4", "cpu_core").needs_slots);
    lookup_on("skylake", NULL);
    assert_false(lookup_one("r8000").needs_slots);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(terms_fill_the_bits_of_their_formats),
        cmocka_unit_test(an_amd_l3_event_takes_its_type_from_sysfs),
        cmocka_unit_test(the_label_is_the_name_term_or_the_events_name_or_the_text_in_lower_case),
        cmocka_unit_test(a_prefix_or_glob_covers_each_numbered_unit_and_no_other_kind),
        cmocka_unit_test(unit_one_is_not_unit_ten),
        cmocka_unit_test(a_hexadecimal_suffix_has_three_digits_or_more),
        cmocka_unit_test(scales_and_units_become_base_units),
        cmocka_unit_test(snapshot_and_per_package_marks_are_kept),
        cmocka_unit_test(a_parameter_must_be_given),
        cmocka_unit_test(damaged_sysfs_files_are_named_and_never_guessed_at),
        cmocka_unit_test(an_unknown_term_is_named_with_those_allowed),
        cmocka_unit_test(a_value_too_wide_is_named_with_the_maximum),
        cmocka_unit_test(an_unknown_pmu_is_named_with_those_present),
        cmocka_unit_test(another_machines_pmu_is_unsupported_rather_than_a_mistake),
        cmocka_unit_test(topdown_events_are_known_by_encoding_on_a_pmu_with_slots),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
