/* Running a program that calls host tools. */
#ifndef HOSTCALL_RUN_H
#define HOSTCALL_RUN_H

#include <hostcall/registry.h>
#include <hostcall/sandbox.h>

HC_BEGIN_DECLS

typedef struct hc_run_options hc_run_options;
typedef struct hc_result hc_result;

typedef enum hc_language {
    HC_PYTHON,
    HC_JAVASCRIPT,
    HC_SH,
    HC_TYPESCRIPT, /* in a session, it shares JavaScript's interpreter */
    HC_BASH,
    HC_SHELL /* bash where the guest has it, else sh */
} hc_language;

typedef enum hc_channel {
    HC_CHANNEL_AUTO,
    HC_CHANNEL_STREAM,
    HC_CHANNEL_EXCHANGE,
    HC_CHANNEL_POLL
} hc_channel;

/* "python", "javascript", "sh", "typescript", "bash" or "shell". */
HC_API const char *hc_language_name(hc_language language);
/* The reverse of hc_language_name, in any letter case. It also takes "py", "python3", "js", "node",
 * "nodejs" and "ts". HC_ERR_INVALID for any other name. */
HC_API hc_status hc_language_parse(const char *name, hc_language *language, hc_error **error);
/* "auto", "stream", "exchange" or "poll". */
HC_API const char *hc_channel_name(hc_channel channel);
/* The reverse of hc_channel_name; HC_ERR_INVALID for any other name. */
HC_API hc_status hc_channel_parse(const char *name, hc_channel *channel, hc_error **error);

/* Each is a whole number above zero. */
typedef enum hc_run_limit {
    HC_LIMIT_CALLS,          /* calls of a run, refusals included: 10,000 */
    HC_LIMIT_PARALLEL,       /* calls running at once: 16 */
    HC_LIMIT_MESSAGE_BYTES,  /* one request or response: 8 MiB */
    HC_LIMIT_RESPONSE_BYTES, /* all responses of a run: 256 MiB */
    HC_LIMIT_NESTING,        /* depth of a value: 100 */
    HC_LIMIT_OUTPUT_KEPT,    /* bytes kept of each output stream: 1 MiB */
    HC_LIMIT_OUTPUT_STOP     /* bytes of one stream at which the program is stopped: 256 MiB */
} hc_run_limit;

/* Gets exactly the bytes that the result keeps, on the thread that started the run: the first
 * half of the cap as it arrives, and the rest when the program has ended. */
typedef void (*hc_output_fn)(hc_output_stream stream, const char *bytes, size_t size, void *user);

/* The defaults. Several runs may share one set of options. A fault is reported when a run starts.
 */
HC_API hc_run_options *hc_run_options_new(void);
/* Call it only after the runs that use the options have returned. */
HC_API void hc_run_options_free(hc_run_options *options);
/* Sets an option by name, for a host that takes options from flags, a file or another language.
 * Unlike the setters below, it reports a bad value at once and the options stay usable. It borrows
 * `value`; NULL, as from a constructor that failed, is reported as a lack of memory.
 *
 *   language, channel, interpreter   a string
 *   language_of_file                 a file's name; a known extension sets the language
 *   env                              an object of strings, added to the environment
 *   setup                            a program for hc_mcp_serve to preload, as a string or bytes
 *   timeout, approval_timeout,       seconds, as a number or as text such as "1.5"
 *   idle_timeout
 *   calls, parallel, nesting, files  a count, as an integer or as text
 *   message_bytes, response_bytes,   a size, as an integer or as text such as "4M" or "4MiB"
 *   output_kept, output_stop,
 *   file_bytes, total_file_bytes */
HC_API hc_status hc_run_options_set(hc_run_options *options, const char *name,
                                    const hc_value *value, hc_error **error);
/* Without it, the program's Markdown fence or #! line decides, and else it is HC_PYTHON. An HC_SH
 * program runs in bash if its #! line or its syntax needs that, unless an interpreter is set. */
HC_API void hc_run_options_set_language(hc_run_options *options, hc_language language);
/* A name on the guest's PATH, or an absolute guest path. */
HC_API void hc_run_options_set_interpreter(hc_run_options *options, const char *interpreter);
/* Adds a variable to the program's environment, which is otherwise a short allow-list. */
HC_API void hc_run_options_set_env(hc_run_options *options, const char *name, const char *value);
/* Covers upload, launch and the program. The default is 120 s. */
HC_API void hc_run_options_set_timeout(hc_run_options *options, double seconds);
/* Replaces the default that hc_run_limit lists. */
HC_API void hc_run_options_set_limit(hc_run_options *options, hc_run_limit limit, uint64_t value);
/* The default, HC_CHANNEL_AUTO, takes the best that the backend and the guest support. */
HC_API void hc_run_options_set_channel(hc_run_options *options, hc_channel channel);
/* Shows output while the program runs. Borrows `user` for the runs. */
HC_API void hc_run_options_set_on_output(hc_run_options *options, hc_output_fn on_output,
                                         void *user);
/* For hc_call_context, so that tools and a policy that serve many runs can tell whose a call is.
 * It is released once the options are freed and their runs' last call has ended. */
HC_API void hc_run_options_set_context(hc_run_options *options, void *context,
                                       hc_release_fn release);

/* Runs `code` in a fresh directory of the sandbox, serves its calls, stops what it started and
 * removes the directory. `options` and `cancel` may be NULL.
 *
 * It fails only if the sandbox was never touched. Whatever happens later, a timeout or a broken
 * backend included, is HC_OK and told by the result. */
HC_API hc_status hc_run_code(hc_sandbox *sandbox, hc_registry *registry, const char *code,
                             size_t size, const hc_run_options *options, hc_cancel *cancel,
                             hc_result **result, hc_error **error);

typedef enum hc_run_status {
    HC_RUN_EXITED,
    HC_RUN_TIMEOUT,
    HC_RUN_CANCELLED,
    HC_RUN_LIMIT,
    HC_RUN_ERROR
} hc_run_status;

typedef enum hc_call_count {
    HC_CALLS_TOTAL,
    HC_CALLS_REFUSED,   /* turned away by a gate */
    HC_CALLS_FAILED,    /* the tool ran, and gave no value that could be returned */
    HC_CALLS_UNFINISHED /* still running when the run stopped waiting for them */
} hc_call_count;

typedef enum hc_stop_signal {
    HC_SIGNAL_NOT_NEEDED,
    HC_SIGNAL_SENT,
    HC_SIGNAL_REFUSED,    /* the guest's kill failed, or the pid now names another process */
    HC_SIGNAL_ABSENT,     /* no program was started */
    HC_SIGNAL_UNRECORDED, /* the launcher's report named nothing that may be signalled */
    HC_SIGNAL_UNKNOWN     /* the backend failed, so nothing is known */
} hc_stop_signal;

typedef enum hc_stop_reach {
    HC_REACH_NOTHING,
    HC_REACH_PROGRAM,
    HC_REACH_GROUP,
    HC_REACH_RUN /* also descendants that left the group */
} hc_stop_reach;

/* How the run ended. */
HC_API hc_run_status hc_result_status(const hc_result *result);
/* 128+N for signal N; -1 if the program did not exit by itself. */
HC_API int hc_result_exit_code(const hc_result *result);
/* Why the status is not HC_RUN_EXITED; otherwise NULL. */
HC_API const hc_error *hc_result_error(const hc_result *result);
/* NUL-terminated raw bytes; past the cap, the head and then the tail. `size` may be NULL. */
HC_API const char *hc_result_output(const hc_result *result, hc_output_stream stream, size_t *size);
/* The value of the program's last expression. NULL if it has none, or one that cannot cross. */
HC_API const hc_value *hc_result_value(const hc_result *result);
/* That value as its language shows it, cut short if it is long. NULL if there is none. */
HC_API const char *hc_result_value_text(const hc_result *result);
/* The bytes of an image that the program showed, as with plt.show(); NULL past the last. It is PNG,
 * JPEG, GIF or WebP. `media_type` may be NULL. */
HC_API const void *hc_result_image(const hc_result *result, size_t index, size_t *size,
                                   const char **media_type);
/* What the proxy of an allowlist decided: an array of objects as under "egress" in the JSON result,
 * or NULL for none. `omitted`, which may be NULL, counts those for which the array had no room. */
HC_API const hc_value *hc_result_egress(const hc_result *result, uint64_t *omitted);
/* How many bytes are missing between head and tail. */
HC_API uint64_t hc_result_output_dropped(const hc_result *result, hc_output_stream stream);
/* One of the run's counts of calls. */
HC_API uint64_t hc_result_calls(const hc_result *result, hc_call_count count);
/* HC_CHANNEL_AUTO if the run ended before one was chosen. */
HC_API hc_channel hc_result_channel(const hc_result *result);
/* Whether what the run started had to be signalled, and was. */
HC_API hc_stop_signal hc_result_stop_signal(const hc_result *result);
/* How much of the run that signal went to. */
HC_API hc_stop_reach hc_result_stop_reach(const hc_result *result);
/* Whether the run's processes were seen gone. */
HC_API bool hc_result_stop_confirmed(const hc_result *result);
/* Whether the run's directory is gone; after hc_dispatch_over_exec, the transport's part of it. */
HC_API bool hc_result_reclaimed(const hc_result *result);
/* The host's remarks, such as a promise that this guest weakens; NULL past the last. */
HC_API const char *hc_result_note(const hc_result *result, size_t index);
/* The object that `hostcall run --json` prints. */
HC_API hc_status hc_result_to_value(const hc_result *result, hc_value **value, hc_error **error);
/* What to give the model that wrote the program, as hc_mcp_serve does: its output, its value, how
 * it ended, the calls that failed and its files, in UTF-8 and cut to a size that suits a model.
 * Images are only named; send them beside it. Free `text` with hc_free. */
HC_API hc_status hc_result_for_model(const hc_result *result, char **text, hc_error **error);
/* The result of a run that `cause` kept from starting, for front ends that report both alike. */
HC_API hc_status hc_result_from_error(const hc_error *cause, hc_result **result, hc_error **error);
/* Frees a result with its output, notes and artifacts. */
HC_API void hc_result_free(hc_result *result);

HC_END_DECLS

#endif
