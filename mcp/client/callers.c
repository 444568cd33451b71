#include "mcp/client/callers.h"

#include <stdlib.h>

#include "base/lock.h"
#include "base/workers.h"
#include "mcp/client/input.h"
#include "mcp/client/wire.h"
#include "registry/call/elicitor.h"

enum {
    MAX_QUESTIONS_PER_CALL = 64,
    SEND_SECONDS = 10,
    /* For how many of its timeouts a server may go on with a call that it was told to cancel. */
    ABANDONED_TIMEOUTS = 10
};

typedef struct hc_server_question {
    hc_wire *wire;
    const hc_server_config *config;
    hc_caller *caller;
    bool is_certain; /* that this call caused it, and not another of the same person */
    hc_rpc_message request;
    hc_cancel *withdrawn;
    pthread_t thread;
    LIST_ENTRY(hc_server_question) in_caller;
} question;

static uint64_t audience_of(const hc_caller *caller)
{
    return hc_call_elicitor(caller->call)->audience;
}

static void free_question(question *self)
{
    hc_rpc_message_free(&self->request);
    hc_cancel_free(self->withdrawn);
    free(self);
}

void hc_callers_enter(hc_callers *callers, hc_caller *caller)
{
    pthread_mutex_lock(&callers->lock);
    LIST_INSERT_HEAD(&callers->in_flight, caller, in_wire);
    pthread_mutex_unlock(&callers->lock);
}

static void forget_expired(hc_callers *callers)
{
    HC_ASSERT_LOCKED(&callers->lock);
    int64_t now_ms = hc_now_ms();
    for (size_t i = callers->abandoned_count; i-- > 0;)
        if (callers->abandoned[i].expires_ms <= now_ms)
            callers->abandoned[i] = callers->abandoned[--callers->abandoned_count];
    if (callers->overflow_expires_ms <= now_ms)
        callers->overflow = HC_ABANDONED_BY_NONE;
}

static void note_abandoned(hc_callers *callers, const hc_caller *caller)
{
    HC_ASSERT_LOCKED(&callers->lock);
    forget_expired(callers);
    uint64_t audience = audience_of(caller);
    int64_t expires_ms = hc_within(ABANDONED_TIMEOUTS * caller->timeout_seconds, NULL).deadline_ms;
    if (callers->abandoned_count < HC_MAX_ABANDONED_CALLS) {
        callers->abandoned[callers->abandoned_count++] =
            (hc_abandoned_call){caller->request_id, audience, expires_ms};
        return;
    }
    callers->overflow_expires_ms = expires_ms;
    if (callers->overflow == HC_ABANDONED_BY_NONE) {
        callers->overflow = HC_ABANDONED_BY_ONE;
        callers->overflow_by = audience;
    } else if (callers->overflow_by != audience) {
        callers->overflow = HC_ABANDONED_BY_SEVERAL;
    }
}

static bool another_has_abandoned(const hc_callers *callers, uint64_t audience)
{
    for (size_t i = 0; i < callers->abandoned_count; i++)
        if (callers->abandoned[i].audience != audience)
            return true;
    return callers->overflow == HC_ABANDONED_BY_SEVERAL ||
           (callers->overflow == HC_ABANDONED_BY_ONE && callers->overflow_by != audience);
}

void hc_callers_note_response(hc_callers *callers, int64_t request_id)
{
    pthread_mutex_lock(&callers->lock);
    for (hc_caller *each = LIST_FIRST(&callers->in_flight); each; each = LIST_NEXT(each, in_wire))
        each->is_answered |= each->request_id == request_id;
    for (size_t i = 0; i < callers->abandoned_count; i++)
        if (callers->abandoned[i].request_id == request_id)
            callers->abandoned[i] = callers->abandoned[--callers->abandoned_count];
    pthread_mutex_unlock(&callers->lock);
}

void hc_callers_leave(hc_callers *callers, hc_caller *caller, bool is_over)
{
    pthread_mutex_lock(&callers->lock);
    LIST_REMOVE(caller, in_wire);
    if (!is_over && !caller->is_answered)
        note_abandoned(callers, caller);
    bool others_wait = !LIST_EMPTY(&callers->in_flight);
    pthread_mutex_unlock(&callers->lock);
    for (question *each = LIST_FIRST(&caller->questions); each; each = LIST_NEXT(each, in_caller))
        if (each->is_certain || !others_wait || !is_over)
            hc_cancel_request(each->withdrawn);
    for (question *each = LIST_FIRST(&caller->questions), *next; each; each = next) {
        next = LIST_NEXT(each, in_caller);
        pthread_join(each->thread, NULL);
        free_question(each);
    }
}

/* The oldest of the calls with the fewest open questions, or NULL if the person is in doubt. */
static hc_caller *choose_caller(const hc_callers *callers)
{
    HC_ASSERT_LOCKED(&callers->lock);
    hc_caller *chosen = LIST_FIRST(&callers->in_flight);
    if (!chosen || another_has_abandoned(callers, audience_of(chosen)))
        return NULL;
    for (hc_caller *each = chosen; each; each = LIST_NEXT(each, in_wire)) {
        if (audience_of(each) != audience_of(chosen))
            return NULL;
        if (each->open_questions <= chosen->open_questions)
            chosen = each;
    }
    return chosen;
}

static void *ask_and_respond(void *argument)
{
    question *self = argument;
    hc_wire *wire = self->wire;
    hc_value *result =
        hc_input_elicit(self->config, self->caller->call, self->request.params, self->withdrawn);
    pthread_mutex_lock(&wire->callers.lock);
    self->caller->open_questions--;
    pthread_mutex_unlock(&wire->callers.lock);
    hc_value *response = hc_rpc_new_result(self->request.id, result);
    if (!response)
        response = hc_rpc_new_error(self->request.id, HC_RPC_INTERNAL_ERROR, "out of memory", NULL);
    hc_wire_request message = {.message = response, .version = self->caller->version};
    if (response)
        (void)wire->ops->notify(wire, &message, hc_within(SEND_SECONDS, NULL), NULL);
    hc_value_free(response);
    return NULL;
}

static bool has_room(const hc_caller *caller)
{
    size_t count = 0;
    for (question *each = LIST_FIRST(&caller->questions); each; each = LIST_NEXT(each, in_caller))
        count++;
    return count < MAX_QUESTIONS_PER_CALL;
}

/* Takes `self` if it returns true. */
static bool start(hc_callers *callers, question *self)
{
    HC_ASSERT_LOCKED(&callers->lock);
    forget_expired(callers);
    hc_caller *caller = self->caller ? self->caller : choose_caller(callers);
    if (!caller && !LIST_EMPTY(&callers->in_flight))
        hc_log(
            HC_LOG_WARNING,
            "server \"%s\" asks a question that may be meant for another client, so it is declined",
            self->config->name);
    if (!caller || !has_room(caller))
        return false;
    self->is_certain = self->caller || !LIST_NEXT(LIST_FIRST(&callers->in_flight), in_wire);
    self->caller = caller;
    if (hc_thread_start(ask_and_respond, self, &self->thread, NULL) != HC_OK)
        return false;
    LIST_INSERT_HEAD(&caller->questions, self, in_caller);
    caller->open_questions++;
    return true;
}

bool hc_callers_pass_on(hc_wire *wire, const hc_server_config *config,
                        const hc_rpc_message *request, hc_caller *caller)
{
    question *self = malloc(sizeof *self);
    if (!self)
        return false;
    *self = (question){.wire = wire,
                       .config = config,
                       .caller = caller,
                       .request = hc_rpc_classify(hc_value_copy(request->document)),
                       .withdrawn = hc_cancel_new()};
    pthread_mutex_lock(&wire->callers.lock);
    bool started = self->request.document && self->withdrawn && start(&wire->callers, self);
    pthread_mutex_unlock(&wire->callers.lock);
    if (!started)
        free_question(self);
    return started;
}
