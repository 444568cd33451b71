/* Appending to a journal. No writer remembers the chain's head: each reads it from the end of the
 * file under a lock, so that any number of them can share the file, and a file that log rotation
 * has emptied or replaced begins a chain of its own. */
#include "registry/journal/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sodium.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bound.h"
#include "base/fork.h"
#include "base/process.h"

enum {
    LOCK_SECONDS = 30,
    ATTEMPTS = 8,
    SCAN_BYTES = 4096,
    OPENING_SIZE = sizeof HC_RECORD_OPENING - 1
};

struct hc_journal {
    atomic_int refcount;  /* the host and each run's ledger; zero closes the file */
    pthread_mutex_t lock; /* flock does not tell threads apart */
    int fd;               /* keeps its number when the file changes, so syncing needs no lock */
    char *path;           /* absolute, as the host may change its directory */
    bool payloads;
    bool inherited; /* `fd` shares its flock with the parent of a fork, so it excludes nobody */
    hc_fork_hook fork_hook;
};

typedef struct journal_tail {
    off_t file_size;
    off_t whole_size; /* up to the end of the last whole record */
    hc_digest head;
} journal_tail;

hc_digest hc_digest_of(const char *bytes, size_t size)
{
    unsigned char raw[HC_DIGEST_DIGITS / 2];
    hc_digest digest;
    crypto_generichash(raw, sizeof raw, (const unsigned char *)bytes, size, NULL, 0);
    sodium_bin2hex(digest.hex, sizeof digest.hex, raw, sizeof raw);
    return digest;
}

hc_digest hc_digest_of_no_record(void)
{
    hc_digest digest = {{0}};
    memset(digest.hex, '0', HC_DIGEST_DIGITS);
    return digest;
}

bool hc_seal_parse(const char *seal, hc_digest *hash)
{
    const char *digits = seal + strlen(HC_RECORD_HASH);
    memcpy(hash->hex, digits, HC_DIGEST_DIGITS);
    hash->hex[HC_DIGEST_DIGITS] = '\0';
    return memcmp(seal, HC_RECORD_HASH, strlen(HC_RECORD_HASH)) == 0 &&
           strspn(hash->hex, "0123456789abcdef") == HC_DIGEST_DIGITS &&
           memcmp(digits + HC_DIGEST_DIGITS, HC_RECORD_CLOSING, strlen(HC_RECORD_CLOSING)) == 0;
}

bool hc_record_may_begin(const char *bytes, size_t size)
{
    return memcmp(bytes, HC_RECORD_OPENING, size < OPENING_SIZE ? size : OPENING_SIZE) == 0;
}

static bool read_at(int fd, char *bytes, off_t size, off_t offset)
{
    return offset >= 0 && pread(fd, bytes, (size_t)size, offset) == size;
}

static bool record_begins_at(int fd, off_t offset, off_t file_size)
{
    char opening[OPENING_SIZE];
    off_t size = file_size - offset < OPENING_SIZE ? file_size - offset : OPENING_SIZE;
    return read_at(fd, opening, size, offset) && hc_record_may_begin(opening, (size_t)size);
}

/* Just past the last newline; -1 if no record is long enough to reach back to one. */
static off_t find_whole_size(int fd, off_t file_size)
{
    char block[SCAN_BYTES];
    for (off_t end = file_size; end > 0; end -= SCAN_BYTES) {
        off_t size = end < SCAN_BYTES ? end : SCAN_BYTES;
        if (file_size - end > HC_MAX_RECORD_SIZE || !read_at(fd, block, size, end - size))
            return -1;
        const char *newline = memrchr(block, '\n', (size_t)size);
        if (newline)
            return end - size + (newline - block) + 1;
    }
    return 0;
}

static bool read_head(int fd, journal_tail *tail)
{
    char seal[HC_SEAL_SIZE];
    tail->head = hc_digest_of_no_record();
    tail->whole_size = find_whole_size(fd, tail->file_size);
    if (!record_begins_at(fd, tail->whole_size, tail->file_size))
        return false;
    return tail->whole_size == 0 ||
           (record_begins_at(fd, 0, tail->file_size) &&
            read_at(fd, seal, HC_SEAL_SIZE, tail->whole_size - HC_SEAL_SIZE) &&
            hc_seal_parse(seal, &tail->head));
}

static hc_status read_tail(int fd, journal_tail *tail, hc_error **error)
{
    /* Rotation takes no lock, so a file whose size has changed meanwhile is read again. */
    tail->file_size = -1;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        struct stat file;
        if (fstat(fd, &file) != 0)
            return hc_fail_errno(error, errno, "cannot examine it");
        if (!S_ISREG(file.st_mode) || file.st_size == tail->file_size)
            break;
        tail->file_size = file.st_size;
        if (read_head(fd, tail))
            return HC_OK;
    }
    return hc_fail(error, HC_ERR_INVALID,
                   "it is not a journal of version 1, or its end is damaged; name a new file");
}

/* A process that was suspended with the lock must not hold every other run for good. */
static hc_status lock_file(int fd, hc_bound bound, hc_error **error)
{
    while (flock(fd, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK && errno != EINTR)
            return hc_fail_errno(error, errno, "cannot lock it");
        if (hc_bound_sleep(bound, 1, NULL) != HC_OK)
            return hc_fail(error, HC_ERR_TIMEOUT, "another process has held its lock for %d s",
                           LOCK_SECONDS);
    }
    return HC_OK;
}

/* Returns an errno, or 0. */
static int write_line(int fd, const hc_buffer *line, off_t offset)
{
    /* A write past this limit would raise SIGXFSZ in the host. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)offset + line->size > limit.rlim_cur)
        return EFBIG;
    for (size_t done = 0; done < line->size;) {
        ssize_t written = write(fd, line->data + done, line->size - done);
        if (written > 0)
            done += (size_t)written;
        else if (written == 0 || errno != EINTR)
            return written == 0 ? EIO : errno;
    }
    return 0;
}

static hc_status write_after(int fd, const journal_tail *tail, hc_buffer *record, hc_error **error)
{
    hc_buffer_printf(record, HC_RECORD_PREV "%s\"", tail->head.hex);
    hc_digest hash = hc_digest_of(hc_buffer_text(record), record->size);
    hc_buffer_printf(record, HC_RECORD_HASH "%s" HC_RECORD_CLOSING, hash.hex);
    if (record->failed)
        return hc_fail_memory(error);
    if (tail->whole_size < tail->file_size && ftruncate(fd, tail->whole_size) != 0)
        return hc_fail_errno(error, errno, "cannot drop its torn last record");
    /* What a failed write leaves is a torn record, which the next writer drops. */
    int failure = write_line(fd, record, tail->whole_size);
    return failure ? hc_fail_errno(error, failure, "cannot append") : HC_OK;
}

/* Whether the file was emptied between reading `tail` and writing `size` bytes after it. They are
 * then at its start or, if dropping a torn record grew the file again, behind zeros. */
static bool was_emptied(int fd, const journal_tail *tail, size_t size)
{
    char first;
    return lseek(fd, 0, SEEK_CUR) == (off_t)size
               ? tail->whole_size > 0
               : tail->whole_size < tail->file_size && read_at(fd, &first, 1, 0) && first == '\0';
}

static hc_status seal_and_write(int fd, hc_buffer *record, hc_error **error)
{
    size_t unsealed_size = record->size;
    journal_tail tail = {0};
    hc_status status = read_tail(fd, &tail, error);
    if (status == HC_OK)
        status = write_after(fd, &tail, record, error);
    if (status != HC_OK || !was_emptied(fd, &tail, record->size))
        return status;
    /* The record continues a chain that has gone, and is all that the file holds. */
    if (ftruncate(fd, 0) != 0)
        return hc_fail_errno(error, errno, "cannot start it again");
    hc_buffer_truncate(record, unsealed_size);
    return write_after(fd, &(journal_tail){.head = hc_digest_of_no_record()}, record, error);
}

static hc_status open_file(const char *path, int *fd, hc_error **error)
{
    /* Looking first spares a FIFO or a device the effects of being opened. */
    struct stat file;
    if (lstat(path, &file) == 0 && (!S_ISREG(file.st_mode) || file.st_nlink > 1))
        return hc_fail(error, HC_ERR_INVALID,
                       "it is a link, a directory or a special file; name a regular file");
    *fd = open(path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
               0600);
    if (*fd < 0)
        return hc_fail_errno(error, errno, "cannot open it");
    journal_tail tail;
    hc_status status = lock_file(*fd, hc_within(LOCK_SECONDS, NULL), error);
    if (status == HC_OK)
        status = read_tail(*fd, &tail, error);
    flock(*fd, LOCK_UN);
    if (status == HC_OK && fchmod(*fd, 0600) != 0)
        return hc_fail_errno(error, errno, "cannot make it private");
    return status;
}

static bool same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool hc_journal_is_file(const hc_journal *journal, const struct stat *file)
{
    struct stat own;
    return (fstat(journal->fd, &own) == 0 && same_inode(&own, file)) ||
           (lstat(journal->path, &own) == 0 && same_inode(&own, file));
}

static bool has_left_its_path(const hc_journal *journal)
{
    struct stat held, named;
    if (fstat(journal->fd, &held) != 0 || held.st_nlink == 0)
        return true;
    /* A host that has dropped its privileges may be unable to look, and keeps its file. */
    if (lstat(journal->path, &named) != 0)
        return errno == ENOENT || errno == ENOTDIR;
    return !same_inode(&held, &named);
}

/* A failure keeps the old file open, and the next record tries again. */
static hc_status reopen(hc_journal *journal, hc_error **error)
{
    int fd = -1;
    hc_status status = open_file(journal->path, &fd, error);
    /* Runs in progress have records in the old file, which their ends will no longer sync. */
    if (status == HC_OK && fdatasync(journal->fd) != 0)
        hc_log(HC_LOG_WARNING, "the journal that was at %s cannot be synced", journal->path);
    if (status == HC_OK && dup3(fd, journal->fd, O_CLOEXEC) < 0)
        status = hc_fail_errno(error, errno, "cannot open it");
    hc_descriptor_close(&fd);
    return status == HC_OK
               ? HC_OK
               : hc_error_context(error, status, "cannot start a new one at %s", journal->path);
}

hc_status hc_journal_append(hc_journal *journal, hc_buffer *record, hc_error **error)
{
    hc_bound bound = hc_within(LOCK_SECONDS, NULL);
    pthread_mutex_lock(&journal->lock);
    hc_status status =
        journal->inherited || has_left_its_path(journal) ? reopen(journal, error) : HC_OK;
    if (status == HC_OK) {
        journal->inherited = false;
        status = lock_file(journal->fd, bound, error);
    }
    if (status == HC_OK) {
        status = seal_and_write(journal->fd, record, error);
        flock(journal->fd, LOCK_UN);
    }
    pthread_mutex_unlock(&journal->lock);
    hc_buffer_free(record);
    return status == HC_OK ? HC_OK : hc_error_context(error, status, "the journal");
}

hc_status hc_journal_sync(hc_journal *journal, hc_error **error)
{
    if (fdatasync(journal->fd) != 0)
        return hc_fail_errno(error, errno, "the journal cannot be synced");
    return HC_OK;
}

/* Links stay unresolved, so that the journal follows a folder's link that is pointed elsewhere. */
static hc_status make_absolute(const char *path, char **absolute, hc_error **error)
{
    char folder[PATH_MAX] = "";
    if (path[0] != '/' && !getcwd(folder, sizeof folder))
        return hc_fail_errno(error, errno, "cannot find the current directory");
    *absolute = hc_format("%s%s%s", folder, *folder ? "/" : "", path);
    return *absolute ? HC_OK : hc_fail_memory(error);
}

static void note_fork(void *object)
{
    hc_journal *journal = object;
    pthread_mutex_init(&journal->lock, NULL);
    journal->inherited = true;
}

static void destroy(hc_journal *journal)
{
    hc_fork_hook_remove(&journal->fork_hook);
    hc_descriptor_close(&journal->fd);
    pthread_mutex_destroy(&journal->lock);
    free(journal->path);
    free(journal);
}

hc_status hc_journal_open(const char *path, unsigned flags, hc_journal **journal, hc_error **error)
{
    *journal = NULL;
    if (!path || flags & ~(unsigned)HC_JOURNAL_PAYLOADS)
        return hc_fail(error, HC_ERR_INVALID, "a journal needs a path, and known flags");
    if (sodium_init() < 0)
        return hc_fail(error, HC_ERR_SYSTEM, "libsodium cannot start");
    hc_journal *made = malloc(sizeof *made);
    if (!made)
        return hc_fail_memory(error);
    *made = (hc_journal){.refcount = 1,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .fd = -1,
                         .payloads = flags & HC_JOURNAL_PAYLOADS};
    hc_fork_hook_add(&made->fork_hook, note_fork, made);
    hc_status status = make_absolute(path, &made->path, error);
    if (status == HC_OK)
        status = open_file(path, &made->fd, error);
    if (status != HC_OK) {
        destroy(made);
        return hc_error_context(error, status, "the journal %s", path);
    }
    *journal = made;
    return HC_OK;
}

hc_journal *hc_journal_retain(hc_journal *journal)
{
    journal->refcount++;
    return journal;
}

bool hc_journal_keeps_payloads(const hc_journal *journal)
{
    return journal->payloads;
}

void hc_journal_free(hc_journal *journal)
{
    if (journal && --journal->refcount == 0)
        destroy(journal);
}
