/* The real server on loopback, with content that is rendered only when the test lets it. */
#include "support/check.h"

#include "base/text.h"
#include "http/server.h"

#include <arpa/inet.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static struct http_server *server;
static uint16_t port;
static int gate[2]; /* a rendering sends a byte when it begins, and waits for one */
static atomic_uint renderings;
static atomic_bool quick;
static atomic_size_t padding;   /* how many bytes follow the text */
static atomic_size_t kept_room; /* what the last body had before it was rendered */

static bool render(void *context UNUSED, const struct http_query *query, bool only_if_quick,
                   struct rendering *rendering)
{
    if (only_if_quick && !quick)
        return false;
    unsigned number = ++renderings;
    char byte = 0;
    bool slow = !quick || query->document == DOCUMENT_STATUS;
    if (slow && (write(gate[1], &byte, 1) != 1 || read(gate[1], &byte, 1) != 1))
        abort();
    rendering_restart(rendering, NULL, 0);
    struct buffer *body = &rendering->text;
    kept_room = body->capacity;
    buffer_printf(body, "%u:%s", number, query->workload ? query->workload : "");
    ARRAY_FOR_EACH (section, &query->sections)
        buffer_puts(body, *section);
    memset(buffer_reserve(body, padding), ' ', padding);
    body->length += padding;
    return true;
}

static int start(void **state UNUSED)
{
    struct error err;
    config_list listen = {0};
    ARRAY_APPEND(&test_arena, &listen, (struct config_item){.text = "127.0.0.1:0"});
    const struct http_options options = {&listen, .content = {.render = render}};
    const struct config_server config = {.metrics_path = "/metrics"};
    server = http_server_start(&options, http_settings_load(&config, &err), &err);
    const char *url = http_server_urls(server, "/", &test_arena).items[0];
    port = (uint16_t)strtoul(strrchr(url, ':') + 1, NULL, 10);
    renderings = 0;
    padding = 0;
    quick = false;
    return socketpair(AF_UNIX, SOCK_STREAM, 0, gate);
}

static int stop(void **state UNUSED)
{
    http_server_stop(server);
    return close(gate[0]) | close(gate[1]);
}

static int ask_with(const char *path, const char *headers)
{
    const struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int client = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(connect(client, (const struct sockaddr *)&address, sizeof address), 0);
    const char *request = arena_printf(&test_arena, "GET %s HTTP/1.0\r\n%s\r\n", path, headers);
    assert_int_equal(write(client, request, strlen(request)), strlen(request));
    return client;
}

static int ask(const char *path)
{
    return ask_with(path, "");
}

static const char *body_of(int client)
{
    char *text = arena_alloc(&test_arena, 1024);
    assert_true(recv(client, text, 1023, MSG_WAITALL) > 0);
    close(client);
    assert_contains(text, " 200 OK\r\n");
    return strstr(text, "\r\n\r\n") + 4;
}

/* Once it returns, the server has also read every request that was sent before. */
static void probe(void)
{
    for (int round = 0; round < 2; round++)
        assert_string_equal(body_of(ask("/-/healthy")), "OK\n");
}

static void await_rendering(void)
{
    assert_int_equal(read(gate[0], &(char){0}, 1), 1);
}

static void allow_renderings(size_t count)
{
    while (count--)
        assert_int_equal(write(gate[0], "", 1), 1);
}

TEST(the_probe_and_the_page_are_served_while_a_body_is_rendered)
{
    int scraper = ask("/metrics");
    await_rendering();
    probe();
    assert_contains(body_of(ask("/status.svg")), "<svg");
    allow_renderings(1);
    assert_string_equal(body_of(scraper), "1:");
}

TEST(clients_that_wait_together_share_a_body_but_not_one_begun_before_they_asked)
{
    int first = ask("/metrics"), others[100];
    await_rendering();
    for (size_t i = 0; i < COUNT_OF(others); i++)
        others[i] = ask("/metrics");
    probe();
    allow_renderings(2);
    assert_string_equal(body_of(first), "1:");
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_string_equal(body_of(others[i]), "2:");
}

TEST(different_queries_get_their_own_bodies_in_the_order_of_asking)
{
    static const char *const cases[][2] = {
        {"/metrics", "1:"},
        {"/metrics?collect[]=a", "2:a"},
        {"/metrics?collect[]=b", "3:b"},
        {"/status.json", "4:"},
        {"/metrics?other=1&collect[]=a", "2:a"},
        {"/status.summary?workload=a", "5:a"},
        {"/status.summary", "6:"},
        {"/status.summary?map=a", "7:"},
        {"/metrics", "8:"},
        {"/metrics?collect[]=a&collect[]=b", "9:ab"},
        {"/metrics?collect[]=a&collect[]=c", "10:ac"},
        {"/status.summary?workload=b", "11:b"},
    };
    int clients[COUNT_OF(cases)];
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        clients[i] = ask(cases[i][0]);
        probe();
    }
    allow_renderings(11);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(body_of(clients[i]), cases[i][1]);
}

TEST(clients_that_ask_for_another_format_or_encoding_share_no_body)
{
    int first = ask("/status.json");
    await_rendering();
    int plain = ask("/metrics");
    probe();
    int openmetrics = ask_with("/metrics", "Accept: application/openmetrics-text\r\n");
    probe();
    int packed = ask_with("/metrics", "Accept-Encoding: gzip\r\n");
    int alike = ask_with("/metrics", "Accept: text/plain\r\nAccept-Encoding: br\r\n");
    probe();
    allow_renderings(4);
    assert_string_equal(body_of(first), "1:");
    assert_string_equal(body_of(plain), "2:");
    assert_string_equal(body_of(alike), "2:");
    assert_string_equal(body_of(openmetrics), "3:");
    assert_true(text_starts_with(body_of(packed), "\x1f\x8b")); /* RFC 1952's magic number */
}

/* How much room the next body starts with, after one of this size. */
static size_t room_after(size_t size)
{
    padding = size;
    allow_renderings(2);
    int client = ask("/metrics");
    for (char bytes[1 << 16]; read(client, bytes, sizeof bytes) > 0;)
        continue;
    close(client);
    padding = 0;
    body_of(ask("/metrics"));
    return kept_room;
}

TEST(the_memory_of_a_body_is_used_again_unless_it_is_large)
{
    for (int in_place = 0; in_place < 2; in_place++) {
        quick = in_place;
        assert_true(room_after(1 << 20) > 1 << 20);
        assert_int_equal(room_after(17 << 20), 0);
    }
}

TEST(a_quick_body_is_rendered_anew_for_each_request)
{
    quick = true;
    assert_string_equal(body_of(ask("/metrics")), "1:");
    assert_string_equal(body_of(ask("/metrics")), "2:");
}

TEST(the_status_holds_up_no_probe_even_where_a_scrape_is_quick)
{
    quick = true;
    int client = ask("/status.json");
    await_rendering();
    probe();
    allow_renderings(1);
    assert_string_equal(body_of(client), "1:");
}

TEST(the_server_stops_while_clients_wait_or_have_left)
{
    close(ask("/metrics"));
    await_rendering();
    int waiting = ask("/status.json");
    probe();
    allow_renderings(2);
    http_server_stop(server);
    server = NULL;
    char text[1024];
    recv(waiting, text, sizeof text, MSG_WAITALL); /* its body, if that was done in time */
    assert_int_equal(recv(waiting, text, sizeof text, MSG_DONTWAIT), 0);
    close(waiting);
}

#define SERVER_TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SERVER_TEST(the_probe_and_the_page_are_served_while_a_body_is_rendered),
        SERVER_TEST(clients_that_wait_together_share_a_body_but_not_one_begun_before_they_asked),
        SERVER_TEST(different_queries_get_their_own_bodies_in_the_order_of_asking),
        SERVER_TEST(clients_that_ask_for_another_format_or_encoding_share_no_body),
        SERVER_TEST(the_memory_of_a_body_is_used_again_unless_it_is_large),
        SERVER_TEST(a_quick_body_is_rendered_anew_for_each_request),
        SERVER_TEST(the_status_holds_up_no_probe_even_where_a_scrape_is_quick),
        SERVER_TEST(the_server_stops_while_clients_wait_or_have_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
