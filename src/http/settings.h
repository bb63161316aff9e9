#pragma once

#include "secrets.h"
#include "tls.h"

#include "http/server.h"

/* Reference-counted: settings_hold takes a reference and http_settings_free drops one. Once a
 * server has the settings, only its thread may do either. */
struct http_settings {
    unsigned holders;
    char *metrics_path;
    struct tls *tls; /* NULL for plain HTTP */
    struct secrets secrets;
};

struct http_settings *settings_hold(struct http_settings *settings);
