#include "mcp/client/roster.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/bound.h"
#include "base/lock.h"
#include "base/workers.h"
#include "mcp/client/oauth/store.h"
#include "mcp/client/tools.h"
#include "registry/catalog.h"

enum {
    FIRST_RETRY_MS = 500,
    LONGEST_RETRY_MS = 30000,
    NAMED_PATIENCE_MS = 30000,
    /* A condition variable cannot watch a cancel handle, so a wait looks at it this often. */
    WAIT_SLICE_MS = 50,
    REASON_BYTES = 1000
};

typedef enum member_state {
    STARTING,  /* for the first time */
    CURRENT,   /* its thread sleeps */
    RELISTING, /* it has said that its tools changed, or the user has signed in */
    FAILING    /* it is tried again and again, and nobody waits for it */
} member_state;

typedef struct member {
    struct member *next;
    hc_roster *roster;
    char *name;
    pthread_t thread;

    /* Its thread's own. Others may use `upstream` while the state is CURRENT. */
    hc_server_config config; /* until `upstream` takes it */
    hc_upstream *upstream;
    hc_buffer listed; /* as JSON */

    /* Under the roster's lock. */
    member_state state;
    int64_t since_ms;      /* when it began STARTING or RELISTING */
    uint64_t list_version; /* the upstream's, from before `listed` was asked for */
    hc_tool_list tools;
    hc_error *failure;      /* while it is FAILING */
    const char *url;        /* the upstream's, once there is one */
    uint64_t token_version; /* of its stored tokens, when that was last looked at */
    bool is_urgent;         /* the user has signed in since its latest attempt began */
} member;

struct hc_roster {
    hc_registry *base; /* the tools that never change; NULL until it is opened */
    member *members;   /* fixed once it is opened, as is the next */
    hc_buffer left_out;
    hc_cancel *closing;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    hc_registry *latest;
    bool is_outdated;
    hc_buffer refused; /* about the servers' tools that `latest` would not take */
};

static void write_absence(hc_buffer *text, const char *why)
{
    hc_buffer_puts(text, "- ");
    hc_buffer_append_printable(text, why, strlen(why), REASON_BYTES);
    hc_buffer_putc(text, '\n');
}

/* ---- A server's thread ---- */

static hc_status start_upstream(member *self, hc_bound bound, hc_error **error)
{
    uint64_t token_version = hc_token_store_version(self->config.url);
    hc_status status = hc_upstream_start(&self->config, bound, &self->upstream, error);
    if (status != HC_OK)
        return status;
    pthread_mutex_lock(&self->roster->lock);
    self->url = hc_upstream_config(self->upstream)->url;
    self->token_version = token_version;
    pthread_mutex_unlock(&self->roster->lock);
    return HC_OK;
}

static hc_status reach(member *self, hc_bound bound, uint64_t *version, hc_error **error)
{
    hc_status status = HC_OK;
    self->config.may_elicit = true;
    if (self->config.unresolved)
        status = self->config.unresolved->resolve(&self->config, bound, error);
    if (status == HC_OK && !self->upstream)
        status = start_upstream(self, bound, error);
    return status == HC_OK ? hc_upstream_follow(self->upstream, bound, version, error) : status;
}

/* Makes `listed` the server's tools, unless they are the same already. */
static hc_status adopt(member *self, const hc_value *listed, hc_error **error)
{
    hc_buffer json = {0};
    hc_tool_list tools = {0};
    hc_status status = hc_json_write(listed, (hc_json_format){0}, &json, error);
    bool differs = strcmp(hc_buffer_text(&json), hc_buffer_text(&self->listed)) != 0;
    if (status == HC_OK && differs)
        status = hc_upstream_offer(self->upstream, listed, &tools, error);
    if (status == HC_OK && differs) {
        hc_buffer_free(&self->listed);
        self->listed = hc_buffer_move(&json);
        pthread_mutex_lock(&self->roster->lock);
        hc_tool_list old = self->tools;
        self->tools = tools;
        tools = old;
        self->roster->is_outdated = true;
        pthread_mutex_unlock(&self->roster->lock);
    }
    hc_tool_list_clear(&tools);
    hc_buffer_free(&json);
    return status;
}

static hc_status fetch_tools(member *self, uint64_t *version, hc_error **error)
{
    hc_bound bound = {INT64_MAX, self->roster->closing};
    hc_status status = reach(self, bound, version, error);
    if (status != HC_OK)
        return status;
    hc_value *listed = hc_value_new_object();
    status =
        listed ? hc_upstream_list(self->upstream, bound, listed, error) : hc_fail_memory(error);
    if (status == HC_OK)
        status = adopt(self, listed, error);
    hc_value_free(listed);
    return status;
}

/* Takes `failure`, which is NULL after a success. The user hears of each reason once. */
static void settle(member *self, uint64_t version, hc_error *failure)
{
    hc_roster *roster = self->roster;
    hc_error *last = self->failure;
    bool is_news = !last || (failure && strcmp(hc_error_message(last), hc_error_message(failure)));
    if (failure && is_news && !hc_cancel_requested(roster->closing))
        hc_log(HC_LOG_WARNING, "%s; hostcall goes on without it, and will try it again",
               hc_error_message(failure));
    else if (last && !failure)
        hc_log(HC_LOG_WARNING, "server \"%s\" works now", self->name);
    pthread_mutex_lock(&roster->lock);
    self->failure = failure;
    self->list_version = version;
    self->state = !failure ? CURRENT : self->is_urgent ? RELISTING : FAILING;
    pthread_cond_broadcast(&roster->changed);
    pthread_mutex_unlock(&roster->lock);
    hc_error_free(last);
}

static void sleep_while_current(member *self)
{
    hc_roster *roster = self->roster;
    pthread_mutex_lock(&roster->lock);
    while (self->state == CURRENT && !hc_cancel_requested(roster->closing))
        pthread_cond_wait(&roster->changed, &roster->lock);
    pthread_mutex_unlock(&roster->lock);
}

static void sleep_while_failing(member *self, int64_t pause_ms)
{
    hc_roster *roster = self->roster;
    int64_t until_ms = hc_now_ms() + pause_ms;
    struct timespec until = {until_ms / 1000, until_ms % 1000 * 1000000};
    pthread_mutex_lock(&roster->lock);
    while (self->state == FAILING && hc_now_ms() < until_ms &&
           !hc_cancel_requested(roster->closing))
        pthread_cond_timedwait(&roster->changed, &roster->lock, &until);
    self->is_urgent = false;
    pthread_mutex_unlock(&roster->lock);
}

static void *keep_listed(void *argument)
{
    member *self = argument;
    hc_cancel *closing = self->roster->closing;
    int64_t pause_ms = FIRST_RETRY_MS;
    while (!hc_cancel_requested(closing)) {
        hc_error *failure = NULL;
        uint64_t version = 0;
        hc_status status = fetch_tools(self, &version, &failure);
        if (status == HC_OK) {
            settle(self, version, NULL);
            pause_ms = FIRST_RETRY_MS;
            sleep_while_current(self);
        } else {
            hc_error_context(&failure, status, "server \"%s\"", self->name);
            settle(self, version, failure);
            sleep_while_failing(self, pause_ms);
            pause_ms = pause_ms < LONGEST_RETRY_MS / 2 ? 2 * pause_ms : LONGEST_RETRY_MS;
        }
    }
    return NULL;
}

/* ---- The roster's life ---- */

static void free_member(member *self)
{
    hc_tool_list_clear(&self->tools);
    hc_upstream_free(self->upstream);
    hc_server_config_free(&self->config);
    hc_buffer_free(&self->listed);
    hc_error_free(self->failure);
    free(self->name);
    free(self);
}

void hc_roster_free(hc_roster *roster)
{
    if (!roster)
        return;
    pthread_mutex_lock(&roster->lock);
    hc_cancel_request(roster->closing);
    pthread_cond_broadcast(&roster->changed);
    pthread_mutex_unlock(&roster->lock);
    for (member *next, *at = roster->members; at; at = next) {
        next = at->next;
        pthread_join(at->thread, NULL);
        free_member(at);
    }
    hc_registry_free(roster->latest);
    hc_registry_free(roster->base);
    hc_buffer_free(&roster->left_out);
    hc_buffer_free(&roster->refused);
    hc_cancel_free(roster->closing);
    pthread_cond_destroy(&roster->changed);
    pthread_mutex_destroy(&roster->lock);
    free(roster);
}

static void release_roster(void *roster)
{
    hc_roster_free(roster);
}

/* The one that travels with the registry, which is made if there is none. NULL if that fails. */
static hc_roster *roster_of(hc_registry *registry)
{
    hc_roster *roster = hc_registry_attachment(registry);
    if (roster)
        return roster;
    roster = malloc(sizeof *roster);
    if (!roster)
        return NULL;
    *roster = (hc_roster){.closing = hc_cancel_new(), .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&roster->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    if (!roster->closing) {
        hc_roster_free(roster);
        return NULL;
    }
    hc_registry_attach(registry, roster, release_roster);
    return roster;
}

hc_status hc_roster_add(hc_registry *registry, hc_server_config *config, hc_error **error)
{
    hc_roster *roster = roster_of(registry);
    if (!roster)
        return hc_fail_exhausted(error);
    member *added = malloc(sizeof *added);
    if (!added)
        return hc_fail_memory(error);
    *added = (member){
        .roster = roster, .name = strdup(config->name), .config = *config, .since_ms = hc_now_ms()};
    hc_status status = added->name ? hc_thread_start(keep_listed, added, &added->thread, error)
                                   : hc_fail_memory(error);
    if (status != HC_OK) {
        free(added->name);
        free(added);
        return status;
    }
    *config = (hc_server_config){0};
    member **link = &roster->members;
    while (*link)
        link = &(*link)->next;
    *link = added;
    return HC_OK;
}

hc_status hc_roster_leave_out(hc_registry *registry, const char *why, hc_error **error)
{
    hc_roster *roster = roster_of(registry);
    if (!roster)
        return hc_fail_exhausted(error);
    hc_log(HC_LOG_WARNING, "%s; hostcall goes on without it until it is restarted", why);
    write_absence(&roster->left_out, why);
    return roster->left_out.failed ? hc_fail_memory(error) : HC_OK;
}

hc_status hc_roster_open(hc_registry *registry, hc_roster **roster, hc_error **error)
{
    *roster = roster_of(registry);
    if (!*roster) {
        hc_registry_free(registry);
        return hc_fail_exhausted(error);
    }
    hc_registry_attach(registry, NULL, NULL);
    hc_registry_aggregate(registry);
    (*roster)->base = registry;
    (*roster)->latest = hc_registry_retain(registry);
    return HC_OK;
}

/* ---- The tools of now ---- */

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || (unsigned char)byte >= 0x80;
}

/* Wrappers spell "my-db" as my_db, and models mix up the case, so case and punctuation do not
 * count. */
static bool names_server(const char *program, const char *name)
{
    for (const char *start = program; start && *start; start++) {
        if (!is_word_byte(*start) || (start > program && is_word_byte(start[-1])))
            continue;
        const char *at = start;
        const char *wanted = name;
        for (; *wanted; wanted++) {
            if (!is_word_byte(*wanted))
                at += at > start && *at && !is_word_byte(*at);
            else if (tolower((unsigned char)*at) == tolower((unsigned char)*wanted))
                at++;
            else
                break;
        }
        if (!*wanted && (!is_word_byte(*at) || !is_word_byte(wanted[-1])))
            return true;
    }
    return false;
}

static bool is_fetching(const member *self)
{
    return self->state == STARTING || self->state == RELISTING;
}

static void await_lists(hc_roster *roster, int64_t patience_ms, const char *program,
                        hc_cancel *cancel)
{
    HC_ASSERT_LOCKED(&roster->lock);
    for (const member *at = roster->members; at; at = at->next) {
        if (!is_fetching(at))
            continue;
        int64_t until_ms =
            at->since_ms + (names_server(program, at->name) ? NAMED_PATIENCE_MS : patience_ms);
        while (is_fetching(at) && hc_now_ms() < until_ms && !hc_cancel_requested(cancel)) {
            int64_t slice_ms = hc_now_ms() + WAIT_SLICE_MS;
            struct timespec slice = {slice_ms / 1000, slice_ms % 1000 * 1000000};
            pthread_cond_timedwait(&roster->changed, &roster->lock, &slice);
        }
    }
}

/* After a sign-in, the next program should not have to wait out the back-off. */
static bool notice_sign_in(member *self)
{
    uint64_t version = hc_token_store_version(self->url);
    self->is_urgent = version != self->token_version;
    self->token_version = version;
    return self->is_urgent;
}

void hc_roster_await(hc_roster *roster, int64_t patience_ms, const char *program, hc_cancel *cancel)
{
    pthread_mutex_lock(&roster->lock);
    /* A list that is on its way may be older than the last change. */
    await_lists(roster, patience_ms, program, cancel);
    /* Lists are fetched only here, so a server that announces changes without end costs little. */
    for (member *at = roster->members; at; at = at->next) {
        if (at->state == CURRENT ? hc_upstream_list_version(at->upstream) != at->list_version
                                 : at->state == FAILING && notice_sign_in(at)) {
            at->state = RELISTING;
            at->since_ms = hc_now_ms();
            pthread_cond_broadcast(&roster->changed);
        }
    }
    await_lists(roster, patience_ms, program, cancel);
    pthread_mutex_unlock(&roster->lock);
}

/* A tool that the registry refuses, as for a name that is taken, costs only itself. */
static hc_status add_tools(hc_registry *registry, const member *server, hc_buffer *refused)
{
    bool has_told = false;
    for (size_t i = 0; i < server->tools.count; i++) {
        hc_error *cause = NULL;
        hc_status status =
            hc_registry_add(registry, hc_tool_retain(server->tools.tools[i]), &cause);
        if (status != HC_OK && status != HC_ERR_NO_MEMORY && !has_told) {
            hc_error_context(&cause, status, "server \"%s\"", server->name);
            hc_log(HC_LOG_WARNING, "%s", hc_error_message(cause));
            write_absence(refused, hc_error_message(cause));
            has_told = true;
        }
        hc_error_free(cause);
        if (status == HC_ERR_NO_MEMORY)
            return status;
    }
    return HC_OK;
}

static hc_status renew(hc_roster *roster, hc_error **error)
{
    HC_ASSERT_LOCKED(&roster->lock);
    hc_registry *next = hc_registry_extend(roster->base);
    hc_status status = next ? HC_OK : HC_ERR_NO_MEMORY;
    hc_buffer_free(&roster->refused);
    for (const member *at = roster->members; status == HC_OK && at; at = at->next)
        status = add_tools(next, at, &roster->refused);
    if (status != HC_OK) {
        hc_registry_free(next);
        return hc_fail_memory(error);
    }
    hc_registry_aggregate(next);
    hc_registry_free(roster->latest);
    roster->latest = next;
    roster->is_outdated = false;
    return HC_OK;
}

hc_status hc_roster_registry(hc_roster *roster, hc_registry **registry, hc_error **error)
{
    pthread_mutex_lock(&roster->lock);
    hc_status status = roster->is_outdated ? renew(roster, error) : HC_OK;
    *registry = status == HC_OK ? hc_registry_retain(roster->latest) : NULL;
    pthread_mutex_unlock(&roster->lock);
    return status;
}

/* ---- For a model ---- */

void hc_roster_write_absences(hc_roster *roster, const char *program, hc_buffer *text)
{
    hc_buffer lines = {0};
    pthread_mutex_lock(&roster->lock);
    for (const member *at = roster->members; at; at = at->next) {
        if (program && !names_server(program, at->name))
            continue;
        if (at->state == STARTING)
            hc_buffer_printf(&lines, "- server \"%s\" is still starting\n", at->name);
        else if (at->state == FAILING)
            write_absence(&lines, hc_error_message(at->failure));
    }
    if (lines.size)
        hc_buffer_printf(text,
                         "These servers are unavailable for now; once one works, search_tools has "
                         "its tools:\n%s",
                         hc_buffer_text(&lines));
    if (!program && roster->left_out.size + roster->refused.size > 0)
        hc_buffer_printf(text, "These are left out until the user mends them:\n%s%s",
                         hc_buffer_text(&roster->left_out), hc_buffer_text(&roster->refused));
    pthread_mutex_unlock(&roster->lock);
    text->failed |= lines.failed;
    hc_buffer_free(&lines);
}
