/* Growable arrays that live in an arena. A zeroed array is empty. Growing moves the items.
 * With NULL for the arena they are on the heap, which wastes less, and their owner frees them. */
#pragma once

#include "base/memory.h"

#include <string.h>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and declared names
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* ARRAY_APPEND(arena, &array, value). The value is evaluated before the array grows. */
#define ARRAY_APPEND(arena, array, ...)                                                            \
    do {                                                                                           \
        __typeof__(*(array)->items) appended_ = (__VA_ARGS__);                                     \
        (array)->items = array_grow(arena, (void *)(array)->items, (array)->count,                 \
                                    &(array)->capacity, sizeof appended_);                         \
        (array)->items[(array)->count++] = appended_;                                              \
    } while (0)

/* Like ARRAY_APPEND, but the value goes to index `at`. */
#define ARRAY_INSERT(arena, array, at, value)                                                      \
    do {                                                                                           \
        ARRAY_APPEND(arena, array, value);                                                         \
        memmove((array)->items + (at) + 1, (array)->items + (at),                                  \
                ((array)->count - (at)-1) * sizeof(__typeof__(*(array)->items)));                  \
        (array)->items[at] = (value);                                                              \
    } while (0)

/* Declares `item` as a pointer to each element in turn. */
#define ARRAY_FOR_EACH(item, array)                                                                \
    for (__typeof__(*(array)->items) *item = (array)->items;                                       \
         item && item < (array)->items + (array)->count; item++)
// NOLINTEND(bugprone-macro-parentheses)

#define ARRAY_SORT(array, compare)                                                                 \
    array_sort((void *)(array)->items, (array)->count, sizeof *(array)->items, compare)

/* The index of the first item that does not compare as less than `*key`, in a sorted array. */
#define ARRAY_SEARCH(array, key, compare)                                                          \
    array_search((const void *)(array)->items, (array)->count, sizeof *(array)->items,             \
                 (const void *)(key), compare)

typedef ARRAY(const char *) string_list;

void *array_grow(struct arena *arena, void *items, size_t count, size_t *capacity, size_t size)
    __attribute__((returns_nonnull));
void array_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));
size_t array_search(const void *items, size_t count, size_t size, const void *key,
                    int (*compare)(const void *, const void *));
