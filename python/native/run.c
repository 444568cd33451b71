/* A run with its options, and the journal. */
#include "native.h"

#include <assert.h>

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

/* Reads the keyword argument `name` by one PyArg format unit. What it gives is borrowed from
 * `keywords`, which lasts for the whole call. */
static bool keyword(PyObject *keywords, const char *name, const char *unit, ...)
{
    PyObject *value = keywords ? PyDict_GetItemString(keywords, name) : NULL;
    if (!value) {
        PyErr_Format(PyExc_TypeError, "the keyword argument %s is missing", name);
        return false;
    }
    PyObject *alone = PyTuple_Pack(1, value);
    va_list targets;
    va_start(targets, unit);
    bool parsed = alone && PyArg_VaParse(alone, unit, targets);
    va_end(targets);
    Py_XDECREF(alone);
    return parsed;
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

/* The library knows the names, so a new option needs no change here. */
static bool plan_options(plan *run, PyObject *keywords)
{
    PyObject *given;
    hc_value *options = keyword(keywords, "options", "O", &given) ? value_of(given) : NULL;
    if (!options)
        return false;
    hc_error *error = NULL;
    for (size_t i = 0; !error && i < hc_value_count(options); i++)
        hc_run_options_set(run->options, hc_value_key_at(options, i, NULL), hc_value_at(options, i),
                           &error);
    hc_value_free(options);
    return succeeded(error);
}

static bool plan_files(plan *run, PyObject *keywords)
{
    PyObject *inputs, *outputs;
    int has_function;
    const char *directory;
    if (!keyword(keywords, "inputs", "O", &inputs) ||
        !keyword(keywords, "outputs", "O", &outputs) ||
        !keyword(keywords, "has_sink_function", "p", &has_function) ||
        !keyword(keywords, "sink_directory", "O&", as_optional_path, &directory) ||
        !for_each(inputs, add_input, run->options) || !for_each(outputs, add_output, run->options))
        return false;
    assert(run->context); /* the sink borrows the reference that the options hold */
    hc_error *error = NULL;
    if (directory)
        WITHOUT_GIL(hc_sink_new_directory(directory, &run->sink, &error));
    else if (has_function)
        hc_sink_new(deliver, run->context, &run->sink, &error);
    hc_run_options_set_sink(run->options, run->sink);
    return succeeded(error);
}

static void free_context(void *pointer)
{
    run_context *context = pointer;
    release_object(context->object);
    release_object(context->watch);
    free(context);
}

/* A tool may outlast the run, so the library holds references of its own. */
static bool plan_context(plan *run, PyObject *keywords)
{
    run_context given;
    if (!keyword(keywords, "context", "O", &given.object) ||
        !keyword(keywords, "watch", "(Opp)", &given.watch, &given.wants_calls, &given.wants_values))
        return false;
    run_context *context = malloc(sizeof *context);
    if (!context) {
        PyErr_NoMemory();
        return false;
    }
    *context = given;
    run->context = Py_NewRef(context->object);
    Py_INCREF(context->watch);
    hc_run_options_set_context(run->options, context, free_context);
    return true;
}

static bool plan_callbacks(plan *run, PyObject *keywords)
{
    int shows_output, has_approver;
    if (!plan_context(run, keywords) ||
        !keyword(keywords, "cancel", "O&", as_cancel, &run->cancel) ||
        !keyword(keywords, "shows_output", "p", &shows_output) ||
        !keyword(keywords, "has_approver", "p", &has_approver))
        return false;
    if (shows_output)
        hc_run_options_set_on_output(run->options, show_output, run);
    if (has_approver)
        hc_run_options_set_approver(run->options, answer_question, "approve", NULL);
    return true;
}

static bool plan_journal(plan *run, PyObject *keywords)
{
    int payloads;
    const char *journal;
    if (!keyword(keywords, "journal", "O&", as_optional_path, &journal) ||
        !keyword(keywords, "journal_payloads", "p", &payloads))
        return false;
    hc_error *error = NULL;
    if (journal)
        WITHOUT_GIL(
            hc_journal_open(journal, payloads ? HC_JOURNAL_PAYLOADS : 0, &run->journal, &error));
    hc_run_options_set_journal(run->options, run->journal);
    return succeeded(error);
}

void plan_free(plan *run)
{
    if (!run)
        return;
    hc_run_options_free(run->options);
    hc_sink_free(run->sink);
    hc_journal_free(run->journal);
    free(run);
}

static PyObject *plan_new(PyObject *module, PyObject *arguments, PyObject *keywords)
{
    (void)module;
    (void)arguments;
    plan *run = calloc(1, sizeof *run);
    if (run)
        run->options = hc_run_options_new();
    if (!run || !run->options)
        PyErr_NoMemory();
    else if (plan_options(run, keywords) && plan_callbacks(run, keywords) &&
             plan_files(run, keywords) && plan_journal(run, keywords))
        return handle_new(PLAN, run);
    WITHOUT_GIL(plan_free(run));
    return NULL;
}

static PyObject *list_artifacts(const hc_result *result,
                                const hc_artifact *(*artifact_at)(const hc_result *, size_t))
{
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && artifact_at(result, i); i++) {
        PyObject *fields = artifact_fields((void *)artifact_at(result, i));
        if (!fields || PyList_Append(list, fields) < 0)
            Py_CLEAR(list);
        Py_XDECREF(fields);
    }
    return list;
}

static PyObject *artifacts_of(void *result)
{
    return list_artifacts(result, hc_result_artifact);
}

static PyObject *held_back_of(void *result)
{
    return list_artifacts(result, hc_result_held_back);
}

PyObject *take_result(hc_result *result, hc_error *error)
{
    hc_value *summary = NULL;
    char *for_model = NULL;
    if (!error && hc_result_to_value(result, &summary, &error) == HC_OK)
        hc_result_for_model(result, &for_model, &error);
    PyObject *account = succeeded(error)
                            ? Py_BuildValue("(O&O&O&s)", object_of, summary, artifacts_of, result,
                                            held_back_of, result, for_model)
                            : NULL;
    hc_free(for_model);
    hc_value_free(summary);
    hc_result_free(result);
    return account;
}

static PyObject *run_code(PyObject *module, PyObject *arguments)
{
    (void)module;
    plan *run;
    hc_sandbox *sandbox;
    hc_registry *registry;
    const char *code;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "O&O&O&s#", as_sandbox, &sandbox, as_registry, &registry,
                          as_plan, &run, &code, &size))
        return NULL;
    hc_result *result = NULL;
    hc_error *error = NULL;
    WITHOUT_GIL(hc_run_code(sandbox, registry, code, (size_t)size, run->options, run->cancel,
                            &result, &error));
    return take_result(result, error);
}

static PyObject *run_prompt(PyObject *module, PyObject *arguments)
{
    (void)module;
    hc_sandbox *sandbox;
    hc_registry *registry;
    plan *run;
    if (!PyArg_ParseTuple(arguments, "O&O&O&", as_sandbox, &sandbox, as_registry, &registry,
                          as_plan, &run))
        return NULL;
    char *text = NULL;
    hc_error *error = NULL;
    WITHOUT_GIL(hc_run_prompt(sandbox, registry, NULL, run->options, run->cancel, &text, &error));
    PyObject *prompt = succeeded(error) ? text_of(text) : NULL;
    hc_free(text);
    return prompt;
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
    {"plan_new", (PyCFunction)(void (*)(void))plan_new, METH_VARARGS | METH_KEYWORDS, NULL},
    {"run_prompt", run_prompt, METH_VARARGS, NULL},
    {"run", run_code, METH_VARARGS, NULL},
    {"read_journal", read_journal, METH_VARARGS, NULL},
    {0},
};
