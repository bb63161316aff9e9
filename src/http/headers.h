/* The request headers that matter here. Pure, and safe on any text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Each is one more than a quality in thousandths, or 0 while no header names it. */
struct preferences {
    int openmetrics, plain, any_text, any_type;
    int gzip, identity, any_coding;
};

/* Start with zeroed preferences, and call once for each header of that name. */
void headers_read_accept(struct preferences *preferences, const char *value);
void headers_read_accept_encoding(struct preferences *preferences, const char *value);

bool headers_prefer_openmetrics(const struct preferences *preferences);
bool headers_prefer_gzip(const struct preferences *preferences);

/* The token in an Authorization header, and its length. NULL if the header holds no bearer token.
 */
const char *headers_bearer_token(const char *authorization, size_t *length);
