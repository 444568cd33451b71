/* A run with its options, and the journal. */
#include "native.h"

/* A run's options, and what they borrow. */
typedef struct plan {
    hc_run_options *options;
    hc_journal *journal;
    hc_sink *sink;
    PyObject *context;
    hc_cancel *cancel;
} plan;

static int as_optional_path(PyObject *object, void *path)
{
    *(const char **)path = NULL;
    return object == Py_None || PyArg_Parse(object, "y", path);
}

static void show_output(hc_output_stream stream, const char *bytes, size_t size, void *user)
{
    const plan *run = user;
    ask_python(run->context, "show", (hc_bound){INT64_MAX, run->cancel}, NULL, NULL, NULL, "(iy#)",
               (int)stream, bytes, (Py_ssize_t)size);
}

static PyObject *artifact_fields(void *artifact)
{
    return Py_BuildValue("(snzsO&y#O&)", hc_artifact_name(artifact),
                         (Py_ssize_t)hc_artifact_size(artifact), hc_artifact_media_type(artifact),
                         hc_artifact_digest(artifact), text_of, hc_artifact_display(artifact),
                         hc_artifact_bytes(artifact), (Py_ssize_t)hc_artifact_size(artifact),
                         text_of, hc_artifact_handle(artifact));
}

static bool read_landing(PyObject *answer, void *artifact)
{
    const char *handle;
    if (!PyArg_Parse(answer, "z", &handle))
        return false;
    hc_error *error = NULL;
    hc_artifact_describe(artifact, NULL, handle, &error);
    return succeeded(error);
}

static hc_status deliver(hc_artifact *artifact, hc_bound bound, void *context, hc_error **error)
{
    return ask_python(context, "deliver", bound, read_landing, artifact, error, "(O&)",
                      artifact_fields, artifact);
}

static bool set_env(PyObject *item, void *options)
{
    const char *name, *value;
    if (!PyArg_ParseTuple(item, "ss", &name, &value))
        return false;
    hc_run_options_set_env(options, name, value);
    return true;
}

static bool set_limit(PyObject *item, void *options)
{
    int of_transfer, limit;
    unsigned long long value;
    if (!PyArg_ParseTuple(item, "piK", &of_transfer, &limit, &value))
        return false;
    if (of_transfer)
        hc_run_options_set_transfer_limit(options, (hc_transfer_limit)limit, value);
    else
        hc_run_options_set_limit(options, (hc_run_limit)limit, value);
    return true;
}

static bool add_input(PyObject *item, void *options)
{
    const char *name, *bytes;
    Py_ssize_t size;
    int is_path;
    if (!PyArg_ParseTuple(item, "sy#p", &name, &bytes, &size, &is_path))
        return false;
    hc_error *error = NULL;
    WITHOUT_GIL(is_path ? hc_run_options_add_input_path(options, bytes, name, &error)
                        : hc_run_options_add_input(options, name, bytes, (size_t)size, &error));
    return succeeded(error);
}

static bool add_output(PyObject *item, void *options)
{
    const char *path, *name, *media_type;
    int optional, consume;
    if (!PyArg_ParseTuple(item, "szzpp", &path, &name, &media_type, &optional, &consume))
        return false;
    hc_error *error = NULL;
    unsigned flags = (optional ? HC_OUTPUT_OPTIONAL : 0) | (consume ? HC_OUTPUT_CONSUME : 0);
    hc_run_options_add_output(options, path, name, media_type, flags, &error);
    return succeeded(error);
}

static bool plan_program(plan *run, PyObject *settings)
{
    int language, channel;
    const char *interpreter;
    double timeout;
    PyObject *env, *limits;
    if (!PyArg_ParseTuple(settings, "izidOO", &language, &interpreter, &channel, &timeout, &env,
                          &limits))
        return false;
    hc_run_options_set_language(run->options, (hc_language)language);
    if (interpreter)
        hc_run_options_set_interpreter(run->options, interpreter);
    hc_run_options_set_channel(run->options, (hc_channel)channel);
    hc_run_options_set_timeout(run->options, timeout);
    return for_each(env, set_env, run->options) && for_each(limits, set_limit, run->options);
}

static bool plan_files(plan *run, PyObject *settings)
{
    PyObject *inputs, *outputs;
    int has_function;
    const char *directory;
    if (!PyArg_ParseTuple(settings, "OOpO&", &inputs, &outputs, &has_function, as_optional_path,
                          &directory) ||
        !for_each(inputs, add_input, run->options) || !for_each(outputs, add_output, run->options))
        return false;
    hc_error *error = NULL;
    if (directory)
        WITHOUT_GIL(hc_sink_new_directory(directory, &run->sink, &error));
    else if (has_function)
        hc_sink_new(deliver, run->context, &run->sink, &error);
    hc_run_options_set_sink(run->options, run->sink);
    return succeeded(error);
}

static bool plan_oversight(plan *run, PyObject *settings)
{
    int shows_output, has_approver, payloads;
    double approval_timeout;
    const char *journal;
    if (!PyArg_ParseTuple(settings, "ppdO&p", &shows_output, &has_approver, &approval_timeout,
                          as_optional_path, &journal, &payloads))
        return false;
    if (shows_output)
        hc_run_options_set_on_output(run->options, show_output, run);
    if (has_approver)
        hc_run_options_set_approver(run->options, answer_question, "approve", NULL);
    hc_run_options_set_approval_timeout(run->options, approval_timeout);
    hc_error *error = NULL;
    if (journal)
        WITHOUT_GIL(
            hc_journal_open(journal, payloads ? HC_JOURNAL_PAYLOADS : 0, &run->journal, &error));
    hc_run_options_set_journal(run->options, run->journal);
    return succeeded(error);
}

static void free_plan(plan *run)
{
    hc_run_options_free(run->options);
    hc_sink_free(run->sink);
    hc_journal_free(run->journal);
}

static PyObject *artifacts_of(void *result)
{
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && hc_result_artifact(result, i); i++) {
        PyObject *fields = artifact_fields((void *)hc_result_artifact(result, i));
        if (!fields || PyList_Append(list, fields) < 0)
            Py_CLEAR(list);
        Py_XDECREF(fields);
    }
    return list;
}

static PyObject *carry_out(const plan *run, hc_sandbox *sandbox, hc_registry *registry,
                           const char *code, size_t size)
{
    hc_result *result = NULL;
    hc_value *summary = NULL;
    hc_error *error = NULL;
    WITHOUT_GIL(
        hc_run_code(sandbox, registry, code, size, run->options, run->cancel, &result, &error));
    if (!error)
        hc_result_to_value(result, &summary, &error);
    PyObject *account =
        succeeded(error) ? Py_BuildValue("(O&O&)", object_of, summary, artifacts_of, result) : NULL;
    hc_value_free(summary);
    hc_result_free(result);
    return account;
}

static PyObject *run_code(PyObject *module, PyObject *arguments)
{
    (void)module;
    plan run = {0};
    hc_sandbox *sandbox;
    hc_registry *registry;
    const char *code;
    Py_ssize_t size;
    PyObject *program, *files, *oversight;
    if (!PyArg_ParseTuple(arguments, "O&O&s#OO&OOO", as_sandbox, &sandbox, as_registry, &registry,
                          &code, &size, &run.context, as_cancel, &run.cancel, &program, &files,
                          &oversight))
        return NULL;
    run.options = hc_run_options_new();
    if (!run.options)
        return PyErr_NoMemory();
    hc_run_options_set_context(run.options, Py_NewRef(run.context), release_object);
    PyObject *account = NULL;
    if (plan_program(&run, program) && plan_files(&run, files) && plan_oversight(&run, oversight))
        account = carry_out(&run, sandbox, registry, code, (size_t)size);
    WITHOUT_GIL(free_plan(&run));
    return account;
}

static hc_status keep_record(const hc_value *record, void *records, hc_error **error)
{
    hc_status status = hc_value_append(records, hc_value_copy(record));
    return status == HC_OK ? HC_OK : hc_fail(error, status, "the journal does not fit in memory");
}

static PyObject *read_journal(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *path;
    if (!PyArg_ParseTuple(arguments, "y", &path))
        return NULL;
    hc_value *records = hc_value_new_array();
    if (!records)
        return PyErr_NoMemory();
    hc_error *error = NULL;
    WITHOUT_GIL(hc_journal_read(path, keep_record, records, NULL, &error));
    return take_value(records, error);
}

PyMethodDef run_functions[] = {
    {"run", run_code, METH_VARARGS, NULL},
    {"read_journal", read_journal, METH_VARARGS, NULL},
    {0},
};
