#include "notify.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

void notify_send(const char *format, ...)
{
    const char *path = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = path ? strlen(path) : 0;
    if (!length || length >= sizeof address.sun_path)
        return;
    memcpy(address.sun_path, path, length + 1);
    if (path[0] == '@') /* the abstract namespace */
        address.sun_path[0] = '\0';
    int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    if (fd < 0)
        return;
    struct arena scratch = {0};
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vprintf(&scratch, format, arguments);
    va_end(arguments);
    sendto(fd, message, strlen(message), 0, (const struct sockaddr *)&address,
           (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length));
    arena_free(&scratch);
    close(fd);
}

uint64_t notify_watchdog_interval(void)
{
    const char *timeout = getenv("WATCHDOG_USEC"), *owner = getenv("WATCHDOG_PID");
    uint64_t microseconds, pid;
    if (!timeout || !text_to_u64(timeout, &microseconds))
        return 0;
    bool ours = !owner || (text_to_u64(owner, &pid) && pid == (uint64_t)getpid());
    return ours ? microseconds * 1000 / 2 : 0;
}
