/* Linux only: a process is named by the boot, its namespaces, its pid and its start time. */
#include "base/owner.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PLACE_DIGITS = 12, FIELD_THREADS = 20, FIELD_START = 22 };

typedef struct process_facts {
    uint64_t start;
    bool ended;
} process_facts;

static bool read_text(const char *path, char *text, size_t room)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t size = read(fd, text, room - 1);
    close(fd);
    text[size > 0 ? size : 0] = '\0';
    return size > 0;
}

static bool proc_shows_our_pids(void)
{
    char self[24] = {0};
    return readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid();
}

/* Processes with the same place agree on what a pid and a start time mean. */
static bool find_place(char place[PLACE_DIGITS + 1])
{
    struct {
        char boot[64], pids[64], clock[64];
    } facts = {0};
    if (!proc_shows_our_pids() || sodium_init() < 0 ||
        !read_text("/proc/sys/kernel/random/boot_id", facts.boot, sizeof facts.boot) ||
        readlink("/proc/self/ns/pid", facts.pids, sizeof facts.pids) < 0)
        return false;
    if (readlink("/proc/self/ns/time", facts.clock, sizeof facts.clock) < 0 && errno != ENOENT)
        return false;
    unsigned char digest[crypto_generichash_BYTES_MIN];
    crypto_generichash(digest, sizeof digest, (const unsigned char *)&facts, sizeof facts, NULL, 0);
    sodium_bin2hex(place, PLACE_DIGITS + 1, digest, PLACE_DIGITS / 2);
    return true;
}

static bool inspect(pid_t pid, process_facts *facts)
{
    char path[32];
    char line[1024];
    (void)snprintf(path, sizeof path, "/proc/%d/stat", (int)pid);
    /* The second field is a name that may hold anything, in brackets. */
    const char *at = read_text(path, line, sizeof line) ? strrchr(line, ')') : NULL;
    if (!at || !at[1])
        return false;
    bool zombie = at[2] == 'Z' || at[2] == 'X';
    for (int field = 3; field <= FIELD_START; field++) {
        at = strchr(at + 1, ' ');
        if (!at)
            return false;
        /* A process whose first thread has exited looks like a zombie, and lives. */
        if (field == FIELD_THREADS)
            facts->ended = zombie && strtol(at, NULL, 10) <= 1;
    }
    facts->start = strtoull(at, NULL, 10);
    return true;
}

void hc_owner_token(char token[HC_OWNER_SIZE])
{
    char place[PLACE_DIGITS + 1];
    process_facts self = {0};
    bool known = find_place(place) && inspect(getpid(), &self);
    (void)snprintf(token, HC_OWNER_SIZE, "%s-%d-%" PRIu64, known ? place : "0", (int)getpid(),
                   self.start);
}

/* Reads "-DIGITS", and returns what follows or NULL. */
static const char *read_number(const char *text, size_t max_digits, uint64_t *number)
{
    size_t digits = text[0] == '-' ? strspn(text + 1, "0123456789") : 0;
    if (digits == 0 || digits > max_digits)
        return NULL;
    *number = strtoull(text + 1, NULL, 10);
    return text + 1 + digits;
}

hc_owner_state hc_owner_judge(const char *token)
{
    char place[PLACE_DIGITS + 1];
    if (!find_place(place) || strncmp(token, place, PLACE_DIGITS) != 0)
        return HC_OWNER_ELSEWHERE;
    uint64_t pid = 0;
    uint64_t start = 0;
    const char *rest = read_number(token + PLACE_DIGITS, 9, &pid);
    rest = rest ? read_number(rest, 19, &start) : NULL;
    if (!rest || *rest || pid == 0)
        return HC_OWNER_ELSEWHERE;
    /* /proc may hide another user's processes, so their absence there proves nothing. */
    if (kill((pid_t)pid, 0) < 0 && errno == ESRCH)
        return HC_OWNER_DEAD;
    process_facts facts = {0};
    if (inspect((pid_t)pid, &facts) && (facts.ended || facts.start != start))
        return HC_OWNER_DEAD;
    return HC_OWNER_ALIVE;
}
