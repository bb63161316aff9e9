#include "base/cpuset.h"

#include "base/buffer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = CPUSET_SIZE / 64 };

static bool parse_cpu(const char **text, long *cpu)
{
    *text += strspn(*text, " \t");
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    *cpu = strtol(*text, &end, 10);
    *text = end + strspn(end, " \t");
    return *cpu < CPUSET_SIZE;
}

static bool parse_range(const char **text, long *first, long *last)
{
    if (!parse_cpu(text, first))
        return false;
    *last = *first;
    if (**text != '-')
        return true;
    ++*text;
    return parse_cpu(text, last) && *first <= *last;
}

bool cpuset_parse(struct cpuset *set, const char *text, struct error *err)
{
    *set = (struct cpuset){0};
    for (const char *at = text; *(at += strspn(at, ", \t\n"));) {
        long first, last;
        if (!parse_range(&at, &first, &last)) {
            *set = (struct cpuset){0};
            return FAIL(err, CAUSE_INVALID,
                        "\"%.80s\" is not a CPU list; write rising ranges of numbers below %d, "
                        "such as 0-3,8",
                        text, CPUSET_SIZE);
        }
        for (long cpu = first; cpu <= last; cpu++)
            cpuset_add(set, (int)cpu);
    }
    return true;
}

const char *cpuset_format(struct arena *arena, const struct cpuset *set)
{
    struct buffer text = {0};
    CPUSET_FOR_EACH (cpu, set) {
        if (!cpuset_has(set, cpu - 1))
            buffer_printf(&text, "%s%d", text.length ? "," : "", cpu);
        else if (!cpuset_has(set, cpu + 1))
            buffer_printf(&text, "-%d", cpu);
    }
    const char *copy = arena_strdup(arena, buffer_text(&text));
    buffer_free(&text);
    return copy;
}

void cpuset_add(struct cpuset *set, int cpu)
{
    if (cpu >= 0 && cpu < CPUSET_SIZE)
        set->words[cpu / 64] |= UINT64_C(1) << (cpu % 64);
}

bool cpuset_has(const struct cpuset *set, int cpu)
{
    return cpu >= 0 && cpu < CPUSET_SIZE && (set->words[cpu / 64] >> (cpu % 64) & 1);
}

void cpuset_fill(struct cpuset *set)
{
    memset(set, 0xff, sizeof *set);
}

void cpuset_unite(struct cpuset *set, const struct cpuset *other)
{
    for (size_t i = 0; i < WORDS; i++)
        set->words[i] |= other->words[i];
}

void cpuset_intersect(struct cpuset *set, const struct cpuset *other)
{
    for (size_t i = 0; i < WORDS; i++)
        set->words[i] &= other->words[i];
}

void cpuset_subtract(struct cpuset *set, const struct cpuset *other)
{
    for (size_t i = 0; i < WORDS; i++)
        set->words[i] &= ~other->words[i];
}

bool cpuset_equal(const struct cpuset *set, const struct cpuset *other)
{
    return memcmp(set, other, sizeof *set) == 0;
}

bool cpuset_contains(const struct cpuset *set, const struct cpuset *subset)
{
    struct cpuset rest = *subset;
    cpuset_subtract(&rest, set);
    return cpuset_next(&rest, 0) < 0;
}

bool cpuset_overlaps(const struct cpuset *set, const struct cpuset *other)
{
    struct cpuset common = *set;
    cpuset_intersect(&common, other);
    return cpuset_next(&common, 0) >= 0;
}

size_t cpuset_count(const struct cpuset *set)
{
    size_t count = 0;
    for (size_t i = 0; i < WORDS; i++)
        count += (size_t)__builtin_popcountll(set->words[i]);
    return count;
}

int cpuset_next(const struct cpuset *set, int from)
{
    for (int cpu = from; cpu < CPUSET_SIZE; cpu = (cpu / 64 + 1) * 64) {
        uint64_t rest = set->words[cpu / 64] >> (cpu % 64);
        if (rest)
            return cpu + __builtin_ctzll(rest);
    }
    return -1;
}
