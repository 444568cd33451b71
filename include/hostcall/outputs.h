/* Files into a run, and declared files out of a sandbox. Only a file that the host has named
 * beforehand, or that matches its pattern, comes out, and only within the host's limits. */
#ifndef HOSTCALL_OUTPUTS_H
#define HOSTCALL_OUTPUTS_H

#include <hostcall/router.h>
#include <hostcall/run.h>

HC_BEGIN_DECLS

typedef struct hc_outputs hc_outputs;
typedef struct hc_artifact hc_artifact;
typedef struct hc_artifacts hc_artifacts;
typedef struct hc_sink hc_sink;

/* ---- Declaring ---- */

/* Accepts a relative path of UTF-8 segments. Refuses an empty, `.` or `..` segment, one over 255
 * bytes, a backslash, and control and direction characters. Says nothing of what is at that path.
 */
HC_API hc_status hc_validate_artifact_name(const char *name, hc_error **error);

enum {
    HC_OUTPUT_OPTIONAL = 1, /* its absence is normal */
    HC_OUTPUT_CONSUME = 2   /* its bytes go to the caller, and not to the sink */
};

/* Each is a whole number above zero, and counts consumed outputs too. */
typedef enum hc_transfer_limit {
    HC_TRANSFER_FILE_BYTES,  /* 8 MiB */
    HC_TRANSFER_TOTAL_BYTES, /* 32 MiB */
    HC_TRANSFER_FILES        /* 64 */
} hc_transfer_limit;

/* `path` is relative to the work directory, and may start with `./`. The output lands under `name`,
 * or under `path` if that is NULL. Without a `name`, a path with `*`, `?` or `[` is a pattern for
 * regular files, unless a file has that very name; a segment `**` stands for any folders.
 * `media_type` may be NULL. Two landing names that would be one file, or a
 * file and its folder, where case and Unicode form are ignored, are HC_ERR_NAME_COLLISION.
 * A spec with outputs requires HC_CAP_FILES_OUT. */
HC_API void hc_spec_add_output(hc_spec *spec, const char *path, const char *name,
                               const char *media_type, unsigned flags);
/* Bounds what hc_collect_outputs takes for this spec. */
HC_API void hc_spec_set_transfer_limit(hc_spec *spec, hc_transfer_limit limit, uint64_t value);
/* Without it, hc_collect_outputs refuses outputs that the spec does not declare. */
HC_API void hc_spec_allow_call_time_outputs(hc_spec *spec);

/* Outputs that are named at call time. */
HC_API hc_outputs *hc_outputs_new(void);
/* Frees the declarations; artifacts that were collected by them stay valid. */
HC_API void hc_outputs_free(hc_outputs *outputs);
/* As hc_spec_add_output, but a fault is reported at once. */
HC_API hc_status hc_outputs_add(hc_outputs *outputs, const char *path, const char *name,
                                const char *media_type, unsigned flags, hc_error **error);

/* ---- Sinks ---- */

/* Called on the collecting thread, in declaration order. A failure ends the collection. It is
 * not called for the outputs of a run whose program failed; see hc_result_held_back. */
typedef hc_status (*hc_deliver_fn)(hc_artifact *artifact, hc_bound bound, void *user,
                                   hc_error **error);

/* Lands each artifact by calling `deliver`. Borrows `user` until the sink is freed. */
HC_API hc_status hc_sink_new(hc_deliver_fn deliver, void *user, hc_sink **sink, hc_error **error);
/* Lands files under the host directory `root`, which is made if it is absent. Below it no link is
 * followed or replaced. All files are written aside before the first is renamed into place. A
 * handle is the file's absolute path. A replaced file keeps its mode. An output that would replace
 * a read-only file, or its run's journal or tools file, is HC_ERR_EXISTS. */
HC_API hc_status hc_sink_new_directory(const char *root, hc_sink **sink, hc_error **error);
/* Leaves what has landed in place. */
HC_API void hc_sink_free(hc_sink *sink);

/* For a sink, or a kind that words its own display line. Copies; NULL leaves that one as it is. */
HC_API hc_status hc_artifact_describe(hc_artifact *artifact, const char *display,
                                      const char *handle, hc_error **error);

/* ---- Collecting ---- */

/* Collects the spec's outputs, and then `more`, from the absolute guest `directory`, or from the
 * spec's work directory if that is NULL. `more` may be NULL, and so may `sink` if nothing is to
 * land. The declarations are checked, then every output's type and size, then all are read, and
 * only then is any delivered. It cannot know how the program ended: after a failure, do not collect
 * into a sink that may replace a file.
 *
 * Free *artifacts whatever the status: if a sink fails midway, it lists what had landed. */
HC_API hc_status hc_collect_outputs(hc_sandbox *sandbox, const hc_spec *spec, const char *directory,
                                    const hc_outputs *more, const hc_sink *sink, hc_bound bound,
                                    hc_artifacts **artifacts, hc_error **error);
/* In declaration order, without absent optional outputs; NULL past the last. Accepts NULL. */
HC_API hc_artifact *hc_artifacts_at(const hc_artifacts *artifacts, size_t index);
/* Frees the list and every artifact in it. */
HC_API void hc_artifacts_free(hc_artifacts *artifacts);

/* The name under which it lands. */
HC_API const char *hc_artifact_name(const hc_artifact *artifact);
/* As declared, or else told from its bytes and its extension, which the guest chose. */
HC_API const char *hc_artifact_media_type(const hc_artifact *artifact);
/* In bytes. */
HC_API size_t hc_artifact_size(const hc_artifact *artifact);
/* NUL-terminated. NULL once the artifact has landed. */
HC_API const char *hc_artifact_bytes(const hc_artifact *artifact);
/* BLAKE2b-256 of the bytes, in hex. */
HC_API const char *hc_artifact_digest(const hc_artifact *artifact);
/* The one line that a model may see. */
HC_API const char *hc_artifact_display(const hc_artifact *artifact);
/* The host's own reference, not meant for a model; NULL unless the sink gave one. */
HC_API const char *hc_artifact_handle(const hc_artifact *artifact);

/* ---- Files of hc_run_code ---- */

/* Copies `bytes`, to be the file `name` in the program's working directory. */
HC_API hc_status hc_run_options_add_input(hc_run_options *options, const char *name,
                                          const void *bytes, size_t size, hc_error **error);
/* Reads a host file or folder now. A NULL `name` is the last segment of `path`; if that is `.` or
 * `..`, the folder's contents go straight into the working directory. A link or a special file
 * inside a folder is refused, and a failure adds nothing. Inputs hold at most 1 GiB in all. */
HC_API hc_status hc_run_options_add_input_path(hc_run_options *options, const char *path,
                                               const char *name, hc_error **error);
/* As hc_outputs_add. Outputs are collected if the program exits by itself. After a non-zero
 * exit a missing one is a note; any other failure makes the run's status HC_RUN_ERROR. */
HC_API hc_status hc_run_options_add_output(hc_run_options *options, const char *path,
                                           const char *name, const char *media_type, unsigned flags,
                                           hc_error **error);
/* Bounds the outputs that a run collects. */
HC_API void hc_run_options_set_transfer_limit(hc_run_options *options, hc_transfer_limit limit,
                                              uint64_t value);
/* Borrows `sink`, which must outlive the runs. */
HC_API void hc_run_options_set_sink(hc_run_options *options, const hc_sink *sink);
/* NULL past the last. */
HC_API const hc_artifact *hc_result_artifact(const hc_result *result, size_t index);
/* The outputs that did not land because the program failed: those that would have replaced a file
 * in a directory sink, and all that were meant for a callback. They keep their bytes, and are not
 * among hc_result_artifact's. NULL past the last. */
HC_API const hc_artifact *hc_result_held_back(const hc_result *result, size_t index);

HC_END_DECLS

#endif
