#include "tests/support/countdown.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stddef.h>

countdown allocations;

void countdown_start(countdown *self, long nth, bool from_then_on)
{
    self->left = nth;
    self->from_then_on = from_then_on;
    self->running = true;
}

bool countdown_is_due(countdown *self)
{
    if (!self->running)
        return false;
    long before = atomic_fetch_sub(&self->left, 1);
    return before == 0 || (before < 0 && self->from_then_on);
}

bool countdown_stop(countdown *self)
{
    self->running = false;
    return self->left < 0;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*,bugprone-macro-parentheses) */
#define WRAP(type, name, parameters, arguments, failure)                                           \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        if (!countdown_is_due(&allocations))                                                       \
            return __real_##name arguments;                                                        \
        errno = ENOMEM;                                                                            \
        return failure;                                                                            \
    }
WRAP(void *, malloc, (size_t size), (size), NULL)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), NULL)
WRAP(void *, realloc, (void *old, size_t size), (old, size), NULL)
WRAP(void *, reallocarray, (void *old, size_t count, size_t size), (old, count, size), NULL)
WRAP(char *, strdup, (const char *text), (text), NULL)
WRAP(char *, strndup, (const char *text, size_t size), (text, size), NULL)
WRAP(int, vasprintf, (char **text, const char *format, va_list list), (text, format, list), -1)
WRAP(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t *how, void *(*body)(void *), void *argument),
     (thread, how, body, argument), ENOMEM)
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*,bugprone-macro-parentheses) */
