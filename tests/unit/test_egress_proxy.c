/* The egress proxy, with a resolver and servers of the test's own, in its own network namespace. */
#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/census.h"
#include "tests/support/check.h"
#include "tests/support/proxy_fixture.h"

#define GET(url) "GET " url " HTTP/1.1\r\n\r\n"
#define LAST_GET(url) "GET " url " HTTP/1.1\r\nConnection: close\r\n\r\n"
#define CONNECT(authority) "CONNECT " authority " HTTP/1.1\r\n\r\n"
#define POST "POST http://a.test/ HTTP/1.1\r\n"
#define FORWARDED(method, path, fields)                                                            \
    method " " path " HTTP/1.1\r\nHost: a.test\r\n" fields "Connection: close\r\n\r\n"
#define CHUNKED "Transfer-Encoding: chunked\r\n"
#define OK "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
#define ESTABLISHED "HTTP/1.1 200 Connection established\r\n\r\n"
#define UPSTREAM "all_proxy=http://me:secret@private.test:8080"
#define CREDENTIALS "Proxy-Authorization: Basic bWU6c2VjcmV0\r\n"

/* How long to look for something that must not happen, and a limit that a test waits out. */
enum { GLANCE_MS = 50, SHORT_MS = 150, MIB = 1 << 20 };

static hc_proxy *proxy;
static int web; /* a.test's port 80 */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static hc_buffer decisions;
static hc_buffer lookups;
static atomic_bool cannot_record;
static sem_t lookup_hangs;
static sem_t lookup_may_end;

static int resolve(const char *name, hc_address *addresses, size_t *count)
{
    static const char *const zone[][2] = {
        {"a.test", PUBLIC_ADDRESS},           {"loopback.test", "127.0.0.1"},
        {"mapped.test", "::ffff:127.0.0.1"},  {"private.test", PRIVATE_ADDRESS},
        {"link.test", LINK_LOCAL_ADDRESS},    {"mixed.test", PRIVATE_ADDRESS},
        {"mixed.test", OTHER_PUBLIC_ADDRESS}, {"mixed.test", "2001:db8::1"},
        {"mixed.test", PUBLIC_ADDRESS},
    };
    pthread_mutex_lock(&lock);
    hc_buffer_printf(&lookups, "%s ", name);
    pthread_mutex_unlock(&lock);
    if (strcmp(name, "hangs.test") == 0) {
        sem_post(&lookup_hangs);
        sem_wait(&lookup_may_end);
    }
    for (size_t i = 0; i < HC_COUNT(zone); i++) {
        hc_host host;
        if (strcmp(name, zone[i][0]) == 0 && !hc_host_parse(zone[i][1], strlen(zone[i][1]), &host))
            addresses[(*count)++] = host.address;
    }
    return *count ? 0 : EAI_NONAME;
}

static bool record(const hc_proxy_decision *decision, void *user)
{
    pthread_mutex_lock(&lock);
    hc_buffer_printf(user, "%s %d %s at %s (%s)\n", decision->host, decision->port,
                     decision->allowed ? "allowed" : "refused",
                     decision->address ? decision->address : "-",
                     decision->reason ? decision->reason : "");
    pthread_mutex_unlock(&lock);
    return !cannot_record;
}

/* What was added since the last call. It lasts until the next one. */
static const char *taken(hc_buffer *notes)
{
    static char text[4096];
    pthread_mutex_lock(&lock);
    snprintf(text, sizeof text, "%s", hc_buffer_text(notes));
    hc_buffer_free(notes);
    pthread_mutex_unlock(&lock);
    return text;
}

static void start_with(const char *entry, const char *variable, hc_proxy_limits limits)
{
    const char *entries[] = {"*.test", entry};
    hc_allowlist *allowlist;
    assert_ok(hc_allowlist_new(entries, entry ? 2 : 1, &allowlist, &test_error));
    hc_proxy_config config = {.allowlist = allowlist,
                              .on_decision = record,
                              .user = &decisions,
                              .resolve = resolve,
                              .environment =
                                  (const char *[]){variable, "no_proxy=mixed.test", NULL},
                              .limits = limits};
    assert_ok(hc_proxy_new(&config, &proxy, &test_error));
    hc_allowlist_free(allowlist);
    listen_for_guests(proxy);
    web = listen_at(PUBLIC_ADDRESS, 80);
}

static void start(void)
{
    start_with(NULL, NULL, (hc_proxy_limits){0});
}

static void stop_proxy(void)
{
    hc_proxy_free(proxy);
    proxy = NULL;
}

static int tear_down(void **state)
{
    (void)state;
    stop_proxy();
    close_sockets();
    taken(&decisions);
    taken(&lookups);
    cannot_record = false;
    return 0;
}

static int guest_says(const char *text)
{
    int guest = connect_to("127.0.0.1", HC_PROXY_GUEST_PORT);
    say(guest, text);
    return guest;
}

static const char *answer_to(const char *request)
{
    int guest = guest_says(request);
    shutdown(guest, SHUT_WR);
    const char *answer = hear_rest(guest);
    hang_up(guest);
    return answer;
}

static int server_hears(int listener, const char *text)
{
    int server = accept_from(listener);
    hear(server, text);
    return server;
}

/* Returns the server's end. */
static int open_tunnel(int guest)
{
    say(guest, CONNECT("a.test:80"));
    hear(guest, ESTABLISHED);
    return accept_from(web);
}

/* ---- Decisions ---- */

TEST(a_request_goes_where_its_url_says_without_the_headers_of_this_hop)
{
    start();
    int guest = guest_says("GET HTTP://A.Test.?q=1#part HTTP/1.1\r\nHost: other.example\r\n"
                           "Proxy-Authorization: x\r\nConnection: x-hop, upgrade\r\nX-Hop: 1\r\n"
                           "Upgrade: h2c\r\nTE: trailers\r\nEmpty:\r\nX-Kept: a\r\n b\r\n\r\n");
    int server = server_hears(web, FORWARDED("GET", "/?q=1", "Empty: \r\nX-Kept: a b\r\n"));
    assert_string_equal(taken(&decisions), "a.test 80 allowed at 192.0.2.1 ()\n");
    say(server, "HTTP/1.0 200 Fine\r\nConnection: close\r\nKeep-Alive: 1\r\nProxy-X: 1\r\n"
                "Set-Cookie: a\r\nSet-Cookie: b\r\nContent-Length: 2\r\n\r\nok");
    hear(guest,
         "HTTP/1.1 200 Fine\r\nSet-Cookie: a\r\nSet-Cookie: b\r\nContent-Length: 2\r\n\r\nok");
    assert_string_equal(taken(&lookups), "a.test ");
}

TEST(a_host_that_is_not_listed_is_refused_by_name_and_never_resolved)
{
    start();
    const char *requests[] = {CONNECT("Secret.example:443"), GET("http://secret.example:443/")};
    for (size_t i = 0; i < HC_COUNT(requests); i++) {
        const char *answer = answer_to(requests[i]);
        assert_contains(
            answer, "HTTP/1.1 403 Egress to secret.example:443 refused: not on the allowlist\r\n");
        assert_contains(answer, "\r\n\r\nEgress to secret.example:443 refused: not on the allow");
        assert_string_equal(taken(&decisions),
                            "secret.example 443 refused at - (not on the allowlist)\n");
    }
    assert_contains(answer_to(CONNECT("a.test:22")), "a.test:22 refused: the host is on the");
    assert_contains(answer_to(CONNECT("[::1]:80")), "403 Egress to [::1]:80 refused");
    assert_contains(answer_to(GET("http://0xc0000201/")), "403 Egress to 192.0.2.1:80 refused");
    assert_contains(answer_to(GET("https://a.test/")), "a.test:443 refused: the client must use");
    assert_string_equal(taken(&lookups), "");
    assert_false(becomes_readable(web, 0));
}

TEST(a_listed_name_with_a_local_address_is_refused)
{
    static const char *const cases[][3] = {
        {"loopback.test", "127.0.0.1", "its address is loopback"},
        {"mapped.test", "127.0.0.1", "its address is loopback"},
        {"private.test", PRIVATE_ADDRESS, "its address is private"},
        {"link.test", LINK_LOCAL_ADDRESS, "its address is link-local"},
    };
    start_with("127.0.0.1:8000", NULL, (hc_proxy_limits){0});
    int everywhere = listen_at("0.0.0.0", 443);
    for (size_t i = 0; i < 2 * HC_COUNT(cases); i++) {
        char request[100];
        snprintf(request, sizeof request, i % 2 ? CONNECT("%s:443") : GET("http://%s:443/"),
                 cases[i / 2][0]);
        const char *answer = answer_to(request);
        assert_contains(answer, "HTTP/1.1 403 ");
        assert_contains(answer, cases[i / 2][2]);
        assert_null(strstr(answer, cases[i / 2][1]));
        assert_contains(taken(&decisions), cases[i / 2][1]);
    }
    assert_false(becomes_readable(everywhere, 0));
}

TEST(a_local_address_that_is_itself_listed_is_reached)
{
    start_with(PRIVATE_ADDRESS, NULL, (hc_proxy_limits){0});
    listen_at(PRIVATE_ADDRESS, 443);
    hear(guest_says(CONNECT("private.test:443")), ESTABLISHED);
    hear(guest_says(CONNECT("10.1:443")), ESTABLISHED);
    assert_string_equal(taken(&decisions), "private.test 443 allowed at 10.0.0.1 ()\n"
                                           "10.0.0.1 443 allowed at 10.0.0.1 ()\n");
    assert_string_equal(taken(&lookups), "private.test ");
}

TEST(the_next_permitted_address_is_tried_when_one_fails)
{
    start();
    int forbidden = listen_at(PRIVATE_ADDRESS, 80);
    hear(guest_says(CONNECT("mixed.test:80")), ESTABLISHED);
    assert_string_equal(taken(&decisions), "mixed.test 80 allowed at 192.0.2.1 ()\n");
    assert_string_equal(taken(&lookups), "mixed.test ");
    assert_false(becomes_readable(forbidden, 0));
}

/* A listener whose queue is full drops what comes, as a firewall would. */
static void drop_packets_at(const char *address, uint16_t port)
{
    assert_int_equal(listen(listen_at(address, port), 0), 0);
    connect_to(address, port);
}

TEST(an_address_that_stays_silent_gets_only_a_part_of_the_time)
{
    start_with(NULL, NULL, (hc_proxy_limits){.connect_ms = 4000});
    drop_packets_at(OTHER_PUBLIC_ADDRESS, 80);
    hear(guest_says(CONNECT("mixed.test:80")), ESTABLISHED);
    assert_string_equal(taken(&decisions), "mixed.test 80 allowed at 192.0.2.1 ()\n");
}

TEST(a_host_that_cannot_be_reached_is_a_502_with_the_cause)
{
    start();
    assert_contains(answer_to(CONNECT("a.test:443")),
                    "502 Egress to a.test:443 failed: cannot connect to it: Connection refused");
    assert_contains(taken(&decisions), "a.test 443 allowed at 192.0.2.1 (cannot connect");
    assert_contains(answer_to(GET("http://unknown.test/")),
                    "502 Egress to unknown.test:80 failed: cannot resolve it");
}

TEST(a_decision_that_cannot_be_recorded_lets_no_byte_out)
{
    start();
    cannot_record = true;
    assert_contains(answer_to(GET("http://a.test/")), "refused: the host could not record");
    assert_string_equal(hear_rest(accept_from(web)), "");
    assert_contains(answer_to(CONNECT("a.test:80") "early"), "refused: the host could not record");
    assert_string_equal(hear_rest(accept_from(web)), "");
}

TEST(each_pipelined_request_is_checked_and_answered_in_order)
{
    start();
    int guest = guest_says(POST "Content-Length: 3\r\n\r\nabc" GET("http://no.example/")
                               LAST_GET("http://a.test/3"));
    int first = server_hears(web, FORWARDED("POST", "/", "Content-Length: 3\r\n") "abc");
    say(first, OK "HTTP/1.1 200 Unasked\r\n\r\n");
    assert_string_equal(hear_rest(first), "");
    say(server_hears(web, FORWARDED("GET", "/3", "")), OK);
    hear(guest, OK "HTTP/1.1 403 Egress to no.example:80 refused");
    assert_contains(hear_rest(guest), "allowlist\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\n"
                                      "Connection: close\r\n\r\nok");
    assert_string_equal(taken(&decisions), "a.test 80 allowed at 192.0.2.1 ()\n"
                                           "no.example 80 refused at - (not on the allowlist)\n"
                                           "a.test 80 allowed at 192.0.2.1 ()\n");
}

/* ---- HTTP ---- */

TEST(a_malformed_or_ambiguous_request_is_a_400_that_goes_nowhere)
{
    static const char *const cases[][2] = {
        {GET("/"), "this is a proxy"},
        {GET("ftp://a.test/"), "this is a proxy"},
        {GET("http://a.test@b.test/"), "user name"},
        {GET("http://a%2eb.test/"), "percent escape"},
        {GET("http://a.test:99999/"), "its port"},
        {GET("http://a.test/a\tb"), "has a tab"},
        {CONNECT("a.test"), "CONNECT needs HOST:PORT"},
        {CONNECT("[fe80::1%25lo]:80"), "zone id"},
        {"GET http://a.test/\r\n\r\n", "not HTTP/1"},
        {"\x16\x03\x01", "invalid HTTP method"},
        {POST "Host: a", "ends in its headers"},
        {POST "A: b\r\n\rX", "cannot use"},
        {POST "A: \x01\r\n\r\n", "cannot use"},
        {POST "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", "content-length"},
        {POST "Content-Length: +1\r\n\r\na", "content-length"},
        {POST "Content-Length: 5\r\n" CHUNKED "\r\n0\r\n\r\n", "content-length"},
        {POST "Transfer-Encoding : chunked\r\n\r\n0\r\n\r\n", "header"},
        {POST "Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n", "other than chunked"},
        {POST "Transfer-Encoding: identity\r\n\r\n", "other than chunked"},
        {POST CHUNKED CHUNKED "\r\n0\r\n\r\n", "other than chunked"},
        {"POST http://a.test/ HTTP/1.0\r\n" CHUNKED "\r\n0\r\n\r\n", "HTTP/1.0 does not"},
    };
    start();
    for (size_t i = 0; i < HC_COUNT(cases); i++) {
        const char *answer = answer_to(cases[i][0]);
        assert_contains(answer, "HTTP/1.1 400 ");
        assert_contains(answer, cases[i][1]);
    }
    assert_string_equal(taken(&lookups), "");
    assert_false(becomes_readable(web, 0));
}

TEST(chunks_are_written_anew_in_both_directions)
{
    start();
    int guest = guest_says(POST "Connection: transfer-encoding\r\n" CHUNKED
                                "\r\n003;x=y\r\nabc\r\n0\r\nHost: b.test\r\n\r\n");
    int server = server_hears(web, FORWARDED("POST", "/", CHUNKED) "3\r\nabc\r\n0\r\n\r\n");
    say(server, "HTTP/1.1 200 OK\r\n" CHUNKED "\r\n02\r\nok\r\n");
    hear(guest, "HTTP/1.1 200 OK\r\n" CHUNKED "\r\n2\r\nok\r\n");
    say(server, "0\r\n\r\n");
    hear(guest, "0\r\n\r\n");
    say(guest, GET("http://a.test/next"));
    server_hears(web, FORWARDED("GET", "/next", ""));
}

TEST(a_body_that_is_cut_short_never_looks_whole_to_the_server)
{
    start();
    assert_contains(answer_to(POST CHUNKED "\r\n1\r\na\r\nzz\r\n"), "400 ");
    assert_null(strstr(hear_rest(accept_from(web)), "0\r\n"));
    assert_contains(answer_to(POST "Content-Length: 5\r\n\r\nab"), "it ends in its body");
    assert_string_equal(hear_rest(accept_from(web)),
                        FORWARDED("POST", "/", "Content-Length: 5\r\n") "ab");
}

TEST(the_server_decides_whether_an_expected_body_is_sent)
{
#define EXPECTS "Expect: 100-continue\r\nContent-Length: 3\r\n"
    start();
    int guest = guest_says(POST EXPECTS "\r\n");
    int server = server_hears(web, FORWARDED("POST", "/", EXPECTS));
    say(server, "HTTP/1.1 100 Continue\r\n\r\n");
    hear(guest, "HTTP/1.1 100 Continue\r\n\r\n");
    say(guest, "abc");
    hear(server, "abc");
    say(server, OK);
    hear(guest, OK);

    say(guest, POST EXPECTS "\r\n");
    say(server_hears(web, FORWARDED("POST", "/", EXPECTS)),
        "HTTP/1.1 413 No\r\nContent-Length: 0\r\n\r\n");
    assert_string_equal(hear_rest(guest),
                        "HTTP/1.1 413 No\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
}

TEST(each_kind_of_response_ends_where_it_should)
{
    static const char *const cases[][3] = {
        {"HEAD http://a.test/ HTTP/1.1\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n",
         "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n"},
        {GET("http://a.test/"), "HTTP/1.1 304 Same\r\nContent-Length: 9\r\n\r\n",
         "HTTP/1.1 304 Same\r\nContent-Length: 9\r\n\r\n"},
        {GET("http://a.test/"), "HTTP/1.1 204\r\n\r\n", "HTTP/1.1 204 \r\n\r\n"},
        {GET("http://a.test/"), "HTTP/1.0 200 OK\n\nall",
         "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nall"},
        {"GET http://a.test/ HTTP/1.0\r\n\r\n",
         "HTTP/1.1 103 Hint\r\n\r\nHTTP/1.1 200 OK\r\n" CHUNKED "\r\n2\r\nok\r\n0\r\n\r\n",
         "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nok"},
        {GET("http://a.test/"), "", NULL},
        {GET("http://a.test/"), "SSH-2.0\r\n", NULL},
        {GET("http://a.test/"), "HTTP/1.1 101 Switch\r\n\r\n", NULL},
    };
    start();
    for (size_t i = 0; i < HC_COUNT(cases); i++) {
        int guest = guest_says(cases[i][0]);
        shutdown(guest, SHUT_WR);
        int server = accept_from(web);
        say(server, cases[i][1]);
        shutdown(server, SHUT_WR);
        if (cases[i][2])
            assert_string_equal(hear_rest(guest), cases[i][2]);
        else
            assert_contains(hear_rest(guest), "502 Egress to a.test:80 failed: no valid response");
    }
}

TEST(a_server_that_breaks_off_resets_the_guest_after_all_that_it_sent)
{
    static const char body[MIB / 2];
    static const char head[] = "HTTP/1.1 200 OK\r\nContent-Length: 9999999\r\n\r\n";
    start();
    int guest = guest_says(GET("http://a.test/"));
    int server = server_hears(web, FORWARDED("GET", "/", ""));
    say(server, head);
    ssize_t sent = send(server, body, sizeof body, MSG_DONTWAIT);
    hang_up(server);
    poll(NULL, 0, GLANCE_MS);
    assert_int_equal(hear_reset(guest), strlen(head) + (size_t)sent);

    guest = connect_to("127.0.0.1", HC_PROXY_GUEST_PORT);
    server = open_tunnel(guest);
    say(guest, "unread, so that the close is a reset");
    assert_true(becomes_readable(server, -1));
    hang_up(server);
    assert_int_equal(hear_reset(guest), 0);
}

TEST(a_tunnel_carries_early_bytes_and_either_half_close)
{
    start();
    int guest = paired_guest(proxy);
    say(guest, CONNECT("a.test:80") "early");
    shutdown(guest, SHUT_WR);
    int server = accept_from(web);
    assert_string_equal(hear_rest(server), "early");
    say(server, "late");
    hang_up(server);
    assert_string_equal(hear_rest(guest), ESTABLISHED "late");

    guest = paired_guest(proxy);
    server = open_tunnel(guest);
    shutdown(server, SHUT_WR);
    assert_string_equal(hear_rest(guest), "");
    say(guest, "late");
    hang_up(guest);
    assert_string_equal(hear_rest(server), "late");
}

/* ---- Streams of a known pattern ---- */

enum { PERIOD = 65521, MORE_THAN_BUFFERS_HOLD = 128 * MIB };

static const char *pattern_at(size_t offset)
{
    static char pattern[2 * PERIOD];
    static uint64_t seed = 1;
    if (seed == 1)
        for (size_t i = 0; i < PERIOD; i++)
            pattern[i] = pattern[PERIOD + i] = (char)test_random(&seed);
    return pattern + offset % PERIOD;
}

/* Sends until the receiver holds it back, and returns how much that was. */
static size_t fill(int fd)
{
    size_t sent = 0;
    while (poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, GLANCE_MS) == 1) {
        ssize_t size = send(fd, pattern_at(sent), PERIOD, MSG_DONTWAIT | MSG_NOSIGNAL);
        assert_true(size > 0 && sent < MORE_THAN_BUFFERS_HOLD);
        sent += (size_t)size;
    }
    return sent;
}

static void drain(int fd, size_t total)
{
    static char heard[PERIOD];
    for (size_t offset = 0; offset < total;) {
        ssize_t size = recv(fd, heard, sizeof heard, 0);
        assert_true(size > 0 && memcmp(heard, pattern_at(offset), (size_t)size) == 0);
        offset += (size_t)size;
    }
}

TEST(slow_receivers_hold_back_their_senders_and_lose_nothing)
{
    /* More streams than there are pipes to splice through. */
    enum { TUNNELS = 4 };
    int ends[2 * TUNNELS];
    size_t sent[2 * TUNNELS];
    start();
    for (size_t i = 0; i < TUNNELS; i++) {
        ends[2 * i] = i % 2 ? paired_guest(proxy) : guest_says("");
        ends[2 * i + 1] = open_tunnel(ends[2 * i]);
    }
    for (size_t i = 0; i < HC_COUNT(ends); i++)
        sent[i] = fill(ends[i]);
    /* What it leaves in a pipe must not reach another connection. */
    hang_up(ends[0]);
    hang_up(ends[1]);
    for (size_t i = 2; i < HC_COUNT(ends); i++)
        drain(ends[i ^ 1], sent[i]);
    for (size_t i = 2; i < HC_COUNT(ends); i += 2) {
        shutdown(ends[i], SHUT_WR);
        assert_string_equal(hear_rest(ends[i + 1]), "");
    }
}

TEST(large_bodies_are_held_back_and_arrive_whole)
{
#define LONG "Content-Length: 8000000000\r\n"
    start();
    int guest = guest_says(POST LONG "\r\n");
    int server = server_hears(web, FORWARDED("POST", "/", LONG));
    drain(server, fill(guest));
    say(server, "HTTP/1.1 200 OK\r\n" LONG "\r\n");
    hear(guest, "HTTP/1.1 200 OK\r\n" LONG "Connection: close\r\n\r\n");
    drain(guest, fill(server));
}

/* Sends in pieces of random sizes, and requires the same bytes at the other end. */
static void carry(int from, int to, const hc_buffer *bytes, uint64_t *seed)
{
    static char heard[PERIOD];
    for (size_t sent = 0, received = 0; received < bytes->size;) {
        struct pollfd watched[] = {{.fd = sent < bytes->size ? from : -1, .events = POLLOUT},
                                   {.fd = to, .events = POLLIN}};
        assert_true(poll(watched, HC_COUNT(watched), 60 * 1000) > 0);
        size_t piece = 1 + test_random(seed) % (test_random(seed) % 2 ? 20 : 100000);
        if (piece > bytes->size - sent)
            piece = bytes->size - sent;
        ssize_t size = send(from, bytes->data + sent, piece, MSG_DONTWAIT | MSG_NOSIGNAL);
        sent += size > 0 ? (size_t)size : 0;
        if (!watched[1].revents)
            continue;
        size = recv(to, heard, sizeof heard, 0);
        assert_in_range(size, 1, bytes->size - received);
        assert_true(memcmp(heard, bytes->data + received, (size_t)size) == 0);
        received += (size_t)size;
    }
}

TEST(chunks_of_any_size_arrive_whole_and_the_next_request_is_still_checked)
{
    uint64_t seed = 18;
    hc_buffer body = {0};
    for (int i = 0; i < 300; i++) {
        size_t size = 1 + test_random(&seed) % (test_random(&seed) % 4 ? PERIOD : 30);
        hc_buffer_printf(&body, "%zx\r\n", size);
        hc_buffer_append(&body, pattern_at(body.size), size);
        hc_buffer_puts(&body, "\r\n");
    }
    hc_buffer_puts(&body, "0\r\n\r\n");
    start();
    int guest = guest_says(POST CHUNKED "\r\n");
    int server = server_hears(web, FORWARDED("POST", "/", CHUNKED));
    carry(guest, server, &body, &seed);
    say(guest, LAST_GET("http://no.example/"));
    say(server, "HTTP/1.1 200 OK\r\n" CHUNKED "\r\n");
    hear(guest, "HTTP/1.1 200 OK\r\n" CHUNKED "\r\n");
    /* Without the last line, since the refusal follows that at once. */
    hc_buffer_truncate(&body, body.size - 2);
    carry(server, guest, &body, &seed);
    say(server, "\r\n");
    hear(guest, "\r\nHTTP/1.1 403 ");
    assert_string_equal(hear_rest(server), "");
    hc_buffer_free(&body);
}

TEST(a_guest_that_sends_a_large_body_first_still_reads_its_refusal)
{
    static const char body[8 * MIB];
    start();
    int guest = guest_says("PUT http://no.example/ HTTP/1.1\r\nContent-Length: 8388608\r\n\r\n");
    assert_int_equal(send(guest, body, sizeof body, MSG_NOSIGNAL), sizeof body);
    assert_contains(hear_rest(guest), "403 Egress to no.example:80 refused");
}

/* ---- Limits ---- */

TEST(connections_past_the_limit_wait_their_turn)
{
    start_with(NULL, NULL, (hc_proxy_limits){.connections = 1});
    int first = guest_says(GET("http://no.example/"));
    hear(first, "HTTP/1.1 403");
    int accepted = guest_says(LAST_GET("http://no.example/"));
    int paired = paired_guest(proxy);
    int last = paired_guest(proxy);
    assert_int_equal(paired_guest(proxy), -1);
    hang_up(last);
    say(paired, LAST_GET("http://no.example/"));
    assert_false(becomes_readable(accepted, GLANCE_MS) || becomes_readable(paired, 0));
    hang_up(first);
    assert_contains(hear_rest(paired), "403");
    hang_up(paired);
    assert_contains(hear_rest(accepted), "403");
}

TEST(headers_are_bounded_in_size_and_time)
{
    start_with(NULL, NULL, (hc_proxy_limits){.header_ms = SHORT_MS});
    char *request = hc_format("GET http://no.example/ HTTP/1.1\r\nA: %060000d\r\n\r\n", 0);
    assert_contains(answer_to(request), "HTTP/1.1 403 ");
    free(request);
    request = hc_format("GET http://a.test/ HTTP/1.1\r\nA: %070000d\r\n\r\n", 0);
    assert_contains(answer_to(request), "HTTP/1.1 431 ");
    free(request);
    int guest = guest_says(POST "A: ");
    while (!becomes_readable(guest, SHORT_MS / 10))
        say(guest, "a");
    assert_contains(hear_rest(guest), "HTTP/1.1 408 ");
}

TEST(an_idle_connection_is_ended_and_a_busy_one_is_not)
{
    enum { IDLE_MS = 1000, BEATS = 24 };
    start_with(NULL, NULL, (hc_proxy_limits){.idle_ms = IDLE_MS});
    int silent = guest_says("");
    int unanswered = guest_says(LAST_GET("http://a.test/"));
    accept_from(web);
    int idle = guest_says("");
    open_tunnel(idle);
    int busy = guest_says("");
    int server = open_tunnel(busy);
    for (int i = 0; i < BEATS; i++) {
        assert_false(becomes_readable(busy, GLANCE_MS));
        say(server, "a");
        hear(busy, "a");
    }
    assert_string_equal(hear_rest(silent), "");
    assert_contains(hear_rest(unanswered), "504 Egress to a.test:80 failed: it did not answer");
    assert_int_equal(hear_reset(idle), 0);
}

TEST(lookups_and_connecting_are_bounded)
{
    start_with(PUBLIC_ADDRESS, NULL, (hc_proxy_limits){.connections = 1, .connect_ms = SHORT_MS});
    drop_packets_at(PUBLIC_ADDRESS, 443);
    assert_contains(answer_to(CONNECT(PUBLIC_ADDRESS ":443")),
                    "504 Egress to 192.0.2.1:443 failed");
    for (int i = 0; i < 2; i++) {
        assert_contains(answer_to(CONNECT("hangs.test:443")), "the lookup timed out");
        sem_wait(&lookup_hangs);
    }
    assert_contains(answer_to(CONNECT("hangs.test:443")), "too many lookups");
    sem_post(&lookup_may_end);
    sem_post(&lookup_may_end);
}

TEST(the_limit_on_bytes_cuts_a_stream_and_refuses_what_follows)
{
    start_with(NULL, NULL, (hc_proxy_limits){.total_bytes = 1000});
    int guest = guest_says("");
    int server = open_tunnel(guest);
    assert_int_equal(send(server, pattern_at(0), 500, 0), 500);
    drain(guest, 500);
    assert_int_equal(send(guest, pattern_at(0), 500, 0), 500);
    assert_int_equal(hear_reset(server), 0);
    assert_contains(taken(&decisions), "a.test 80 refused at 192.0.2.1 (the sandbox has reached");
    assert_contains(answer_to(GET("http://a.test/")), "refused: the sandbox has reached its limit");
}

/* ---- The host's upstream proxy ---- */

static int start_with_upstream(hc_proxy_limits limits)
{
    start_with(NULL, UPSTREAM, limits);
    return listen_at(PRIVATE_ADDRESS, 8080);
}

TEST(the_upstream_proxy_gets_the_name_and_the_hosts_credentials)
{
    int upstream = start_with_upstream((hc_proxy_limits){0});
    int guest = guest_says("GET http://a.test/x HTTP/1.1\r\nProxy-Authorization: mine\r\n\r\n");
    say(server_hears(upstream, FORWARDED("GET", "http://a.test/x", CREDENTIALS)), OK);
    hear(guest, OK);

    say(guest, CONNECT("unknown.test:443") "early");
    int server = server_hears(
        upstream,
        "CONNECT unknown.test:443 HTTP/1.1\r\nHost: unknown.test:443\r\n" CREDENTIALS "\r\n");
    assert_false(becomes_readable(server, GLANCE_MS));
    say(server, "HTTP/1.0 200 OK\r\nVia: upstream\r\n\r\nhello");
    hear(guest, ESTABLISHED "hello");
    hear(server, "early");
    assert_string_equal(taken(&decisions),
                        "a.test 80 allowed at - ()\nunknown.test 443 allowed at - ()\n");
    assert_false(becomes_readable(web, 0));

    guest_says(GET("http://mixed.test/"));
    server_hears(web, "GET / HTTP/1.1\r\nHost: mixed.test\r\nConnection: close\r\n\r\n");
}

TEST(the_checks_come_before_the_upstream_proxy)
{
    int upstream = start_with_upstream((hc_proxy_limits){0});
    assert_contains(answer_to(CONNECT("no.example:443")), "not on the allowlist");
    assert_contains(answer_to(CONNECT("loopback.test:443")), "its address is loopback");
    assert_contains(answer_to(GET("http://link.test/")), "its address is link-local");
    assert_contains(answer_to("TRACE http://a.test/ HTTP/1.1\r\n\r\n"), "refused: TRACE");
    assert_false(becomes_readable(upstream, 0));
}

TEST(a_network_without_dns_still_reaches_its_upstream_proxy)
{
    int upstream = start_with_upstream((hc_proxy_limits){.connect_ms = 4000});
    guest_says(CONNECT("hangs.test:443"));
    server_hears(upstream, "CONNECT hangs.test:443 ");
    sem_wait(&lookup_hangs);
    sem_post(&lookup_may_end);
}

TEST(an_upstream_proxy_that_fails_is_neither_quoted_nor_bypassed)
{
    static const char *const cases[][3] = {
        {CONNECT("a.test:80"), "HTTP/1.1 403 secret\r\n\r\nsecret", "proxy answered 403"},
        {LAST_GET("http://a.test/"), "HTTP/1.1 407 secret\r\n\r\nsecret", "proxy answered 407"},
        {LAST_GET("http://a.test/"), "HTTP/1.1 503 No\r\nX-Squid-Error: 1\r\n\r\nsecret",
         "proxy answered 503"},
    };
    int upstream = start_with_upstream((hc_proxy_limits){0});
    for (size_t i = 0; i < HC_COUNT(cases); i++) {
        int guest = guest_says(cases[i][0]);
        say(accept_from(upstream), cases[i][1]);
        const char *answer = hear_rest(guest);
        assert_contains(answer, cases[i][2]);
        assert_null(strstr(answer, "secret"));
    }
    hang_up(upstream);
    assert_contains(answer_to(GET("http://a.test/")),
                    "cannot connect to the host's upstream proxy");
    assert_false(becomes_readable(web, 0));
}

/* ---- Lifetime ---- */

TEST(freeing_closes_everything_and_waits_for_no_lookup)
{
    /* libuv keeps a pipe from its first loop. */
    start();
    tear_down(NULL);
    size_t descriptors = census_descriptors();
    start();
    int guest = guest_says("");
    int server = open_tunnel(guest);
    say(guest, "a");
    hear(server, "a");
    int waiting = guest_says(CONNECT("hangs.test:443"));
    sem_wait(&lookup_hangs);
    stop_proxy();
    assert_contains(taken(&decisions), "hangs.test 443 allowed at - (the sandbox ended");
    assert_string_equal(hear_rest(guest), "");
    assert_string_equal(hear_rest(server), "");
    assert_string_equal(hear_rest(waiting), "");
    close_sockets();
    assert_int_equal(census_descriptors(), descriptors);
    sem_post(&lookup_may_end);
}

TEST(a_fork_neither_ends_the_proxy_nor_holds_its_connections_open)
{
    start();
    int guest = guest_says("");
    int server = open_tunnel(guest);
    pid_t child = fork();
    if (child == 0) {
        hc_proxy_free(proxy);
        (void)raise(SIGSTOP);
        _exit(0);
    }
    assert_int_equal(waitpid(child, NULL, WUNTRACED), child);
    say(guest, "a");
    hear(server, "a");
    stop_proxy();
    bool is_closed = becomes_readable(server, 5000);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    assert_true(is_closed);
}

int main(void)
{
    sem_init(&lookup_hangs, 0, 0);
    sem_init(&lookup_may_end, 0, 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_request_goes_where_its_url_says_without_the_headers_of_this_hop,
                                  tear_down),
        cmocka_unit_test_teardown(a_host_that_is_not_listed_is_refused_by_name_and_never_resolved,
                                  tear_down),
        cmocka_unit_test_teardown(a_listed_name_with_a_local_address_is_refused, tear_down),
        cmocka_unit_test_teardown(a_local_address_that_is_itself_listed_is_reached, tear_down),
        cmocka_unit_test_teardown(the_next_permitted_address_is_tried_when_one_fails, tear_down),
        cmocka_unit_test_teardown(an_address_that_stays_silent_gets_only_a_part_of_the_time,
                                  tear_down),
        cmocka_unit_test_teardown(a_host_that_cannot_be_reached_is_a_502_with_the_cause, tear_down),
        cmocka_unit_test_teardown(a_decision_that_cannot_be_recorded_lets_no_byte_out, tear_down),
        cmocka_unit_test_teardown(each_pipelined_request_is_checked_and_answered_in_order,
                                  tear_down),
        cmocka_unit_test_teardown(a_malformed_or_ambiguous_request_is_a_400_that_goes_nowhere,
                                  tear_down),
        cmocka_unit_test_teardown(chunks_are_written_anew_in_both_directions, tear_down),
        cmocka_unit_test_teardown(a_body_that_is_cut_short_never_looks_whole_to_the_server,
                                  tear_down),
        cmocka_unit_test_teardown(the_server_decides_whether_an_expected_body_is_sent, tear_down),
        cmocka_unit_test_teardown(each_kind_of_response_ends_where_it_should, tear_down),
        cmocka_unit_test_teardown(a_server_that_breaks_off_resets_the_guest_after_all_that_it_sent,
                                  tear_down),
        cmocka_unit_test_teardown(a_tunnel_carries_early_bytes_and_either_half_close, tear_down),
        cmocka_unit_test_teardown(slow_receivers_hold_back_their_senders_and_lose_nothing,
                                  tear_down),
        cmocka_unit_test_teardown(large_bodies_are_held_back_and_arrive_whole, tear_down),
        cmocka_unit_test_teardown(
            chunks_of_any_size_arrive_whole_and_the_next_request_is_still_checked, tear_down),
        cmocka_unit_test_teardown(a_guest_that_sends_a_large_body_first_still_reads_its_refusal,
                                  tear_down),
        cmocka_unit_test_teardown(connections_past_the_limit_wait_their_turn, tear_down),
        cmocka_unit_test_teardown(headers_are_bounded_in_size_and_time, tear_down),
        cmocka_unit_test_teardown(an_idle_connection_is_ended_and_a_busy_one_is_not, tear_down),
        cmocka_unit_test_teardown(lookups_and_connecting_are_bounded, tear_down),
        cmocka_unit_test_teardown(the_limit_on_bytes_cuts_a_stream_and_refuses_what_follows,
                                  tear_down),
        cmocka_unit_test_teardown(the_upstream_proxy_gets_the_name_and_the_hosts_credentials,
                                  tear_down),
        cmocka_unit_test_teardown(the_checks_come_before_the_upstream_proxy, tear_down),
        cmocka_unit_test_teardown(a_network_without_dns_still_reaches_its_upstream_proxy,
                                  tear_down),
        cmocka_unit_test_teardown(an_upstream_proxy_that_fails_is_neither_quoted_nor_bypassed,
                                  tear_down),
        cmocka_unit_test_teardown(freeing_closes_everything_and_waits_for_no_lookup, tear_down),
        cmocka_unit_test_teardown(a_fork_neither_ends_the_proxy_nor_holds_its_connections_open,
                                  tear_down),
    };
    return cmocka_run_group_tests(tests, enter_proxy_network, NULL);
}
