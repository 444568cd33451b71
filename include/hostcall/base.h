/* Statuses, errors, deadlines, cancellation and the log.
 *
 * Throughout the API, returned pointers are borrowed and out-parameters are owned, unless a
 * function says otherwise. Every *_free accepts NULL. `error` may be NULL; otherwise *error must
 * be NULL on entry and is set exactly when the status is not HC_OK. */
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

HC_BEGIN_DECLS

/* New statuses go at the end, so that each keeps its number. */
#define HC_STATUS_MAP(X)                                                                           \
    X(HC_OK, "ok")                                                                                 \
    X(HC_ERR_NO_MEMORY, "no_memory")                                                               \
    X(HC_ERR_INVALID, "invalid")                                                                   \
    X(HC_ERR_NOT_FOUND, "not_found")                                                               \
    X(HC_ERR_EXISTS, "exists")                                                                     \
    X(HC_ERR_SYSTEM, "system")                                                                     \
    X(HC_ERR_TIMEOUT, "timeout")                                                                   \
    X(HC_ERR_CANCELLED, "cancelled")                                                               \
    X(HC_ERR_LIMIT, "limit")                                                                       \
    X(HC_ERR_UNSUPPORTED, "unsupported")                                                           \
    X(HC_ERR_SEALED, "sealed")                                                                     \
    X(HC_ERR_UNDECLARED, "undeclared")                                                             \
    X(HC_ERR_BACKEND, "backend")                                                                   \
    X(HC_ERR_BACKEND_TIMEOUT, "backend_timeout")                                                   \
    X(HC_ERR_SANDBOX_GONE, "sandbox_gone")                                                         \
    X(HC_ERR_GUEST, "guest")                                                                       \
    X(HC_ERR_NOT_RECLAIMED, "not_reclaimed")                                                       \
    X(HC_ERR_ISOLATION, "isolation")                                                               \
    X(HC_ERR_EGRESS, "egress")                                                                     \
    X(HC_ERR_CAPABILITY, "capability")                                                             \
    X(HC_ERR_OS_FAMILY, "os_family")                                                               \
    X(HC_ERR_CAPABILITY_DENIED, "capability_denied")                                               \
    X(HC_ERR_IDENTITY_DENIED, "identity_denied")                                                   \
    X(HC_ERR_QUEUED_TIMEOUT, "queued_timeout")                                                     \
    X(HC_ERR_NOT_CONFINED, "not_confined")                                                         \
    X(HC_ERR_LINK, "link")                                                                         \
    X(HC_ERR_OUTPUT_MISSING, "output_missing")                                                     \
    X(HC_ERR_SIZE_UNKNOWN, "size_unknown")                                                         \
    X(HC_ERR_NAME_COLLISION, "name_collision")                                                     \
    X(HC_ERR_LANDING_NOT_CONFINED, "landing_not_confined")

typedef enum hc_status {
#define HC_STATUS_ENUM(status, name) status,
    HC_STATUS_MAP(HC_STATUS_ENUM)
#undef HC_STATUS_ENUM
} hc_status;

HC_API const char *hc_status_name(hc_status status);

typedef struct hc_error hc_error;

HC_API hc_status hc_error_status(const hc_error *error);
HC_API const char *hc_error_message(const hc_error *error);
HC_API void hc_error_free(hc_error *error);

/* Sets *error, unless it is already set, and returns `status`. For use in callbacks. */
HC_API hc_status hc_fail(hc_error **error, hc_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Frees text or bytes that an out-parameter handed over. */
HC_API void hc_free(void *memory);

/* A one-way switch that ends blocking calls from another thread or a signal handler. */
typedef struct hc_cancel hc_cancel;

/* The caller owns the result, which is NULL when memory or descriptors run out. */
HC_API hc_cancel *hc_cancel_new(void);
HC_API void hc_cancel_free(hc_cancel *cancel);
/* Async-signal-safe. */
HC_API void hc_cancel_request(hc_cancel *cancel);
/* False for NULL. */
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

HC_API hc_bound hc_within(double seconds, hc_cancel *cancel);

typedef enum hc_log_level { HC_LOG_DEBUG, HC_LOG_NOTICE, HC_LOG_WARNING } hc_log_level;

/* Called on any thread, one message at a time. A message may quote a guest or a tool, with
 * control characters escaped. */
typedef void (*hc_log_fn)(hc_log_level level, const char *message, void *user);

/* Sets the process's log. Without one the library is silent. */
HC_API void hc_set_log(hc_log_fn log, void *user);

HC_END_DECLS

#endif
