/* The parent of a tracked shell. The kernel hands it every orphan among the shell's descendants, so
 * when it has no child left, nothing that the shell started is left. */
#ifndef HC_SANDBOX_AGENT_SUBREAPER_H
#define HC_SANDBOX_AGENT_SUBREAPER_H

#include <stdbool.h>
#include <sys/types.h>

/* Call in a new child of the first process, before it forks the shell. */
bool become_subreaper(void);

/* Reaps until no child is left, and returns the shell's exit code for the first process to report.
 * If others outlive the shell, it reports the code on `socket` itself. */
int reap_descendants(pid_t shell, int socket);

/* Whether a process descends from a subreaper, even from one that has been killed since. */
bool has_subreaper_mark(pid_t pid);

/* A wait status as a shell would give it. */
int exit_code_of(int status);

#endif
