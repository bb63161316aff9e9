#include "support/check.h"

#include "base/file.h"
#include "platform/linux/process_watch.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#define TASKS "/proc/self/task"

static void *wait_for_lock(void *lock)
{
    pthread_mutex_lock(lock);
    pthread_mutex_unlock(lock);
    return NULL;
}

TEST(thread_born_during_the_attach_is_in_doubt_until_it_ends)
{
    struct process_watch *watch = process_watch_new(getpid(), TASKS);
    const string_list attached = file_list(&test_arena, TASKS);
    assert_false(process_watch_find_doubts(watch, &attached));
    assert_true(process_watch_is_whole(watch));

    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_t thread;
    pthread_mutex_lock(&lock);
    assert_int_equal(pthread_create(&thread, NULL, wait_for_lock, &lock), 0);
    assert_true(process_watch_find_doubts(watch, &attached));
    assert_false(process_watch_is_whole(watch));
    assert_true(process_watch_has_doubts(watch));

    pthread_mutex_unlock(&lock);
    pthread_join(thread, NULL);
    while (file_list(&test_arena, TASKS).count > attached.count) /* it outlives the join a little */
        sched_yield();
    assert_true(process_watch_is_whole(watch));
    assert_false(process_watch_has_doubts(watch));
    process_watch_free(watch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(thread_born_during_the_attach_is_in_doubt_until_it_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
