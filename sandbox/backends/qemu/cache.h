/* Files that are made once for each user, in hostcall/qemu in $XDG_CACHE_HOME or ~/.cache. The
 * cache only saves time: a file that is missing, damaged or somebody else's is made again, and one
 * that cannot be written is made each time. */
#ifndef HC_SANDBOX_BACKENDS_QEMU_CACHE_H
#define HC_SANDBOX_BACKENDS_QEMU_CACHE_H

#include <limits.h>

#include "base/buffer.h"

typedef struct hc_cache_entry {
    char path[PATH_MAX]; /* empty if the user has no cache */
} hc_cache_entry;

/* Names the entry after the bytes that it is made from, which are listed up to a NULL. */
void hc_cache_name(hc_cache_entry *entry, const char *kind, const hc_buffer *const *sources);
/* Replaces `content` if it returns true. */
bool hc_cache_load(const hc_cache_entry *entry, hc_buffer *content);
void hc_cache_store(const hc_cache_entry *entry, const hc_buffer *content);

#endif
