/* Signals as events that the main thread waits for. */
#pragma once

#include <stdint.h>

/* From now on the signal is queued for signals_wait, whichever thread it reaches. */
void signals_catch(int number);

/* The next caught signal, or 0 once `deadline` has come on the monotonic clock. */
int signals_wait(uint64_t deadline);
