/* The parts of a sign-in that need no browser, and a whole one with each allocation failing. */
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/process.h"
#include "mcp/client/oauth/bearer.h"
#include "mcp/client/oauth/challenge.h"
#include "mcp/client/oauth/oauth.h"
#include "mcp/client/oauth/url.h"
#include "mcp/libmicrohttpd.h"
#include "tests/support/check.h"
#include "tests/support/countdown.h"

TEST(only_the_bearer_challenge_is_read)
{
    static const char *const cases[][2] = {
        {"Bearer scope=\"a b\"", "a b"},
        {"BEARER realm=\"x, scope=no\",SCOPE = a ,error=e", "a"},
        {"Basic scope=no, Negotiate abc==, Bearer scope=\"q\\\"r\", DPoP scope=no", "q\"r"},
        {"Bearer scope=first, scope=second", "first"},
        {"Bearer scope=\"open\\", "open\\"},
        {"Bearer x =,=\"", ""},
    };
    for (size_t i = 0; i < HC_COUNT(cases); i++) {
        hc_challenge challenge = {0};
        assert_true(hc_challenge_read(cases[i][0], &challenge));
        assert_true(challenge.is_bearer);
        assert_string_equal(hc_buffer_text(&challenge.scope), cases[i][1]);
        hc_challenge_free(&challenge);
    }
}

TEST(scopes_are_added_once_and_only_if_valid)
{
    hc_buffer scopes = {0};
    hc_scopes_add(&scopes, " read:all  read ");
    hc_scopes_add(&scopes, "read a\"b c\033d write read:all");
    assert_string_equal(scopes.data, "read:all read write");
    hc_buffer_free(&scopes);
}

/* These addresses are only parsed. */
TEST(a_remote_server_may_name_only_remote_https_addresses)
{
    static const char *const cases[][2] = {
        {"http://auth.invalid/", "does not use https"},
        {"https://LOCALHOST/", "on this machine"},
        {"https://a.localhost./", "on this machine"},
        {"https://127.1.2.3:8/", "on this machine"},
        {"https://0.0.0.0/", "on this machine"},
        {"https://0x7f000001/", "on this machine"},
        {"https://[0:0::1]/", "on this machine"},
        {"https://[::ffff:127.0.0.1]/", "on this machine"},
        {"https://auth.invalid/a\\b", "needs escaping"},
        {"auth.invalid", "not an http or https"},
    };
    const char *server = "https://mcp.invalid/mcp";
    assert_ok(hc_url_check_secure("https://auth.invalid/a?b=c", server, "it", &test_error));
    for (size_t i = 0; i < HC_COUNT(cases); i++)
        assert_fails(hc_url_check_secure(cases[i][0], server, "it", &test_error), HC_ERR_INVALID,
                     cases[i][1]);
}

static const hc_libmicrohttpd *mhd;
static char origin[64];
static char document[1024];

/* One document serves as both kinds of metadata, as the registration and as the tokens. */
static enum MHD_Result answer(void *user, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **request)
{
    (void)user, (void)path, (void)method, (void)version, (void)upload;
    if (!*request || *upload_size > 0) {
        *request = connection;
        *upload_size = 0;
        return MHD_YES;
    }
    struct MHD_Response *page =
        mhd->create_response_from_buffer(strlen(document), document, MHD_RESPMEM_PERSISTENT);
    enum MHD_Result queued = mhd->queue_response(connection, MHD_HTTP_OK, page);
    mhd->destroy_response(page);
    return queued;
}

static struct sockaddr_in loopback(long port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

static struct MHD_Daemon *start_authorization_server(void)
{
    struct sockaddr_in address = loopback(0);
    assert_ok(hc_libmicrohttpd_load(&mhd, &test_error));
    struct MHD_Daemon *daemon =
        mhd->start_daemon(MHD_USE_AUTO_INTERNAL_THREAD, 0, NULL, NULL, answer, NULL,
                          MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_END);
    assert_non_null(daemon);
    snprintf(origin, sizeof origin, "http://127.0.0.1:%u",
             mhd->get_daemon_info(daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
    snprintf(document, sizeof document,
             "{\"resource\":\"%s\",\"authorization_servers\":[\"%s\"],\"issuer\":\"%s\","
             "\"authorization_endpoint\":\"%s\",\"token_endpoint\":\"%s\","
             "\"registration_endpoint\":\"%s\",\"scopes_supported\":[\"read\"],"
             "\"code_challenge_methods_supported\":[\"S256\"],\"client_id\":\"id\","
             "\"client_secret\":\"secret\",\"access_token\":\"access\",\"refresh_token\":\"r\"}",
             origin, origin, origin, origin, origin, origin);
    return daemon;
}

static void consent(const char *url, void *user)
{
    int *browser = user;
    const char *host = "127.0.0.1%3A";
    struct sockaddr_in address = loopback(strtol(strstr(url, host) + strlen(host), NULL, 10));
    assert_contains(url, "&scope=read%20write");
    *browser = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(connect(*browser, (struct sockaddr *)&address, sizeof address), 0);
    dprintf(*browser, "GET /callback?code=c&%s HTTP/1.0\r\n\r\n", strstr(url, "state="));
}

static hc_status sign_in_and_renew(const hc_server_config *server, hc_error **error)
{
    hc_bound bound = hc_within(300, NULL);
    hc_bearer bearer = {.server = server, .lock = PTHREAD_MUTEX_INITIALIZER};
    hc_buffer token = {0};
    bool again = false;
    int browser = -1;
    hc_status status = hc_oauth_login(server, "write", consent, &browser, bound, error);
    if (status == HC_OK)
        status = hc_bearer_get(&bearer, true, bound, &token, error);
    if (status == HC_OK)
        status = hc_bearer_review(&bearer, 401, "Bearer", true, bound, &token, &again, error);
    if (status == HC_OK) {
        assert_true(again);
        assert_string_equal(token.data, "access");
    }
    if (browser >= 0)
        close(browser);
    hc_buffer_free(&token);
    hc_bearer_clear(&bearer);
    return status;
}

static void sweep(hc_oauth_config oauth)
{
    char folder[] = "/tmp/hostcall-oauth-XXXXXX";
    assert_non_null(mkdtemp(folder));
    setenv("XDG_STATE_HOME", folder, 1);
    struct MHD_Daemon *daemon = start_authorization_server();
    hc_server_config server = {.url = origin, .oauth = oauth};
    bool failed = true;
    for (long nth = 0; failed; nth++) {
        hc_error *error = NULL;
        countdown_start(&allocations, nth, false);
        hc_status status = sign_in_and_renew(&server, &error);
        failed = countdown_stop(&allocations);
        if (status != HC_OK && (!failed || status != HC_ERR_NO_MEMORY))
            fail_msg("allocation %ld: %s", nth, hc_error_message(error));
        hc_error_free(error);
        assert_ok(hc_oauth_logout(&server, hc_within(300, NULL), &test_error));
    }
    mhd->stop_daemon(daemon);
    hc_command removal = {.argv = (const char *const[]){"rm", "-r", folder, NULL}};
    hc_capture capture = {0};
    assert_ok(hc_process_capture(&removal, &capture, hc_within(300, NULL), &test_error));
    assert_int_equal(capture.exit_code, 0);
    hc_buffer_free(&capture.out);
    hc_buffer_free(&capture.err);
}

TEST(a_sign_in_survives_each_failed_allocation)
{
    sweep((hc_oauth_config){0});
}

TEST(client_credentials_survive_each_failed_allocation)
{
    sweep((hc_oauth_config){
        .uses_client_credentials = true, .client_id = "id", .client_secret = "secret"});
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_bearer_challenge_is_read),
        cmocka_unit_test(scopes_are_added_once_and_only_if_valid),
        cmocka_unit_test(a_remote_server_may_name_only_remote_https_addresses),
        cmocka_unit_test(a_sign_in_survives_each_failed_allocation),
        cmocka_unit_test(client_credentials_survive_each_failed_allocation),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
