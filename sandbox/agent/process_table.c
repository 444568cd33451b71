#include "sandbox/agent/process_table.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum { PARENT = 4, USER_TIME = 14, CHILDREN_SYSTEM_TIME = 17, THREADS = 20, RESIDENT_PAGES = 24 };

void *grow_or_exit(void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (count < *capacity)
        return items;
    *capacity = 2 * count + 16;
    void *grown = reallocarray(items, *capacity, item_size);
    if (!grown)
        _exit(EXIT_FAILURE);
    return grown;
}

void *opened_or_exit(void *stream)
{
    if (!stream && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
        _exit(EXIT_FAILURE);
    return stream;
}

int64_t read_clock(clockid_t clock)
{
    struct timespec time;
    return clock_gettime(clock, &time) == 0 ? time.tv_sec * SECOND + time.tv_nsec : 0;
}

FILE *open_process_file(pid_t pid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return opened_or_exit(fopen(path, "re"));
}

DIR *open_process_directory(pid_t pid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return opened_or_exit(opendir(path));
}

/* The next entry that is a number, or 0. */
static pid_t next_pid(DIR *directory)
{
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0)
            return pid;
    }
    return 0;
}

static bool read_stat(pid_t pid, char *state, int64_t fields[RESIDENT_PAGES + 1])
{
    char text[1024];
    FILE *file = open_process_file(pid, "stat");
    if (!file)
        return false;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    /* The guest chooses the name before it, which may hold brackets and newlines. */
    char *rest = strrchr(text, ')');
    if (!rest || strlen(rest) < 3)
        return false;
    *state = rest[2];
    rest += 3;
    for (int i = PARENT; i <= RESIDENT_PAGES; i++)
        fields[i] = strtoll(rest, &rest, 10);
    return true;
}

static pid_t other_thread(pid_t leader)
{
    DIR *threads = open_process_directory(leader, "task");
    pid_t thread = next_pid(threads);
    if (thread == leader)
        thread = next_pid(threads);
    if (threads)
        closedir(threads);
    return thread ? thread : leader;
}

static bool read_process(pid_t pid, process *row)
{
    char state = 0;
    int64_t fields[RESIDENT_PAGES + 1];
    if (!read_stat(pid, &state, fields))
        return false;
    *row = (process){.pid = pid, .parent = (pid_t)fields[PARENT], .thread = pid};
    for (int i = USER_TIME; i <= CHILDREN_SYSTEM_TIME; i++)
        row->cpu_time += fields[i] * (SECOND / sysconf(_SC_CLK_TCK));
    if (state == 'Z' && fields[THREADS] > 1) {
        row->thread = other_thread(pid);
        (void)read_stat(row->thread, &state, fields);
    }
    row->is_zombie = state == 'Z' || state == 'X';
    row->resident_bytes = fields[RESIDENT_PAGES] * sysconf(_SC_PAGESIZE);
    return true;
}

void read_processes(process_table *table)
{
    DIR *proc = opendir("/proc");
    if (!proc)
        _exit(EXIT_FAILURE);
    table->count = 0;
    for (pid_t pid; (pid = next_pid(proc));) {
        table->rows = grow_or_exit(table->rows, table->count, &table->capacity, sizeof(process));
        if (pid != 1 && read_process(pid, &table->rows[table->count]))
            table->count++;
    }
    closedir(proc);
}

static int compare_pid(const void *pid, const void *row)
{
    return *(const pid_t *)pid - ((const process *)row)->pid;
}

process *find_process(const process_table *table, pid_t pid)
{
    return table->count ? bsearch(&pid, table->rows, table->count, sizeof(process), compare_pid)
                        : NULL;
}
