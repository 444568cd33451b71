/* The journal tells a host afterwards what its guests did, even after a crash. A call's intent is
 * written before its tool starts, so a tool that may have acted always has a record. Each record
 * has the hash of the one before, so a line that was changed or removed breaks the chain. */
#ifndef HC_REGISTRY_JOURNAL_JOURNAL_H
#define HC_REGISTRY_JOURNAL_JOURNAL_H

#include <hostcall/journal.h>
#include <sys/stat.h>

#include "registry/call/ledger.h"

/* A line is HC_RECORD_OPENING, members, HC_RECORD_PREV, a digest, a quote and the seal. The seal
 * is HC_RECORD_HASH, the digest of all before it, and HC_RECORD_CLOSING. */
#define HC_RECORD_OPENING "{\"hostcall_journal\":1,"
#define HC_RECORD_PREV ",\"prev\":\""
#define HC_RECORD_HASH ",\"hash\":\""
#define HC_RECORD_CLOSING "\"}\n"

enum {
    HC_DIGEST_DIGITS = 64,
    HC_SEAL_SIZE = sizeof HC_RECORD_HASH - 1 + HC_DIGEST_DIGITS + sizeof HC_RECORD_CLOSING - 1,
    HC_MAX_PAYLOAD_SIZE = 16 << 20,
    HC_MAX_RECORD_SIZE = 33 << 20
};

typedef struct hc_digest {
    char hex[HC_DIGEST_DIGITS + 1];
} hc_digest;

/* ---- journal.c ---- */

hc_digest hc_digest_of(const char *bytes, size_t size);
/* What the first record has for `prev`. */
hc_digest hc_digest_of_no_record(void);
/* False unless the HC_SEAL_SIZE bytes at `seal` are one. */
bool hc_seal_parse(const char *seal, hc_digest *hash);
/* Whether a crash can have left these bytes at the start of a line. */
bool hc_record_may_begin(const char *bytes, size_t size);

hc_journal *hc_journal_retain(hc_journal *journal);
bool hc_journal_keeps_payloads(const hc_journal *journal);
/* Whether `file` is the one being written, or the one that is now at the journal's path. */
bool hc_journal_is_file(const hc_journal *journal, const struct stat *file);
/* Takes `record`, a line up to its last member, and writes all of it or nothing. */
hc_status hc_journal_append(hc_journal *journal, hc_buffer *record, hc_error **error);
hc_status hc_journal_sync(hc_journal *journal, hc_error **error);

/* ---- records.c: each does nothing for a run without a journal ---- */

/* Before the first call. The ledger keeps `journal` alive. */
hc_status hc_journal_start_run(hc_journal *journal, hc_ledger *ledger, hc_error **error);
hc_status hc_journal_end_run(hc_ledger *ledger, const char *status, int exit_code,
                             uint64_t egress_omitted, hc_error **error);
/* `decision` is an object of the record's members, or NULL for want of memory. False if it was not
 * written. */
bool hc_journal_egress(hc_ledger *ledger, const hc_value *decision);
/* False after refusing the call's request. */
bool hc_journal_intent(hc_call *call);
/* With a `value`, or else a refusal and perhaps its `reason`. */
void hc_journal_outcome(hc_call *call, const hc_value *value, hc_refusal refusal,
                        const char *reason);

#endif
