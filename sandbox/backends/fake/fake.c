/* A fake's scripted replies, and its records of commands and programs. */
#include "sandbox/backends/fake/fake.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/lock.h"

typedef struct rule {
    struct rule *next;
    char *substring;
    hc_status status;
    int exit_code;
    char *out;
    char *err;
} rule;

typedef struct text_list {
    char **texts;
    size_t count;
} text_list;

struct hc_fake {
    atomic_int refcount; /* held by the test, and by each sandbox and backend made from the fake */
    pthread_mutex_t lock;
    rule *rules; /* only ever appended to, so a rule may be read after the lock is released */
    text_list records[HC_FAKE_RECORDS];
};

hc_fake *hc_fake_new(void)
{
    hc_fake *fake = calloc(1, sizeof *fake);
    if (!fake)
        return NULL;
    atomic_init(&fake->refcount, 1);
    pthread_mutex_init(&fake->lock, NULL);
    return fake;
}

hc_fake *hc_fake_retain(hc_fake *fake)
{
    atomic_fetch_add(&fake->refcount, 1);
    return fake;
}

static void free_rules(rule *first)
{
    for (rule *next = NULL; first; first = next) {
        next = first->next;
        free(first->substring);
        free(first->out);
        free(first->err);
        free(first);
    }
}

void hc_fake_free(hc_fake *fake)
{
    if (!fake || atomic_fetch_sub(&fake->refcount, 1) != 1)
        return;
    free_rules(fake->rules);
    for (size_t record = 0; record < HC_FAKE_RECORDS; record++) {
        for (size_t i = 0; i < fake->records[record].count; i++)
            free(fake->records[record].texts[i]);
        free(fake->records[record].texts);
    }
    pthread_mutex_destroy(&fake->lock);
    free(fake);
}

static hc_status add_rule(hc_fake *fake, const char *substring, rule answer, const char *out,
                          const char *err, hc_error **error)
{
    if (!substring)
        return hc_fail(error, HC_ERR_INVALID, "a rule needs a substring; \"\" matches everything");
    rule *added = fake ? malloc(sizeof *added) : NULL;
    if (!added)
        return hc_fail_memory(error);
    *added = answer;
    added->substring = strdup(substring);
    added->out = strdup(out ? out : "");
    added->err = strdup(err ? err : "");
    if (!added->substring || !added->out || !added->err) {
        free_rules(added);
        return hc_fail_memory(error);
    }
    pthread_mutex_lock(&fake->lock);
    rule **last = &fake->rules;
    while (*last)
        last = &(*last)->next;
    *last = added;
    pthread_mutex_unlock(&fake->lock);
    return HC_OK;
}

hc_status hc_fake_reply(hc_fake *fake, const char *substring, int exit_code, const char *out,
                        const char *err, hc_error **error)
{
    return add_rule(fake, substring, (rule){.exit_code = exit_code}, out, err, error);
}

hc_status hc_fake_fail(hc_fake *fake, const char *substring, hc_status status, hc_error **error)
{
    if (status == HC_OK)
        return hc_fail(error, HC_ERR_INVALID, "HC_OK is not a failure; use hc_fake_reply");
    return add_rule(fake, substring, (rule){.status = status}, NULL, NULL, error);
}

static bool add_record(hc_fake *fake, hc_fake_record record, const char *text)
{
    HC_ASSERT_LOCKED(&fake->lock);
    text_list *list = &fake->records[record];
    char **texts = reallocarray(list->texts, list->count + 1, sizeof *texts);
    if (!texts)
        return false;
    list->texts = texts;
    texts[list->count] = strdup(text);
    if (!texts[list->count])
        return false;
    list->count++;
    return true;
}

hc_status hc_fake_answer(hc_fake *fake, hc_fake_record record, hc_exec *exec, hc_error **error)
{
    pthread_mutex_lock(&fake->lock);
    bool recorded = add_record(fake, record, exec->script);
    const rule *match = fake->rules;
    while (match && !strstr(exec->script, match->substring))
        match = match->next;
    pthread_mutex_unlock(&fake->lock);
    if (!recorded)
        return hc_fail_memory(error);
    if (!match)
        return HC_OK;
    if (match->status != HC_OK)
        return hc_fail(error, match->status, "the fake is scripted to fail on \"%s\"",
                       match->substring);
    exec->exit_code = match->exit_code;
    hc_status status = hc_reply_append(exec->out, match->out, strlen(match->out));
    return status == HC_OK ? hc_reply_append(exec->err, match->err, strlen(match->err)) : status;
}

static const char *recorded_text(hc_fake *fake, hc_fake_record record, size_t index)
{
    pthread_mutex_lock(&fake->lock);
    const text_list *list = &fake->records[record];
    const char *text = index < list->count ? list->texts[index] : NULL;
    pthread_mutex_unlock(&fake->lock);
    return text;
}

const char *hc_fake_command(hc_fake *fake, size_t index)
{
    return recorded_text(fake, HC_FAKE_COMMANDS, index);
}

const char *hc_fake_program(hc_fake *fake, size_t index)
{
    return recorded_text(fake, HC_FAKE_PROGRAMS, index);
}
