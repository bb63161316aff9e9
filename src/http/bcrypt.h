/* Password hashes, from the system's libraries. Safe from any thread. */
#pragma once

#include "base/error.h"

struct password_digest {
    unsigned char bytes[32];
};

/* The other two are only for use where this succeeds. */
bool bcrypt_available(struct error *err);

/* Slow by design. */
bool bcrypt_matches(const char *password, const char *hash);

/* A quick digest under a key that is new in each process, so that a cache holds no password. */
struct password_digest bcrypt_cache_digest(const char *user, const char *password,
                                           const char *hash);
