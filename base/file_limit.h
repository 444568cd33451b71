/* The limit on open files: a high one for the host, and an ordinary one for its children. */
#ifndef HC_BASE_FILE_LIMIT_H
#define HC_BASE_FILE_LIMIT_H

#include <hostcall/base.h>

/* Undoes hc_raise_file_limit, if that was called. Safe between vfork and exec. */
void hc_restore_file_limit(void);
/* Whether hc_restore_file_limit has anything to restore. */
bool hc_file_limit_is_raised(void);

#endif
