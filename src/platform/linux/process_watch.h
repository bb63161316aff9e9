/* Tells whether a group's events still cover the whole of a process. The kernel does not say.
 *
 * It detaches the events at an exec that changes credentials, and they then read the same for good.
 * And a thread that is born while the others are being attached inherits the events only if its
 * creator had them by then, which cannot be told from outside. Such a thread is "in doubt". */
#pragma once

#include "base/array.h"

#include <stdint.h>

struct process_watch;

/* Call it before attaching. `task_dir` lists the process's threads. */
struct process_watch *process_watch_new(int pid, const char *task_dir);
void process_watch_free(struct process_watch *watch);

/* Call it after attaching to `threads`. Returns whether any other has been born, and is in doubt.
 */
bool process_watch_find_doubts(struct process_watch *watch, const string_list *threads);
bool process_watch_has_doubts(const struct process_watch *watch);

/* False if a thread in doubt still lives, or the credentials have changed. */
bool process_watch_is_whole(struct process_watch *watch);

/* Whether the process has used CPU time since the last call. */
bool process_watch_has_run(struct process_watch *watch);
