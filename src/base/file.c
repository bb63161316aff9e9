#include "base/file.h"

#include "base/text.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK = 4096, KERNEL_FILE_LIMIT = 64 << 20 };

#define FORMAT_PATH(path, format)                                                                  \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        vsnprintf(path, sizeof(path), format, arguments);                                          \
        va_end(arguments);                                                                         \
    } while (0)

/* Returns 0 or an errno. Sizes in /proc and /sys mean nothing, so the limit is checked twice. */
static int read_open_file(int fd, size_t limit, struct buffer *content)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return errno;
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? EISDIR : ENODEV;
    if ((size_t)status.st_size > limit)
        return EFBIG;
    size_t room = (size_t)status.st_size + CHUNK;
    for (size_t total = 0; total <= limit; room = CHUNK) {
        ssize_t got = read(fd, buffer_reserve(content, room), room);
        if (got <= 0)
            return got < 0 ? errno : 0;
        content->length += (size_t)got;
        total += (size_t)got;
    }
    return EFBIG;
}

static int read_path(const char *path, size_t limit, struct buffer *content)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a FIFO must not hang the open */
    if (fd < 0)
        return errno;
    int failure = read_open_file(fd, limit, content);
    close(fd);
    return failure;
}

bool file_read(const char *path, size_t limit, struct buffer *content, struct error *err)
{
    int failure = read_path(path, limit, content);
    switch (failure) {
    case 0:
        return true;
    case EISDIR:
        return FAIL(err, CAUSE_INVALID, "%s: is a directory; name a file", path);
    case ENODEV:
        return FAIL(err, CAUSE_INVALID, "%s: is a device or a pipe; name a regular file", path);
    case EFBIG:
        return FAIL(err, CAUSE_INVALID, "%s: is over the limit of %g MiB; is it the right file?",
                    path, (double)limit / (1 << 20));
    default:
        return FAIL(err, failure == EACCES ? CAUSE_PERMISSION : CAUSE_SYSTEM, "%s: cannot read: %s",
                    path, strerror(failure));
    }
}

char *file_text(struct arena *arena, const char *path_format, ...)
{
    char path[PATH_MAX];
    FORMAT_PATH(path, path_format);
    struct buffer content = {0};
    int failure = read_path(path, KERNEL_FILE_LIMIT, &content);
    while (content.length && isspace((unsigned char)content.data[content.length - 1]))
        content.length--;
    char *text = failure ? NULL : arena_strdup(arena, buffer_text(&content));
    buffer_free(&content);
    errno = failure;
    return text;
}

long file_number(long fallback, const char *path_format, ...)
{
    char path[PATH_MAX];
    FORMAT_PATH(path, path_format);
    struct arena scratch = {0};
    const char *text = file_text(&scratch, "%s", path);
    char *end = NULL;
    long number = text ? strtol(text, &end, 10) : 0;
    if (end == text || *end)
        number = fallback;
    arena_free(&scratch);
    return number;
}

bool file_exists(const char *path_format, ...)
{
    char path[PATH_MAX];
    FORMAT_PATH(path, path_format);
    struct stat status;
    return stat(path, &status) == 0;
}

static int compare_names(const void *left, const void *right)
{
    return text_compare(*(const char *const *)left, *(const char *const *)right);
}

string_list file_list(struct arena *arena, const char *path_format, ...)
{
    char path[PATH_MAX];
    FORMAT_PATH(path, path_format);
    string_list names = {0};
    DIR *directory = opendir(path);
    if (!directory)
        return names;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            ARRAY_APPEND(arena, &names, arena_strdup(arena, entry->d_name));
    closedir(directory);
    ARRAY_SORT(&names, compare_names);
    errno = 0;
    return names;
}
