/* The request headers that matter here. Pure, and safe on any text. */
#pragma once

#include <stdbool.h>

enum { LONGEST_CREDENTIALS = 4096 };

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

struct credentials {
    enum { SCHEME_NONE, SCHEME_BASIC, SCHEME_BEARER } scheme;
    char user[256];
    char secret[LONGEST_CREDENTIALS + 1]; /* the password or the token */
};

/* A header that is NULL, malformed or too long gives SCHEME_NONE. */
void headers_read_authorization(struct credentials *credentials, const char *value);
