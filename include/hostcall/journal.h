/* A hash-chained record of runs and their calls, as JSON Lines. */
#ifndef HOSTCALL_JOURNAL_H
#define HOSTCALL_JOURNAL_H

#include <hostcall/run.h>

HC_BEGIN_DECLS

typedef struct hc_journal hc_journal;

/* HC_JOURNAL_PAYLOADS records arguments, values and reasons beside their digests. */
enum { HC_JOURNAL_PAYLOADS = 1 << 0 };

/* Creates or continues the journal at `path`, with mode 0600. Anything else at that path is
 * refused and left untouched. Threads and forks may share the handle. If the
 * file is renamed, removed or emptied, the next record starts a new journal at `path`. */
HC_API hc_status hc_journal_open(const char *path, unsigned flags, hc_journal **journal,
                                 hc_error **error);
/* Tools that outlive their run keep the file open until they end. */
HC_API void hc_journal_free(hc_journal *journal);
/* Borrows `journal`, which may be NULL, for the runs that use these options. */
HC_API void hc_run_options_set_journal(hc_run_options *options, hc_journal *journal);

/* Gets each record once it is verified. A failure ends the reading. */
typedef hc_status (*hc_record_fn)(const hc_value *record, void *user, hc_error **error);

/* Verifies a journal up to its last whole record. HC_ERR_INVALID means a bad line: the one after
 * the last record that `on_record` got. `torn_bytes` is the size of an unfinished last record.
 * `on_record` and `torn_bytes` may be NULL. */
HC_API hc_status hc_journal_read(const char *path, hc_record_fn on_record, void *user,
                                 uint64_t *torn_bytes, hc_error **error);

HC_END_DECLS

#endif
