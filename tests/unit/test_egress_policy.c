/* The allowlist and the host's proxy settings, without I/O: no address here is ever dialled. */
#include <stdio.h>
#include <string.h>

#include "egress/allowlist.h"
#include "egress/upstream.h"
#include "tests/support/check.h"

static hc_host host_of(const char *text)
{
    hc_host host;
    const char *fault = hc_host_parse(text, strlen(text), &host);
    if (fault)
        fail_msg("%s: %s", text, fault);
    return host;
}

static hc_allowlist *list_of(const char *entry)
{
    hc_allowlist *list;
    assert_ok(hc_allowlist_new(&entry, 1, &list, &test_error));
    return list;
}

TEST(spellings_of_a_host_have_one_normal_form)
{
    static const char *const cases[][2] = {
        {"Example.COM.", "example.com"},
        {"_a.xn--bcher-kva.example", "_a.xn--bcher-kva.example"},
        {"1.example", "1.example"},
        {"127.1", "127.0.0.1"},
        {"127.0.0.1.", "127.0.0.1"},
        {"0X7F000001", "127.0.0.1"},
        {"2130706433", "127.0.0.1"},
        {"0177.0.0.01", "127.0.0.1"},
        {"0", "0.0.0.0"},
        {"[::FFFF:7f00:1]", "127.0.0.1"},
        {"::ffff:127.0.0.1", "127.0.0.1"},
        {"[2001:DB8:0:0::01]", "2001:db8::1"},
    };
    for (size_t i = 0; i < HC_COUNT(cases); i++) {
        hc_host host = host_of(cases[i][0]);
        assert_string_equal(host.text, cases[i][1]);
    }
}

TEST(a_name_with_a_nul_or_of_too_many_bytes_is_refused)
{
    static const char hidden[] = "evil.test\0.example.com";
    hc_host host;
    assert_contains(hc_host_parse(hidden, sizeof hidden - 1, &host), "control character");
    char name[HC_HOST_SIZE];
    for (size_t i = 0; i < sizeof name; i++)
        name[i] = i % 64 == 63 ? '.' : 'a';
    assert_null(hc_host_parse(name, 253, &host));
    assert_contains(hc_host_parse(name, 254, &host), "longer than 253");
    name[63] = 'a';
    assert_contains(hc_host_parse(name, 64, &host), "longer than 63");
}

TEST(an_entry_lists_its_host_and_ports_and_no_others)
{
    static const struct {
        const char *entry, *host;
        uint16_t port;
        hc_host_listing listing;
    } cases[] = {
        {"example.com", "example.com", 80, HC_LISTED},
        {"EXAMPLE.com.", "example.COM", 443, HC_LISTED},
        {"example.com", "example.com", 8080, HC_LISTED_FOR_OTHER_PORTS},
        {"example.com", "www.example.com", 443, HC_NOT_LISTED},
        {"example.com", "example.com.evil.test", 443, HC_NOT_LISTED},
        {"example.com:8080", "example.com", 8080, HC_LISTED},
        {"example.com:8080", "example.com", 443, HC_LISTED_FOR_OTHER_PORTS},
        {"example.com:8080\r\n", "example.com", 8080, HC_LISTED},
        {"*.example.com", "a.example.com", 443, HC_LISTED},
        {" *.example.com\t", "a.example.com", 443, HC_LISTED},
        {"*.example.com:22", "a.b.example.com.", 22, HC_LISTED},
        {"*.example.com", "example.com", 443, HC_NOT_LISTED},
        {"*.example.com", "evilexample.com", 443, HC_NOT_LISTED},
        {"*.example.com", "a.example.com.evil.test", 443, HC_NOT_LISTED},
        {"127.1:8000", "::ffff:127.0.0.1", 8000, HC_LISTED},
        {"127.0.0.1", "localhost", 80, HC_NOT_LISTED},
        {"localhost", "127.0.0.1", 80, HC_NOT_LISTED},
        {"192.0.2.1", "64:ff9b::192.0.2.1", 80, HC_NOT_LISTED},
        {"2001:db8::1", "[2001:db8:0::1]", 443, HC_LISTED},
        {"[::1]:8000", "::1", 8000, HC_LISTED},
    };
    for (size_t i = 0; i < HC_COUNT(cases); i++) {
        hc_allowlist *list = list_of(cases[i].entry);
        hc_host host = host_of(cases[i].host);
        if (hc_allowlist_find(list, &host, cases[i].port) != cases[i].listing)
            fail_msg("%s and %s:%d", cases[i].entry, cases[i].host, cases[i].port);
        hc_allowlist_free(list);
    }
}

TEST(a_bad_entry_gets_a_message_that_names_the_cause)
{
    static const char *const cases[][2] = {
        {"https://example.org/simple", "\"https://example.org/simple\": it is a URL"},
        {"example.org/simple", "it has a path"},
        {"a.test,b.test", "it is a list"},
        {"a.test b.test", "it has a space"},
        {"a\r.test", "control character"},
        {" \r\n", "no host"},
        {"*", "unrestricted"},
        {"*:443", "unrestricted"},
        {"*example.com", "whole first part"},
        {"a.*.com", "whole first part"},
        {"*.*.com", "whole first part"},
        {"*.0.0.1", "not with an address"},
        {"*.", "no host"},
        {".example.com", "write *.example.com"},
        {"a..test", "is empty"},
        {"a.test..", "is empty"},
        {"", "no host"},
        {":80", "no host"},
        {"a.test:", "its port"},
        {"a.test:0", "its port"},
        {"a.test:65536", "its port"},
        {"a.test:4294967376", "its port"},
        {"a.test:https", "its port"},
        {"a.test:80-90", "its port"},
        {"a.test:*", "each port by itself"},
        {"10.0.0.0/8", "ranges of addresses"},
        {"fc00::/7", "ranges of addresses"},
        {"b\xc3\xbc.example", "xn--"},
        {"user:secret@a.test", "user name"},
        {"[fe80::1%eth0]:80", "zone id"},
        {"[a.test]", "not a valid IPv6"},
        {"1.2.3.256", "not a valid IPv4"},
        {"1.2.3.4.5", "not a valid IPv4"},
        {"a.0x1f", "not a valid IPv4"},
        {"a\\b.test", "only letters"},
    };
    for (size_t i = 0; i < HC_COUNT(cases); i++) {
        assert_fails(hc_allowlist_check_entry(cases[i][0], &test_error), HC_ERR_INVALID,
                     cases[i][1]);
        const char *entries[] = {"good.test", cases[i][0]};
        hc_allowlist *list;
        assert_fails(hc_allowlist_new(entries, 2, &list, &test_error), HC_ERR_INVALID, cases[i][1]);
    }
}

TEST(an_address_that_is_not_public_is_permitted_only_if_it_is_listed)
{
    static const char *const cases[][2] = {
        {"0.0.0.0", "unspecified"},
        {"::", "unspecified"},
        {"127.255.255.255", "loopback"},
        {"::1", "loopback"},
        {"::ffff:127.0.0.1", "loopback"},
        {"64:ff9b::7f00:1", "loopback"},
        {"2002:7f00:1::", "loopback"},
        {"10.255.0.1", "private"},
        {"172.16.0.0", "private"},
        {"172.31.255.255", "private"},
        {"192.168.1.1", "private"},
        {"fd00::1", "private"},
        {"fec0::1", "private"},
        {"64:ff9b::10.0.0.1", "private"},
        {"169.254.0.1", "link-local"},
        {"febf::1", "link-local"},
        {"100.64.0.0", "carrier-grade NAT"},
        {"100.127.255.255", "carrier-grade NAT"},
        {"224.0.0.1", "multicast"},
        {"ff02::1", "multicast"},
        {"255.255.255.255", "reserved"},
        {"::127.0.0.1", "reserved"},
        {"::ffff:0:127.0.0.1", "reserved"},
        {"64:ff9b:1::1", "reserved"},
        {"2001::1", "reserved"},
    };
    hc_allowlist *by_name = list_of("example.com");
    for (size_t i = 0; i < HC_COUNT(cases); i++) {
        hc_host host = host_of(cases[i][0]);
        hc_allowlist *by_address = list_of(cases[i][0]);
        assert_string_equal(hc_address_special_kind(&host.address), cases[i][1]);
        assert_false(hc_allowlist_permits_address(by_name, &host.address, 443));
        assert_true(hc_allowlist_permits_address(by_address, &host.address, 443));
        assert_false(hc_allowlist_permits_address(by_address, &host.address, 22));
        hc_allowlist_free(by_address);
    }
    static const char *const neighbours[] = {
        "9.255.255.255",  "11.0.0.0",    "100.63.255.255",     "100.128.0.0",
        "172.15.255.255", "172.32.0.0",  "223.255.255.255",    "2002:c000:201::1",
        "192.0.2.1",      "2001:db8::1", "64:ff9b::192.0.2.1",
    };
    for (size_t i = 0; i < HC_COUNT(neighbours); i++) {
        hc_host host = host_of(neighbours[i]);
        assert_true(hc_allowlist_permits_address(by_name, &host.address, 443));
    }
    hc_allowlist_free(by_name);
}

TEST(the_hosts_variables_choose_the_upstream_proxy)
{
    static const struct {
        const char *environment[4];
        const char *host;
        uint16_t port; /* a tunnel, unless it is 8080 */
        const char *chosen;
    } cases[] = {
        {{"http_proxy=http://p:1/", "https_proxy=s:2"}, "a.test", 8080, "p:1 -"},
        {{"http_proxy=http://p:1/", "https_proxy=s:2"}, "a.test", 443, "s:2 -"},
        {{"http_proxy=http://p:1/", "https_proxy=s:2"}, "a.test", 80, "p:1 -"},
        {{"http_proxy=p:1"}, "a.test", 443, "direct"},
        {{"HTTPS_PROXY=u:1", "https_proxy=l:1"}, "a.test", 443, "l:1 -"},
        {{"HTTP_PROXY= HTTP://[::1] ", "http_proxy="}, "a.test", 8080, "::1:80 -"},
        {{"HTTP_PROXY=p:1", "REQUEST_METHOD=GET"}, "a.test", 8080, "direct"},
        {{"ALL_PROXY=p:1"}, "a.test", 443, "p:1 -"},
        {{"all_proxy=socks5://x", "http_proxy=p", "https_proxy=p"}, "a.test", 443, "p:80 -"},
        {{"all_proxy=http://me:p%40ss@p:1"}, "a.test", 443, "p:1 bWU6cEBzcw=="},
        {{"all_proxy=http://me:p@ss@p:1"}, "a.test", 443, "p:1 bWU6cEBzcw=="},
        {{"all_proxy=me@p:1"}, "a.test", 443, "p:1 bWU6"},
        {{"all_proxy=p:1", "no_proxy=*"}, "a.test", 443, "direct"},
        {{"all_proxy=p:1", "NO_PROXY=<local>, A.test"}, "b.a.test", 443, "direct"},
        {{"all_proxy=p:1", "no_proxy=.a.test"}, "a.test", 443, "direct"},
        {{"all_proxy=p:1", "no_proxy=a.test"}, "ba.test", 443, "p:1 -"},
        {{"all_proxy=p:1", "no_proxy=a.test:444"}, "a.test", 443, "p:1 -"},
        {{"all_proxy=p:1", "no_proxy=*.a.test:443"}, "b.a.test", 443, "direct"},
        {{"all_proxy=p:1", "no_proxy=192.0.2.0/25"}, "192.0.2.127", 443, "direct"},
        {{"all_proxy=p:1", "no_proxy=192.0.2.0/25,0.0.0.0/33"}, "192.0.2.128", 443, "p:1 -"},
        {{"all_proxy=p:1", "no_proxy=localhost,::1"}, "::1", 443, "direct"},
    };
    for (size_t i = 0; i < HC_COUNT(cases); i++) {
        hc_upstreams upstreams;
        assert_ok(hc_upstreams_read(cases[i].environment, &upstreams, &test_error));
        hc_host host = host_of(cases[i].host);
        const hc_upstream *chosen =
            hc_upstreams_choose(&upstreams, &host, cases[i].port, cases[i].port != 8080);
        char text[2 * HC_HOST_SIZE] = "direct";
        if (chosen)
            snprintf(text, sizeof text, "%s:%d %s", chosen->host.text, chosen->port,
                     chosen->credentials ? chosen->credentials : "-");
        if (strcmp(text, cases[i].chosen) != 0)
            fail_msg("case %zu chose %s", i, text);
        hc_upstreams_free(&upstreams);
    }
}

TEST(an_upstream_proxy_that_cannot_be_used_is_an_error_without_its_password)
{
    static const char *const cases[][2] = {
        {"all_proxy=socks5h://me:secret@p:1080", "all_proxy: only http://"},
        {"HTTPS_PROXY=https://me:secret@p", "HTTPS_PROXY: only http://"},
        {"http_proxy=http://me:secret@p:port", "its port"},
        {"http_proxy=http://me:secret", "its port"},
    };
    for (size_t i = 0; i < HC_COUNT(cases); i++) {
        hc_upstreams upstreams;
        hc_error *error = NULL;
        const char *environment[] = {cases[i][0], NULL};
        assert_int_equal(hc_upstreams_read(environment, &upstreams, &error), HC_ERR_INVALID);
        assert_contains(hc_error_message(error), cases[i][1]);
        assert_null(strstr(hc_error_message(error), "secret"));
        hc_error_free(error);
        hc_upstreams_free(&upstreams);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_of_a_host_have_one_normal_form),
        cmocka_unit_test(a_name_with_a_nul_or_of_too_many_bytes_is_refused),
        cmocka_unit_test(an_entry_lists_its_host_and_ports_and_no_others),
        cmocka_unit_test(a_bad_entry_gets_a_message_that_names_the_cause),
        cmocka_unit_test(an_address_that_is_not_public_is_permitted_only_if_it_is_listed),
        cmocka_unit_test(the_hosts_variables_choose_the_upstream_proxy),
        cmocka_unit_test(an_upstream_proxy_that_cannot_be_used_is_an_error_without_its_password),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
