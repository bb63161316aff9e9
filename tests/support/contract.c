#include "support/contract.h"

#include "support/check.h"

enum { MOST_MEMBERS = 32 };

struct sample {
    enum read_result result;
    uint64_t enabled, running, values[MOST_MEMBERS];
};

static void (*make_contract)(struct contract *contract);
static struct contract contract;
static struct error last_error;
static size_t culprit;

/* One letter for each member: busy, quiet or missing. */
static struct counter_group *open_group(const char *members, bool pinned)
{
    if (!contract.backend)
        make_contract(&contract);
    const struct event *events[MOST_MEMBERS];
    struct group_request request = {.events = events, .cpu = contract.cpu, .pinned = pinned};
    for (; *members; members++)
        events[request.count++] = *members == 'b'   ? &contract.busy
                                  : *members == 'q' ? &contract.quiet
                                                    : &contract.missing;
    return contract.backend->open(contract.backend, &request, &culprit, &last_error);
}

static struct counter_group *open_full(size_t extra, bool pinned)
{
    if (!contract.backend)
        make_contract(&contract);
    return open_group(
        arena_strndup(&test_arena, "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb", contract.counters + extra),
        pinned);
}

static struct sample read_group(struct counter_group *group)
{
    assert_non_null(group);
    struct sample sample = {0};
    struct reading reading = {.values = sample.values};
    sample.result = contract.backend->read(contract.backend, group, &reading);
    sample.enabled = reading.enabled;
    sample.running = reading.running;
    return sample;
}

static void close_group(struct counter_group *group)
{
    contract.backend->close(contract.backend, group);
}

static int destroy_backend(void **state UNUSED)
{
    if (contract.backend)
        contract.backend->destroy(contract.backend);
    contract = (struct contract){0};
    return 0;
}

TEST(counts_and_times_accumulate)
{
    struct counter_group *group = open_group("b", false);
    contract.work();
    const struct sample first = read_group(group);
    contract.work();
    const struct sample second = read_group(group);
    assert_int_equal(second.result, READ_OK);
    assert_true(first.values[0] > 0 && second.values[0] > first.values[0]);
    assert_true(second.enabled - first.enabled >= 90000000); /* nanoseconds */
    assert_near(second.running, second.enabled, (double)second.enabled / 100);
    close_group(group);
}

TEST(values_come_in_the_order_of_the_members)
{
    struct counter_group *group = open_group("qbq", false);
    contract.work();
    const struct sample sample = read_group(group);
    assert_int_equal(sample.values[0], 0);
    assert_true(sample.values[1] > 0);
    assert_int_equal(sample.values[2], 0);
    close_group(group);
}

TEST(members_count_on_when_one_is_dropped)
{
    struct counter_group *group = open_group("qqb", false);
    contract.work();
    const struct sample before = read_group(group);
    contract.backend->drop(contract.backend, group, 1);
    assert_true(read_group(group).values[1] >= before.values[2]);
    contract.work();
    const struct sample after = read_group(group);
    assert_int_equal(after.result, READ_OK);
    assert_true(after.values[1] > before.values[2]);
    close_group(group);
}

TEST(a_refusal_names_the_member_at_fault)
{
    assert_null(open_group("bm", false));
    assert_int_equal(culprit, 1);
    assert_null(open_group("m", false));
    assert_int_equal(culprit, 0);
    assert_int_equal(last_error.cause, CAUSE_UNSUPPORTED);
}

TEST(a_group_too_large_is_refused_or_never_runs)
{
    struct counter_group *group = open_full(1, false);
    if (!group) {
        assert_int_equal(last_error.cause, CAUSE_NOT_SCHEDULED);
        return;
    }
    contract.work();
    assert_int_equal(read_group(group).running, 0);
    close_group(group);
}

TEST(full_groups_take_turns)
{
    struct counter_group *groups[] = {open_full(0, false), open_full(0, false)};
    for (int round = 0; round < 5; round++)
        contract.work();
    double shares = 0;
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        const struct sample sample = read_group(groups[i]);
        assert_true(sample.running > 0 && sample.running < sample.enabled);
        assert_true(sample.values[contract.counters - 1] > 0);
        shares += (double)sample.running / (double)sample.enabled;
    }
    assert_near(shares, 1, 0.1);
    close_group(groups[0]);
    close_group(groups[1]);
}

TEST(a_pinned_group_starves_the_others_until_it_closes)
{
    struct counter_group *pinned = open_full(0, true), *starved = open_group("b", false);
    contract.work();
    assert_true(read_group(pinned).running > 0);
    assert_true(read_group(starved).enabled > 0);
    assert_int_equal(read_group(starved).running, 0);
    close_group(pinned);
    contract.work();
    assert_true(read_group(starved).running > 0);
    close_group(starved);
}

TEST(a_pinned_group_without_counters_says_so_and_comes_back)
{
    struct counter_group *first = open_full(0, true), *second = open_group("b", true);
    contract.work();
    assert_int_equal(read_group(second).result, READ_UNSCHEDULED);
    close_group(first);
    read_group(second);
    contract.work();
    const struct sample sample = read_group(second);
    assert_int_equal(sample.result, READ_OK);
    assert_true(sample.values[0] > 0);
    close_group(second);
}

#define CONTRACT_TEST(name) cmocka_unit_test_teardown(name, destroy_backend)

int contract_run_counting(void (*make)(struct contract *contract))
{
    make_contract = make;
    const struct CMUnitTest counting[] = {
        CONTRACT_TEST(counts_and_times_accumulate),
        CONTRACT_TEST(values_come_in_the_order_of_the_members),
        CONTRACT_TEST(members_count_on_when_one_is_dropped),
        CONTRACT_TEST(a_refusal_names_the_member_at_fault),
    };
    return cmocka_run_group_tests(counting, NULL, NULL);
}

int contract_run_scheduling(void (*make)(struct contract *contract))
{
    make_contract = make;
    const struct CMUnitTest scheduling[] = {
        CONTRACT_TEST(a_group_too_large_is_refused_or_never_runs),
        CONTRACT_TEST(full_groups_take_turns),
        CONTRACT_TEST(a_pinned_group_starves_the_others_until_it_closes),
        CONTRACT_TEST(a_pinned_group_without_counters_says_so_and_comes_back),
    };
    return cmocka_run_group_tests(scheduling, NULL, NULL);
}
