/* The store alone, with parts that no collector stands behind. */
#include "support/check.h"

#include "base/clock.h"
#include "base/text.h"
#include "series/store.h"

#include <math.h>
#include <string.h>

static struct store *store;
static struct health *health;
static const struct frame *frame;
static uint64_t now;

static int begin(void **state UNUSED)
{
    store = store_new();
    health = store_declare_health(store, SCOPE_CPU, "cpu", "cycles", "g", "");
    frame = NULL;
    return 0;
}

static int end(void **state UNUSED)
{
    store_free(store);
    frame_release(frame);
    return 0;
}

/* With no cgroup, it is a part of the machine's sum. */
static struct series *add_part(const struct family *family, const char *cgroup, const char *event)
{
    struct target target = target_unlabelled(cgroup ? SCOPE_CGROUP : SCOPE_CPU);
    target.name = cgroup;
    const struct series_id id = {family, &target, .labels = LABELS("cpu", event)};
    return store_add_part(store, &(struct part){id, 1, .health = health});
}

static void report(struct series *series, wide amount, enum part_state state)
{
    static const enum cause causes[] = {[PART_GONE] = CAUSE_OFFLINE,
                                        [PART_WAITING] = CAUSE_NOT_SCHEDULED,
                                        [PART_FAILED] = CAUSE_BUSY};
    series_add(series, amount, &(struct part_report){state, causes[state], .why = "why"});
}

static void publish(void)
{
    frame_release(frame);
    frame = store_publish(store, now += SECOND, (struct frame_stats){0});
}

static const struct sample *find(const struct frame *in, const char *part_of_text)
{
    ARRAY_FOR_EACH (sample, &in->samples)
        if (strstr(series_id_text(&test_arena, sample->id), part_of_text))
            return sample;
    return NULL;
}

/* Publishes, and gives the first series' value or "-", and then the health. */
static const char *outcome(void)
{
    publish();
    const struct sample *first = find(frame, "{pmu="), *up = find(frame, "pmu_event_up");
    assert_int_equal(up->total, !up->health->problem);
    return arena_printf(
        &test_arena, "%s %s",
        first && first->present ? arena_printf(&test_arena, "%.0f", sample_value(first)) : "-",
        up->total ? "up" : cause_name(up->health->problem));
}

TEST(sum_is_shown_exactly_when_its_event_is_up)
{
    static const struct {
        enum part_state first, second;
        const char *expected;
    } rows[] = {
        {PART_COUNTED, PART_COUNTED, "30 up"},
        {PART_COUNTED, PART_GONE, "30 up"},
        {PART_WAITING, PART_COUNTED, "30 up"},
        {PART_COUNTED, PART_LATE, "30 up"},
        {PART_IDLE, PART_IDLE, "30 up"},
        {PART_COUNTED, PART_FAILED, "- busy"},
        {PART_FAILED, PART_GONE, "- busy"},
        {PART_GONE, PART_GONE, "- offline"},
        {PART_IDLE, PART_WAITING, "- not_scheduled"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct series *sum = add_part(&family_events, NULL, "cycles");
        assert_ptr_equal(add_part(&family_events, NULL, "cycles"), sum);
        report(sum, 10, rows[i].first);
        report(sum, 20, rows[i].second);
        assert_string_equal(outcome(), rows[i].expected);
        end(NULL);
        begin(NULL);
    }
}

TEST(sum_knows_how_many_parts_it_should_have)
{
    struct series *sum = add_part(&family_events, NULL, "cycles");
    add_part(&family_events, NULL, "cycles");
    report(sum, 10, PART_COUNTED);
    assert_string_equal(outcome(), "- system_error");
    store_remove_part(store, sum);
    report(sum, 5, PART_COUNTED);
    assert_string_equal(outcome(), "15 up");
}

TEST(last_report_of_a_replaced_part_adds_its_amount_and_nothing_else)
{
    struct series *sum = add_part(&family_events, NULL, "cycles");
    report(sum, 10, PART_FAILED);
    store_remove_part(store, sum);
    report(add_part(&family_events, NULL, "cycles"), 5, PART_COUNTED);
    assert_string_equal(outcome(), "15 up");
}

TEST(workload_that_ran_uncounted_is_no_zero_once_it_is_idle)
{
    struct series *sum = add_part(&family_events, "/a", "cycles");
    report(sum, 0, PART_WAITING);
    assert_string_equal(outcome(), "- not_scheduled");
    report(sum, 0, PART_IDLE);
    assert_string_equal(outcome(), "- up");
}

TEST(health_tells_a_failure_rather_than_a_wait_and_the_plan_s_problem_above_all)
{
    struct series *first = add_part(&family_events, "/a", "cycles");
    struct series *second = add_part(&family_events, "/b", "cycles");
    for (int turn = 0; turn < 2; turn++) {
        report(first, 0, turn ? PART_FAILED : PART_WAITING);
        report(second, 0, turn ? PART_WAITING : PART_FAILED);
        assert_string_equal(outcome(), "- busy");
    }
    *health = (struct health){"", .lasting = true, CAUSE_NOT_SCHEDULED, "it is too large"};
    for (int turn = 0; turn < 2; turn++) {
        report(first, 1, PART_COUNTED);
        report(second, 0, turn ? PART_COUNTED : PART_FAILED);
        publish();
        assert_string_equal(find(frame, "pmu_event_up")->health->why, "it is too large");
    }
}

TEST(gauge_is_the_sum_of_the_latest_reports)
{
    struct series *level = add_part(&family_level, NULL, "cycles");
    add_part(&family_level, NULL, "cycles");
    for (wide amount = 40; amount >= 30; amount -= 10) {
        report(level, amount, PART_COUNTED);
        report(level, 2, PART_COUNTED);
        publish();
    }
    assert_near(sample_value(find(frame, "pmu_cpu_level")), 32, 0);
}

TEST(ended_workload_shows_its_totals_until_its_grace_ends_and_then_starts_again)
{
    struct series *sum = add_part(&family_events, "/a", "cycles");
    report(sum, 10, PART_COUNTED);
    publish();
    store_set_grace(store, (struct grace){now + 3 * SECOND, .ended = true});
    store_remove_part(store, sum);
    assert_string_equal(outcome(), "10 up");
    assert_string_equal(outcome(), "10 up");
    assert_true(find(frame, "pmu_cgroup_info")->present);
    assert_string_equal(outcome(), "- up");
    assert_int_equal(frame->samples.count, 1);
    report(add_part(&family_events, "/a", "cycles"), 3, PART_COUNTED);
    assert_string_equal(outcome(), "3 up");
}

TEST(processes_continue_their_total_long_after_their_grace)
{
    struct target target = target_unlabelled(SCOPE_PROCESS);
    target.name = "db";
    const struct part part = {{&family_events, &target, .labels = LABELS("cpu", "cycles")},
                              .scale = 1};
    struct series *sum = store_add_part(store, &part);
    report(sum, 10, PART_COUNTED);
    publish();
    store_set_grace(store, (struct grace){now, .ended = true});
    store_remove_part(store, sum);
    assert_string_equal(outcome(), "- up");
    report(store_add_part(store, &part), 3, PART_COUNTED);
    assert_string_equal(outcome(), "13 up");
}

TEST(series_stay_bounded_under_endless_churn_and_the_oldest_go_first)
{
    store_set_grace(store, (struct grace){UINT64_MAX, .ended = true});
    for (int job = 0; job < 1500; job++) {
        struct series *sum =
            add_part(&family_events, arena_printf(&test_arena, "/%d", job), "cycles");
        report(sum, 1, PART_COUNTED);
        publish();
        store_remove_part(store, sum);
    }
    publish();
    publish();
    assert_int_equal(frame_count(frame, &family_events), 1024);
    assert_null(find(frame, "\"/475\""));
    assert_non_null(find(frame, "\"/476\""));
}

TEST(frame_holds_still_and_outlives_its_series_and_its_store)
{
    struct series *sum = add_part(&family_events, "/a", "cycles");
    char why[] = "first";
    series_add(sum, 10, &(struct part_report){PART_FAILED, CAUSE_BUSY, .why = why});
    publish();
    const struct frame *kept = frame_hold(frame);
    why[0] = 'x';
    report(sum, 5, PART_COUNTED);
    store_remove_part(store, sum);
    publish();
    end(NULL);
    begin(NULL);
    add_part(&family_events, "/b", "other");
    const struct sample *sample = find(kept, "{pmu=");
    assert_string_equal(series_id_text(&test_arena, sample->id),
                        "pmu_cgroup_events_total{pmu=\"cpu\",event=\"cycles\",cgroup=\"/a\"} ");
    assert_int_equal(sample->total, 10);
    assert_string_equal(find(kept, "pmu_event_up")->health->why, "first");
    frame_release(kept);
}

TEST(frames_list_each_series_once_and_in_order_whatever_comes_and_goes)
{
    enum { SLOTS = 60 };
    struct series *parts[SLOTS] = {0};
    size_t count = 0;
    uint64_t seed = 5;
    for (int round = 0; round < 300; round++) {
        for (uint64_t changes = random_below(&seed, 9); changes > 0; changes--) {
            size_t i = random_below(&seed, SLOTS);
            count = parts[i] ? count - 1 : count + 1;
            if (parts[i])
                store_remove_part(store, parts[i]);
            parts[i] = parts[i] ? NULL
                                : add_part(i % 2 ? &family_events : &family_bytes,
                                           arena_printf(&test_arena, "/%zu", i / 6),
                                           arena_printf(&test_arena, "e%zu", i % 3));
        }
        publish();
        assert_int_equal(frame_count(frame, &family_events) + frame_count(frame, &family_bytes),
                         count);
        for (size_t i = 1; i < frame->samples.count; i++)
            assert_true(
                series_id_compare(frame->samples.items[i - 1].id, frame->samples.items[i].id) < 0);
    }
}

TEST(rate_needs_both_frames_and_keeps_the_digits_of_a_large_total)
{
    struct series *sum = add_part(&family_events, NULL, "cycles");
    static const struct {
        wide amount;
        enum part_state state;
        double rate;
    } steps[] = {{(wide)1 << 80, PART_COUNTED, NAN},
                 {14, PART_COUNTED, 7},
                 {2, PART_FAILED, NAN},
                 {90, PART_COUNTED, NAN},
                 {6, PART_COUNTED, 3}};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        const struct frame *before = frame ? frame_hold(frame) : NULL;
        report(sum, steps[i].amount, steps[i].state);
        now += SECOND;
        publish();
        const struct change change = frame_changes(&test_arena, before, frame).items[1];
        assert_near(change.increase, steps[i].amount, 0);
        assert_true(isnan(steps[i].rate) ? isnan(change.rate) : change.rate == steps[i].rate);
        frame_release(before);
    }
}

TEST(increase_across_a_change_of_scale_is_what_was_counted)
{
    struct series *sum = add_part(&family_events, NULL, "cycles");
    report(sum, 10, PART_COUNTED);
    publish();
    const struct frame *before = frame_hold(frame);
    store_remove_part(store, sum);
    const struct part halves = {*find(before, "{pmu=")->id, .scale = 0.5};
    report(store_add_part(store, &halves), 4, PART_COUNTED);
    publish();
    assert_near(frame_changes(&test_arena, before, frame).items[1].increase, 2, 0);
    frame_release(before);
}

TEST(series_is_no_longer_selected_by_a_section_that_has_dropped_it)
{
    const char *names[] = {"old", "new"};
    const string_list old = {names, 1, 1}, new = {names + 1, 1, 1};
    store_set_sections(store, &(string_list){names, 2, 2});
    const struct target target = target_unlabelled(SCOPE_CPU);
    const struct series_id id = {&family_events, &target, .labels = LABELS("cpu", "cycles")};
    store_remove_part(store, store_add_part(store, &(struct part){id, 1, .sections = old}));
    report(store_add_part(store, &(struct part){id, 1, .sections = new}), 1, PART_COUNTED);
    publish();
    const struct frame *by_old = store_select(store, frame, &old);
    const struct frame *by_new = store_select(store, frame, &new);
    assert_false(find(by_old, "{pmu=")->present);
    assert_true(find(by_new, "{pmu=")->present);
    frame_release(by_old);
    frame_release(by_new);
}

TEST(event_has_one_health_under_the_group_that_the_present_plan_names_first)
{
    assert_ptr_equal(store_declare_health(store, SCOPE_CPU, "cpu", "cycles", "a", ""), health);
    assert_null(store_find_health(store, SCOPE_CGROUP, "cpu", "cycles"));
    assert_null(store_find_health(store, SCOPE_CPU, "cpu", "cycle"));
    store_clear_family(store, &family_event_up);
    health = store_declare_health(store, SCOPE_CPU, "cpu", "cycles", "later", "Help.");
    assert_ptr_equal(store_find_health(store, SCOPE_CPU, "cpu", "cycles"), health);
    publish();
    assert_int_equal(frame->samples.count, 1);
    assert_string_equal(find(frame, "event_group=\"later\"")->health->help, "Help.");
}

TEST(targets_share_the_labels_and_the_text_that_their_series_have_in_common)
{
    struct series *first = add_part(&family_events, "/a", "cycles");
    add_part(&family_events, "/b", "cycles");
    add_part(&family_events, NULL, "cycles");
    publish();
    const struct series_id *a = find(frame, "cycles\",cgroup=\"/a")->id;
    const struct series_id *b = find(frame, "cycles\",cgroup=\"/b")->id;
    assert_ptr_equal(a->labels, b->labels);
    assert_ptr_equal(a->head, b->head);

    store_remove_part(store, first);
    publish();
    assert_null(find(frame, "/a"));
    assert_non_null(
        find(frame, "pmu_cgroup_events_total{pmu=\"cpu\",event=\"cycles\",cgroup=\"/b\"} "));
    assert_non_null(find(frame, "pmu_cpu_events_total{pmu=\"cpu\",event=\"cycles\"} "));
}

TEST(part_that_has_run_has_a_total_even_if_its_report_is_not_of_a_plain_count)
{
    static const struct {
        struct part_report report;
        const char *expected;
    } rows[] = {
        {{PART_LATE, .running = 1}, "10 up"},
        {{PART_LATE, .running = 0}, "- not_scheduled"},
        {{PART_WAITING, .running = 1}, "- not_scheduled"}, /* for a sliver */
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        series_add(add_part(&family_events, NULL, "cycles"), 10, &rows[i].report);
        assert_string_equal(outcome(), rows[i].expected);
        end(NULL);
        begin(NULL);
    }
}

TEST(workload_that_is_gone_keeps_its_total_only_if_that_was_shown_and_is_no_fault)
{
    struct series *sum = add_part(&family_events, "/a", "cycles");
    static const struct {
        enum part_state state;
        const char *expected;
    } steps[] = {{PART_COUNTED, "10 up"},
                 {PART_GONE, "20 up"},
                 {PART_FAILED, "- busy"},
                 {PART_GONE, "- up"}};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        report(sum, 10, steps[i].state);
        assert_string_equal(outcome(), steps[i].expected);
    }
}

TEST(health_has_the_times_of_the_last_interval_alone)
{
    struct series *sums[] = {add_part(&family_events, "/a", "cycles"),
                             add_part(&family_events, "/b", "cycles")};
    for (int reading = 0; reading < 2; reading++) {
        series_add(sums[0], 1, &(struct part_report){PART_COUNTED, .enabled = 700, .running = 50});
        series_add(sums[1], 1, &(struct part_report){PART_COUNTED, .enabled = 200, .running = 30});
        publish();
        assert_int_equal(find(frame, "pmu_event_up")->health->enabled, 900);
        assert_int_equal(find(frame, "pmu_event_up")->health->running, 80);
    }
}

TEST(hiding_ended_workloads_keeps_to_its_scope_or_name_and_forgets_no_total)
{
    struct series *sums[] = {add_part(&family_events, "/a", "cycles"),
                             add_part(&family_events, "/c", "cycles")};
    report(sums[0], 10, PART_COUNTED);
    report(sums[1], 20, PART_COUNTED);
    publish();
    store_set_grace(store, (struct grace){UINT64_MAX, .ended = true});
    store_remove_part(store, sums[0]);
    store_remove_part(store, sums[1]);
    store_hide_ended(store, SCOPE_PROCESS);
    store_hide_workload(store, SCOPE_CGROUP, "/b");
    store_hide_workload(store, SCOPE_CGROUP, "/a");
    assert_string_equal(outcome(), "20 up");
    store_hide_ended(store, SCOPE_CGROUP);
    assert_true(store_has_changed(store));
    assert_string_equal(outcome(), "- up");
    report(add_part(&family_events, "/a", "cycles"), 3, PART_COUNTED);
    assert_string_equal(outcome(), "13 up");
}

TEST(changes_pair_each_series_with_its_past_while_others_come_and_go)
{
    struct series *a = add_part(&family_events, "/a", "cycles");
    struct series *c = add_part(&family_events, "/c", "cycles");
    struct series *d = add_part(&family_events, "/d", "cycles");
    report(a, 1, PART_COUNTED);
    report(c, 300, PART_COUNTED);
    report(d, 4000, PART_COUNTED);
    publish();
    const struct frame *before = frame_hold(frame);
    store_remove_part(store, a);
    store_remove_part(store, d);
    report(c, 0, PART_COUNTED);
    publish(); /* it forgets both */
    report(add_part(&family_events, "/b", "cycles"), 20, PART_COUNTED);
    report(c, 6, PART_COUNTED);
    report(add_part(&family_events, "/d", "cycles"), 8, PART_COUNTED);
    publish();
    string_list moves = {0};
    const change_list changes = frame_changes(&test_arena, before, frame);
    ARRAY_FOR_EACH (change, &changes)
        if (change->sample->id->family == &family_events)
            ARRAY_APPEND(&test_arena, &moves,
                         arena_printf(&test_arena, "%s %g %g", change->sample->id->target->name,
                                      change->increase, isnan(change->rate) ? -1 : change->rate));
    assert_string_equal(text_join(&test_arena, &moves, ", "), "/c 6 3, /b 20 -1, /d 8 4");
    frame_release(before);
}

TEST(changes_have_the_uncore_last)
{
    const struct target unit = target_unlabelled(SCOPE_UNCORE);
    store_add_part(store, &(struct part){{&family_bytes, &unit, .labels = LABELS("imc", "reads")},
                                         .scale = 1});
    add_part(&family_events, NULL, "cycles");
    publish();
    assert_ptr_equal(frame_changes(&test_arena, NULL, frame).items[2].sample->id->family,
                     &family_bytes);
}

TEST(selection_takes_whole_names_in_any_case_and_the_info_series_of_its_own_targets)
{
    const char *names[] = {"web", "web2", "idle"}, *cgroups[] = {"/a", "/b"};
    store_set_sections(store, &(string_list){names, 3, 3});
    for (size_t i = 0; i < COUNT_OF(cgroups); i++) {
        struct target target = target_unlabelled(SCOPE_CGROUP);
        target.name = cgroups[i];
        const struct series_id id = {&family_events, &target, .labels = LABELS("cpu", "cycles")};
        report(store_add_part(store, &(struct part){id, 1, .sections = {names + i, 1, 1}}), 1,
               PART_COUNTED);
    }
    publish();
    static const char *const rows[][2] = {
        {"WEB", "/a /a /a"}, {"web2 other", "/b /b /b"}, {"idle", ""}, {"we", "/a /b /a /b /a /b"}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const string_list asked = text_split(&test_arena, rows[i][0], " ");
        const struct frame *selected = store_select(store, frame, &asked);
        string_list shown = {0};
        ARRAY_FOR_EACH (sample, &selected->samples)
            if (sample->present && sample->id->target)
                ARRAY_APPEND(&test_arena, &shown, sample->id->target->name);
        assert_string_equal(text_join(&test_arena, &shown, " "), rows[i][1]);
        assert_true(find(selected, "pmu_event_up")->present);
        frame_release(selected);
    }
}

TEST(second_formula_with_other_inputs_cannot_join_a_metric)
{
    const struct target target = target_unlabelled(SCOPE_CPU);
    const struct series_id id = {&family_metric, &target, .labels = LABELS("cpu", "all", "m")};
    const struct plan_formula first = {.inputs_key = "a"}, other = {.inputs_key = "b"};
    struct series *metric = store_add_part(store, &(struct part){id, .formula = &first});
    assert_ptr_equal(store_add_part(store, &(struct part){id, .formula = &first}), metric);
    assert_null(store_add_part(store, &(struct part){id, .formula = &other}));
}

TEST(health_tells_the_gravest_cause_in_either_order_and_of_equal_ones_the_first)
{
    static const enum cause mildest_first[] = {CAUSE_UNDEFINED, CAUSE_NOT_SCHEDULED, CAUSE_BUSY};
    struct series *sums[] = {add_part(&family_events, "/a", "cycles"),
                             add_part(&family_events, "/b", "cycles")};
    for (size_t i = 0; i < COUNT_OF(mildest_first); i++) {
        for (size_t j = 0; j < COUNT_OF(mildest_first); j++) {
            series_add(sums[0], 0,
                       &(struct part_report){PART_FAILED, mildest_first[i], .why = "a"});
            series_add(sums[1], 0,
                       &(struct part_report){PART_FAILED, mildest_first[j], .why = "b"});
            publish();
            assert_string_equal(find(frame, "pmu_event_up")->health->why, j > i ? "b" : "a");
        }
    }
}

TEST(series_of_one_target_are_selected_by_each_section_that_has_a_part_in_them)
{
    const char *names[] = {"one", "two"};
    store_set_sections(store, &(string_list){names, 2, 2});
    const struct target target = target_unlabelled(SCOPE_CPU);
    const struct series_id both = {&family_events, &target, .labels = LABELS("cpu", "both")},
                           own = {&family_events, &target, .labels = LABELS("cpu", "own")};
    const string_list one = {names, 1, 1}, two = {names + 1, 1, 1};
    struct series *sum = store_add_part(store, &(struct part){both, 1, .sections = one});
    store_add_part(store, &(struct part){both, 1, .sections = two});
    report(sum, 1, PART_COUNTED);
    report(sum, 1, PART_COUNTED);
    report(store_add_part(store, &(struct part){own, 1, .sections = two}), 1, PART_COUNTED);
    publish();
    const struct frame *selected = store_select(store, frame, &one);
    assert_true(find(selected, "both")->present);
    assert_false(find(selected, "own")->present);
    frame_release(selected);
}

TEST(ended_workload_shows_no_series_that_it_had_dropped_or_that_was_withheld)
{
    struct series *dropped = add_part(&family_events, "/a", "dropped");
    struct series *withheld = add_part(&family_events, "/a", "withheld");
    report(dropped, 10, PART_COUNTED);
    report(withheld, 20, PART_COUNTED);
    publish();
    store_set_grace(store, (struct grace){UINT64_MAX, .ended = true});
    store_remove_part(store, dropped);
    report(withheld, 0, PART_FAILED);
    publish();
    store_remove_part(store, withheld);
    publish();
    assert_null(find(frame, "dropped"));
    assert_false(find(frame, "withheld")->present);
}

TEST(health_that_is_declared_again_has_its_new_help)
{
    store_clear_family(store, &family_event_up);
    assert_string_equal(store_declare_health(store, SCOPE_CPU, "cpu", "cycles", "g", "New.")->help,
                        "New.");
}

static bool publishes_new_edition(void)
{
    uint64_t before = frame ? frame->edition : 0;
    publish();
    return frame->edition != before;
}

TEST(edition_rises_with_each_change_of_a_series_without_a_target_and_with_no_other)
{
    static const enum part_state states[] = {PART_COUNTED, PART_COUNTED, PART_FAILED,
                                             PART_FAILED,  PART_GONE,    PART_COUNTED};
    struct series *series = add_part(&family_events, NULL, "cycles");
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        report(series, 5, states[i]);
        assert_int_equal(publishes_new_edition(), !i || states[i] != states[i - 1]);
    }
    store_remove_part(store, series);
    assert_false(publishes_new_edition());

    const struct series_id id = {&family_targets_skipped, .labels = LABELS("cpu", "isolated")};
    static const uint64_t values[] = {0, 0, 3, 3, 0};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        store_set_constant(store, id, values[i]);
        assert_int_equal(publishes_new_edition(), !i || values[i] != values[i - 1]);
    }
    store_clear_family(store, id.family);
    assert_true(publishes_new_edition());
}

int main(void)
{
#define STORE_TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)
    const struct CMUnitTest tests[] = {
        STORE_TEST(sum_is_shown_exactly_when_its_event_is_up),
        STORE_TEST(sum_knows_how_many_parts_it_should_have),
        STORE_TEST(last_report_of_a_replaced_part_adds_its_amount_and_nothing_else),
        STORE_TEST(workload_that_ran_uncounted_is_no_zero_once_it_is_idle),
        STORE_TEST(health_tells_a_failure_rather_than_a_wait_and_the_plan_s_problem_above_all),
        STORE_TEST(gauge_is_the_sum_of_the_latest_reports),
        STORE_TEST(ended_workload_shows_its_totals_until_its_grace_ends_and_then_starts_again),
        STORE_TEST(processes_continue_their_total_long_after_their_grace),
        STORE_TEST(series_stay_bounded_under_endless_churn_and_the_oldest_go_first),
        STORE_TEST(frame_holds_still_and_outlives_its_series_and_its_store),
        STORE_TEST(frames_list_each_series_once_and_in_order_whatever_comes_and_goes),
        STORE_TEST(rate_needs_both_frames_and_keeps_the_digits_of_a_large_total),
        STORE_TEST(increase_across_a_change_of_scale_is_what_was_counted),
        STORE_TEST(series_is_no_longer_selected_by_a_section_that_has_dropped_it),
        STORE_TEST(event_has_one_health_under_the_group_that_the_present_plan_names_first),
        STORE_TEST(targets_share_the_labels_and_the_text_that_their_series_have_in_common),
        STORE_TEST(part_that_has_run_has_a_total_even_if_its_report_is_not_of_a_plain_count),
        STORE_TEST(workload_that_is_gone_keeps_its_total_only_if_that_was_shown_and_is_no_fault),
        STORE_TEST(health_has_the_times_of_the_last_interval_alone),
        STORE_TEST(hiding_ended_workloads_keeps_to_its_scope_or_name_and_forgets_no_total),
        STORE_TEST(changes_pair_each_series_with_its_past_while_others_come_and_go),
        STORE_TEST(changes_have_the_uncore_last),
        STORE_TEST(selection_takes_whole_names_in_any_case_and_the_info_series_of_its_own_targets),
        STORE_TEST(second_formula_with_other_inputs_cannot_join_a_metric),
        STORE_TEST(health_tells_the_gravest_cause_in_either_order_and_of_equal_ones_the_first),
        STORE_TEST(series_of_one_target_are_selected_by_each_section_that_has_a_part_in_them),
        STORE_TEST(ended_workload_shows_no_series_that_it_had_dropped_or_that_was_withheld),
        STORE_TEST(health_that_is_declared_again_has_its_new_help),
        STORE_TEST(edition_rises_with_each_change_of_a_series_without_a_target_and_with_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
