/* Request headers, and the files of users and tokens that they are checked against. */
#include "fuzz.h"
#include "http/headers.h"
#include "http/secrets.h"

#include <string.h>

static void read_secrets(const char *path, const char *user)
{
    struct secrets secrets = {0};
    struct error err;
    if (secrets_load_token(&secrets, path, &err))
        REQUIRE(secrets.token && *secrets.token);
    if (secrets_load_users(&secrets, path, &err)) {
        const struct htpasswd_user *found = secrets_find_user(&secrets, user);
        REQUIRE(secrets.users.count && (!found || strcmp(found->name, user) == 0));
    }
    secrets_free(&secrets);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    const char *value = fuzz_text(&arena, data, size);

    struct accept_weights weights = {0};
    headers_read_accept(&weights, value);
    headers_read_accept_encoding(&weights, value);
    REQUIRE(!headers_prefer_openmetrics(&weights) || strcasestr(value, "openmetrics"));
    REQUIRE(!headers_prefer_gzip(&weights) || strcasestr(value, "gzip") || strchr(value, '*'));

    size_t length;
    const char *token = headers_bearer_token(value, &length);
    REQUIRE(!token || (length && length <= strlen(token) && strcasestr(value, "bearer")));
    if (strchr(value, '\n')) /* as no header can */
        read_secrets(fuzz_write(&arena, "secrets", data, size), "alice");
    arena_free(&arena);
    return 0;
}
