#include "base/log.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/text.h"

#include <jansson.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>

enum { BURST = 100, MOST_FORMATS = 64, MOST_NOTES = 200 };

/* How much one format string has logged. Each line moves `busy_until` on by a second, and a line
 * that would move it more than BURST seconds ahead of the clock is dropped. */
struct rate_limit {
    const char *format;
    uint64_t busy_until;
    size_t dropped;
};

static struct {
    pthread_mutex_t lock;
    enum log_level threshold;
    enum log_format format;
    struct rate_limit limits[MOST_FORMATS]; /* any further formats share the last */
} logger = {.lock = PTHREAD_MUTEX_INITIALIZER, .threshold = LOG_LEVEL_INFO};

void log_configure(enum log_level threshold, enum log_format format)
{
    logger.threshold = threshold;
    logger.format = format;
}

bool log_enabled(enum log_level level)
{
    return level >= logger.threshold;
}

const char *log_level_name(enum log_level level)
{
    static const char *const names[] = {"debug", "info", "warn", "error"};
    return names[level];
}

static bool within_rate_limit(const char *format, size_t *dropped)
{
    uint64_t now = clock_now(&monotonic_clock);
    pthread_mutex_lock(&logger.lock);
    struct rate_limit *limit = logger.limits;
    while (limit->format && limit->format != format && limit < logger.limits + MOST_FORMATS - 1)
        limit++;
    limit->format = format;
    if (limit->busy_until < now)
        limit->busy_until = now;
    bool within = limit->busy_until + SECOND <= now + BURST * SECOND;
    *dropped = limit->dropped;
    limit->dropped = within ? 0 : limit->dropped + 1;
    limit->busy_until += within ? SECOND : 0;
    pthread_mutex_unlock(&logger.lock);
    return within;
}

static int append_to_line(const char *bytes, size_t length, void *line)
{
    buffer_append(line, bytes, length);
    return 0;
}

static void put_json(struct buffer *line, json_t *value)
{
    json_dump_callback(value, append_to_line, line, JSON_COMPACT | JSON_ENCODE_ANY);
    json_decref(value);
}

static void format_json(struct buffer *line, const char *stamp, const char *level,
                        const char *message, size_t dropped)
{
    put_json(line, json_pack("{ss ss ss so*}", "time", stamp, "level", level, "msg", message,
                             "dropped", dropped ? json_integer((json_int_t)dropped) : NULL));
}

/* logfmt quotes a value as JSON does. */
static void format_logfmt(struct buffer *line, const char *stamp, const char *level,
                          const char *message, size_t dropped)
{
    buffer_printf(line, "time=%s level=%s msg=", stamp, level);
    put_json(line, json_string(message));
    if (dropped)
        buffer_printf(line, " dropped=%zu", dropped);
}

void log_write(enum log_level level, const char *format, ...)
{
    size_t dropped;
    if (!log_enabled(level) || !within_rate_limit(format, &dropped))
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

    struct buffer line = {0};
    if (logger.format == LOG_FORMAT_JSON)
        format_json(&line, stamp, log_level_name(level), message, dropped);
    else
        format_logfmt(&line, stamp, log_level_name(level), message, dropped);
    buffer_putc(&line, '\n');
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
