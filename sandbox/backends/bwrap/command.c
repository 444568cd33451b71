#include "sandbox/backends/bwrap/command.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/guest_path.h"
#include "sandbox/backends/time_zone.h"

#define SHARED_MEMORY_BYTES (UINT64_C(64) << 20)

const hc_bwrap_file hc_bwrap_files[HC_BWRAP_FILE_COUNT] = {
    {"/etc/passwd", "guest:x:1000:1000::/tmp:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n"},
    {"/etc/group", "guest:x:1000:\nnogroup:x:65534:\n"},
    {"/etc/hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n"},
};

typedef struct word_list {
    hc_buffer text; /* each word with its NUL */
    size_t count;
} word_list;

#define ADD(words, ...) add_words(words, (const char *const[]){__VA_ARGS__, NULL})

static void add_words(word_list *words, const char *const *more)
{
    for (; *more; more++, words->count++)
        hc_buffer_append(&words->text, *more, strlen(*more) + 1);
}

static void add_number(word_list *words, uint64_t number)
{
    hc_buffer_printf(&words->text, "%" PRIu64, number);
    ADD(words, "");
}

static void add_tmpfs(word_list *words, const char *path, uint64_t bytes)
{
    ADD(words, "--size");
    add_number(words, bytes);
    ADD(words, "--tmpfs", path);
}

static void add_if_present(word_list *words, const char *path)
{
    ADD(words, "--ro-bind-try", path, path);
}

static const char *const beside_usr[] = {"/bin", "/sbin", "/lib", "/lib32", "/lib64"};

bool hc_bwrap_holds_programs(const char *path)
{
    for (size_t i = 0; i < HC_COUNT(beside_usr); i++)
        if (strcmp(path, beside_usr[i]) == 0)
            return true;
    return strcmp(path, "/usr") == 0 || strcmp(path, "/etc/ld.so.cache") == 0;
}

static void add_programs(word_list *words)
{
    ADD(words, "--ro-bind", "/usr", "/usr");
    for (size_t i = 0; i < HC_COUNT(beside_usr); i++) {
        char target[PATH_MAX] = "";
        if (readlink(beside_usr[i], target, sizeof target - 1) > 0)
            ADD(words, "--symlink", target, beside_usr[i]);
        else
            add_if_present(words, beside_usr[i]);
    }
}

static void add_etc(word_list *words, const hc_bwrap_config *config)
{
    /* Each is a table that a package ships, and says nothing of this host or its users. The
     * hardening suite has them in note_host_mount too. */
    static const char *const for_programs[] = {
        "/etc/alternatives", "/etc/ld.so.cache", "/etc/fonts",    "/etc/matplotlibrc",
        "/etc/mime.types",   "/etc/services",    "/etc/protocols"};
    static const char *const certificates[] = {"/etc/ssl/certs", "/etc/ssl/cert.pem",
                                               "/etc/pki/tls/certs", "/etc/pki/ca-trust"};
    ADD(words, "--dir", "/etc", "--symlink", "../usr/lib/os-release", "/etc/os-release");
    for (size_t i = 0; i < HC_BWRAP_FILE_COUNT; i++) {
        ADD(words, "--file");
        add_number(words, HC_BWRAP_FIRST_FILE_FD + i);
        ADD(words, hc_bwrap_files[i].path);
    }
    for (size_t i = 0; i < HC_COUNT(for_programs); i++)
        add_if_present(words, for_programs[i]);
    if (config->network)
        add_if_present(words, "/etc/resolv.conf");
    for (size_t i = 0; (config->network || config->gateway) && i < HC_COUNT(certificates); i++)
        add_if_present(words, certificates[i]);
}

/* A link is best, because Node and tzlocal read the zone's name from it. */
static void add_time_zone(word_list *words)
{
    static const char local_time[] = "/etc/localtime";
    hc_time_zone zone;
    hc_host_time_zone(&zone);
    if (strcmp(zone.file, local_time) == 0) {
        add_if_present(words, local_time);
    } else if (strncmp(zone.file, "/usr/", strlen("/usr/")) == 0) {
        ADD(words, "--symlink", zone.file, local_time);
    } else {
        ADD(words, "--setenv", "TZ", zone.rule);
    }
}

static void add_variables(word_list *words, const char *const *variables)
{
    for (; *variables; variables++) {
        size_t name_size = strcspn(*variables, "=");
        ADD(words, "--setenv");
        hc_buffer_append(&words->text, *variables, name_size);
        ADD(words, "", *variables + name_size + 1);
    }
}

static bool is_shared(const hc_bwrap_config *config, const char *path)
{
    for (size_t at = 0; at < config->shares.size; at += strlen(config->shares.data + at) + 1)
        if (hc_guest_path_is_within(path, config->shares.data + at))
            return true;
    return false;
}

static void add_needs(word_list *words, const hc_bwrap_config *config)
{
    for (size_t i = 0; i < config->needs.count; i++) {
        const hc_need *need = &config->needs.items[i];
        if (is_shared(config, need->path))
            continue;
        if (need->target)
            ADD(words, "--symlink", need->target, need->path);
        else
            ADD(words, "--ro-bind", need->path, need->path);
    }
}

static bool is_behind_needed_link(const hc_bwrap_config *config, const char *path)
{
    for (size_t i = 0; i < config->needs.count; i++) {
        const hc_need *need = &config->needs.items[i];
        if (need->target && hc_guest_path_is_below(path, need->path) &&
            !is_shared(config, need->path))
            return true;
    }
    return false;
}

static void add_shares(word_list *words, const hc_bwrap_config *config)
{
    for (size_t at = 0; at < config->shares.size; at += strlen(config->shares.data + at) + 1) {
        const char *share = config->shares.data + at;
        /* bwrap cannot mount through a link, so the share goes where the link leads. */
        char real[PATH_MAX];
        bool is_moved = is_behind_needed_link(config, share) && realpath(share, real);
        ADD(words, "--ro-bind", share, is_moved ? real : share);
    }
}

static void add_file_system(word_list *words, const hc_bwrap_config *config)
{
    add_programs(words);
    add_etc(words, config);
    add_time_zone(words);
    ADD(words, "--proc", "/proc", "--dev", "/dev");
    add_tmpfs(words, "/dev/shm", SHARED_MEMORY_BYTES);
    add_tmpfs(words, "/tmp", config->workspace_bytes);
    add_tmpfs(words, config->work_root.data, config->workspace_bytes);
    add_needs(words, config);
    add_shares(words, config);
    for (size_t i = 0; i < config->mounts.count; i++)
        ADD(words, config->mounts.words[i]);
    /* Both are a tmpfs without a bound. */
    ADD(words, "--remount-ro", "/dev", "--remount-ro", "/");
}

static const char **to_argv(const word_list *words)
{
    size_t table_size = (words->count + 1) * sizeof(char *);
    const char **argv = words->text.failed ? NULL : malloc(table_size + words->text.size);
    if (!argv)
        return NULL;
    const char *word = memcpy((char *)argv + table_size, words->text.data, words->text.size);
    for (size_t i = 0; i < words->count; i++, word += strlen(word) + 1)
        argv[i] = word;
    argv[words->count] = NULL;
    return argv;
}

/* No --die-with-parent, which follows the thread that opened the sandbox rather than the process.
 * No --new-session: bwrap already leads one, and killing its group must reach process 1. */
const char **hc_bwrap_command(const hc_bwrap_config *config, bool forbid_nesting)
{
    word_list words = {0};
    ADD(&words, HC_INIT_PROGRAM_PATH, config->keeps_user ? "start-as-user" : "start");
    ADD(&words, "bwrap", "--unshare-all", "--unshare-user");
    if (config->network)
        ADD(&words, "--share-net");
    if (forbid_nesting)
        ADD(&words, HC_BWRAP_NO_NESTING_OPTION);
    ADD(&words, "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL", "--hostname", "sandbox");
    ADD(&words, "--seccomp");
    add_number(&words, HC_BWRAP_FILTER_FD);
    ADD(&words, "--clearenv");
    add_variables(&words, hc_gateway_variables(config->gateway));
    add_file_system(&words, config);
    ADD(&words, "--chdir", config->work_root.data, "--as-pid-1");
    ADD(&words, "--", HC_INIT_PROGRAM_PATH, "serve");
    add_number(&words, config->processes);
    add_number(&words, config->memory_bytes);
    add_number(&words, config->cpu_seconds);
    const char **argv = to_argv(&words);
    hc_buffer_free(&words.text);
    return argv;
}
