/* A registry holds no Python object, so it is in no cycle that the collector cannot see. Each call
 * goes to the context of its run, which knows the functions. */
#include "native.h"

typedef struct outcome {
    int verdict;
    hc_value *value;
} outcome;

static bool read_outcome(PyObject *answer, void *into)
{
    outcome *result = into;
    PyObject *object;
    return PyArg_ParseTuple(answer, "iO", &result->verdict, &object) &&
           (result->value = value_of(object));
}

static outcome ask_about(const hc_call *call, const char *method, hc_bound bound, hc_error **error)
{
    outcome result = {0};
    const run_context *context = hc_call_context(call);
    ask_python(context->object, method, bound, read_outcome, &result, error, "(sKsO&)",
               hc_call_run_id(call), (unsigned long long)hc_call_number(call),
               hc_call_tool_name(call), object_of, hc_call_arguments(call));
    return result;
}

static void call_function(hc_call *call, void *user)
{
    (void)user;
    hc_error *error = NULL;
    outcome result = ask_about(call, "call", hc_call_bound(call), &error);
    if (!error && result.verdict == HC_REFUSAL_NONE) {
        observe_value(call, result.value);
        hc_call_return(call, result.value);
        return;
    }
    if (error)
        hc_call_fail(call, HC_REFUSAL_FAILED, NULL, hc_error_message(error));
    else
        hc_call_fail(call, (hc_refusal)result.verdict, hc_value_string(result.value, NULL), NULL);
    hc_value_free(result.value);
    hc_error_free(error);
}

void answer_question(hc_question *question, void *method)
{
    outcome result =
        ask_about(hc_question_call(question), method, hc_question_bound(question), NULL);
    hc_question_answer(question, result.value ? (hc_answer)result.verdict : HC_DENY,
                       hc_value_string(result.value, NULL));
    hc_value_free(result.value);
}

static PyObject *registry_new(PyObject *module, PyObject *arguments)
{
    (void)module;
    int has_policy, require_declared, allow_app, allow_user;
    if (!PyArg_ParseTuple(arguments, "pppp", &has_policy, &require_declared, &allow_app,
                          &allow_user))
        return NULL;
    hc_registry *registry = hc_registry_new();
    PyObject *handle = handle_new(REGISTRY, registry);
    if (!handle)
        return NULL;
    const hc_identity allowed[] = {allow_app ? HC_IDENTITY_APP : HC_IDENTITY_NONE,
                                   allow_user ? HC_IDENTITY_USER : HC_IDENTITY_NONE};
    hc_error *error = NULL;
    hc_registry_set_observer(registry, observe_begin, observe_end, NULL, NULL, &error);
    if (!error && has_policy)
        hc_registry_set_policy(registry, answer_question, "decide", NULL, &error);
    if (!error && require_declared)
        hc_registry_require_declared(registry, &error);
    if (!error && !(allow_app && allow_user))
        hc_registry_allow_identities(registry, allowed, 2, &error);
    if (!succeeded(error))
        Py_CLEAR(handle);
    return handle;
}

static bool set_schema(hc_tool *tool, PyObject *schema, void (*set)(hc_tool *, const hc_value *))
{
    if (schema == Py_None)
        return true;
    hc_value *value = value_of(schema);
    if (!value)
        return false;
    WITHOUT_GIL(set(tool, value));
    hc_value_free(value);
    return true;
}

static PyObject *registry_add(PyObject *module, PyObject *arguments)
{
    (void)module;
    hc_registry *registry;
    const char *name, *description, *sink;
    PyObject *input, *output, *timeout;
    int declared, source, identity, approve, concurrent;
    unsigned long long max_calls;
    if (!PyArg_ParseTuple(arguments, "O&ssOO(pizi)ppOK", as_registry, &registry, &name,
                          &description, &input, &output, &declared, &source, &sink, &identity,
                          &approve, &concurrent, &timeout, &max_calls))
        return NULL;
    hc_tool *tool = hc_tool_new(name, call_function, NULL);
    hc_tool_set_description(tool, description);
    if (declared)
        hc_tool_declare(tool, (hc_source)source, sink, (hc_identity)identity);
    hc_tool_set_needs_approval(tool, approve);
    hc_tool_set_concurrent(tool, concurrent);
    hc_tool_set_max_calls(tool, max_calls);
    if (timeout != Py_None)
        hc_tool_set_timeout(tool, PyFloat_AsDouble(timeout));
    if (PyErr_Occurred() || !set_schema(tool, input, hc_tool_set_input_schema) ||
        !set_schema(tool, output, hc_tool_set_output_schema)) {
        hc_tool_free(tool);
        return NULL;
    }
    hc_error *error = NULL;
    WITHOUT_GIL(hc_registry_add(registry, tool, &error));
    return none_or_raise(error);
}

static PyObject *registry_load(PyObject *module, PyObject *arguments)
{
    (void)module;
    hc_registry *registry;
    const char *path;
    hc_bound bound;
    if (!PyArg_ParseTuple(arguments, "O&yO&", as_registry, &registry, &path, as_bound, &bound))
        return NULL;
    hc_error *error = NULL;
    WITHOUT_GIL(hc_registry_load(registry, path, bound, &error));
    return none_or_raise(error);
}

static PyObject *registry_describe(PyObject *module, PyObject *handle)
{
    (void)module;
    hc_registry *registry;
    if (!as_registry(handle, &registry))
        return NULL;
    hc_value *description = NULL;
    hc_error *error = NULL;
    WITHOUT_GIL(hc_registry_describe(registry, NULL, &description, &error));
    return take_value(description, error);
}

static PyObject *registry_stubs(PyObject *module, PyObject *arguments)
{
    (void)module;
    hc_registry *registry;
    const char *name;
    int format;
    if (!PyArg_ParseTuple(arguments, "O&si", as_registry, &registry, &name, &format))
        return NULL;
    char *text = NULL;
    hc_error *error = NULL;
    hc_language language;
    if (hc_language_parse(name, &language, &error) == HC_OK)
        WITHOUT_GIL(
            hc_registry_stubs(registry, language, (hc_stub_format)format, NULL, &text, &error));
    PyObject *stubs = succeeded(error) ? text_of(text) : NULL;
    hc_free(text);
    return stubs;
}

PyMethodDef registry_functions[] = {
    {"registry_new", registry_new, METH_VARARGS, NULL},
    {"registry_add", registry_add, METH_VARARGS, NULL},
    {"registry_load", registry_load, METH_VARARGS, NULL},
    {"registry_describe", registry_describe, METH_O, NULL},
    {"registry_stubs", registry_stubs, METH_VARARGS, NULL},
    {0},
};
