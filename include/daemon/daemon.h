#pragma once

#include "daemon/setup.h"
#include "platform/backend.h"

/* Serves until SIGTERM or SIGINT, and reloads on SIGHUP. */
enum status daemon_run(const struct setup_options *options, bool systemd_socket,
                       struct backend *backend);
