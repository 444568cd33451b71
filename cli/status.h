/* The line that shows a long run's progress on a terminal. */
#ifndef HC_CLI_STATUS_H
#define HC_CLI_STATUS_H

#include <hostcall/run.h>

/* Starts the clock and counts the registry's calls, if stderr is a terminal that can erase. */
hc_status status_watch(hc_registry *registry, hc_error **error);

/* These three are for the one thread that writes the output. */
void status_draw(void);
void status_erase(void);
/* Erases the line, and keeps it away while it could overwrite these bytes. */
void status_make_way(hc_output_stream stream, const char *bytes, size_t size);

#endif
