#pragma once

#include "secrets.h"
#include "tls.h"

#include "http/server.h"

/* Each holder lets go with http_settings_free. Once handed to a server, its thread alone does. */
struct http_settings {
    unsigned holders;
    char *metrics_path;
    struct tls *tls; /* NULL for plain HTTP */
    struct secrets secrets;
};

struct http_settings *settings_hold(struct http_settings *settings);
