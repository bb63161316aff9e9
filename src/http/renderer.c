#include "renderer.h"

#include "background.h"
#include "gzip.h"

#include "base/text.h"

#include <stdlib.h>
#include <sys/param.h>

/* Keeping the memory of a text or a body makes the next scrape cheaper. But a large one would be a
 * fifth of all memory, and would count in full against the limit on unread responses. */
enum { LONGEST_KEPT = 16 << 20 };

struct renderer {
    struct http_content content;
    struct clients *clients;
    struct background background;
    bool asked; /* in this run of libmicrohttpd */

    /* These belong to the background until it is idle. */
    const struct http_query *query; /* a suspended client's; NULL once the body is handed out */
    struct http_body *body;
    struct rendering uncompressed;
    struct gzip *gzip;
};

static bool same_text(const char *left, const char *right)
{
    return left && right ? text_equal(left, right) : left == right;
}

static bool same_query(const struct http_query *left, const struct http_query *right)
{
    bool same = left->document == right->document && left->gzip == right->gzip &&
                left->sections.count == right->sections.count && same_text(left->map, right->map) &&
                same_text(left->workload, right->workload) &&
                same_text(left->metrics_path, right->metrics_path);
    for (size_t i = 0; same && i < left->sections.count; i++)
        same = text_equal(left->sections.items[i], right->sections.items[i]);
    return same;
}

static bool try_to_render(struct renderer *renderer, bool only_if_quick)
{
    const struct http_content *content = &renderer->content;
    struct http_body *body = renderer->body;
    bool gzip = renderer->query->gzip;
    struct rendering plain = {.text = body->bytes}; /* straight into the body, and all anew */
    bool rendered = content->render(content->context, renderer->query, only_if_quick,
                                    gzip ? &renderer->uncompressed : &plain);
    body->bytes = plain.text;
    buffer_free(&plain.inputs);
    if (!rendered)
        return false;
    if (gzip)
        gzip_compress(renderer->gzip, &renderer->uncompressed, &body->bytes);
    if (renderer->uncompressed.text.capacity > LONGEST_KEPT)
        rendering_free(&renderer->uncompressed);
    body->memory = MAX(body->memory, body->bytes.length);
    return true;
}

static void render(void *renderer)
{
    try_to_render(renderer, false);
}

static void prepare(struct renderer *renderer, const struct client *client)
{
    clients_limit_memory(renderer->clients);
    renderer->query = &client->query;
    renderer->body = body_renew(renderer->body);
}

/* Call it once the clients hold the body. */
static void finish(struct renderer *renderer)
{
    renderer->query = NULL;
    if (renderer->body->memory > LONGEST_KEPT) {
        body_release(renderer->body);
        renderer->body = NULL;
    }
}

static struct client *first_in_line(const struct clients *clients)
{
    struct client *first = NULL;
    for (size_t i = 0; i < clients->count; i++)
        if (clients->all[i]->awaits == BODY_LATER &&
            (!first || clients->all[i]->since < first->since))
            first = clients->all[i];
    return first;
}

/* A thread would add much to the cost of a small scrape. So one quick body in each run is rendered
 * in place, if no other is wanted. The status is never quick: it costs as much as 60 scrapes. */
bool renderer_ask(struct renderer *renderer, struct client *client)
{
    bool in_place = !renderer->asked && !renderer->query && !first_in_line(renderer->clients) &&
                    client->query.document != DOCUMENT_STATUS;
    renderer->asked = true;
    if (in_place) {
        prepare(renderer, client);
        in_place = try_to_render(renderer, true);
        client->body = in_place ? body_hold(renderer->body) : NULL;
        finish(renderer);
    }
    if (!in_place) {
        client->awaits = BODY_LATER;
        client_suspend(client);
    }
    return in_place;
}

void renderer_begin(struct renderer *renderer)
{
    renderer->asked = false;
    const struct clients *clients = renderer->clients;
    const struct client *first = renderer->query ? NULL : first_in_line(clients);
    if (!first)
        return;
    prepare(renderer, first);
    for (size_t i = 0; i < clients->count; i++)
        if (clients->all[i]->awaits && same_query(&clients->all[i]->query, &first->query))
            clients->all[i]->awaits = BODY_BEGUN;
    if (background_start(&renderer->background, render, renderer) != 0) { /* at a limit on tasks */
        render(renderer);
        background_wake(&renderer->background);
    }
}

void renderer_collect(struct renderer *renderer)
{
    if (!renderer->query || !background_is_idle(&renderer->background))
        return;
    for (size_t i = 0; i < renderer->clients->count; i++) {
        struct client *client = renderer->clients->all[i];
        if (client->awaits == BODY_BEGUN) {
            client->awaits = BODY_NONE;
            client->body = body_hold(renderer->body);
            client_resume(client, PHASE_RESPONDING);
        }
    }
    finish(renderer);
}

struct renderer *renderer_new(struct http_content content, struct clients *clients, int wake)
{
    struct renderer *renderer = xcalloc(1, sizeof *renderer);
    renderer->content = content;
    renderer->clients = clients;
    renderer->background.wake = wake;
    renderer->gzip = gzip_new();
    return renderer;
}

void renderer_free(struct renderer *renderer)
{
    if (!renderer)
        return;
    background_wait(&renderer->background);
    for (size_t i = 0; i < renderer->clients->count; i++)
        if (renderer->clients->all[i]->awaits)
            client_resume(renderer->clients->all[i], PHASE_CLOSING);
    body_release(renderer->body);
    rendering_free(&renderer->uncompressed);
    gzip_free(renderer->gzip);
    free(renderer);
}
