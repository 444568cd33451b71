/* Opening a built-in sandbox, the primitives of any, and the conformance suites. */
#include "native.h"

static bool set_option(PyObject *item, void *options)
{
    const char *key, *value;
    if (!PyArg_ParseTuple(item, "ss", &key, &value))
        return false;
    hc_sandbox_options_set(options, key, value);
    return true;
}

static bool allow_host(PyObject *item, void *options)
{
    const char *host;
    if (!PyArg_Parse(item, "s", &host))
        return false;
    hc_sandbox_options_allow_host(options, host);
    return true;
}

hc_sandbox_options *sandbox_options_of(PyObject *settings)
{
    int floor, egress, declared_isolation, declared_egress;
    const char *work_root;
    PyObject *others, *hosts;
    if (!PyArg_ParseTuple(settings, "iiiizOO", &floor, &egress, &declared_isolation,
                          &declared_egress, &work_root, &others, &hosts))
        return NULL;
    hc_sandbox_options *options = hc_sandbox_options_new();
    if (!options) {
        PyErr_NoMemory();
        return NULL;
    }
    if (floor >= 0)
        hc_sandbox_options_set_min_isolation(options, (hc_isolation)floor);
    if (egress >= 0)
        hc_sandbox_options_set_egress(options, (hc_egress)(1 << egress));
    if (declared_isolation >= 0)
        hc_sandbox_options_declare_isolation(options, (hc_isolation)declared_isolation);
    if (declared_egress >= 0)
        hc_sandbox_options_declare_egress(options, (hc_egress)(1 << declared_egress));
    if (work_root)
        hc_sandbox_options_set_work_root(options, work_root);
    if (for_each(others, set_option, options) && for_each(hosts, allow_host, options))
        return options;
    hc_sandbox_options_free(options);
    return NULL;
}

static PyObject *sandbox_open(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *name;
    PyObject *settings;
    hc_bound bound;
    if (!PyArg_ParseTuple(arguments, "sOO&", &name, &settings, as_bound, &bound))
        return NULL;
    hc_sandbox_options *options = sandbox_options_of(settings);
    if (!options)
        return NULL;
    hc_sandbox *sandbox = NULL;
    hc_error *error = NULL;
    WITHOUT_GIL(hc_sandbox_open(name, options, bound, &sandbox, &error));
    hc_sandbox_options_free(options);
    return succeeded(error) ? handle_new(SANDBOX, sandbox) : NULL;
}

static PyObject *sandbox_claims(PyObject *module, PyObject *handle)
{
    (void)module;
    hc_sandbox *sandbox;
    if (!as_sandbox(handle, &sandbox))
        return NULL;
    return Py_BuildValue("(O&ssI)", text_of, hc_sandbox_work_root(sandbox),
                         hc_isolation_name(hc_sandbox_isolation(sandbox)),
                         hc_egress_name(hc_sandbox_egress(sandbox)),
                         hc_sandbox_capabilities(sandbox));
}

/* What every primitive is given first. */
typedef struct request {
    hc_sandbox *sandbox;
    const char *text;
    hc_bound bound;
} request;

static int as_request(PyObject *object, void *into)
{
    request *asked = into;
    return PyArg_ParseTuple(object, "O&yO&", as_sandbox, &asked->sandbox, &asked->text, as_bound,
                            &asked->bound);
}

static PyObject *sandbox_exec(PyObject *module, PyObject *arguments)
{
    (void)module;
    request asked;
    if (!PyArg_ParseTuple(arguments, "O&", as_request, &asked))
        return NULL;
    hc_exec_result *result = NULL;
    hc_error *error = NULL;
    WITHOUT_GIL(hc_sandbox_exec(asked.sandbox, asked.text, asked.bound, &result, &error));
    if (!succeeded(error))
        return NULL;
    size_t out_size, err_size;
    const char *out = hc_exec_result_output(result, HC_STDOUT, &out_size);
    const char *err = hc_exec_result_output(result, HC_STDERR, &err_size);
    PyObject *fields = Py_BuildValue("(iy#y#)", hc_exec_result_exit_code(result), out,
                                     (Py_ssize_t)out_size, err, (Py_ssize_t)err_size);
    hc_exec_result_free(result);
    return fields;
}

static PyObject *sandbox_stat(PyObject *module, PyObject *arguments)
{
    (void)module;
    request asked;
    if (!PyArg_ParseTuple(arguments, "O&", as_request, &asked))
        return NULL;
    hc_file_info info;
    hc_error *error = NULL;
    WITHOUT_GIL(hc_sandbox_stat(asked.sandbox, asked.text, asked.bound, &info, &error));
    return succeeded(error) ? Py_BuildValue("(iL)", (int)info.type, (long long)info.size) : NULL;
}

static PyObject *sandbox_read(PyObject *module, PyObject *arguments)
{
    (void)module;
    request asked;
    Py_ssize_t max_size;
    if (!PyArg_ParseTuple(arguments, "O&n", as_request, &asked, &max_size))
        return NULL;
    char *bytes = NULL;
    size_t size = 0;
    hc_error *error = NULL;
    WITHOUT_GIL(hc_sandbox_read(asked.sandbox, asked.text, (size_t)max_size, asked.bound, &bytes,
                                &size, &error));
    PyObject *content =
        succeeded(error) ? PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size) : NULL;
    hc_free(bytes);
    return content;
}

static PyObject *sandbox_write(PyObject *module, PyObject *arguments)
{
    (void)module;
    request asked;
    const char *bytes;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "O&y#", as_request, &asked, &bytes, &size))
        return NULL;
    hc_error *error = NULL;
    WITHOUT_GIL(
        hc_sandbox_write(asked.sandbox, asked.text, bytes, (size_t)size, asked.bound, &error));
    return none_or_raise(error);
}

static PyObject *sandbox_remove(PyObject *module, PyObject *arguments)
{
    (void)module;
    request asked;
    int recursive;
    if (!PyArg_ParseTuple(arguments, "O&p", as_request, &asked, &recursive))
        return NULL;
    hc_error *error = NULL;
    WITHOUT_GIL(hc_sandbox_remove(asked.sandbox, asked.text, recursive, asked.bound, &error));
    return none_or_raise(error);
}

static PyObject *sandbox_list(PyObject *module, PyObject *arguments)
{
    (void)module;
    request asked;
    Py_ssize_t max_entries;
    if (!PyArg_ParseTuple(arguments, "O&n", as_request, &asked, &max_entries))
        return NULL;
    hc_listing *listing = NULL;
    hc_error *error = NULL;
    WITHOUT_GIL(hc_sandbox_list(asked.sandbox, asked.text, (size_t)max_entries, asked.bound,
                                &listing, &error));
    PyObject *entries = succeeded(error) ? PyList_New((Py_ssize_t)hc_listing_count(listing)) : NULL;
    for (size_t i = 0; entries && i < hc_listing_count(listing); i++) {
        PyObject *entry = Py_BuildValue("(O&i)", text_of, hc_listing_name(listing, i),
                                        (int)hc_listing_type(listing, i));
        if (!entry || PyList_SetItem(entries, (Py_ssize_t)i, entry) < 0)
            Py_CLEAR(entries);
    }
    hc_listing_free(listing);
    return entries;
}

static PyObject *sandbox_check(PyObject *module, PyObject *arguments)
{
    (void)module;
    request asked;
    const char *probe, *interpreter, *allowed, *denied;
    double timeout;
    if (!PyArg_ParseTuple(arguments, "O&zsd(zz)", as_request, &asked, &probe, &interpreter,
                          &timeout, &allowed, &denied))
        return NULL;
    hc_subject *subject = hc_subject_new(asked.sandbox);
    if (!subject)
        return PyErr_NoMemory();
    hc_subject_set_probe(subject, probe);
    hc_subject_set_interpreter(subject, interpreter);
    hc_subject_set_timeout(subject, timeout);
    if (allowed || denied)
        hc_subject_set_egress_urls(subject, allowed, denied);
    hc_report *report = NULL;
    hc_value *value = NULL;
    hc_error *error = NULL;
    WITHOUT_GIL(hc_conformance_run(subject, asked.text, asked.bound.cancel, &report, &error));
    if (!error)
        hc_report_to_value(report, &value, &error);
    hc_report_free(report);
    hc_subject_free(subject);
    return take_value(value, error);
}

PyMethodDef sandbox_functions[] = {
    {"sandbox_open", sandbox_open, METH_VARARGS, NULL},
    {"sandbox_claims", sandbox_claims, METH_O, NULL},
    {"sandbox_exec", sandbox_exec, METH_VARARGS, NULL},
    {"sandbox_stat", sandbox_stat, METH_VARARGS, NULL},
    {"sandbox_read", sandbox_read, METH_VARARGS, NULL},
    {"sandbox_write", sandbox_write, METH_VARARGS, NULL},
    {"sandbox_remove", sandbox_remove, METH_VARARGS, NULL},
    {"sandbox_list", sandbox_list, METH_VARARGS, NULL},
    {"sandbox_check", sandbox_check, METH_VARARGS, NULL},
    {0},
};
