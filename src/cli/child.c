#include "child.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOT_EXECUTABLE = 126, NOT_FOUND = 127, KILLED = 128 };

static _Noreturn void wait_then_exec(int gate, char **command)
{
    char go;
    if (read(gate, &go, 1) != 1)
        _exit(1);
    execvp(command[0], command);
    int failure = errno;
    bool told = write(gate, &failure, sizeof failure) > 0;
    _exit(told && failure == ENOENT ? NOT_FOUND : NOT_EXECUTABLE);
}

bool child_fork(struct child *child, char **command, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0 || (child->pid = fork()) < 0)
        return FAIL(err, CAUSE_SYSTEM, "cannot start %s: %s", command[0], strerror(errno));
    close(ends[child->pid != 0]);
    child->gate = ends[child->pid == 0];
    fcntl(child->gate, F_SETFD, FD_CLOEXEC);
    if (child->pid == 0)
        wait_then_exec(child->gate, command);
    return true;
}

int child_release(struct child *child)
{
    int failure = 0;
    if (write(child->gate, "", 1) != 1 || read(child->gate, &failure, sizeof failure) < 0)
        failure = errno;
    close(child->gate);
    return failure;
}

void child_abandon(struct child *child)
{
    int status;
    close(child->gate);
    child_reap(child, true, &status);
}

bool child_reap(const struct child *child, bool wait, int *status)
{
    int raw;
    if (waitpid(child->pid, &raw, wait ? 0 : WNOHANG) != child->pid)
        return false;
    *status = WIFSIGNALED(raw) ? KILLED + WTERMSIG(raw) : WEXITSTATUS(raw);
    return true;
}
