/* The request headers that matter here. Pure, and safe on any text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* How much the client wants each media type and coding. 0 means that no header names it; any other
 * weight is its "q" in thousandths, plus 1. */
struct accept_weights {
    int openmetrics, plain, any_text, any_type;
    int gzip, identity, any_coding;
};

/* Start with zeroed weights, and call once for each header of that name. */
void headers_read_accept(struct accept_weights *weights, const char *value);
void headers_read_accept_encoding(struct accept_weights *weights, const char *value);

bool headers_prefer_openmetrics(const struct accept_weights *weights);
bool headers_prefer_gzip(const struct accept_weights *weights);

/* The token in an Authorization header, and its length. NULL if the header holds no bearer token.
 */
const char *headers_bearer_token(const char *authorization, size_t *length);
