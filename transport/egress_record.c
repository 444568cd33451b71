#include "transport/egress_record.h"

#include <inttypes.h>
#include <string.h>

#include "base/object.h"
#include "registry/journal/journal.h"

/* Past MAX_JOURNALED, the journal gets only decisions that are new to the log, which is bounded. */
enum { MAX_JOURNALED = 10000, MAX_NOTED = 5 };

static hc_value *text_or_null(const char *text)
{
    return text ? hc_value_new_string_lossy(text, strlen(text)) : hc_value_new_null();
}

static hc_value *entry_value(const hc_egress_entry *entry)
{
    const hc_member members[] = {
        {"host", text_or_null(entry->decision.host)},
        {"port", hc_value_new_int(entry->decision.port)},
        {"allowed", hc_value_new_bool(entry->decision.allowed)},
        {"reason", text_or_null(entry->decision.reason)},
        {"address", text_or_null(entry->decision.address)},
        {"count", hc_value_new_int((int64_t)entry->count)},
        {"shared", hc_value_new_bool(entry->shared)},
    };
    return hc_object_of(members, HC_COUNT(members));
}

/* False if it should have been written, and was not. */
static bool write_to_journal(hc_egress_record *record, const hc_egress_entry *entry)
{
    bool is_due = record->journaled < MAX_JOURNALED || hc_egress_log_is_new(&record->log, entry);
    hc_value *members = is_due ? entry_value(entry) : NULL;
    bool written = is_due && hc_journal_egress(record->ledger, members);
    hc_value_free(members);
    record->journaled += written;
    record->not_journaled += written ? 0 : entry->count;
    return written || !is_due;
}

static bool on_decision(const hc_egress_entry *entry, void *user)
{
    hc_egress_record *record = user;
    hc_egress_entry kept = *entry;
    bool recorded = write_to_journal(record, entry);
    if (!recorded && entry->decision.allowed && !entry->is_past) {
        kept.decision.allowed = false;
        kept.decision.reason = "the host cannot write its journal";
    }
    hc_egress_log_add(&record->log, &kept);
    return recorded;
}

void hc_egress_record_start(hc_egress_record *record, hc_sandbox *sandbox, hc_ledger *ledger)
{
    record->ledger = ledger;
    record->watcher =
        (hc_gateway_watcher){.on_decision = on_decision, .user = record, .takes_unseen = true};
    hc_gateway_watch(hc_sandbox_gateway(sandbox), &record->watcher);
}

/* Of a tunnel that was refused or failed, many clients show only the status. */
static void note_setbacks(const hc_egress_log *log, const char *hosts, hc_notes *notes)
{
    size_t refused = 0, failed = 0;
    for (size_t i = 0; i < log->count; i++) {
        const hc_proxy_decision *decision = &log->entries[i].decision;
        size_t *count = decision->allowed ? &failed : &refused;
        if (!decision->reason || ++*count > MAX_NOTED)
            continue;
        bool is_ipv6 = strchr(decision->host, ':') != NULL;
        hc_notes_add(notes, "a request to %s%s%s:%u%s %s: %s", is_ipv6 ? "[" : "", decision->host,
                     is_ipv6 ? "]" : "", decision->port,
                     log->entries[i].shared ? ", perhaps by another program in the sandbox," : "",
                     decision->allowed ? "failed" : "was refused", decision->reason);
    }
    if (refused)
        hc_notes_add(notes, "%sthe allowlist has %s",
                     refused > MAX_NOTED ? "further hosts were refused; " : "",
                     *hosts ? hosts : "no hosts");
}

void hc_egress_record_finish(hc_egress_record *record, hc_outcome *outcome)
{
    const hc_gateway *gateway = record->watcher.gateway;
    if (!gateway)
        return;
    hc_gateway_unwatch(&record->watcher);
    hc_egress_log *log = &record->log;
    outcome->egress = log->count ? hc_value_new_array() : NULL;
    outcome->egress_omitted = log->omitted + record->watcher.missed;
    record->not_journaled += record->watcher.missed;
    for (size_t i = 0; i < log->count; i++)
        if (hc_value_append(outcome->egress, entry_value(&log->entries[i])) != HC_OK)
            outcome->egress_omitted += log->entries[i].count;
    note_setbacks(log, hc_gateway_hosts(gateway), &outcome->notes);
    hc_egress_log_clear(log);
}
