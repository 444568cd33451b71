/* The library's objects as capsules. */
#include "native.h"

static const char capsule_name[] = "hostcall.handle";

typedef struct handle {
    handle_kind kind;
    void *pointer;
} handle;

static void free_pointer(handle_kind kind, void *pointer)
{
    if (kind == CANCEL)
        hc_cancel_free(pointer);
    else if (kind == REGISTRY)
        WITHOUT_GIL(hc_registry_free(pointer));
    else if (kind == SANDBOX)
        WITHOUT_GIL(hc_sandbox_free(pointer));
    else if (kind == ROUTER)
        WITHOUT_GIL(hc_router_free(pointer));
    else if (kind == PLAN)
        WITHOUT_GIL(plan_free(pointer));
    else
        WITHOUT_GIL(hc_session_close(pointer, NULL));
}

static void empty(handle *held)
{
    void *pointer = held->pointer;
    held->pointer = NULL;
    if (pointer)
        free_pointer(held->kind, pointer);
}

static void destroy(PyObject *capsule)
{
    PyObject *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    handle *held = PyCapsule_GetPointer(capsule, capsule_name);
    empty(held);
    free(held);
    PyErr_Restore(type, exception, traceback);
}

PyObject *handle_new(handle_kind kind, void *pointer)
{
    handle *held = pointer ? malloc(sizeof *held) : NULL;
    if (held)
        *held = (handle){kind, pointer};
    PyObject *capsule = held ? PyCapsule_New(held, capsule_name, destroy) : NULL;
    if (capsule)
        return capsule;
    PyErr_Clear();
    free(held);
    free_pointer(kind, pointer);
    return PyErr_NoMemory();
}

static int unwrap(PyObject *object, handle_kind kind, void *pointer)
{
    const handle *held = PyCapsule_GetPointer(object, capsule_name);
    if (!held)
        return 0;
    if (held->kind != kind || !held->pointer) {
        PyErr_SetString(PyExc_ValueError, "the handle is closed, or of another kind");
        return 0;
    }
    memcpy(pointer, &held->pointer, sizeof held->pointer);
    return 1;
}

int as_cancel(PyObject *object, void *cancel)
{
    return unwrap(object, CANCEL, cancel);
}

int as_registry(PyObject *object, void *registry)
{
    return unwrap(object, REGISTRY, registry);
}

int as_sandbox(PyObject *object, void *sandbox)
{
    return unwrap(object, SANDBOX, sandbox);
}

int as_router(PyObject *object, void *router)
{
    return unwrap(object, ROUTER, router);
}

int as_plan(PyObject *object, void *run)
{
    return unwrap(object, PLAN, run);
}

int as_session(PyObject *object, void *session)
{
    return unwrap(object, SESSION, session);
}

hc_session *take_session(PyObject *object)
{
    hc_session *session;
    if (!as_session(object, &session))
        return NULL;
    handle *held = PyCapsule_GetPointer(object, capsule_name);
    held->pointer = NULL;
    return session;
}

int as_bound(PyObject *object, void *bound)
{
    double seconds;
    hc_cancel *cancel;
    if (!PyArg_ParseTuple(object, "dO&", &seconds, as_cancel, &cancel))
        return 0;
    *(hc_bound *)bound = hc_within(seconds, cancel);
    return 1;
}

static PyObject *close_handle(PyObject *module, PyObject *capsule)
{
    (void)module;
    handle *held = PyCapsule_GetPointer(capsule, capsule_name);
    if (!held)
        return NULL;
    empty(held);
    Py_RETURN_NONE;
}

static PyObject *cancel_new(PyObject *module, PyObject *nothing)
{
    (void)module;
    (void)nothing;
    hc_cancel *cancel = hc_cancel_new();
    if (!cancel && errno == ENOMEM)
        return PyErr_NoMemory();
    if (!cancel) {
        hc_error *error = NULL;
        hc_fail(&error, HC_ERR_SYSTEM,
                "the host has too many open files; raise `ulimit -n`, or run fewer at once");
        return none_or_raise(error);
    }
    return handle_new(CANCEL, cancel);
}

static PyObject *cancel_request(PyObject *module, PyObject *capsule)
{
    (void)module;
    hc_cancel *cancel;
    if (!as_cancel(capsule, &cancel))
        return NULL;
    hc_cancel_request(cancel);
    Py_RETURN_NONE;
}

static PyObject *cancel_fd(PyObject *module, PyObject *capsule)
{
    (void)module;
    hc_cancel *cancel;
    return as_cancel(capsule, &cancel) ? PyLong_FromLong(hc_cancel_fd(cancel)) : NULL;
}

PyMethodDef handle_functions[] = {
    {"close", close_handle, METH_O, NULL},
    {"cancel_new", cancel_new, METH_NOARGS, NULL},
    {"cancel_request", cancel_request, METH_O, NULL},
    {"cancel_fd", cancel_fd, METH_O, NULL},
    {0},
};
