/* systemd's notify protocol. Without systemd, it does nothing. */
#pragma once

#include "base/error.h"

#include <stdint.h>

void notify_send(const char *format, ...) PRINTF_LIKE(1);

/* How often systemd's watchdog wants to hear from us, or 0. */
uint64_t notify_watchdog_interval(void);
