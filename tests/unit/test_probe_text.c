/* What probes write and read: HTTP, sd_notify messages and excerpts. */
#include "../../init/daemon/probes/excerpt.h"
#include "../../init/daemon/probes/http.h"
#include "../../init/daemon/probes/notify_message.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static void test_requests(void **state)
{
    (void)state;
    static const struct {
        struct probe_spec probe;
        const char *part;
    } CASES[] = {
        {{.address = {.host = "db", .port = 80}, .http_target = "/a?b=%20"},
         "GET /a?b=%20 HTTP/1.1\r\nHost: db\r\n"},
        {{.address = {.host = "::1", .port = 81}, .http_target = "/"}, "Host: [::1]:81\r\n"},
        {{.address.port = 81, .http_target = "/"}, "Host: localhost:81\r\n"},
        {{.http_target = "/", .http_userinfo = "a:b"}, "Basic YTpi\r\n"},
        {{.http_target = "/", .http_userinfo = "a:"}, "Basic YTo=\r\n"},
        {{.http_target = "/", .http_userinfo = "a:\r\n\xff:x"}, "Basic YToNCv86eA==\r\n"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        char text[256];
        struct buffer out = BUFFER_OVER(text);
        http_write_request(&out, &CASES[i].probe);
        assert_non_null(strstr(buffer_text(&out), CASES[i].part));
        assert_string_equal(strstr(text, "\r\n\r\n"), "\r\n\r\n");
    }
}

static void test_replies_in_pieces_of_any_size(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        enum http_stage stage;
    } CASES[] = {
        {"HTTP/1.1 200 OK\r\n\r\nHTTP/1.1 500 \r\n", HTTP_PASSED},
        {"HTTP/1.0 204\n", HTTP_PASSED},
        {"\r\nHTTP/1.1 399 Cut short", HTTP_PASSED},
        {"HTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\nHTTP/1.1 200 OK\r\n", HTTP_PASSED},
        {"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 400 No\r\n", HTTP_FAILED},
        {"HTTP/1.1 101 Switching Protocols\r\n", HTTP_FAILED},
        {"HTTP/1.1 100 Continue\r\nHTTP/1.1 200 OK\r\n", HTTP_INTERIM},
        {"HTTP/1.1 2000 OK\r\n", HTTP_MALFORMED},
        {"HTTP/1.1 20", HTTP_MALFORMED},
        {"SSH-2.0-OpenSSH\r\n", HTTP_MALFORMED},
        {"", HTTP_STATUS_LINE},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        size_t length = strlen(CASES[i].text);
        for (size_t piece = 1; piece <= length + 1; piece++) {
            struct http_reply reply = {0};
            for (size_t at = 0; at < length; at += piece)
                http_reply_feed(&reply, CASES[i].text + at, MIN(piece, length - at));
            http_reply_end(&reply);
            assert_int_equal(reply.stage, CASES[i].stage);
        }
    }
}

static void test_an_endless_line_is_cut(void **state)
{
    (void)state;
    struct http_reply reply = {0};
    for (int i = 0; i < HTTP_MOST_READ; i++)
        http_reply_feed(&reply, "xyz", 3);
    assert_int_equal(reply.received, HTTP_MOST_READ);
    assert_int_equal(reply.length, sizeof reply.line);
}

#define PARSE(literal, message) notify_message_parse(literal, sizeof(literal) - 1, message)

static void test_notify_messages(void **state)
{
    (void)state;
    struct notify_message message;
    assert_true(PARSE("X=y\n\nSTATUS=old\nREADY=1\r\nSTATUS=a=b\nWATCHDOG=1\0", &message));
    assert_true(message.ready && message.alive && !message.trigger && !message.watchdog);
    assert_int_equal(message.status_length, 3);
    assert_memory_equal(message.status, "a=b", 3);
    assert_true(PARSE("WATCHDOG=trigger\nWATCHDOG_USEC=1500", &message) && message.trigger);
    assert_int_equal(message.watchdog, 1500 * MICROSECOND);
    assert_true(PARSE("WATCHDOG_USEC=0", &message) && message.watchdog == FOREVER);
    assert_true(PARSE("STATUS=READY=1", &message) && !message.ready);
    assert_true(PARSE("STATUS=", &message) && !message.status_length);

    assert_false(PARSE("", &message) || PARSE("\0", &message) || PARSE("READY=1\n\0x", &message));
    assert_false(PARSE("READY=11\nREADY=\nready=1\nBARRIER=1\nWATCHDOG_USEC=-1", &message));
    assert_false(PARSE("WATCHDOG_USEC=99999999999999999999999999999\nWATCHDOG_USEC=", &message));
}

static void test_excerpts(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        size_t most;
        const char *excerpt;
    } CASES[] = {
        {"\n a\r\n\033b \n", 20, "a b"}, {"\t\n", 20, ""},     {"abc", 0, ""},
        {"a\xc3\xa9z", 2, "a"},          {"\xa9xyz", 2, "xy"}, {"a\xc3\xa9z", 3, "a\xc3\xa9"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        char text[32];
        struct buffer out = BUFFER_OVER(text);
        excerpt_append(&out, CASES[i].text, strlen(CASES[i].text), CASES[i].most);
        assert_string_equal(buffer_text(&out), CASES[i].excerpt);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_requests),
        cmocka_unit_test(test_replies_in_pieces_of_any_size),
        cmocka_unit_test(test_an_endless_line_is_cut),
        cmocka_unit_test(test_notify_messages),
        cmocka_unit_test(test_excerpts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
