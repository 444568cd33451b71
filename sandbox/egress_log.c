#include "sandbox/egress_log.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"

static bool is_same_text(const char *one, const char *other)
{
    return one && other ? strcmp(one, other) == 0 : one == other;
}

/* Not by address: a busy name has many, and would fill the log alone. */
static bool is_repeat(const hc_egress_entry *kept, const hc_egress_entry *entry)
{
    const hc_proxy_decision *one = &kept->decision;
    const hc_proxy_decision *other = &entry->decision;
    return one->port == other->port && one->allowed == other->allowed &&
           kept->shared == entry->shared && is_same_text(one->host, other->host) &&
           is_same_text(one->reason, other->reason);
}

static bool copy_strings(hc_egress_entry *entry)
{
    const char **strings[] = {&entry->decision.host, &entry->decision.reason,
                              &entry->decision.address};
    hc_buffer text = {0};
    for (size_t i = 0; i < HC_COUNT(strings); i++)
        if (*strings[i])
            hc_buffer_append(&text, *strings[i], strlen(*strings[i]) + 1);
    entry->text = hc_buffer_take(&text, NULL);
    const char *next = entry->text;
    for (size_t i = 0; next && i < HC_COUNT(strings); i++) {
        if (*strings[i]) {
            *strings[i] = next;
            next += strlen(next) + 1;
        }
    }
    return entry->text != NULL;
}

static hc_egress_entry *find(const hc_egress_log *log, const hc_egress_entry *entry)
{
    for (size_t i = 0; i < log->count; i++)
        if (is_repeat(&log->entries[i], entry))
            return &log->entries[i];
    return NULL;
}

static bool has_room(const hc_egress_log *log, bool allowed)
{
    return (allowed ? log->allowed_count : log->count - log->allowed_count) < HC_EGRESS_LOG_ROOM;
}

static bool append(hc_egress_log *log, hc_egress_entry entry)
{
    hc_egress_entry *entries = reallocarray(log->entries, log->count + 1, sizeof *entries);
    if (entries)
        log->entries = entries;
    if (!entries || !copy_strings(&entry))
        return false;
    entries[log->count++] = entry;
    log->allowed_count += entry.decision.allowed;
    return true;
}

bool hc_egress_log_is_new(const hc_egress_log *log, const hc_egress_entry *entry)
{
    return has_room(log, entry->decision.allowed) && !find(log, entry);
}

void hc_egress_log_add(hc_egress_log *log, const hc_egress_entry *entry)
{
    hc_egress_entry *kept = find(log, entry);
    if (kept)
        kept->count += entry->count;
    else if (!has_room(log, entry->decision.allowed) || !append(log, *entry))
        log->omitted += entry->count;
}

void hc_egress_log_clear(hc_egress_log *log)
{
    for (size_t i = 0; i < log->count; i++)
        free(log->entries[i].text);
    free(log->entries);
    *log = (hc_egress_log){0};
}
