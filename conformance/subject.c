/* The subject of a conformance suite: the sandbox under test, and the settings for its probes. */
#include <stdlib.h>
#include <string.h>

#include "conformance/probe.h"

enum { DEFAULT_TIMEOUT_SECONDS = 120 };

static void set_text(hc_subject *subject, char **member, const char *text)
{
    free(*member);
    *member = text ? strdup(text) : NULL;
    subject->out_of_memory |= text && !*member;
}

hc_subject *hc_subject_new(hc_sandbox *sandbox)
{
    hc_subject *subject = malloc(sizeof *subject);
    if (subject)
        *subject = (hc_subject){.sandbox = sandbox, .timeout = DEFAULT_TIMEOUT_SECONDS};
    hc_subject_set_interpreter(subject, NULL);
    return subject;
}

void hc_subject_free(hc_subject *subject)
{
    if (!subject)
        return;
    free(subject->allowed_url);
    free(subject->denied_url);
    free(subject->interpreter);
    free(subject->only_probe);
    free(subject);
}

void hc_subject_set_egress_urls(hc_subject *subject, const char *allowed, const char *denied)
{
    if (!subject)
        return;
    set_text(subject, &subject->allowed_url, allowed);
    set_text(subject, &subject->denied_url, denied);
}

void hc_subject_set_interpreter(hc_subject *subject, const char *interpreter)
{
    if (subject)
        set_text(subject, &subject->interpreter, interpreter ? interpreter : "python3");
}

void hc_subject_set_timeout(hc_subject *subject, double seconds)
{
    if (subject)
        subject->timeout = seconds;
}

void hc_subject_set_probe(hc_subject *subject, const char *name)
{
    if (subject)
        set_text(subject, &subject->only_probe, name);
}
