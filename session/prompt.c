/* hc_session_prompt */
#include <string.h>

#include "run/prompt.h"
#include "session/session.h"

/* A prompt does without the packages rather than wait for a long execution. */
enum { QUEUE_SECONDS = 1 };

/* The guest is asked once for a session and its forks. No lock is held while it answers. */
static void write_packages(hc_session *session, const hc_run_options *options, hc_cancel *cancel,
                           hc_buffer *out)
{
    hc_members *members = session->members;
    hc_language language = hc_language_base(options->language);
    char **known = &members->packages[language];
    pthread_mutex_lock(&members->lock);
    const char *line = *known;
    pthread_mutex_unlock(&members->lock);
    if (line) {
        hc_buffer_puts(out, line);
        return;
    }
    /* Its place in the queue keeps the session from expiring, which would take the sandbox. */
    hc_caller caller;
    if (hc_session_enter(session, &caller, hc_within(QUEUE_SECONDS, cancel), NULL) != HC_OK)
        return;
    if (hc_write_packages(members->family.sandbox, options, cancel, out) && !out->failed) {
        pthread_mutex_lock(&members->lock);
        if (!*known)
            *known = strdup(hc_buffer_text(out));
        pthread_mutex_unlock(&members->lock);
    }
    hc_session_leave(session, &caller);
}

hc_status hc_session_prompt(hc_session *session, const hc_run_options *options, hc_cancel *cancel,
                            char **text, hc_error **error)
{
    *text = NULL;
    hc_status status = hc_run_options_resolve(&options, error);
    if (status != HC_OK)
        return status;
    const hc_family *family = &session->members->family;
    hc_run_options merged;
    hc_run_options_inherit(family->options, options, &merged);
    if (!hc_languages_share_interpreter(merged.language, family->options->language))
        merged.interpreter = NULL;
    hc_language base = hc_language_base(merged.language);
    const char *lasting =
        base == HC_PYTHON || base == HC_JAVASCRIPT
            ? "Variables, imports and files last from one program to the next, also after an "
              "error.\n"
            : "Files last from one program to the next; variables do not.\n";
    hc_buffer packages = {0};
    write_packages(session, &merged, cancel, &packages);
    hc_buffer_puts(&packages, hc_buffer_text(&family->network));
    status = hc_cancel_requested(cancel) ? hc_fail(error, HC_ERR_CANCELLED, "cancelled")
                                         : hc_compose_prompt(family->registry, NULL, &merged,
                                                             lasting, &packages, text, error);
    hc_buffer_free(&packages);
    return status;
}
