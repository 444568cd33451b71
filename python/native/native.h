/* hostcall._native joins the Python package to the library's public API. It is kept thin: the
 * package checks types and holds the state, and this converts values, releases the GIL around the
 * library, and takes it again when one of the library's threads calls a Python function.
 *
 * Only the package calls the extension, and it has checked that a handle is open. A function that
 * returns false or NULL has set a Python exception. */
#ifndef HOSTCALL_PYTHON_NATIVE_H
#define HOSTCALL_PYTHON_NATIVE_H

#include <Python.h>
#include <hostcall/backend.h>
#include <hostcall/hostcall.h>

/* Also for quick calls that may log: the log's lock is held while its callback awaits the GIL. */
#define WITHOUT_GIL(call)                                                                          \
    do {                                                                                           \
        PyThreadState *saved_thread = PyEval_SaveThread();                                         \
        call;                                                                                      \
        PyEval_RestoreThread(saved_thread);                                                        \
    } while (0)

extern PyMethodDef callback_functions[], handle_functions[], value_functions[],
    registry_functions[], run_functions[], session_functions[], sandbox_functions[],
    backend_functions[], router_functions[];

/* ---- Calling Python ---- */

/* Calls a function of hostcall._hooks. `format` builds a tuple. */
PyObject *call_hook(const char *name, const char *format, ...);
/* True if `error` is NULL. Otherwise raises it, and frees it. */
bool succeeded(hc_error *error);
/* As `succeeded`, but gives None. */
PyObject *none_or_raise(hc_error *error);

typedef bool (*answer_reader)(PyObject *answer, void *into);

/* For a thread without the GIL: calls a method of `target`, and `read` on what it returns unless
 * that is NULL. An exception becomes the error. `format` builds a tuple. */
hc_status ask_python(void *target, const char *method, hc_bound bound, answer_reader read,
                     void *into, hc_error **error, const char *format, ...);
/* An hc_release_fn for a Python object. */
void release_object(void *object);

/* An hc_question_fn that asks the method of this name, of the run's context. */
void answer_question(hc_question *question, void *method);

/* ---- Handles ---- */

typedef enum handle_kind { CANCEL, REGISTRY, SANDBOX, ROUTER, PLAN, SESSION } handle_kind;

/* Takes `pointer`; NULL raises MemoryError. */
PyObject *handle_new(handle_kind kind, void *pointer);
/* Empties a handle of a session, and gives the session to the caller. */
hc_session *take_session(PyObject *object);
/* Converters for "O&". A bound is a pair of seconds and a cancel handle. */
int as_cancel(PyObject *object, void *cancel);
int as_registry(PyObject *object, void *registry);
int as_sandbox(PyObject *object, void *sandbox);
int as_router(PyObject *object, void *router);
int as_plan(PyObject *object, void *run);
int as_session(PyObject *object, void *session);
int as_bound(PyObject *object, void *bound);

/* ---- Values ---- */

hc_value *value_of(PyObject *object);
/* Borrows an hc_value, in the shape that "O&" asks for. */
PyObject *object_of(void *value);
/* The object for `value`, or else `error` raised. Frees both. */
PyObject *take_value(hc_value *value, hc_error *error);
/* Borrows a C string of any bytes, keeping bad UTF-8 as surrogates. NULL gives None. */
PyObject *text_of(void *text);
/* Calls `apply` on each item of the list, until one fails. */
bool for_each(PyObject *list, bool (*apply)(PyObject *item, void *target), void *target);

/* ---- Runs ---- */

/* What hc_call_context gives. */
typedef struct run_context {
    PyObject *object; /* a hostcall._run_context.RunContext */
    PyObject *watch;  /* a hostcall._observer.Watch */
    int wants_calls;
    int wants_values;
} run_context;

void *observe_begin(const hc_call *call, void *user);
void observe_value(const hc_call *call, hc_value *value);
void observe_end(const hc_call *call, hc_refusal refusal, void *watch, void *user);

/* A run's options, and what they borrow. */
typedef struct plan {
    hc_run_options *options;
    hc_journal *journal;
    hc_sink *sink;
    PyObject *context;
    hc_cancel *cancel;
} plan;

void plan_free(plan *run);
/* What hostcall._result makes a Result of, or else `error` raised. Frees both. */
PyObject *take_result(hc_result *result, hc_error *error);

/* ---- Sandboxes ---- */

/* The caller frees the options. */
hc_sandbox_options *sandbox_options_of(PyObject *settings);
/* An answer_reader that makes an hc_sandbox of an adapter from hostcall._backend. */
bool adopt_backend(PyObject *adapter, void *sandbox);

#endif
