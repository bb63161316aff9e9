/* The main thread owns signals and every change. The server only reads and renders. */
#include "daemon/daemon.h"

#include "base/text.h"
#include "daemon/pipeline.h"
#include "daemon/signals.h"
#include "http/server.h"
#include "metrics/exposition.h"
#include "metrics/summary.h"
#include "notify.h"
#include "pauses.h"
#include "platform/system.h"

#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

struct daemon {
    const struct setup_options *options;
    struct pipeline pipeline;
    struct pauses *pauses;
    struct status_history history;    /* only `render` uses it */
    struct summary_history summaries; /* and this */
    struct http_server *server;
    const char *bound; /* the `listen` list that the server started with */
    struct arena arena;
    struct notes notes;
    atomic_bool ready, reload_successful;
    _Atomic time_t loaded_at;
    pthread_mutex_t reload_error_lock;
    struct buffer reload_error; /* empty unless the last reload was refused */
};

static void render_summary(struct daemon *daemon, const struct frame *frame,
                           const struct http_query *query, struct buffer *json)
{
    pthread_mutex_lock(&daemon->reload_error_lock);
    char *reload_error = xstrdup(buffer_text(&daemon->reload_error));
    pthread_mutex_unlock(&daemon->reload_error_lock);
    const struct summary_request request = {query->map, query->workload, query->metrics_path,
                                            reload_error, clock_now(&monotonic_clock)};
    summary_render(&daemon->summaries, frame, &request, json);
    free(reload_error);
}

static void render_json(struct daemon *daemon, const struct frame *frame,
                        const struct http_query *query, struct rendering *body)
{
    rendering_restart(body, NULL, 0);
    if (query->document == DOCUMENT_STATUS)
        status_render(&daemon->history, frame, &body->text);
    else
        render_summary(daemon, frame, query, &body->text);
}

static bool render(void *context, const struct http_query *query, bool only_if_quick,
                   struct rendering *body)
{
    struct daemon *daemon = context;
    struct registry *registry = daemon->pipeline.registry;
    const struct reload_state reload = {daemon->reload_successful, (double)daemon->loaded_at};
    const struct frame *frame = only_if_quick
                                    ? registry_gather_if_quick(registry, &query->sections)
                                    : registry_gather_sections(registry, &query->sections);
    if (!frame)
        return false;
    if (query->document == DOCUMENT_STATUS || query->document == DOCUMENT_SUMMARY)
        render_json(daemon, frame, query, body);
    else
        exposition_render(frame, reload, query->document == DOCUMENT_OPENMETRICS, body);
    frame_release(frame);
    return true;
}

static bool is_ready(void *context)
{
    return ((struct daemon *)context)->ready;
}

static void log_notes(struct daemon *daemon)
{
    bool told_systemd = false;
    ARRAY_FOR_EACH (note, &daemon->notes.list) {
        log_write(note->level, "%s", note->text);
        if (note->level == LOG_LEVEL_ERROR && !told_systemd) {
            notify_send("STATUS=%s", text_printable(&daemon->notes.arena, note->text));
            told_systemd = true;
        }
    }
    notes_free(&daemon->notes);
}

static enum status refuse(struct daemon *daemon, const struct error *err)
{
    notes_add(&daemon->notes, LOG_LEVEL_ERROR, "%s", err->text);
    return STATUS_CANNOT;
}

/* Everything that can fail comes before the first change. */
static enum status load(struct daemon *daemon, struct http_settings **settings)
{
    struct setup setup;
    enum status status = setup_load(&setup, daemon->options, &daemon->notes);
    if (status != STATUS_OK)
        return status;
    struct error err;
    *settings = http_settings_load(&setup.config->server, &err);
    if (!*settings || (daemon->server && !http_server_accepts(daemon->server, *settings, &err))) {
        http_settings_free(*settings);
        setup_free(&setup);
        return refuse(daemon, &err);
    }
    system_avoid_cpus(&setup.machine->isolated);
    status = pipeline_apply(&daemon->pipeline, &setup, &daemon->notes);
    if (status != STATUS_OK) {
        http_settings_free(*settings);
        return status;
    }
    /* Otherwise a trial would interrupt isolated CPUs, and the first new cgroup would wait. */
    const struct pipeline *pipeline = &daemon->pipeline;
    if ((cpuset_count(&pipeline->setup.machine->isolated) && pipeline_holds_counters(pipeline)) ||
        targets_are_planned(pipeline->plan, SCOPE_CGROUP))
        system_hold_scheduler_hooks();
    return status;
}

static const char *listen_list(const struct daemon *daemon, struct arena *arena)
{
    string_list addresses = {0};
    ARRAY_FOR_EACH (address, &daemon->pipeline.setup.config->server.listen)
        ARRAY_APPEND(arena, &addresses, address->text);
    return text_join(arena, &addresses, ", ");
}

static enum status start(struct daemon *daemon, bool systemd_socket)
{
    struct http_settings *settings = NULL;
    enum status status = load(daemon, &settings);
    if (status != STATUS_OK)
        return status;
    daemon->loaded_at = time(NULL);
    daemon->bound = listen_list(daemon, &daemon->arena);
    const struct config_server *config = &daemon->pipeline.setup.config->server;
    const struct http_options options = {
        .listen = &config->listen,
        .systemd_socket = systemd_socket,
        .max_connections = (unsigned)(HTTP_MAX_CONNECTIONS * daemon->pipeline.budget.reserved /
                                      DESCRIPTOR_RESERVE),
        .content = {daemon, render, is_ready},
    };
    struct error err;
    daemon->server = http_server_start(&options, settings, &err);
    if (!daemon->server)
        return refuse(daemon, &err);

    log_notes(daemon);
    const string_list urls = http_server_urls(daemon->server, config->metrics_path, &daemon->arena);
    ARRAY_FOR_EACH (url, &urls)
        log_write(LOG_LEVEL_INFO, "serving %s", *url);
    notify_send("READY=1\nSTATUS=Serving %s", text_join(&daemon->arena, &urls, ", "));
    return STATUS_OK;
}

/* Keeps a refused reload's errors for the status page. */
static void keep_reload_error(struct daemon *daemon, enum status status)
{
    struct buffer *text = &daemon->reload_error;
    pthread_mutex_lock(&daemon->reload_error_lock);
    text->length = 0;
    ARRAY_FOR_EACH (note, &daemon->notes.list)
        if (status != STATUS_OK && note->level == LOG_LEVEL_ERROR)
            buffer_printf(text, "%s%s", text->length ? "\n" : "", note->text);
    if (status != STATUS_OK && !text->length)
        buffer_puts(text, "The log says why.");
    pthread_mutex_unlock(&daemon->reload_error_lock);
}

static void reload(struct daemon *daemon)
{
    notify_send("RELOADING=1\nMONOTONIC_USEC=%" PRIu64, clock_now(&monotonic_clock) / 1000);
    pipeline_rescan(&daemon->pipeline, &daemon->notes); /* what has gone by itself gets its grace */
    struct http_settings *settings = NULL;
    enum status status = load(daemon, &settings);
    if (status == STATUS_OK)
        http_server_update(daemon->server, settings);
    if (!text_equal(listen_list(daemon, &daemon->notes.arena), daemon->bound))
        notes_add(&daemon->notes, LOG_LEVEL_WARN,
                  "still listening on %s; a new `listen` takes a restart", daemon->bound);
    keep_reload_error(daemon, status);
    log_notes(daemon);

    daemon->reload_successful = status == STATUS_OK;
    if (status == STATUS_OK) {
        daemon->loaded_at = time(NULL);
        log_write(LOG_LEVEL_INFO, "configuration reloaded");
    } else {
        log_write(LOG_LEVEL_ERROR, "reload failed; the last good configuration keeps serving");
    }
    notify_send("READY=1%s", status == STATUS_OK ? "\nSTATUS=Reloaded" : "");
}

static uint64_t next_rescan(const struct daemon *daemon)
{
    return clock_now(&monotonic_clock) + daemon->pipeline.plan->settings.rescan_interval;
}

static void follow_pauses(struct daemon *daemon)
{
    bool paused = pauses_are_active(daemon->pauses);
    if (paused != daemon->pipeline.paused) {
        pipeline_set_paused(&daemon->pipeline, paused, &daemon->notes);
        log_notes(daemon);
        log_write(LOG_LEVEL_INFO, "%s",
                  paused ? "paused: the hardware counters are closed" : "resumed");
    }
    pauses_confirm(daemon->pauses, pipeline_holds_counters(&daemon->pipeline));
}

/* Returns the earliest time for a rescan ahead of its turn, so that those take 5% of a core at
 * most. */
static uint64_t rescan(struct daemon *daemon)
{
    uint64_t start = clock_now(&monotonic_clock);
    pipeline_rescan(&daemon->pipeline, &daemon->notes);
    log_notes(daemon);
    return start + 20 * (clock_now(&monotonic_clock) - start);
}

static void serve(struct daemon *daemon)
{
    uint64_t watchdog = notify_watchdog_interval();
    uint64_t rescan_at = next_rescan(daemon), ping_at = watchdog ? 0 : UINT64_MAX;
    uint64_t read_at = 0, earliest_rescan = 0;
    struct registry *registry = daemon->pipeline.registry;
    for (;;) {
        follow_pauses(daemon);
        /* A plan that needed no such readings may have been replaced by one that does. */
        if (read_at == UINT64_MAX || clock_now(&monotonic_clock) >= read_at)
            read_at = pipeline_read_between_rescans(&daemon->pipeline);
        uint64_t wake_at = rescan_at < ping_at ? rescan_at : ping_at;
        int watched[2];
        registry_watch_descriptors(registry, watched);
        int number = pauses_wait(daemon->pauses, watched, read_at < wake_at ? read_at : wake_at,
                                 daemon->pipeline.plan->settings.pause_timeout);
        if (number == SIGTERM || number == SIGINT)
            return;
        if (registry_add_cgroups(registry, &daemon->notes) && earliest_rescan < rescan_at)
            rescan_at = earliest_rescan;
        log_notes(daemon);
        uint64_t now = clock_now(&monotonic_clock);
        if (now >= ping_at) {
            notify_send("WATCHDOG=1");
            ping_at = now + watchdog;
        }
        if (number == SIGHUP) {
            reload(daemon);
            read_at = 0;
            rescan_at = next_rescan(daemon);
        } else if (now >= rescan_at) {
            earliest_rescan = rescan(daemon);
            rescan_at = next_rescan(daemon);
        }
    }
}

enum status daemon_run(const struct setup_options *options, bool systemd_socket,
                       struct backend *backend)
{
    signal(SIGPIPE, SIG_IGN);
    log_reopen();
    signals_catch(SIGHUP);
    signals_catch(SIGINT);
    signals_catch(SIGTERM);
    struct daemon daemon = {
        .options = options,
        .pipeline = pipeline_new(backend, &monotonic_clock, system_raise_descriptor_limit()),
        .ready = true,
        .reload_successful = true,
        .reload_error_lock = PTHREAD_MUTEX_INITIALIZER,
    };
    daemon.pauses = pauses_new(&daemon.notes); /* first, so that a command waits for the start */
    enum status status = start(&daemon, systemd_socket);
    log_notes(&daemon);
    if (status == STATUS_OK) {
        serve(&daemon);
        daemon.ready = false;
        notify_send("STOPPING=1");
        log_write(LOG_LEVEL_INFO, "stopping");
        http_server_stop(daemon.server);
    }
    status_history_free(&daemon.history);
    status_history_free(&daemon.summaries.frames);
    buffer_free(&daemon.reload_error);
    pipeline_free(&daemon.pipeline);
    pauses_free(daemon.pauses);
    arena_free(&daemon.arena);
    return status;
}
