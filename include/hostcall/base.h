/* The version, statuses, errors, deadlines, cancellation and the log.
 *
 * These rules hold throughout the API, unless a function says otherwise.
 *
 * Ownership: what a *_new function returns, and what an out-parameter receives, is the caller's to
 * free. Any other pointer that is returned is borrowed from the object that gave it. Arguments are
 * copied, unless the function "takes" or "borrows" them. Every *_free accepts NULL.
 *
 * Failure: a *_new that returns its object gives NULL for want of memory. `error` may be NULL;
 * otherwise *error must be NULL on entry, and is set exactly when the status is not HC_OK. A setter
 * that returns nothing keeps its fault, which the first use of the object reports.
 *
 * Callbacks: `user` comes after a callback's inputs and before its outputs. Where the library may
 * call back after the function has returned, an hc_release_fn tells when it no longer will.
 *
 * Threads: calls block. Set an object up on one thread; after that, many may use it at once. */
#ifndef HOSTCALL_BASE_H
#define HOSTCALL_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define HC_BEGIN_DECLS extern "C" {
#define HC_END_DECLS }
#else
#define HC_BEGIN_DECLS
#define HC_END_DECLS
#endif

#define HC_API __attribute__((visibility("default")))

/* The release that these headers belong to. */
#define HC_VERSION "1.1.0"

HC_BEGIN_DECLS

/* The release of the library that is running, such as "1.1.0". */
HC_API const char *hc_version(void);

/* Later releases may add statuses, and values to other enumerations, at the end. */
typedef enum hc_status {
    HC_OK,
    HC_ERR_NO_MEMORY,
    HC_ERR_INVALID,              /* a bad argument, setting or file; the message names it */
    HC_ERR_NOT_FOUND,            /* no such file, program or tool */
    HC_ERR_EXISTS,               /* the name or key is taken */
    HC_ERR_SYSTEM,               /* the host's system refused a call */
    HC_ERR_TIMEOUT,              /* the caller's own deadline passed */
    HC_ERR_CANCELLED,            /* the cancel handle was switched */
    HC_ERR_LIMIT,                /* past a limit of size, nesting or number */
    HC_ERR_UNSUPPORTED,          /* this sandbox or guest cannot do it */
    HC_ERR_SEALED,               /* the registry can no longer change */
    HC_ERR_UNDECLARED,           /* a tool lacks a declaration that is required */
    HC_ERR_BACKEND,              /* the provider failed; trying again may help */
    HC_ERR_BACKEND_TIMEOUT,      /* a time limit of the provider's own */
    HC_ERR_SANDBOX_GONE,         /* trying again cannot help */
    HC_ERR_GUEST,                /* what the guest did, or lacks, is in the way */
    HC_ERR_NOT_RECLAIMED,        /* files are left in the sandbox */
    HC_ERR_ISOLATION,            /* the sandbox is below the floor */
    HC_ERR_EGRESS,               /* the backend cannot enforce that egress mode */
    HC_ERR_CAPABILITY,           /* the backend lacks a capability */
    HC_ERR_OS_FAMILY,            /* the backend has no guest of that family */
    HC_ERR_CAPABILITY_DENIED,    /* the host's policy bars the capability */
    HC_ERR_IDENTITY_DENIED,      /* the host's policy bars the identity */
    HC_ERR_QUEUED_TIMEOUT,       /* the deadline passed before the program started */
    HC_ERR_NOT_CONFINED,         /* a guest path leaves its directory */
    HC_ERR_LINK,                 /* a guest path is, or passes through, a link */
    HC_ERR_OUTPUT_MISSING,       /* a required output is absent */
    HC_ERR_SIZE_UNKNOWN,         /* the backend cannot tell an output's size */
    HC_ERR_NAME_COLLISION,       /* two outputs would land as one file */
    HC_ERR_LANDING_NOT_CONFINED, /* a link on the host is in the way of an output */
} hc_status;

/* Such as "not_found": the `code` of an error in JSON. Here and in every *_name function, a value
 * that is not in the enumeration gives "unknown". */
HC_API const char *hc_status_name(hc_status status);

typedef struct hc_error hc_error;

/* HC_OK for NULL. */
HC_API hc_status hc_error_status(const hc_error *error);
/* Names the cause, for the host and not for a guest. Empty for NULL. */
HC_API const char *hc_error_message(const hc_error *error);
/* Frees an error and its message. */
HC_API void hc_error_free(hc_error *error);

/* Sets *error, unless it is already set, and returns `status`. For use in callbacks. */
HC_API hc_status hc_fail(hc_error **error, hc_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Frees text or bytes that an out-parameter handed over. */
HC_API void hc_free(void *memory);

/* Called once, on any thread, when the library is done with a callback's user data. Wherever one
 * is asked for it may be NULL. */
typedef void (*hc_release_fn)(void *user);

/* A one-way switch that ends blocking calls from another thread or a signal handler. */
typedef struct hc_cancel hc_cancel;

/* Also NULL when descriptors run out; errno says which did. */
HC_API hc_cancel *hc_cancel_new(void);
/* Call it only after every call that was given the handle has returned. */
HC_API void hc_cancel_free(hc_cancel *cancel);
/* Switches it, for good. Async-signal-safe. */
HC_API void hc_cancel_request(hc_cancel *cancel);
/* Whether it has been switched; false for NULL. */
HC_API bool hc_cancel_requested(const hc_cancel *cancel);
/* A descriptor that turns readable on cancellation, or -1 for NULL. Poll it; never read it. */
HC_API int hc_cancel_fd(const hc_cancel *cancel);

/* Milliseconds on the monotonic clock that deadlines use. */
HC_API int64_t hc_now_ms(void);

/* When a blocking call must give up. `cancel` may be NULL. */
typedef struct hc_bound {
    int64_t deadline_ms;
    hc_cancel *cancel;
} hc_bound;

/* A bound `seconds` from now. It borrows `cancel`. */
HC_API hc_bound hc_within(double seconds, hc_cancel *cancel);

typedef enum hc_log_level { HC_LOG_DEBUG, HC_LOG_NOTICE, HC_LOG_WARNING } hc_log_level;

/* Called on any thread, one message at a time. A message may quote a guest or a tool, with
 * control characters escaped. */
typedef void (*hc_log_fn)(hc_log_level level, const char *message, void *user);

/* Sets the process's log. Without one the library is silent. */
HC_API void hc_set_log(hc_log_fn log, void *user);

/* Raises the process's soft limit on open files to its hard limit. Guests, tools and servers still
 * start with the earlier limit, or 1,024 if that is more. Not for a host that uses select(). */
HC_API void hc_raise_file_limit(void);

HC_END_DECLS

#endif
