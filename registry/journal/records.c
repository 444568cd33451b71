/* What each type of record holds. */
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "base/json.h"
#include "registry/call/call.h"
#include "registry/journal/journal.h"

enum { MAX_NAME_BYTES = 256 };

static int64_t microseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void add_text(hc_buffer *record, const char *key, const char *text, size_t size)
{
    hc_value *value = hc_value_new_string_lossy(text ? text : "", size);
    hc_buffer_printf(record, ",\"%s\":", key);
    if (!value || hc_json_write(value, (hc_json_format){.ascii = true}, record, NULL) != HC_OK)
        record->failed = true;
    hc_value_free(value);
}

static void add_payload(hc_buffer *record, const hc_journal *journal, const char *key,
                        const hc_value *value)
{
    if (!value)
        return;
    hc_buffer json = {0};
    /* The record is one level more, and must still be readable. */
    hc_json_format format = {.max_nesting = HC_MAX_NESTING - 1, .ascii = true};
    bool fits = hc_json_write(value, format, &json, NULL) == HC_OK;
    if (!fits) {
        hc_buffer_free(&json);
        if (hc_json_write(value, (hc_json_format){.ascii = true}, &json, NULL) != HC_OK)
            record->failed = true;
    }
    hc_digest digest = hc_digest_of(hc_buffer_text(&json), json.size);
    hc_buffer_printf(record, ",\"%s_size\":%zu,\"%s_digest\":\"%s\"", key, json.size, key,
                     digest.hex);
    if (fits && json.size <= HC_MAX_PAYLOAD_SIZE && hc_journal_keeps_payloads(journal))
        hc_buffer_printf(record, ",\"%s\":%s", key, hc_buffer_text(&json));
    hc_buffer_free(&json);
}

static hc_buffer begin_record(const hc_ledger *ledger, const char *type)
{
    hc_buffer record = {0};
    hc_buffer_printf(&record,
                     HC_RECORD_OPENING "\"type\":\"%s\",\"run\":\"%s\",\"time_us\":%" PRId64
                                       ",\"elapsed_us\":%" PRId64,
                     type, ledger->run_id, microseconds(CLOCK_REALTIME),
                     microseconds(CLOCK_MONOTONIC) - ledger->journal_began_us);
    return record;
}

static hc_buffer begin_call_record(const hc_call *call, const char *type)
{
    hc_buffer record = begin_record(call->ledger, type);
    size_t size = 0;
    const char *name = hc_value_string(hc_value_get(call->request.document, "name"), &size);
    hc_buffer_printf(&record, ",\"call\":%" PRIu64, call->number);
    add_text(&record, "tool", name, size < MAX_NAME_BYTES ? size : MAX_NAME_BYTES);
    return record;
}

hc_status hc_journal_start_run(hc_journal *journal, hc_ledger *ledger, hc_error **error)
{
    if (!journal)
        return HC_OK;
    ledger->journal = hc_journal_retain(journal);
    ledger->journal_began_us = microseconds(CLOCK_MONOTONIC);
    hc_buffer record = begin_record(ledger, "start");
    if (ledger->config.tenant)
        add_text(&record, "tenant", ledger->config.tenant, strlen(ledger->config.tenant));
    return hc_journal_append(journal, &record, error);
}

hc_status hc_journal_end_run(hc_ledger *ledger, const char *status, int exit_code,
                             uint64_t egress_omitted, hc_error **error)
{
    if (!ledger->journal)
        return HC_OK;
    hc_buffer record = begin_record(ledger, "end");
    hc_buffer_printf(&record, ",\"status\":\"%s\"", status);
    if (exit_code >= 0)
        hc_buffer_printf(&record, ",\"exit_code\":%d", exit_code);
    if (egress_omitted)
        hc_buffer_printf(&record, ",\"egress_omitted\":%" PRIu64, egress_omitted);
    hc_status appended = hc_journal_append(ledger->journal, &record, error);
    return appended == HC_OK ? hc_journal_sync(ledger->journal, error) : appended;
}

bool hc_journal_egress(hc_ledger *ledger, const hc_value *decision)
{
    if (!ledger->journal)
        return true;
    hc_buffer record = begin_record(ledger, "egress");
    record.failed |= !decision;
    for (size_t i = 0; i < hc_value_count(decision); i++) {
        size_t size = 0;
        hc_buffer_printf(&record, ",\"%s\":", hc_value_key_at(decision, i, &size));
        if (hc_json_write(hc_value_at(decision, i), (hc_json_format){.ascii = true}, &record,
                          NULL) != HC_OK)
            record.failed = true;
    }
    return hc_journal_append(ledger->journal, &record, NULL) == HC_OK;
}

static bool append_for_call(const hc_call *call, hc_buffer *record, const char *type)
{
    hc_error *error = NULL;
    bool written = hc_journal_append(call->ledger->journal, record, &error) == HC_OK;
    if (!written)
        hc_log(HC_LOG_WARNING, "call %04" PRIu64 ": its %s was not recorded: %s", call->number,
               type, hc_error_message(error));
    hc_error_free(error);
    return written;
}

bool hc_journal_intent(hc_call *call)
{
    if (!call->ledger->journal)
        return true;
    hc_buffer record = begin_call_record(call, "intent");
    add_payload(&record, call->ledger->journal, "arguments", hc_call_arguments(call));
    if (append_for_call(call, &record, "intent"))
        return true;
    hc_request_refuse(&call->request, HC_REFUSAL_UNAVAILABLE,
                      "the host cannot write its journal, so the tool was not started");
    return false;
}

void hc_journal_outcome(hc_call *call, const hc_value *value, hc_refusal refusal,
                        const char *reason)
{
    const hc_journal *journal = call->ledger->journal;
    if (!journal)
        return;
    bool started = call->started;
    hc_buffer record = begin_call_record(call, "outcome");
    hc_buffer_printf(&record, ",\"started\":%s,\"status\":\"%s\"", started ? "true" : "false",
                     refusal == HC_REFUSAL_NONE ? "ok" : hc_refusal_name(refusal));
    if (!started)
        add_payload(&record, journal, "arguments", hc_call_arguments(call));
    add_payload(&record, journal, "value", value);
    hc_value *text = reason ? hc_value_new_string_lossy(reason, strlen(reason)) : NULL;
    add_payload(&record, journal, "reason", text);
    hc_value_free(text);
    (void)append_for_call(call, &record, "outcome");
}
