#include "bodies.h"

#include "base/memory.h"

#include <stdlib.h>

struct body *bodies_take(struct bodies *bodies)
{
    struct body *body = bodies->count ? bodies->spare[--bodies->count] : xcalloc(1, sizeof *body);
    body->bytes.length = 0;
    body->home = bodies;
    return body;
}

static void body_free(struct body *body)
{
    buffer_free(&body->bytes);
    free(body);
}

void body_release(struct body *body)
{
    if (body->home->count < COUNT_OF(body->home->spare))
        body->home->spare[body->home->count++] = body;
    else
        body_free(body);
}

static void release_when_sent(void *body)
{
    body_release(body);
}

struct MHD_Response *body_to_response(struct body *body)
{
    struct MHD_Response *response = MHD_create_response_from_buffer_with_free_callback_cls(
        body->bytes.length, buffer_text(&body->bytes), release_when_sent, body);
    if (!response)
        body_release(body);
    return response;
}

void bodies_free(struct bodies *bodies)
{
    while (bodies->count)
        body_free(bodies->spare[--bodies->count]);
}
