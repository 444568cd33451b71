#include "tests/support/private_network.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/process.h"
#include "sandbox/call.h"
#include "tests/support/check.h"
#include "tests/support/flawed_backend.h"

enum { HTTP_PORT = 80, REQUEST_BYTES = 4096, PATIENCE_SECONDS = 300 };

typedef struct server {
    int listener;
    int connections;
    pthread_t thread;
} server;

static server servers[2];

static bool write_text(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    bool written = fd >= 0 && write(fd, text, strlen(text)) > 0;
    hc_descriptor_close(&fd);
    return written;
}

int enter_user_namespace(void **state)
{
    (void)state;
    char *users = hc_format("0 %u 1", geteuid());
    char *groups = hc_format("0 %u 1", getegid());
    bool entered = unshare(CLONE_NEWUSER) == 0 && write_text("/proc/self/setgroups", "deny") &&
                   write_text("/proc/self/uid_map", users) &&
                   write_text("/proc/self/gid_map", groups);
    free(users);
    free(groups);
    if (!entered)
        perror("cannot enter a user namespace");
    return entered ? 0 : -1;
}

static void answer(int client)
{
    char request[REQUEST_BYTES] = "";
    size_t size = 0;
    for (ssize_t got = 1; got > 0 && !strstr(request, "\r\n\r\n"); size += (size_t)got)
        got = read(client, request + size, sizeof request - 1 - size);
    const char *response = strstr(request, " /moved ")
                               ? "HTTP/1.0 302 Found\r\nLocation: http://" SECOND_HOST "/\r\n\r\n"
                               : "HTTP/1.0 200 OK\r\n\r\n";
    hc_write_quietly(client, response, strlen(response));
}

static void *serve(void *argument)
{
    server *self = argument;
    for (int client; (client = accept4(self->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        self->connections++;
        answer(client);
        close(client);
    }
    return NULL;
}

static void start_server(server *self, const char *host)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(HTTP_PORT)};
    assert_int_equal(inet_pton(AF_INET, host, &address.sin_addr), 1);
    *self = (server){.listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    assert_int_equal(bind(self->listener, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(self->listener, SOMAXCONN), 0);
    assert_int_equal(pthread_create(&self->thread, NULL, serve, self), 0);
}

void run_ip(const char *commands)
{
    hc_command command = {.argv = (const char *[]){"/bin/sh", "-c", "ip -batch -", NULL},
                          .environment = (const char *[]){"PATH=/usr/sbin:/sbin:/usr/bin", NULL}};
    hc_capture capture = {
        .input = commands, .input_size = strlen(commands), .max_err = REQUEST_BYTES};
    assert_ok(
        hc_process_capture(&command, &capture, hc_within(PATIENCE_SECONDS, NULL), &test_error));
    if (capture.exit_code != 0)
        fail_msg("ip failed: %s", hc_buffer_text(&capture.err));
    hc_buffer_free(&capture.out);
    hc_buffer_free(&capture.err);
}

hc_sandbox *allowlist_sandbox_new(const char *const *allowlist)
{
    assert_int_equal(unshare(CLONE_NEWNET), 0);
    run_ip("link set lo up\naddress add " FIRST_HOST " dev lo\naddress add " SECOND_HOST
           " dev lo\n");
    start_server(&servers[0], FIRST_HOST);
    start_server(&servers[1], SECOND_HOST);

    hc_buffer rules = {0};
    for (; *allowlist; allowlist++)
        hc_buffer_printf(&rules, "rule add priority 1 to %s lookup local\n", *allowlist);
    hc_buffer_puts(&rules, "rule add priority 2 prohibit\nrule delete priority 0\n");
    run_ip(rules.data);
    hc_buffer_free(&rules);

    hc_sandbox *sandbox = flawed_sandbox_new(FLAWLESS, true);
    sandbox->claims.egress = HC_EGRESS_ALLOWLIST;
    return sandbox;
}

int private_network_close(void)
{
    for (size_t i = 0; i < HC_COUNT(servers); i++) {
        shutdown(servers[i].listener, SHUT_RDWR);
        pthread_join(servers[i].thread, NULL);
        close(servers[i].listener);
    }
    return servers[1].connections;
}
