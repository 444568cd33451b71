/* The command's stdout and stderr. Any thread may call these. */
#ifndef HC_CLI_CONSOLE_H
#define HC_CLI_CONSOLE_H

#include <hostcall/run.h>

/* From now on a thread does the writing, so that a slow reader holds up neither calls nor the
 * deadline. A stdout that fails, or a closed pipe on either stream, requests `cancel`. */
hc_status console_start(hc_cancel *cancel, hc_error **error);
/* Waits until all is written; once cancelled, only briefly. Returns the errno with which stdout
 * failed, or 0. */
int console_finish(void);

/* Between these two, output is queued and not written. */
void console_hold(void);
void console_release(void);

void console_write(hc_output_stream stream, const char *bytes, size_t size);
/* A line of our own on stderr, marked so that it cannot be taken for the program's. */
void console_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Shows the library's warnings as notes and, if `verbose`, the rest of its log. */
void console_show_log(bool verbose);

#endif
