#include "base/clock.h"

#include "base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#define LONGEST_DURATION (365 * 86400e9)

static uint64_t monotonic_now(const struct clock *clock)
{
    (void)clock;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

const struct clock monotonic_clock = {monotonic_now};

uint64_t clock_now(const struct clock *clock)
{
    return clock->now(clock);
}

void clock_sleep(uint64_t duration)
{
    struct timespec left = {(time_t)(duration / SECOND), (long)(duration % SECOND)};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

/* Takes the unit that starts here, and returns its nanoseconds or 0. */
static double take_unit(const char **text)
{
    static const struct {
        const char *name;
        double nanoseconds;
    } units[] = {
        {"us", 1e3},      {"ms", 1e6},       {"msec", 1e6},    {"s", 1e9},       {"sec", 1e9},
        {"secs", 1e9},    {"second", 1e9},   {"seconds", 1e9}, {"m", 60e9},      {"min", 60e9},
        {"minute", 60e9}, {"minutes", 60e9}, {"h", 3600e9},    {"hour", 3600e9}, {"hours", 3600e9},
    };
    size_t length = 0;
    while (isalpha((unsigned char)(*text)[length]))
        length++;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strlen(units[i].name) == length && strncasecmp(*text, units[i].name, length) == 0) {
            *text += length;
            return units[i].nanoseconds;
        }
    }
    return 0;
}

bool duration_parse(const char *text, uint64_t *duration, struct error *err)
{
    double total = 0;
    const char *at = text;
    do {
        char *end;
        double number = strtod(at, &end);
        bool plain = end > at && (size_t)(end - at) == strspn(at, "0123456789.");
        at = end + strspn(end, " \t");
        double unit = take_unit(&at);
        if (!plain || (unit == 0 && (number != 0 || *at)))
            return FAIL(err, CAUSE_INVALID,
                        "\"%.80s\" is not a duration; write a number and a unit, such as 100ms, "
                        "5s or 2m",
                        text);
        total += number * unit;
        at += strspn(at, " \t");
    } while (*at);
    if (!(total <= LONGEST_DURATION))
        return FAIL(err, CAUSE_INVALID, "\"%.80s\" is longer than the limit of a year", text);
    *duration = (uint64_t)(total + 0.5);
    return true;
}
