/* Response bodies. Each is lent to libmicrohttpd until it is sent, and then used again, so that a
 * scrape touches no new memory. */
#pragma once

#include "base/buffer.h"

#include <microhttpd.h>

struct body {
    struct buffer bytes;
    struct bodies *home;
};

struct bodies {
    struct body *spare[4];
    size_t count;
};

/* Returns an empty body, to be released or sent. */
struct body *bodies_take(struct bodies *bodies);
void body_release(struct body *body);

/* The response takes over the body. NULL if memory ran out. */
struct MHD_Response *body_to_response(struct body *body);
void bodies_free(struct bodies *bodies);
