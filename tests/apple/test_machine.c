#include "support/check.h"

#include "machine/machine.h"

#include <stdlib.h>

/* Takes pairs of a sysctl and its value, ending with NULL. */
static struct machine *load(const char *const *changes)
{
    struct error err;
    for (const char *const *change = changes; *change; change += 2)
        setenv(change[0], change[1], 1);
    struct machine *machine = machine_load("", &err);
    for (const char *const *change = changes; *change; change += 2)
        unsetenv(change[0]);
    return machine;
}

#define LOAD(...) load((const char *const[]){__VA_ARGS__, NULL})

static void assert_core_types(struct machine *machine, const char *expected)
{
    char *types = arena_alloc(&test_arena, machine->cpus.count + 1);
    ARRAY_FOR_EACH (cpu, &machine->cpus)
        types[cpu->id] = "-PE"[cpu->core_type];
    assert_string_equal(types, expected);
    machine_free(machine);
}

TEST(m1_has_one_pmu_and_two_types_of_core)
{
    struct machine *machine = LOAD(NULL);
    assert_string_equal(machine->vendor, "Apple");
    assert_string_equal(machine->cpu_model, "cpu_100000c_2_1b588bb3");
    assert_int_equal(machine_core_pmus(machine), 1);
    assert_int_equal(cpuset_count(&machine_pmu(machine, "cpu")->cpus), 8);
    assert_int_equal(machine_count(machine, LEVEL_CORE), 8);
    assert_int_equal(machine_count(machine, LEVEL_PACKAGE), 1);
    assert_core_types(machine, "EEEEPPPP");
}

TEST(each_die_of_an_ultra_starts_with_its_efficiency_cores)
{
    assert_core_types(LOAD("hw.ncpu", "20", "machdep.cpu.brand_string", "Apple M1 Ultra"),
                      "EEPPPPPPPPEEPPPPPPPP");
}

TEST(system_that_tells_no_core_types_gets_none)
{
    assert_core_types(LOAD("hw.nperflevels", ""), "--------");
}

TEST(family_with_its_high_bit_set_is_not_sign_extended)
{
    struct machine *machine = LOAD("hw.cpufamily", "0xda33d83d");
    assert_string_equal(machine->cpu_model, "cpu_100000c_2_da33d83d");
    machine_free(machine);
}

TEST(kernel_is_hidden_from_xnu_11215)
{
    struct machine *before = LOAD(NULL), *after = LOAD("kern.version", "root:xnu-11215.1.10~2");
    assert_false(machine_pmu(before, "cpu")->user_mode_only);
    assert_true(machine_pmu(after, "cpu")->user_mode_only);
    machine_free(before);
    machine_free(after);
}

TEST(machine_without_cpus_is_refused)
{
    assert_null(LOAD("hw.ncpu", ""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(m1_has_one_pmu_and_two_types_of_core),
        cmocka_unit_test(each_die_of_an_ultra_starts_with_its_efficiency_cores),
        cmocka_unit_test(system_that_tells_no_core_types_gets_none),
        cmocka_unit_test(family_with_its_high_bit_set_is_not_sign_extended),
        cmocka_unit_test(kernel_is_hidden_from_xnu_11215),
        cmocka_unit_test(machine_without_cpus_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
