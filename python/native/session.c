/* Sessions. The package keeps a session's sandbox, registry and plan open until it has closed the
 * session and all its forks. */
#include "native.h"

static PyObject *session_open(PyObject *module, PyObject *arguments)
{
    (void)module;
    hc_sandbox *sandbox;
    hc_registry *registry;
    plan *run;
    const char *setup;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "O&O&O&z#", as_sandbox, &sandbox, as_registry, &registry,
                          as_plan, &run, &setup, &size))
        return NULL;
    hc_session *session = NULL;
    hc_error *error = NULL;
    WITHOUT_GIL(hc_session_open(sandbox, registry, setup, (size_t)size, run->options, run->cancel,
                                &session, &error));
    return succeeded(error) ? handle_new(SESSION, session) : NULL;
}

static PyObject *session_run(PyObject *module, PyObject *arguments)
{
    (void)module;
    hc_session *session;
    plan *run;
    const char *code;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "O&O&s#", as_session, &session, as_plan, &run, &code, &size))
        return NULL;
    hc_result *result = NULL;
    hc_error *error = NULL;
    WITHOUT_GIL(
        hc_session_run(session, code, (size_t)size, run->options, run->cancel, &result, &error));
    return take_result(result, error);
}

static PyObject *session_fork(PyObject *module, PyObject *arguments)
{
    (void)module;
    hc_session *session;
    hc_bound bound;
    if (!PyArg_ParseTuple(arguments, "O&O&", as_session, &session, as_bound, &bound))
        return NULL;
    hc_session *forked = NULL;
    hc_error *error = NULL;
    WITHOUT_GIL(hc_session_fork(session, bound, &forked, &error));
    return succeeded(error) ? handle_new(SESSION, forked) : NULL;
}

static PyObject *session_prompt(PyObject *module, PyObject *arguments)
{
    (void)module;
    hc_session *session;
    plan *run;
    if (!PyArg_ParseTuple(arguments, "O&O&", as_session, &session, as_plan, &run))
        return NULL;
    char *text = NULL;
    hc_error *error = NULL;
    WITHOUT_GIL(hc_session_prompt(session, run->options, run->cancel, &text, &error));
    PyObject *prompt = succeeded(error) ? text_of(text) : NULL;
    hc_free(text);
    return prompt;
}

static PyObject *session_close(PyObject *module, PyObject *handle)
{
    (void)module;
    hc_session *session = take_session(handle);
    if (!session)
        return NULL;
    hc_error *error = NULL;
    WITHOUT_GIL(hc_session_close(session, &error));
    return none_or_raise(error);
}

PyMethodDef session_functions[] = {
    {"session_open", session_open, METH_VARARGS, NULL},
    {"session_run", session_run, METH_VARARGS, NULL},
    {"session_fork", session_fork, METH_VARARGS, NULL},
    {"session_prompt", session_prompt, METH_VARARGS, NULL},
    {"session_close", session_close, METH_O, NULL},
    {0},
};
