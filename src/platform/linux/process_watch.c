#include "process_watch.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

/* A process's folders belong to its effective user and group. Its files belong to root once it may
 * not be dumped, as after an exec that gave it capabilities. */
struct credentials {
    uid_t user, file_owner;
    gid_t group;
};

struct process_watch {
    struct arena arena;
    int pid;
    const char *task_dir, *status_file;
    struct credentials credentials;
    string_list in_doubt;
    uint64_t cpu_time;
};

/* Those of a process that has ended stay as they were. */
static struct credentials read_credentials(const struct process_watch *watch)
{
    struct stat folder, file;
    if (stat(watch->task_dir, &folder) != 0 || stat(watch->status_file, &file) != 0)
        return watch->credentials;
    return (struct credentials){folder.st_uid, file.st_uid, folder.st_gid};
}

struct process_watch *process_watch_new(int pid, const char *task_dir)
{
    struct process_watch *watch = xcalloc(1, sizeof *watch);
    watch->pid = pid;
    watch->task_dir = arena_strdup(&watch->arena, task_dir);
    watch->status_file = arena_printf(&watch->arena, "%s/../status", task_dir);
    watch->credentials = read_credentials(watch);
    return watch;
}

void process_watch_free(struct process_watch *watch)
{
    if (watch)
        arena_free(&watch->arena);
    free(watch);
}

bool process_watch_find_doubts(struct process_watch *watch, const string_list *threads)
{
    struct arena scratch = {0};
    struct map attached = {0};
    ARRAY_FOR_EACH (thread, threads)
        map_put(&scratch, &attached, *thread, *thread);
    watch->in_doubt.count = 0;
    const string_list living = file_list(&scratch, "%s", watch->task_dir);
    ARRAY_FOR_EACH (thread, &living)
        if (!map_get(&attached, *thread))
            ARRAY_APPEND(&watch->arena, &watch->in_doubt, arena_strdup(&watch->arena, *thread));
    arena_free(&scratch);
    return process_watch_has_doubts(watch);
}

bool process_watch_has_doubts(const struct process_watch *watch)
{
    return watch->in_doubt.count > 0;
}

bool process_watch_is_whole(struct process_watch *watch)
{
    ARRAY_FOR_EACH (thread, &watch->in_doubt)
        if (file_exists("%s/%s", watch->task_dir, *thread))
            return false;
    watch->in_doubt.count = 0;
    const struct credentials now = read_credentials(watch);
    return memcmp(&now, &watch->credentials, sizeof now) == 0;
}

bool process_watch_has_run(struct process_watch *watch)
{
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid(watch->pid, &clock) != 0 || clock_gettime(clock, &time) != 0)
        return false;
    uint64_t before = watch->cpu_time;
    watch->cpu_time = (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
    return before && watch->cpu_time > before + MILLISECOND;
}
