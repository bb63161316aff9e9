#include "headers.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { UNNAMED, REFUSED, FULL_QUALITY = 1000 };

struct header_word {
    const char *start;
    size_t length;
};

/* One element of a list such as `text/plain;version=0.0.4;q=0.5, ...`. */
struct header_element {
    struct header_word name, version;
    int weight;
};

static bool word_equals(struct header_word word, const char *text)
{
    return word.length == strlen(text) && strncasecmp(word.start, text, word.length) == 0;
}

static struct header_word take_word(const char **at)
{
    *at += strspn(*at, " \t");
    struct header_word word = {*at, strcspn(*at, " \t,;=")};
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

static int parse_quality(struct header_word text)
{
    int quality = text.length && *text.start == '1' ? FULL_QUALITY : 0;
    const char *point = memchr(text.start, '.', text.length), *end = text.start + text.length;
    for (int scale = 100; point && ++point < end && isdigit((unsigned char)*point); scale /= 10)
        quality += (*point - '0') * scale;
    return quality < FULL_QUALITY ? quality : FULL_QUALITY;
}

static struct header_element take_element(const char **at)
{
    struct header_element element = {.name = take_word(at), .weight = REFUSED + FULL_QUALITY};
    while (**at == ';') {
        ++*at;
        struct header_word key = take_word(at);
        if (**at != '=')
            continue;
        ++*at;
        struct header_word value = take_word(at);
        if (word_equals(key, "q"))
            element.weight = REFUSED + parse_quality(value);
        else if (word_equals(key, "version"))
            element.version = value;
    }
    *at += strcspn(*at, ",");
    *at += **at == ',';
    return element;
}

static void weigh(int *weight, const struct header_element *element, const char *name,
                  const char *version)
{
    bool version_fits =
        !version || !element->version.length || word_equals(element->version, version);
    if (word_equals(element->name, name) && version_fits && element->weight > *weight)
        *weight = element->weight;
}

void headers_read_accept(struct accept_weights *weights, const char *value)
{
    while (*value) {
        struct header_element element = take_element(&value);
        weigh(&weights->openmetrics, &element, "application/openmetrics-text", "1.0.0");
        weigh(&weights->plain, &element, "text/plain", "0.0.4");
        weigh(&weights->any_text, &element, "text/*", NULL);
        weigh(&weights->any_type, &element, "*/*", NULL);
    }
}

void headers_read_accept_encoding(struct accept_weights *weights, const char *value)
{
    while (*value) {
        struct header_element element = take_element(&value);
        weigh(&weights->gzip, &element, "gzip", NULL);
        weigh(&weights->gzip, &element, "x-gzip", NULL);
        weigh(&weights->identity, &element, "identity", NULL);
        weigh(&weights->any_coding, &element, "*", NULL);
    }
}

static int most_specific(int exact, int wildcard)
{
    return exact != UNNAMED ? exact : wildcard;
}

/* OpenMetrics goes only to a client that names it: a wildcard gets the text format. */
bool headers_prefer_openmetrics(const struct accept_weights *weights)
{
    int text = most_specific(weights->plain, most_specific(weights->any_text, weights->any_type));
    return weights->openmetrics > REFUSED && weights->openmetrics >= text;
}

bool headers_prefer_gzip(const struct accept_weights *weights)
{
    int gzip = most_specific(weights->gzip, weights->any_coding);
    return gzip > REFUSED && gzip >= weights->identity;
}

const char *headers_bearer_token(const char *authorization, size_t *length)
{
    struct header_word scheme = {authorization, strcspn(authorization, " \t")};
    const char *token = authorization + scheme.length;
    token += strspn(token, " \t");
    *length = strcspn(token, " \t");
    bool is_last_word = !token[*length + strspn(token + *length, " \t")];
    return word_equals(scheme, "Bearer") && *length && is_last_word ? token : NULL;
}
