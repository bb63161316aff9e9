/* Listen addresses and the metrics path, which the file and the --web flags can both give. */
#include "config/config.h"

#include "base/text.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <string.h>

static const char digits[] = "0123456789";

static bool holds_only(const char *text, const char *punctuation)
{
    for (; *text; text++)
        if (!isalnum((unsigned char)*text) && !strchr(punctuation, *text))
            return false;
    return true;
}

static bool is_ipv6(const char *host)
{
    char bare[INET6_ADDRSTRLEN + 1];
    struct in6_addr address;
    snprintf(bare, sizeof bare, "%.*s", (int)strcspn(host, "%"), host); /* without its zone */
    return inet_pton(AF_INET6, bare, &address) == 1;
}

static bool is_ipv4_or_name(const char *host)
{
    struct in_addr address;
    if (*host && !host[strspn(host, "0123456789.")])
        return inet_pton(AF_INET, host, &address) == 1;
    return holds_only(host, ".-_");
}

static bool parse_host(const char *text, size_t length, struct config_address *address)
{
    bool bracketed = length >= 2 && text[0] == '[' && text[length - 1] == ']';
    if (length >= sizeof address->host)
        return false;
    snprintf(address->host, sizeof address->host, "%.*s", (int)length - 2 * bracketed,
             text + bracketed);
    return bracketed ? is_ipv6(address->host) : is_ipv4_or_name(address->host);
}

bool config_parse_address(const char *text, struct config_address *address, struct error *err)
{
    const char *colon = strrchr(text, ':');
    uint64_t port;
    if (!colon || !parse_host(text, (size_t)(colon - text), address) ||
        colon[1 + strspn(colon + 1, digits)] || !text_to_u64(colon + 1, &port) || port > UINT16_MAX)
        return FAIL(err, CAUSE_INVALID,
                    "\"%.80s\" is not an address and a port up to 65535; write 127.0.0.1:10768, "
                    "[::1]:10768, or :10768 for every address",
                    text);
    address->port = (unsigned)port;
    return true;
}

bool config_check_metrics_path(const char *path, struct error *err)
{
    if (*path != '/' || !holds_only(path, "/-._~"))
        return FAIL(err, CAUSE_INVALID,
                    "\"%.80s\" is not a URL path; start with \"/\" and use letters, digits and "
                    "-._~, as in /metrics",
                    path);
    if (text_starts_with(path, "/-/") || text_starts_with(path, "/status."))
        return FAIL(err, CAUSE_INVALID,
                    "\"%.80s\" is kept for the probes and the status page; choose another path",
                    path);
    return true;
}
