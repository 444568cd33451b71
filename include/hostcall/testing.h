/* A sandbox in memory, for the tests of hosts and kinds. It runs nothing and isolates nothing.
 * See docs/guides/testing-your-host.md. */
#ifndef HOSTCALL_TESTING_H
#define HOSTCALL_TESTING_H

#include <hostcall/router.h>

HC_BEGIN_DECLS

/* The scripted replies and the records that its sandboxes share. Safe on many threads. */
typedef struct hc_fake hc_fake;

/* A fake with no rules and no records. */
HC_API hc_fake *hc_fake_new(void);
/* Lets go of the fake. Its sandboxes stay usable. */
HC_API void hc_fake_free(hc_fake *fake);

/* Scripts the answer to each command or program that contains `substring`. The earliest rule that
 * matches wins; with none, the exit code is 0 and there is no output. `out` and `err` may be NULL.
 */
HC_API hc_status hc_fake_reply(hc_fake *fake, const char *substring, int exit_code, const char *out,
                               const char *err, hc_error **error);
/* As hc_fake_reply, but the call fails with `status`, such as HC_ERR_TIMEOUT. */
HC_API hc_status hc_fake_fail(hc_fake *fake, const char *substring, hc_status status,
                              hc_error **error);

/* The scripts that exec was given, oldest first; NULL past the last. */
HC_API const char *hc_fake_command(hc_fake *fake, size_t index);
/* As hc_fake_command, for what run_code was given. */
HC_API const char *hc_fake_program(hc_fake *fake, size_t index);

/* A sandbox with no files but its work root, which is /work for NULL. */
HC_API hc_status hc_fake_open(hc_fake *fake, const char *work_root, hc_sandbox **sandbox,
                              hc_error **error);
/* Makes a file of any type in a fake's sandbox as a guest would: with its parents, unconfined, and
 * whatever the capabilities. HC_FILE_ABSENT removes one. Only a regular file takes `bytes`. */
HC_API hc_status hc_fake_plant(hc_sandbox *sandbox, const char *path, hc_file_type type,
                               const void *bytes, size_t size, hc_error **error);

/* A router's backend, named "fake", whose sandboxes are the fake's. It claims `isolation` and
 * `capabilities` (0 for all that it can do), every egress mode and HC_OS_POSIX. */
HC_API hc_status hc_fake_backend(hc_fake *fake, hc_isolation isolation, unsigned capabilities,
                                 hc_backend **backend, hc_error **error);

HC_END_DECLS

#endif
