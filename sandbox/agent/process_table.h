/* The sandbox's processes as /proc shows them, without the first process itself. */
#ifndef HC_SANDBOX_AGENT_PROCESS_TABLE_H
#define HC_SANDBOX_AGENT_PROCESS_TABLE_H

#include <dirent.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#define MILLISECOND INT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

typedef struct process {
    pid_t pid;
    pid_t parent;
    pid_t thread; /* one that still lives, as /proc shows no memory for a leader that has exited */
    bool is_zombie;
    int64_t cpu_time; /* nanoseconds, with the children that it has waited for */
    int64_t resident_bytes;
    int64_t charged_bytes; /* set by measure_memory */
} process;

/* In order of pid. */
typedef struct process_table {
    process *rows;
    size_t count;
    size_t capacity;
} process_table;

void read_processes(process_table *table);
process *find_process(const process_table *table, pid_t pid);

/* /proc/PID/NAME, or NULL if the process is gone or hides it. */
FILE *open_process_file(pid_t pid, const char *name);
DIR *open_process_directory(pid_t pid, const char *name);

/* A first process that cannot see the others can keep no promise about them, so it exits, which
 * ends them all. These do so when memory or descriptors have run out. */
void *grow_or_exit(void *items, size_t count, size_t *capacity, size_t item_size);
void *opened_or_exit(void *stream);

/* Nanoseconds, or 0 if the clock is that of a process which is gone. */
int64_t read_clock(clockid_t clock);

#endif
