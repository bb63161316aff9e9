#include "../bcrypt.h"

#include <stdlib.h>

bool bcrypt_available(struct error *err)
{
    return FAIL(err, CAUSE_UNSUPPORTED, "macOS has no bcrypt; use token_file");
}

bool bcrypt_matches(const char *password, const char *hash)
{
    (void)password, (void)hash;
    abort();
}

struct password_digest bcrypt_cache_digest(const char *user, const char *password, const char *hash)
{
    (void)user, (void)password, (void)hash;
    abort();
}
