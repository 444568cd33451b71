/* The way from the library's threads into Python, which is shut before the interpreter ends. */
#include "native.h"

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

static PyObject *hooks;
static atomic_bool shut;
static atomic_int entering; /* threads that may have seen `shut` false and still await the GIL */

/* Used only at exit, so that an ordinary callback takes no lock but the GIL. */
static pthread_mutex_t exit_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t none_entering = PTHREAD_COND_INITIALIZER;

/* A thread that asks for the GIL of a finalised interpreter crashes. */
static bool enter_python(PyGILState_STATE *gil)
{
    entering++;
    bool open = !shut;
    if (open)
        *gil = PyGILState_Ensure();
    if (--entering == 0 && shut) {
        pthread_mutex_lock(&exit_lock);
        pthread_cond_broadcast(&none_entering);
        pthread_mutex_unlock(&exit_lock);
    }
    return open;
}

PyObject *call_hook(const char *name, const char *format, ...)
{
    assert(hooks); /* the package calls `start` as it is imported */
    va_list values;
    va_start(values, format);
    PyObject *arguments = Py_VaBuildValue(format, values);
    va_end(values);
    PyObject *hook = arguments ? PyObject_GetAttrString(hooks, name) : NULL;
    PyObject *answer = hook ? PyObject_CallObject(hook, arguments) : NULL;
    Py_XDECREF(hook);
    Py_XDECREF(arguments);
    return answer;
}

bool succeeded(hc_error *error)
{
    if (!error)
        return true;
    PyObject *exception = call_hook("error_of", "(sy)", hc_status_name(hc_error_status(error)),
                                    hc_error_message(error));
    if (exception)
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
    hc_error_free(error);
    return false;
}

PyObject *none_or_raise(hc_error *error)
{
    return succeeded(error) ? Py_NewRef(Py_None) : NULL;
}

static hc_status status_named(const char *name)
{
    for (hc_status status = HC_OK + 1; strcmp(hc_status_name(status), "unknown") != 0; status++)
        if (strcmp(hc_status_name(status), name) == 0)
            return status;
    return HC_ERR_BACKEND;
}

static hc_status fail_with_exception(hc_error **error)
{
    PyObject *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    PyObject *account = call_hook("explain", "(O)", exception);
    const char *code = "";
    const char *message = "a Python callback raised an exception that cannot be shown";
    if (!account || !PyArg_ParseTuple(account, "sy", &code, &message))
        PyErr_Clear();
    hc_status status = hc_fail(error, status_named(code), "%s", message);
    Py_XDECREF(account);
    Py_XDECREF(type);
    Py_XDECREF(exception);
    Py_XDECREF(traceback);
    return status;
}

hc_status ask_python(void *target, const char *method, hc_bound bound, answer_reader read,
                     void *into, hc_error **error, const char *format, ...)
{
    PyGILState_STATE gil;
    if (!enter_python(&gil))
        return hc_fail(error, HC_ERR_SANDBOX_GONE, "the Python interpreter is exiting");
    va_list values;
    va_start(values, format);
    PyObject *arguments = Py_VaBuildValue(format, values);
    va_end(values);
    double seconds = ((double)bound.deadline_ms - (double)hc_now_ms()) / 1000;
    PyObject *answer = arguments ? call_hook("dispatch", "(OsdiO)", target, method, seconds,
                                             hc_cancel_fd(bound.cancel), arguments)
                                 : NULL;
    hc_status status = answer && (!read || read(answer, into)) ? HC_OK : fail_with_exception(error);
    Py_XDECREF(answer);
    Py_XDECREF(arguments);
    PyGILState_Release(gil);
    return status;
}

void release_object(void *object)
{
    PyGILState_STATE gil;
    if (!enter_python(&gil))
        return;
    Py_DECREF((PyObject *)object);
    PyGILState_Release(gil);
}

static void forward_log(hc_log_level level, const char *message, void *user)
{
    (void)user;
    PyGILState_STATE gil;
    if (!enter_python(&gil))
        return;
    /* A collection could free a sandbox, which logs, and the log takes one message at a time. */
    int collecting = PyGC_Disable();
    PyObject *answer = call_hook("write_log", "(iy)", (int)level, message);
    if (!answer)
        PyErr_WriteUnraisable(hooks);
    Py_XDECREF(answer);
    if (collecting)
        PyGC_Enable();
    PyGILState_Release(gil);
}

/* The child of a fork has only the thread that forked. */
static void forget_other_threads(void)
{
    entering = 0;
    pthread_mutex_init(&exit_lock, NULL);
    pthread_cond_init(&none_entering, NULL);
}

static PyObject *start(PyObject *module, PyObject *hooks_module)
{
    (void)module;
    hooks = Py_NewRef(hooks_module);
    pthread_atfork(NULL, NULL, forget_other_threads);
    WITHOUT_GIL(hc_set_log(forward_log, NULL));
    Py_RETURN_NONE;
}

static void shut_and_wait(void)
{
    hc_set_log(NULL, NULL);
    shut = true;
    pthread_mutex_lock(&exit_lock);
    while (entering > 0)
        pthread_cond_wait(&none_entering, &exit_lock);
    pthread_mutex_unlock(&exit_lock);
}

static PyObject *stop(PyObject *module, PyObject *nothing)
{
    (void)module;
    (void)nothing;
    WITHOUT_GIL(shut_and_wait());
    Py_RETURN_NONE;
}

PyMethodDef callback_functions[] = {
    {"start", start, METH_O, NULL},
    {"stop", stop, METH_NOARGS, NULL},
    {0},
};
