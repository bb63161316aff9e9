/* From a request to its response. */
#pragma once

#include "bodies.h"
#include "gzip.h"
#include "passwords.h"

struct site {
    struct http_content content;
    struct http_settings *settings;
    struct clients clients;
    struct passwords *passwords;
    struct bodies bodies;
    struct gzip *gzip;
    bool crowded; /* a newcomer is waiting for a place, so no connection is kept alive */
};

/* Given the headers alone, queues a refusal if their size or the method calls for one. */
void routes_refuse_early(struct site *site, struct client *client, const char *method);

/* Queues a response, suspends the client, or drops it. */
void routes_answer(struct site *site, struct client *client, const char *path);
