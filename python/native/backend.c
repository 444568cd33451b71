/* A sandbox whose primitives are the methods of an adapter from hostcall._backend. A reply that
 * is full remembers it, so what appending returns is not needed. */
#include "native.h"

enum { DISPOSE_SECONDS = 60 };

static bool read_exec(PyObject *answer, void *into)
{
    hc_exec *exec = into;
    const char *out, *err;
    Py_ssize_t out_size, err_size;
    if (!PyArg_ParseTuple(answer, "iy#y#", &exec->exit_code, &out, &out_size, &err, &err_size))
        return false;
    hc_reply_append(exec->out, out, (size_t)out_size);
    hc_reply_append(exec->err, err, (size_t)err_size);
    return true;
}

static hc_status backend_exec(void *self, hc_exec *exec, hc_bound bound, hc_error **error)
{
    return ask_python(self, "exec", bound, read_exec, exec, error, "(O&y#)", text_of, exec->script,
                      exec->input, (Py_ssize_t)exec->input_size);
}

static bool read_info(PyObject *answer, void *info)
{
    int type;
    long long size;
    if (!PyArg_ParseTuple(answer, "iL", &type, &size))
        return false;
    *(hc_file_info *)info = (hc_file_info){(hc_file_type)type, size};
    return true;
}

static hc_status backend_stat(void *self, const char *path, hc_bound bound, hc_file_info *info,
                              hc_error **error)
{
    return ask_python(self, "stat", bound, read_info, info, error, "(O&)", text_of, path);
}

static bool read_content(PyObject *answer, void *reply)
{
    const char *bytes;
    Py_ssize_t size;
    if (!PyArg_Parse(answer, "y#", &bytes, &size))
        return false;
    hc_reply_append(reply, bytes, (size_t)size);
    return true;
}

static hc_status backend_read(void *self, const char *path, uint64_t offset, size_t size,
                              hc_bound bound, hc_reply *bytes, hc_error **error)
{
    return ask_python(self, "read", bound, read_content, bytes, error, "(O&KK)", text_of, path,
                      (unsigned long long)offset, (unsigned long long)size);
}

static hc_status backend_write(void *self, const char *path, const void *bytes, size_t size,
                               hc_bound bound, hc_error **error)
{
    return ask_python(self, "write", bound, NULL, NULL, error, "(O&y#)", text_of, path, bytes,
                      (Py_ssize_t)size);
}

static bool read_entry(PyObject *entry, void *reply)
{
    const char *name;
    int type;
    if (!PyArg_ParseTuple(entry, "yi", &name, &type))
        return false;
    hc_reply_add_entry(reply, name, (hc_file_type)type);
    return true;
}

static bool read_entries(PyObject *answer, void *reply)
{
    return for_each(answer, read_entry, reply);
}

static hc_status backend_list(void *self, const char *path, hc_bound bound, hc_reply *entries,
                              hc_error **error)
{
    return ask_python(self, "list", bound, read_entries, entries, error, "(O&)", text_of, path);
}

static hc_status backend_remove(void *self, const char *path, bool recursive, hc_bound bound,
                                hc_error **error)
{
    return ask_python(self, "remove", bound, NULL, NULL, error, "(O&i)", text_of, path, recursive);
}

static void backend_dispose(void *self)
{
    ask_python(self, "dispose", hc_within(DISPOSE_SECONDS, NULL), NULL, NULL, NULL, "()");
}

bool adopt_backend(PyObject *adapter, void *sandbox)
{
    const char *work_root;
    int has_stdin, binary, stats, reads, writes, lists, removes, disposes;
    Py_ssize_t max_output;
    PyObject *traits = PyObject_GetAttrString(adapter, "traits");
    if (!traits ||
        !PyArg_ParseTuple(traits, "sppn(pppppp)", &work_root, &has_stdin, &binary, &max_output,
                          &stats, &reads, &writes, &lists, &removes, &disposes)) {
        Py_XDECREF(traits);
        return false;
    }
    const hc_sandbox_ops ops = {
        .size = sizeof ops,
        .flags = (has_stdin ? HC_EXEC_STDIN : 0) | (binary ? HC_EXEC_BINARY : 0),
        .max_exec_output = (size_t)max_output,
        .exec = backend_exec,
        .stat = stats ? backend_stat : NULL,
        .read = reads ? backend_read : NULL,
        .write = writes ? backend_write : NULL,
        .list = lists ? backend_list : NULL,
        .remove = removes ? backend_remove : NULL,
        .dispose = disposes ? backend_dispose : NULL,
        .release = release_object,
    };
    hc_error *error = NULL;
    Py_INCREF(adapter);
    WITHOUT_GIL(hc_sandbox_new(&ops, adapter, work_root, sandbox, &error));
    Py_DECREF(traits);
    return succeeded(error);
}

static PyObject *sandbox_adopt(PyObject *module, PyObject *adapter)
{
    (void)module;
    hc_sandbox *sandbox = NULL;
    return adopt_backend(adapter, &sandbox) ? handle_new(SANDBOX, sandbox) : NULL;
}

PyMethodDef backend_functions[] = {{"sandbox_adopt", sandbox_adopt, METH_O, NULL}, {0}};
