#include "meter.h"

#include "base/text.h"
#include "scaling.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A window is kept as sums over eighths of it, so memory does not depend on how often it is read.
 */
enum { WINDOW_PARTS = 8, BUCKETS = WINDOW_PARTS + 2 };

struct input {
    double pending; /* since the formula was last evaluated */
    enum activity now;
    bool ran, waited; /* likewise */
    unsigned sources;
};

struct meter {
    const struct plan_formula *formula;
    char *inputs_key;
    size_t count;
    struct input *inputs;
    double *values; /* what is evaluated; then, for a gauge, each bucket's sums */
    uint64_t pending_time;
    uint64_t bucket_times[BUCKETS];
    size_t newest;
    double carry; /* of slots: a fraction, or a negative result that is still to be absorbed */
};

void meter_free(struct meter *meter)
{
    if (!meter)
        return;
    free(meter->inputs_key);
    free(meter->inputs);
    free(meter->values);
    free(meter);
}

bool meter_accepts(const struct meter *meter, const struct plan_formula *formula)
{
    return meter && text_equal(meter->inputs_key, formula->inputs_key);
}

struct meter *meter_bind(struct meter *meter, const struct plan_formula *formula)
{
    if (!meter_accepts(meter, formula)) {
        meter_free(meter);
        meter = xcalloc(1, sizeof *meter);
        meter->inputs_key = xstrdup(formula->inputs_key);
        meter->count = formula->expr.inputs.count;
        meter->inputs = xcalloc(meter->count, sizeof *meter->inputs);
        meter->values = xcalloc(meter->count * (formula->slots ? 1 : 1 + BUCKETS), sizeof(double));
    }
    meter->formula = formula;
    for (size_t i = 0; i < meter->count; i++)
        meter->inputs[i].sources = 0;
    ARRAY_FOR_EACH (source, &formula->sources)
        meter->inputs[source->input].sources++;
    return meter;
}

void meter_feed(struct meter *meter, size_t input, double amount, enum activity activity)
{
    struct input *fed = &meter->inputs[input];
    fed->pending += amount;
    fed->now = activity > fed->now ? activity : fed->now;
}

static double *bucket(const struct meter *meter, size_t index)
{
    return meter->values + (1 + index) * meter->count;
}

static double evaluate(struct meter *meter, uint64_t time)
{
    const struct expr *expr = &meter->formula->expr;
    for (size_t i = 0; i < meter->count; i++) {
        if (expr->inputs.items[i].kind == EXPR_DURATION)
            meter->values[i] = (double)time / SECOND;
        else if (expr->inputs.items[i].kind == EXPR_SOURCE_COUNT)
            meter->values[i] = meter->inputs[i].sources;
    }
    return expr_evaluate(expr, meter->values) * meter->formula->scale;
}

/* Noise can make a difference negative. Dropping that would bias the total upwards, so later
 * intervals pay it off; it fades, so that a lasting bias cannot hide later slots. */
static void accumulate_slots(struct meter *meter, struct series *series)
{
    for (size_t i = 0; i < meter->count; i++)
        meter->values[i] = meter->inputs[i].pending;
    double slots = evaluate(meter, meter->pending_time);
    if (isnan(slots))
        return;
    slots += meter->carry;
    double whole = slots > 0 ? floor(fmin(slots, 0x1p127)) : 0;
    meter->carry = slots > 0 ? fmin(slots - whole, 1) : slots * 0.9;
    total_add(&series->total, (wide)whole);
    series->present = true;
}

static void slide_window(struct meter *meter, struct series *series)
{
    uint64_t window = meter->formula->window;
    if (meter->bucket_times[meter->newest] >= window / WINDOW_PARTS) {
        meter->newest = (meter->newest + 1) % BUCKETS;
        meter->bucket_times[meter->newest] = 0;
    }
    if (!meter->bucket_times[meter->newest])
        memset(bucket(meter, meter->newest), 0, meter->count * sizeof(double));
    meter->bucket_times[meter->newest] += meter->pending_time;
    for (size_t i = 0; i < meter->count; i++) {
        bucket(meter, meter->newest)[i] += meter->inputs[i].pending;
        meter->values[i] = 0;
    }
    uint64_t time = 0;
    for (size_t age = 0; age < BUCKETS && (age == 0 || time < window); age++) {
        size_t index = (meter->newest + BUCKETS - age) % BUCKETS;
        time += meter->bucket_times[index];
        for (size_t i = 0; i < meter->count && meter->bucket_times[index]; i++)
            meter->values[i] += bucket(meter, index)[i];
    }
    series->level = evaluate(meter, time);
    series->present = isfinite(series->level);
}

static void clear_pending(struct meter *meter)
{
    meter->pending_time = 0;
    for (size_t i = 0; i < meter->count; i++)
        meter->inputs[i] = (struct input){.sources = meter->inputs[i].sources};
}

void meter_restart_window(struct meter *meter)
{
    memset(meter->bucket_times, 0, sizeof meter->bucket_times);
}

/* Whether the last value may stand while an input waits for its turn. */
static bool is_current(const struct meter *meter)
{
    return meter->formula->slots ||
           (meter->bucket_times[meter->newest] && meter->pending_time <= meter->formula->window);
}

void meter_settle(struct meter *meter, uint64_t elapsed, struct series *series)
{
    bool blocked = false, incomplete = false;
    for (size_t i = 0; i < meter->count; i++) {
        struct input *input = &meter->inputs[i];
        if (meter->formula->expr.inputs.items[i].kind == EXPR_DURATION)
            continue;
        blocked |= input->now == ACTIVITY_BLOCKED || input->now == ACTIVITY_NONE;
        input->ran |= input->now == ACTIVITY_RAN;
        input->waited |= input->now == ACTIVITY_WAITING;
        incomplete |= input->waited && !input->ran;
        input->now = ACTIVITY_NONE;
    }
    meter->pending_time += elapsed;
    if (blocked) {
        series->present = false;
        meter_restart_window(meter);
    } else if (incomplete) { /* scaling will credit it with this time, so the others must keep it */
        series->present &= is_current(meter);
        return;
    } else if (meter->formula->slots) {
        accumulate_slots(meter, series);
    } else if (meter->pending_time) {
        slide_window(meter, series);
    }
    clear_pending(meter);
}
