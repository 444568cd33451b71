/* A request through the egress proxy, with each allocation failing. */
#include <poll.h>
#include <string.h>

#include "tests/support/census.h"
#include "tests/support/check.h"
#include "tests/support/countdown.h"
#include "tests/support/proxy_fixture.h"

#define CHUNKED_BODY "Transfer-Encoding: chunked\r\nConnection: close\r\n\r\n2\r\nok\r\n0\r\n\r\n"

static int resolve(const char *name, hc_address *addresses, size_t *count)
{
    (void)name;
    hc_host host;
    hc_host_parse(PUBLIC_ADDRESS, strlen(PUBLIC_ADDRESS), &host);
    addresses[(*count)++] = host.address;
    return 0;
}

/* Whether the response came whole. Whatever fails, the guest is not left waiting. */
static bool fetch(int guest, int upstream)
{
    static const char request[] = "POST http://a.test/ HTTP/1.1\r\nA: b\r\n" CHUNKED_BODY;
    static const char response[] = "HTTP/1.1 200 OK\r\nA: b\r\n" CHUNKED_BODY;
    send(guest, request, strlen(request), MSG_NOSIGNAL);
    shutdown(guest, SHUT_WR);
    struct pollfd watched[] = {{.fd = guest, .events = POLLIN}, {.fd = upstream, .events = POLLIN}};
    assert_true(poll(watched, HC_COUNT(watched), 60 * 1000) > 0);
    if (watched[1].revents)
        send(accept_from(upstream), response, strlen(response), MSG_NOSIGNAL);
    char heard[1024] = "";
    assert_true(becomes_readable(guest, 60 * 1000));
    recv(guest, heard, sizeof heard - 1, MSG_WAITALL);
    if (strncmp(heard, "HTTP/1.1 200", strlen("HTTP/1.1 200")) == 0)
        assert_memory_equal(heard, response, strlen(heard));
    return strcmp(heard, response) == 0;
}

static bool live_once(void)
{
    hc_allowlist *allowlist = NULL;
    hc_proxy *proxy = NULL;
    hc_status status = hc_allowlist_new((const char *[]){"a.test"}, 1, &allowlist, NULL);
    hc_proxy_config config = {
        .allowlist = allowlist,
        .resolve = resolve,
        .environment = (const char *[]){"all_proxy=me:secret@p.test:8080", "no_proxy=b", NULL}};
    if (status == HC_OK)
        status = hc_proxy_new(&config, &proxy, NULL);
    int guest = status == HC_OK ? paired_guest(proxy) : -1;
    bool fetched = guest >= 0 && fetch(guest, listen_at(PUBLIC_ADDRESS, 8080));
    hc_proxy_free(proxy);
    hc_allowlist_free(allowlist);
    close_sockets();
    return fetched;
}

TEST(a_request_survives_each_failed_allocation)
{
    assert_true(live_once());
    size_t descriptors = census_descriptors();
    for (int from_then_on = 0; from_then_on < 2; from_then_on++) {
        bool failed = true;
        for (long nth = 0; failed; nth++) {
            countdown_start(&allocations, nth, from_then_on);
            bool fetched = live_once();
            failed = countdown_stop(&allocations);
            assert_true(fetched || failed);
            assert_int_equal(census_descriptors(), descriptors);
        }
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_survives_each_failed_allocation),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, enter_proxy_network, NULL);
}
