#include "steps.h"

#include <math.h>
#include <string.h>

static double finite_or_undefined(double value)
{
    return isfinite(value) ? value : (double)NAN;
}

static double calculate(enum operation operation, double left, double right)
{
    switch (operation) {
    case STEP_OR:
        return left != 0 || right != 0;
    case STEP_XOR:
        return (left != 0) != (right != 0);
    case STEP_AND:
        return left != 0 && right != 0;
    case STEP_LESS:
        return left < right;
    case STEP_GREATER:
        return left > right;
    case STEP_ADD:
        return left + right;
    case STEP_SUBTRACT:
        return left - right;
    case STEP_MULTIPLY:
        return left * right;
    case STEP_DIVIDE:
        return right != 0 ? left / right : (double)NAN;
    case STEP_REMAINDER:
        return fmod(trunc(left), trunc(right));
    case STEP_MIN:
        return fmin(left, right);
    case STEP_MAX:
        return fmax(left, right);
    case STEP_RATIO:
        return right != 0 ? left / right : 0;
    default:
        return NAN;
    }
}

double step_apply(enum operation operation, double left, double right)
{
    if (isnan(left) || isnan(right))
        return NAN;
    return finite_or_undefined(calculate(operation, left, right));
}

static double step_value(const struct expr_step *step, const double *inputs, const double *earlier)
{
    if (step->operation == STEP_CONSTANT)
        return step->constant;
    if (step->operation == STEP_INPUT)
        return finite_or_undefined(inputs[step->input]);
    double first = earlier[step->operands[0]];
    if (step->operation != STEP_SELECT)
        return step_apply(step->operation, first, earlier[step->operands[1]]);
    return isnan(first) ? first : earlier[step->operands[first != 0 ? 1 : 2]];
}

double expr_evaluate(const struct expr *expr, const double *inputs)
{
    size_t count = expr->steps.count;
    if (!count)
        return NAN;
    double values[count]; /* at most EXPR_MAX_STEPS */
    memset(values, 0, sizeof values);
    for (size_t i = 0; i < count; i++)
        values[i] = step_value(&expr->steps.items[i], inputs, values);
    return values[count - 1];
}
