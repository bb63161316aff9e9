#include "support/check.h"

#include "http/headers.h"

#include <string.h>

static bool wants_openmetrics(const char *accept)
{
    struct preferences preferences = {0};
    headers_read_accept(&preferences, accept);
    return headers_prefer_openmetrics(&preferences);
}

static bool wants_gzip(const char *accept_encoding)
{
    struct preferences preferences = {0};
    headers_read_accept_encoding(&preferences, accept_encoding);
    return headers_prefer_gzip(&preferences);
}

static const struct credentials *authorization(const char *value)
{
    static struct credentials credentials;
    headers_read_authorization(&credentials, value);
    return &credentials;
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

TEST(credentials_decode_as_in_rfc_7617_and_6750)
{
    const struct credentials *read = authorization("Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==");
    assert_int_equal(read->scheme, SCHEME_BASIC);
    assert_string_equal(read->user, "Aladdin");
    assert_string_equal(read->secret, "open sesame");
    assert_string_equal(authorization("basic  dGVzdDoxMjPCow== ")->secret, "123\u00a3");
    assert_string_equal(authorization("Basic YTpiOmM=")->secret, "b:c");
    assert_int_equal(authorization("Bearer mF_9.B5f-4.1JqM")->scheme, SCHEME_BEARER);
    assert_string_equal(read->secret, "mF_9.B5f-4.1JqM");
}

TEST(malformed_credentials_are_none)
{
    static const char *const values[] = {
        NULL,          "",           "Basic",      "Bearer ",        "Bearer a b",
        "Digest YTpi", "Basic YT*i", "Basic YWJj", "Basic YTpiAGM=", "Basic YTpi=YQ",
    };
    for (size_t i = 0; i < COUNT_OF(values); i++)
        assert_int_equal(authorization(values[i])->scheme, SCHEME_NONE);
    const char *longest = arena_printf(&test_arena, "Bearer %0*d", LONGEST_CREDENTIALS, 0);
    assert_int_equal(strlen(authorization(longest)->secret), LONGEST_CREDENTIALS);
    assert_int_equal(authorization(arena_printf(&test_arena, "%s0", longest))->scheme, SCHEME_NONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(prometheus_gets_openmetrics),
        cmocka_unit_test(anyone_who_does_not_prefer_openmetrics_gets_text),
        cmocka_unit_test(gzip_is_sent_only_where_it_is_welcome),
        cmocka_unit_test(credentials_decode_as_in_rfc_7617_and_6750),
        cmocka_unit_test(malformed_credentials_are_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
