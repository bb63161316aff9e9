#include "listeners.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FIRST_PASSED_SOCKET = 3, BACKLOG = 2048 };

bool descriptor_prepare(int descriptor)
{
    return fcntl(descriptor, F_SETFD, FD_CLOEXEC) == 0 &&
           fcntl(descriptor, F_SETFL, O_NONBLOCK) == 0;
}

static bool set_option(int listener, int level, int option, int value)
{
    return setsockopt(listener, level, option, &value, sizeof value) == 0;
}

/* Returns 0 or an errno. */
static int add_listener(struct listeners *listeners, const struct addrinfo *address,
                        bool dual_stack)
{
    if (listeners->count == MOST_LISTENERS)
        return EMFILE;
    int listener = socket(address->ai_family, SOCK_STREAM, 0);
    if (listener < 0)
        return errno;
    if (descriptor_prepare(listener) && set_option(listener, SOL_SOCKET, SO_REUSEADDR, 1) &&
        (address->ai_family != AF_INET6 ||
         set_option(listener, IPPROTO_IPV6, IPV6_V6ONLY, !dual_stack)) &&
        bind(listener, address->ai_addr, address->ai_addrlen) == 0 &&
        listen(listener, BACKLOG) == 0) {
        listeners->sockets[listeners->count++] = listener;
        return 0;
    }
    int failure = errno;
    close(listener);
    return failure;
}

static bool is_absent(int failure)
{
    return failure == EAFNOSUPPORT || failure == EADDRNOTAVAIL;
}

static bool is_repeat(const struct addrinfo *first, const struct addrinfo *address)
{
    for (; first != address; first = first->ai_next)
        if (first->ai_addrlen == address->ai_addrlen &&
            memcmp(first->ai_addr, address->ai_addr, address->ai_addrlen) == 0)
            return true;
    return false;
}

/* Listens on each of the host's addresses that this machine has. Returns 0 or an errno. */
static int bind_host(struct listeners *listeners, const char *host, unsigned port, bool dual_stack)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found;
    char service[8];
    snprintf(service, sizeof service, "%u", port);
    if (getaddrinfo(host, service, &hints, &found) != 0)
        return EADDRNOTAVAIL;
    size_t before = listeners->count;
    int failure = 0;
    for (const struct addrinfo *at = found; at && (!failure || is_absent(failure));
         at = at->ai_next)
        if (!is_repeat(found, at))
            failure = add_listener(listeners, at, dual_stack);
    freeaddrinfo(found);
    return is_absent(failure) && listeners->count > before ? 0 : failure;
}

static bool explain(const char *text, unsigned port, int failure, struct error *err)
{
    if (failure == EADDRINUSE)
        error_set(err, CAUSE_BUSY,
                  "port %u is already in use; \"ss -ltnp\" shows by what. Stop that, or choose "
                  "another port with --web.listen-address",
                  port);
    else if (failure == EACCES)
        error_set(err, CAUSE_PERMISSION,
                  "permission denied; a port below 1024 needs CAP_NET_BIND_SERVICE");
    else if (is_absent(failure))
        error_set(err, CAUSE_SYSTEM, "this machine has no such address; \":%u\" is every address",
                  port);
    else
        error_set(err, CAUSE_SYSTEM, "%s", strerror(failure));
    error_prefix(err, "cannot listen on %s: ", text);
    return false;
}

bool listeners_bind(struct listeners *listeners, const config_list *addresses, struct error *err)
{
    ARRAY_FOR_EACH (item, addresses) {
        struct config_address address;
        if (!config_parse_address(item->text, &address, err))
            return false;
        /* "[::]" takes IPv4 too, unless another address might want it. */
        bool everywhere = !*address.host;
        int failure = bind_host(listeners, everywhere ? "::" : address.host, address.port,
                                everywhere || addresses->count == 1);
        if (everywhere && is_absent(failure))
            failure = bind_host(listeners, "0.0.0.0", address.port, false);
        if (failure)
            return explain(item->text, address.port, failure, err);
    }
    return listeners->count || FAIL(err, CAUSE_INVALID, "there is no address to listen on");
}

static uint64_t environment_number(const char *name)
{
    const char *text = getenv(name);
    uint64_t number;
    return text && text_to_u64(text, &number) ? number : 0;
}

bool listeners_inherit(struct listeners *listeners, struct error *err)
{
    uint64_t count = environment_number("LISTEN_FDS");
    if (environment_number("LISTEN_PID") != (uint64_t)getpid() || !count)
        return FAIL(err, CAUSE_SYSTEM,
                    "systemd passed no socket; start pmu-exporter.socket, or leave out "
                    "--web.systemd-socket");
    if (count > MOST_LISTENERS)
        return FAIL(err, CAUSE_SYSTEM, "systemd passed more than the limit of %d sockets",
                    MOST_LISTENERS);
    for (int passed = FIRST_PASSED_SOCKET; listeners->count < count; passed++) {
        int listening = 0;
        socklen_t size = sizeof listening;
        if (getsockopt(passed, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size) != 0 || !listening ||
            !descriptor_prepare(passed))
            return FAIL(err, CAUSE_SYSTEM,
                        "descriptor %d from systemd is no listening socket; use ListenStream= with "
                        "Accept=no",
                        passed);
        listeners->sockets[listeners->count++] = passed;
    }
    return true;
}

void listeners_close(struct listeners *listeners)
{
    while (listeners->count)
        close(listeners->sockets[--listeners->count]);
}

struct client_host host_of(const struct sockaddr *address, socklen_t length)
{
    struct client_host host;
    if (getnameinfo(address, length, host.text, sizeof host.text, NULL, 0, NI_NUMERICHOST) != 0)
        return (struct client_host){"localhost"};
    return host;
}

const char *listener_name(struct arena *arena, int listener)
{
    union {
        struct sockaddr any;
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
    } address = {.ipv6 = {0}};
    socklen_t length = sizeof address;
    if (getsockname(listener, &address.any, &length) != 0 || address.any.sa_family == AF_UNIX)
        return "localhost";
    const struct client_host host = host_of(&address.any, length);
    if (address.any.sa_family == AF_INET6)
        return arena_printf(arena, "[%s]:%u", host.text, ntohs(address.ipv6.sin6_port));
    return arena_printf(arena, "%s:%u", host.text, ntohs(address.ipv4.sin_port));
}
