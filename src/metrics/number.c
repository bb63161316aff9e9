#include "number.h"

#include "base/clock.h"

#include <stdio.h>

static char *put_digits(char *at, uint64_t value, int at_least)
{
    int count = 1;
    for (uint64_t bound = 10; count < 20 && value >= bound; bound *= 10)
        count++;
    count = count < at_least ? at_least : count;
    for (int i = count; i-- > 0; value /= 10)
        at[i] = (char)('0' + value % 10);
    return at + count;
}

static char *put_wide(char *at, wide value)
{
    const uint64_t eighteen_digits = SECOND * SECOND;
    if (value <= UINT64_MAX)
        return put_digits(at, (uint64_t)value, 1);
    return put_digits(put_wide(at, value / eighteen_digits), (uint64_t)(value % eighteen_digits),
                      18);
}

static char *put_nanoseconds(char *at, wide value)
{
    wide seconds = value <= UINT64_MAX ? (uint64_t)value / SECOND : value / SECOND;
    at = put_wide(at, seconds);
    *at++ = '.';
    return put_digits(at, (uint64_t)(value - seconds * SECOND), 9);
}

char *number_write(char *at, const struct sample *sample)
{
    if (sample->scale == 1)
        at = put_wide(at, sample->total);
    else if (sample->scale == 1e-9)
        at = put_nanoseconds(at, sample->total);
    else /* adding 0 turns -0 into 0 */
        at += snprintf(at, LONGEST_NUMBER - 1, "%.*g",
                       sample->id->family->type == FAMILY_COUNTER ? 17 : 10,
                       sample_value(sample) + 0.0);
    *at++ = '\n';
    return at;
}
