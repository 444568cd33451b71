#include "approval.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <termios.h>
#include <unistd.h>

#include "console.h"

enum {
    NAME_BYTES = 256,
    KEY_BYTES = 60,
    VALUE_BYTES = 400,
    SHOWN_ARGUMENTS = 12,
    REPLY_BYTES = 16
};

static const char choices[] = "Allow? [y] once, [a] always in this run, [N] no: ";

static int open_terminal(void)
{
    return open("/dev/tty", O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
}

/* Controls, and what is invisible or changes the direction of text. */
static bool is_deceptive(uint32_t code)
{
    static const uint32_t ranges[][2] = {
        {0, 0x1f},        {0x7f, 0x9f},     {0xad, 0xad},     {0x61c, 0x61c},
        {0x180e, 0x180e}, {0x200b, 0x200f}, {0x2028, 0x202e}, {0x2060, 0x206f},
        {0xfe00, 0xfe0f}, {0xfeff, 0xfeff}, {0xfff9, 0xfffb}, {0xe0000, 0xe0fff},
    };
    for (size_t i = 0; i < sizeof ranges / sizeof *ranges; i++)
        if (code >= ranges[i][0] && code <= ranges[i][1])
            return true;
    return false;
}

/* `text` is valid UTF-8. */
static void show_text(FILE *page, const char *text, size_t size, size_t most)
{
    size_t shown = 0;
    while (shown < size && shown < most) {
        const unsigned char *bytes = (const unsigned char *)text + shown;
        size_t length = 1U + (*bytes >= 0xc0) + (*bytes >= 0xe0) + (*bytes >= 0xf0);
        uint32_t code = length == 1 ? *bytes : *bytes & (0x7fU >> length);
        for (size_t i = 1; i < length; i++)
            code = code << 6 | (bytes[i] & 0x3fU);
        if (is_deceptive(code))
            (void)fprintf(page, "\\u%04x", (unsigned)code);
        else
            (void)fwrite(bytes, 1, length, page);
        shown += length;
    }
    if (shown < size)
        (void)fprintf(page, "... [cut: %zu more bytes]", size - shown);
}

static bool show_argument(FILE *page, const hc_value *arguments, size_t index)
{
    size_t size = 0;
    const char *key = hc_value_key_at(arguments, index, &size);
    (void)fputs("  ", page);
    show_text(page, key, size, KEY_BYTES);
    (void)fputs(" = ", page);
    char *json = NULL;
    if (hc_value_to_json(hc_value_at(arguments, index), &json, &size, NULL) != HC_OK)
        return false;
    show_text(page, json, size, VALUE_BYTES);
    (void)fputc('\n', page);
    hc_free(json);
    return true;
}

/* NULL means no memory. */
static char *describe(const hc_call *call)
{
    char *text = NULL;
    size_t size = 0;
    FILE *page = open_memstream(&text, &size);
    if (!page)
        return NULL;
    const char *name = hc_call_tool_name(call);
    (void)fputs("\nhostcall: the program asks to call ", page);
    show_text(page, name, strlen(name), NAME_BYTES);
    (void)fputc('\n', page);
    size_t count = hc_value_count(hc_call_arguments(call));
    bool whole = true;
    for (size_t i = 0; whole && i < count && i < SHOWN_ARGUMENTS; i++)
        whole = show_argument(page, hc_call_arguments(call), i);
    if (count > SHOWN_ARGUMENTS)
        (void)fprintf(page, "  [cut: %zu more arguments]\n", count - SHOWN_ARGUMENTS);
    whole = whole && !ferror(page);
    if (fclose(page) == 0 && whole)
        return text;
    free(text);
    return NULL;
}

/* False once the bound is reached. */
static bool await(int terminal, short events, hc_bound bound)
{
    struct pollfd watched[] = {{terminal, events, 0}, {hc_cancel_fd(bound.cancel), POLLIN, 0}};
    int64_t left = bound.deadline_ms - hc_now_ms();
    return left > 0 && poll(watched, 2, left < INT_MAX ? (int)left : INT_MAX) >= 0 &&
           !watched[1].revents;
}

static bool say(int terminal, const char *text, hc_bound bound)
{
    while (*text) {
        ssize_t written = write(terminal, text, strlen(text));
        if (written >= 0)
            text += written;
        else if (errno != EAGAIN || !await(terminal, POLLOUT, bound))
            return false;
    }
    return true;
}

static bool read_reply(int terminal, char reply[REPLY_BYTES], hc_bound bound)
{
    size_t size = 0;
    while (await(terminal, POLLIN, bound)) {
        char typed;
        ssize_t got = read(terminal, &typed, 1);
        if (got < 0 && errno == EAGAIN)
            continue;
        if (got <= 0)
            return false;
        if (typed == '\n' || typed == '\r') {
            reply[size] = '\0';
            return true;
        }
        if (typed != ' ' && size < REPLY_BYTES - 1)
            reply[size++] = typed;
    }
    return false;
}

static hc_answer converse(int terminal, const char *description, hc_bound bound)
{
    static const struct {
        const char *word;
        hc_answer answer;
    } replies[] = {
        {"y", HC_ALLOW}, {"yes", HC_ALLOW}, {"a", HC_ALLOW_FOR_RUN}, {"always", HC_ALLOW_FOR_RUN},
        {"n", HC_DENY},  {"no", HC_DENY},   {"", HC_DENY},
    };
    char reply[REPLY_BYTES];
    /* The program's output may have hidden text, or changed the character set. */
    bool shown = say(terminal, "\033[0m\033(B\017", bound) && say(terminal, description, bound);
    /* What was typed before the question is no answer to it. */
    while (shown && tcflush(terminal, TCIFLUSH) == 0 && say(terminal, choices, bound) &&
           read_reply(terminal, reply, bound))
        for (size_t i = 0; i < sizeof replies / sizeof *replies; i++)
            if (strcasecmp(reply, replies[i].word) == 0)
                return replies[i].answer;
    tcflush(terminal, TCIFLUSH);
    say(terminal, "\nhostcall: the question is withdrawn\n", bound);
    return HC_DENY;
}

static void ask(hc_question *question, void *user)
{
    (void)user;
    hc_answer answer = HC_DENY;
    const char *reason = "there is nobody to ask at the terminal";
    char *description = describe(hc_question_call(question));
    hc_bound bound = hc_question_bound(question);
    int terminal = open_terminal();
    if (!description || !bound.cancel) {
        reason = "the host has no memory to ask; try again";
    } else if (terminal >= 0 && tcgetpgrp(terminal) == getpgrp()) {
        console_hold();
        answer = converse(terminal, description, bound);
        console_release();
        reason = "the user did not allow it";
    }
    if (terminal >= 0)
        close(terminal);
    free(description);
    hc_question_answer(question, answer, reason);
}

void approval_ask_on_terminal(hc_run_options *options)
{
    int terminal = open_terminal();
    if (terminal < 0)
        return;
    close(terminal);
    hc_run_options_set_approver(options, ask, NULL, NULL);
}
