/* The HTTP server. It runs on its own thread, and knows nothing of counters. */
#pragma once

#include "base/rendering.h"
#include "config/config.h"

/* The limits that docs/security.md states. */
enum {
    HTTP_MAX_CONNECTIONS = 128,
    HTTP_MAX_HEADER_BYTES = 16 << 10,
    HTTP_MAX_PARAMETERS = 200,
    HTTP_MAX_PENDING_BYTES = 128 << 20, /* in responses that clients have yet to take */
    HTTP_REQUEST_SECONDS = 10,
    HTTP_RESPONSE_SECONDS = 30,
    HTTP_IDLE_SECONDS = 330, /* Prometheus gives up an idle connection after 300 */
};

enum http_document { DOCUMENT_TEXT, DOCUMENT_OPENMETRICS, DOCUMENT_STATUS, DOCUMENT_SUMMARY };

/* All that a rendered body depends on. */
struct http_query {
    enum http_document document;
    bool gzip;            /* the server sees to that */
    string_list sections; /* the values of collect[] */
    /* For a summary. The first two are parameters, and may be NULL. */
    const char *map, *workload, *metrics_path;
};

struct http_content {
    void *context;
    /* Restarts `body`, which may be an earlier one, and renders it whole. Called on any thread, one
     * call at a time. With `only_if_quick` it must not wait or take long; it returns false instead,
     * and leaves the body as it was. */
    bool (*render)(void *context, const struct http_query *query, bool only_if_quick,
                   struct rendering *body);
    /* Called on the server's thread, and must not wait. */
    bool (*is_ready)(void *context);
};

/* What a reload may change: the metrics path, certificates and secrets, read from their files. */
struct http_settings;

/* Copies what it needs. NULL if a setting cannot be honoured; there is no fallback. */
struct http_settings *http_settings_load(const struct config_server *config, struct error *err);
void http_settings_free(struct http_settings *settings);

struct http_options {
    const config_list *listen;
    bool systemd_socket;      /* serve on the sockets that systemd passes instead */
    unsigned max_connections; /* HTTP's share of the descriptors */
    struct http_content content;
};

struct http_server;

/* Takes over `settings`, also on failure. A malformed address is CAUSE_INVALID. */
struct http_server *http_server_start(const struct http_options *options,
                                      struct http_settings *settings, struct error *err);

/* Whether a reload may put these in force: it cannot turn TLS on or off, or authentication off. */
bool http_server_accepts(const struct http_server *server, const struct http_settings *settings,
                         struct error *err);

/* Takes over `settings`, which it must accept. */
void http_server_update(struct http_server *server, struct http_settings *settings);

/* The URL of `path` on each socket, with the real port where 0 was asked for. */
string_list http_server_urls(const struct http_server *server, const char *path,
                             struct arena *arena);
void http_server_stop(struct http_server *server);
