#include "support/check.h"

#include "http/headers.h"

static bool wants_openmetrics(const char *accept)
{
    struct accept_weights weights = {0};
    headers_read_accept(&weights, accept);
    return headers_prefer_openmetrics(&weights);
}

static bool wants_gzip(const char *accept_encoding)
{
    struct accept_weights weights = {0};
    headers_read_accept_encoding(&weights, accept_encoding);
    return headers_prefer_gzip(&weights);
}

static const char *token_of(const char *authorization)
{
    size_t length;
    const char *token = headers_bearer_token(authorization, &length);
    return token ? arena_strndup(&test_arena, token, length) : NULL;
}

TEST(prometheus_gets_openmetrics)
{
    assert_true(wants_openmetrics("application/openmetrics-text;version=1.0.0,application/"
                                  "openmetrics-text;version=0.0.1;q=0.75,text/plain;version=0.0.4;"
                                  "q=0.5,*/*;q=0.1"));
    assert_true(wants_openmetrics("application/vnd.google.protobuf;encoding=delimited;q=0.6,"
                                  "application/openmetrics-text;version=1.0.0;escaping=allow-utf-8;"
                                  "q=0.5,text/plain;version=1.0.0;q=0.9,*/*;q=0.2"));
    assert_true(wants_openmetrics("Application/OpenMetrics-Text ; Version = \"1.0.0\""));
}

TEST(anyone_who_does_not_prefer_openmetrics_gets_text)
{
    static const char *const accepts[] = {
        "",
        "*/*",
        "text/html,application/xhtml+xml,*/*;q=0.8",
        "application/openmetrics-text;q=0",
        "application/openmetrics-text;version=2.0.0",
        "application/openmetrics-text;q=0.499, text/plain;q=0.5",
        "application/openmetrics-text;q=0.5, text/*",
        "text/x;note=\"a\\\",application/openmetrics-text,\"",
    };
    for (size_t i = 0; i < COUNT_OF(accepts); i++)
        assert_false(wants_openmetrics(accepts[i]));
}

TEST(gzip_is_sent_only_where_it_is_welcome)
{
    static const char *const welcome[] = {"gzip", "br, GZIP;q=0.001", "x-gzip", "*", "zstd,gzip"};
    static const char *const unwelcome[] = {
        "", "identity", "gzip;q=0", "gzip; q=0.000, *", "gzipped", "gzip;q=0.5, identity"};
    for (size_t i = 0; i < COUNT_OF(welcome); i++)
        assert_true(wants_gzip(welcome[i]));
    for (size_t i = 0; i < COUNT_OF(unwelcome); i++)
        assert_false(wants_gzip(unwelcome[i]));
}

TEST(bearer_token_is_read_as_in_rfc_6750)
{
    assert_string_equal(token_of("Bearer mF_9.B5f-4.1JqM"), "mF_9.B5f-4.1JqM");
    assert_string_equal(token_of("bearer  a== "), "a==");
}

TEST(other_credentials_hold_no_token)
{
    static const char *const values[] = {"",           "Bearer",     "Bearer ",
                                         "Bearer a b", "Bearers ab", "Basic YTpi"};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        assert_null(token_of(values[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(prometheus_gets_openmetrics),
        cmocka_unit_test(anyone_who_does_not_prefer_openmetrics_gets_text),
        cmocka_unit_test(gzip_is_sent_only_where_it_is_welcome),
        cmocka_unit_test(bearer_token_is_read_as_in_rfc_6750),
        cmocka_unit_test(other_credentials_hold_no_token),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
