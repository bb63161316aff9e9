#include "base/log.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/text.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>

enum { BURST = 100, SOURCES = 64, MOST_NOTES = 200 };

struct source {
    const char *format;
    uint64_t paid_until; /* each line costs a second; a source may be BURST seconds in debt */
    size_t dropped;
};

static struct {
    pthread_mutex_t lock;
    enum log_level threshold;
    enum log_format format;
    struct source sources[SOURCES];
} logger = {.lock = PTHREAD_MUTEX_INITIALIZER, .threshold = LOG_LEVEL_INFO};

void log_configure(enum log_level threshold, enum log_format format)
{
    logger.threshold = threshold;
    logger.format = format;
}

const char *log_level_name(enum log_level level)
{
    static const char *const names[] = {"debug", "info", "warn", "error"};
    return names[level];
}

static bool admit(const char *format, size_t *dropped)
{
    uint64_t now = clock_now(&monotonic_clock);
    pthread_mutex_lock(&logger.lock);
    struct source *source = logger.sources;
    while (source->format && source->format != format && source < logger.sources + SOURCES - 1)
        source++;
    source->format = format;
    if (source->paid_until < now)
        source->paid_until = now;
    bool admitted = source->paid_until + SECOND <= now + BURST * SECOND;
    *dropped = source->dropped;
    source->dropped = admitted ? 0 : source->dropped + 1;
    source->paid_until += admitted ? SECOND : 0;
    pthread_mutex_unlock(&logger.lock);
    return admitted;
}

static void put_quoted(struct buffer *line, const char *printable)
{
    buffer_putc(line, '"');
    for (; *printable; printable++) {
        if (*printable == '"' || *printable == '\\')
            buffer_putc(line, '\\');
        buffer_putc(line, *printable);
    }
    buffer_putc(line, '"');
}

void log_write(enum log_level level, const char *format, ...)
{
    size_t dropped;
    if (level < logger.threshold || !admit(format, &dropped))
        return;

    struct arena scratch = {0};
    va_list arguments;
    va_start(arguments, format);
    const char *message = text_printable(&scratch, arena_vprintf(&scratch, format, arguments));
    va_end(arguments);

    char stamp[32];
    struct tm utc;
    time_t now = time(NULL);
    strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &utc));

    bool json = logger.format == LOG_FORMAT_JSON;
    struct buffer line = {0};
    buffer_printf(
        &line, json ? "{\"time\":\"%s\",\"level\":\"%s\",\"msg\":" : "time=%s level=%s msg=", stamp,
        log_level_name(level));
    put_quoted(&line, message);
    if (dropped)
        buffer_printf(&line, json ? ",\"dropped\":%zu" : " dropped=%zu", dropped);
    buffer_puts(&line, json ? "}\n" : "\n");
    fwrite(line.data, 1, line.length, stderr);
    buffer_free(&line);
    arena_free(&scratch);
}

void notes_add(struct notes *notes, enum log_level level, const char *format, ...)
{
    notes->errors += level == LOG_LEVEL_ERROR;
    if (notes->list.count > MOST_NOTES)
        return;
    va_list arguments;
    va_start(arguments, format);
    const char *text = notes->list.count == MOST_NOTES
                           ? "further messages are left out"
                           : arena_vprintf(&notes->arena, format, arguments);
    va_end(arguments);
    if (!notes_contain(notes, text))
        ARRAY_APPEND(&notes->arena, &notes->list, (struct note){level, text});
}

bool notes_contain(const struct notes *notes, const char *text)
{
    ARRAY_FOR_EACH (note, &notes->list)
        if (text_equal(note->text, text))
            return true;
    return false;
}

void notes_free(struct notes *notes)
{
    arena_free(&notes->arena);
    *notes = (struct notes){0};
}
