/* Reading files. A path below --path.rootfs is formed as "%s/sys/...", with "" for the real root.
 */
#pragma once

#include "base/array.h"
#include "base/buffer.h"

/* Appends a regular file to `content`. A directory, a device or a file over `limit` bytes is
 * refused, with the path in the message. */
bool file_read(const char *path, size_t limit, struct buffer *content, struct error *err);

/* A sysfs or procfs file without its trailing white space, or NULL with errno set. */
char *file_text(struct arena *arena, const char *path_format, ...) PRINTF_LIKE(2);

/* A file that holds one decimal integer, or `fallback`. */
long file_number(long fallback, const char *path_format, ...) PRINTF_LIKE(2);

bool file_exists(const char *path_format, ...) PRINTF_LIKE(1);

/* A directory's entries, in the order of text_compare. Empty, with errno set, if unreadable. */
string_list file_list(struct arena *arena, const char *path_format, ...) PRINTF_LIKE(2);
