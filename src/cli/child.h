/* A command that is held back until its counters are open. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

struct child {
    pid_t pid;
    int gate; /* a socket: our byte lets it go, and its answer is why exec failed */
};

bool child_fork(struct child *child, char **command, struct error *err);

/* Returns 0 once the command runs, or the errno of exec. */
int child_release(struct child *child);

/* Ends a child that was never released. */
void child_abandon(struct child *child);

/* Whether it has ended; if so, *status is as a shell would give it. */
bool child_reap(const struct child *child, bool wait, int *status);
