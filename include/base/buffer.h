/* A growable run of bytes on the heap. A zeroed buffer is empty. */
#pragma once

#include "base/error.h"

#include <stddef.h>

struct buffer {
    char *data;
    size_t length, capacity;
};

/* Gives it room for `extra` more bytes and a NUL, and at least doubles its capacity. */
void buffer_grow(struct buffer *buffer, size_t extra);

/* Returns the end of the data, with room for `extra` bytes and a NUL. The caller adds to length. */
__attribute__((returns_nonnull)) static inline char *buffer_reserve(struct buffer *buffer,
                                                                    size_t extra)
{
    if (buffer->length + extra >= buffer->capacity)
        buffer_grow(buffer, extra);
    return buffer->data + buffer->length;
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t length);
void buffer_puts(struct buffer *buffer, const char *text);
void buffer_putc(struct buffer *buffer, char byte);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);

/* The data with a NUL after it, valid until the buffer changes. */
char *buffer_text(struct buffer *buffer) __attribute__((returns_nonnull));
void buffer_free(struct buffer *buffer);
