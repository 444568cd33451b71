/* The tools file lets a user offer commands and MCP servers as tools without writing a host. People
 * write it by hand, or copy it from an MCP client's settings, so this folder accepts those clients'
 * spellings and points every error at a line and a column.
 *
 * tools_file.c drives the loading. tool_entry.c and server_entry.c each read one entry,
 * settings.c and server_lists.c read what a client's whole settings file says about its servers,
 * variables.c expands ${...}, and text.c turns the saved file into strict JSON. This header is
 * what they share: the parsed file, which can say where each of its values stands. */
#ifndef HC_CONFIG_DOCUMENT_H
#define HC_CONFIG_DOCUMENT_H

#include <hostcall/value.h>

#include "base/buffer.h"

#define HC_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

#define HC_CONFIG_FORM "{\"tools\": {\"NAME\": {\"command\": [\"PROGRAM\"]}}}"

/* Tells a server which tools files led to its start, as ",DEVICE:INODE," for each, so that one
 * which is hostcall again can refuse to go round in a circle. cli/serve.c knows the name too. */
#define HC_LINEAGE_VARIABLE "HOSTCALL_PARENT_TOOLS_FILES"

/* Start from the first three members. */
typedef struct hc_config {
    const char *path;
    hc_bound bound;
    hc_error **error;
    bool defers;       /* a server that cannot be reached as it is written is left unresolved */
    char *folder;      /* absolute */
    hc_buffer lineage; /* the value of HC_LINEAGE_VARIABLE for this file's servers */
    hc_buffer text;
    hc_value *root;
    const hc_value *project; /* the member of "projects" that applies here, or NULL */
    const char *project_folder;
    const hc_value *blamed; /* for the error, if any value is */
    bool has_used_sandbox;  /* the top-level one applied to a server */
    hc_buffer ignored;      /* the keys to give notice of */
    /* The files that are loaded together, this one among them. Each restricts all their servers. */
    const struct hc_config *files;
    size_t file_count;
} hc_config;

hc_status hc_config_open(hc_config *config);
/* Puts the file's name and the blamed place before an error. Returns `status`. */
hc_status hc_config_place_error(hc_config *config, hc_status status);
/* Frees it, and puts the file's name and the blamed place before an error. Returns `status`. */
hc_status hc_config_close(hc_config *config, hc_status status);

/* Fails as HC_ERR_INVALID, and blames `value`. */
hc_status hc_config_refuse(hc_config *config, const hc_value *value, const char *format, ...)
    HC_PRINTF(3);
/* Logs a warning that names the file and the line of `value`. */
void hc_config_warn(const hc_config *config, const hc_value *value, const char *format, ...)
    HC_PRINTF(3);
/* Adds `KIND "NAME"` to an error about member `index` of `entries`. Returns `status`. */
hc_status hc_config_name_entry(hc_config *config, hc_status status, const char *kind,
                               const hc_value *entries, size_t index);

/* Lists end with NULL. */
bool hc_config_is_one_of(const char *word, const char *const *words);
/* Refuses keys that are in neither list, and notes the `ignored` ones. */
hc_status hc_config_check_keys(hc_config *config, const hc_value *object, const char *const *known,
                               const char *const *ignored);

typedef struct hc_config_keys {
    const char *const *known;    /* ours, which an error suggests */
    const char *const *honoured; /* other clients' that we read */
    const char *const *ignored;  /* other clients' that we note */
    enum {
        HC_REFUSE_OTHERS,
        HC_IGNORE_BUT_TYPOS,       /* of the known ones */
        HC_IGNORE_BUT_RESTRICTIONS /* or anything like a known one */
    } others;
} hc_config_keys;

/* The same, where clients add keys faster than we could list them. */
hc_status hc_config_sort_keys(hc_config *config, const hc_value *object,
                              const hc_config_keys *keys);
void hc_config_note_ignored(hc_config *config, const char *key, const hc_value *value);
/* Logs the ignored keys, if there are any. */
void hc_config_give_notice(const hc_config *config);

/* NULL unless `value` is a string without NUL. */
const char *hc_config_string(const hc_value *value);
bool hc_config_is_string_list(const hc_value *value);
/* Leaves *flag alone if the key is absent. */
hc_status hc_config_flag(hc_config *config, const hc_value *object, const char *key, bool *flag);

#endif
