#include "sandbox/agent/memory_use.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KIB = 1024, BLOCK_BYTES = 512, MAX_LINE = 8192 };
/* Columns of /proc/sysvipc/shm. */
enum { SEGMENT_ID = 1, ATTACHED = 6, RESIDENT = 14, SWAPPED, SEGMENT_COLUMNS };
#define MEMFD_PREFIX "/memfd:"

/* The memfds that some process has open. They count whole, mapped or not. */
typedef struct memfd_set {
    ino_t *inodes;
    size_t count;
    size_t capacity;
} memfd_set;

static bool contains(const memfd_set *memfds, ino_t inode)
{
    for (size_t i = 0; i < memfds->count; i++)
        if (memfds->inodes[i] == inode)
            return true;
    return false;
}

/* Returns the size of those that are new to the set. */
static int64_t add_memfds(memfd_set *memfds, pid_t pid)
{
    DIR *fds = open_process_directory(pid, "fd");
    if (!fds)
        return 0;
    int64_t bytes = 0;
    for (const struct dirent *entry; (entry = readdir(fds));) {
        char target[sizeof MEMFD_PREFIX] = "";
        struct stat file;
        if (readlinkat(dirfd(fds), entry->d_name, target, sizeof target - 1) < 0 ||
            strcmp(target, MEMFD_PREFIX) != 0 ||
            fstatat(dirfd(fds), entry->d_name, &file, 0) != 0 || file.st_blocks == 0 ||
            contains(memfds, file.st_ino))
            continue;
        memfds->inodes =
            grow_or_exit(memfds->inodes, memfds->count, &memfds->capacity, sizeof(ino_t));
        memfds->inodes[memfds->count++] = file.st_ino;
        bytes += file.st_blocks * BLOCK_BYTES;
    }
    closedir(fds);
    return bytes;
}

/* The bytes of a line such as "Pss: 12 kB", or 0 if the line has another name. */
static int64_t amount(const char *line, const char *name)
{
    size_t size = strlen(name);
    return strncmp(line, name, size) == 0 ? strtoll(line + size, NULL, 10) * KIB : 0;
}

/* A mapping's first line is "RANGE PERMISSIONS OFFSET DEVICE INODE PATH". */
static bool maps_one_of(const memfd_set *memfds, char *line)
{
    for (int i = 0; line && i < 4; i++)
        line = strchr(line + 1, ' ');
    if (!line)
        return false;
    ino_t inode = strtoull(line, &line, 10);
    return strncmp(line + strspn(line, " "), MEMFD_PREFIX, strlen(MEMFD_PREFIX)) == 0 &&
           contains(memfds, inode);
}

/* The part of a process's share that the set has counted already. */
static int64_t mapped_memfd_bytes(const memfd_set *memfds, pid_t pid)
{
    FILE *file = memfds->count ? open_process_file(pid, "smaps") : NULL;
    if (!file)
        return 0;
    int64_t total = 0;
    int64_t share = 0;
    bool counted = false;
    for (char line[MAX_LINE]; fgets(line, sizeof line, file);) {
        if (line[0] < 'A' || line[0] > 'Z') {
            counted = maps_one_of(memfds, line);
            share = 0;
        } else if (counted) {
            /* What a private mapping has written is no longer the memfd's. */
            share += amount(line, "Pss:") - amount(line, "Anonymous:");
            if (share > 0 && strncmp(line, "VmFlags:", strlen("VmFlags:")) == 0)
                total += share;
        }
    }
    fclose(file);
    return total;
}

/* A process that hides its mappings is charged for all that it has resident. */
static int64_t proportional_bytes(const process *row)
{
    FILE *file = open_process_file(row->thread, "smaps_rollup");
    if (!file)
        return kill(row->pid, 0) == 0 ? row->resident_bytes : 0;
    int64_t bytes = 0;
    for (char line[MAX_LINE]; fgets(line, sizeof line, file);)
        bytes += amount(line, "Pss:") + amount(line, "SwapPss:") - amount(line, "Pss_File:");
    fclose(file);
    return bytes;
}

/* System V segments hold memory while no process has them attached. */
static int64_t detached_segment_bytes(bool remove)
{
    FILE *file = opened_or_exit(fopen("/proc/sysvipc/shm", "re"));
    if (!file)
        return 0;
    int64_t bytes = 0;
    for (char line[MAX_LINE]; fgets(line, sizeof line, file);) {
        int64_t columns[SEGMENT_COLUMNS];
        char *rest = line;
        for (int i = 0; i < SEGMENT_COLUMNS; i++)
            columns[i] = strtoll(rest, &rest, 10);
        int64_t held = columns[ATTACHED] ? 0 : columns[RESIDENT] + columns[SWAPPED];
        if (held && remove)
            shmctl((int)columns[SEGMENT_ID], IPC_RMID, NULL);
        bytes += held;
    }
    fclose(file);
    return bytes;
}

int64_t estimate_memory(const process_table *table)
{
    FILE *file = opened_or_exit(fopen("/proc/meminfo", "re"));
    if (!file)
        return INT64_MAX;
    int64_t anonymous = 0;
    int64_t elsewhere = 0; /* where pages can be that are resident in no process */
    for (char line[MAX_LINE]; fgets(line, sizeof line, file);) {
        anonymous += amount(line, "AnonPages:");
        elsewhere +=
            amount(line, "Shmem:") + amount(line, "SwapTotal:") - amount(line, "SwapFree:");
    }
    fclose(file);
    int64_t resident = 0;
    for (size_t i = 0; i < table->count; i++)
        resident += table->rows[i].resident_bytes;
    /* Many forks can seem to hold more than the whole machine does. */
    return elsewhere + (resident < anonymous ? resident : anonymous);
}

int64_t measure_memory(process_table *table)
{
    memfd_set memfds = {0};
    for (size_t i = 0; i < table->count; i++)
        table->rows[i].charged_bytes = add_memfds(&memfds, table->rows[i].thread);
    int64_t total = detached_segment_bytes(false);
    for (size_t i = 0; i < table->count; i++) {
        process *row = &table->rows[i];
        int64_t own = proportional_bytes(row) - mapped_memfd_bytes(&memfds, row->thread);
        row->charged_bytes += own > 0 ? own : 0;
        total += row->charged_bytes;
    }
    free(memfds.inodes);
    return total;
}

enum { STOPPED = -1 }; /* in place of charged_bytes */

void stop_largest(process_table *table, int64_t excess)
{
    excess -= detached_segment_bytes(false);
    while (excess > 0 && table->count) {
        process *largest = table->rows;
        for (size_t i = 1; i < table->count; i++)
            if (table->rows[i].charged_bytes > largest->charged_bytes)
                largest = &table->rows[i];
        if (largest->charged_bytes <= 0)
            return;
        kill(largest->pid, SIGSTOP);
        excess -= largest->charged_bytes;
        largest->charged_bytes = STOPPED;
    }
}

void free_memory(const process_table *table)
{
    detached_segment_bytes(true);
    for (size_t i = 0; i < table->count; i++)
        if (table->rows[i].charged_bytes == STOPPED)
            kill(table->rows[i].pid, SIGKILL);
}
