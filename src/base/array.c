#include "base/array.h"

#include <stdlib.h>
#include <string.h>

void *array_grow(struct arena *arena, void *items, size_t count, size_t *capacity, size_t size)
{
    if (count < *capacity)
        return items;
    *capacity = count ? 2 * count : 2;
    if (!arena)
        return xrealloc(items, *capacity * size);
    void *larger = arena_alloc(arena, *capacity * size);
    return count ? memcpy(larger, items, count * size) : larger;
}

void array_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, size, compare);
}

size_t array_search(const void *items, size_t count, size_t size, const void *key,
                    int (*compare)(const void *, const void *))
{
    size_t at = 0;
    while (at < count) {
        size_t middle = at + (count - at) / 2;
        if (compare((const char *)items + middle * size, key) < 0)
            at = middle + 1;
        else
            count = middle;
    }
    return at;
}
