#include "headers.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { UNNAMED, REFUSED, FULL_QUALITY = 1000 };

struct span {
    const char *start;
    size_t length;
};

/* One element of a list such as `text/plain;version=0.0.4;q=0.5, ...`. */
struct element {
    struct span name, version;
    int weight;
};

static bool span_is(struct span span, const char *text)
{
    return span.length == strlen(text) && strncasecmp(span.start, text, span.length) == 0;
}

static struct span take_word(const char **at)
{
    *at += strspn(*at, " \t");
    struct span word = {*at, strcspn(*at, " \t,;=")};
    if (**at == '"') {
        word.start = ++*at;
        while (**at && **at != '"')
            *at += **at == '\\' && (*at)[1] ? 2 : 1;
        word.length = (size_t)(*at - word.start);
        *at += **at == '"';
    } else {
        *at += word.length;
    }
    *at += strspn(*at, " \t");
    return word;
}

static int parse_quality(struct span text)
{
    int quality = text.length && *text.start == '1' ? FULL_QUALITY : 0;
    const char *point = memchr(text.start, '.', text.length), *end = text.start + text.length;
    for (int scale = 100; point && ++point < end && isdigit((unsigned char)*point); scale /= 10)
        quality += (*point - '0') * scale;
    return quality < FULL_QUALITY ? quality : FULL_QUALITY;
}

static struct element take_element(const char **at)
{
    struct element element = {.name = take_word(at), .weight = REFUSED + FULL_QUALITY};
    while (**at == ';') {
        ++*at;
        struct span key = take_word(at);
        if (**at != '=')
            continue;
        ++*at;
        struct span value = take_word(at);
        if (span_is(key, "q"))
            element.weight = REFUSED + parse_quality(value);
        else if (span_is(key, "version"))
            element.version = value;
    }
    *at += strcspn(*at, ",");
    *at += **at == ',';
    return element;
}

static void weigh(int *weight, const struct element *element, const char *name, const char *version)
{
    bool version_fits = !version || !element->version.length || span_is(element->version, version);
    if (span_is(element->name, name) && version_fits && element->weight > *weight)
        *weight = element->weight;
}

void headers_read_accept(struct preferences *preferences, const char *value)
{
    while (*value) {
        struct element element = take_element(&value);
        weigh(&preferences->openmetrics, &element, "application/openmetrics-text", "1.0.0");
        weigh(&preferences->plain, &element, "text/plain", "0.0.4");
        weigh(&preferences->any_text, &element, "text/*", NULL);
        weigh(&preferences->any_type, &element, "*/*", NULL);
    }
}

void headers_read_accept_encoding(struct preferences *preferences, const char *value)
{
    while (*value) {
        struct element element = take_element(&value);
        weigh(&preferences->gzip, &element, "gzip", NULL);
        weigh(&preferences->gzip, &element, "x-gzip", NULL);
        weigh(&preferences->identity, &element, "identity", NULL);
        weigh(&preferences->any_coding, &element, "*", NULL);
    }
}

static int most_specific(int exact, int wildcard)
{
    return exact != UNNAMED ? exact : wildcard;
}

/* OpenMetrics goes only to a client that names it: a wildcard gets the text format. */
bool headers_prefer_openmetrics(const struct preferences *preferences)
{
    int text = most_specific(preferences->plain,
                             most_specific(preferences->any_text, preferences->any_type));
    return preferences->openmetrics > REFUSED && preferences->openmetrics >= text;
}

bool headers_prefer_gzip(const struct preferences *preferences)
{
    int gzip = most_specific(preferences->gzip, preferences->any_coding);
    return gzip > REFUSED && gzip >= preferences->identity;
}

const char *headers_bearer_token(const char *authorization, size_t *length)
{
    struct span scheme = {authorization, strcspn(authorization, " \t")};
    const char *token = authorization + scheme.length;
    token += strspn(token, " \t");
    *length = strcspn(token, " \t");
    bool is_last_word = !token[*length + strspn(token + *length, " \t")];
    return span_is(scheme, "Bearer") && *length && is_last_word ? token : NULL;
}
