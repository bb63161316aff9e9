#include "../bcrypt.h"

#include "base/memory.h"

#include <crypt.h>
#include <gnutls/crypto.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static unsigned char key[32];
static bool have_key;

static void make_key(void)
{
    have_key = gnutls_rnd(GNUTLS_RND_KEY, key, sizeof key) == 0;
}

bool bcrypt_available(struct error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_key);
    char salt[CRYPT_GENSALT_OUTPUT_SIZE];
    return (have_key && crypt_gensalt_rn("$2y$", 0, NULL, 0, salt, sizeof salt)) ||
           FAIL(err, CAUSE_UNSUPPORTED, "this system's libraries lack bcrypt; use token_file");
}

bool bcrypt_matches(const char *password, const char *hash)
{
    struct crypt_data *work = xcalloc(1, sizeof *work);
    const char *result = crypt_rn(password, hash, work, sizeof *work);
    size_t length = strlen(hash);
    bool matches = result && strlen(result) == length && gnutls_memcmp(result, hash, length) == 0;
    gnutls_memset(work, 0, sizeof *work);
    free(work);
    return matches;
}

struct password_digest bcrypt_cache_digest(const char *user, const char *password, const char *hash)
{
    const char *const parts[] = {user, password, hash};
    struct password_digest digest;
    gnutls_hmac_hd_t state;
    /* Only memory can run out here, and a wrong digest would let anyone in. */
    if (gnutls_hmac_init(&state, GNUTLS_MAC_SHA256, key, sizeof key) != 0)
        abort();
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (gnutls_hmac(state, parts[i], strlen(parts[i]) + 1) != 0)
            abort();
    gnutls_hmac_deinit(state, digest.bytes);
    return digest;
}
