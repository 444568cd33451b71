/* Every registry has this observer, because a registry is shared and sealed while observing is
 * asked for by each run. It takes the GIL only for a run that has asked. */
#include "native.h"

/* How long an async method of the user's observer may hold a call up. */
enum { PATIENCE_MS = 10000 };

static hc_bound patience(void)
{
    return (hc_bound){hc_now_ms() + PATIENCE_MS, NULL};
}

static PyObject *arguments_of(void *call)
{
    const hc_value *arguments = hc_call_arguments(call);
    return arguments ? object_of((void *)arguments) : Py_NewRef(Py_None);
}

/* Gives the Python object that is owed the call's end, if any. */
void *observe_begin(const hc_call *call, void *user)
{
    (void)user;
    const run_context *context = hc_call_context(call);
    if (!context || !context->wants_calls)
        return NULL;
    hc_status status = ask_python(context->watch, "begin", patience(), NULL, NULL, NULL, "(sKO&O&)",
                                  hc_call_run_id(call), (unsigned long long)hc_call_number(call),
                                  text_of, hc_call_tool_name(call), arguments_of, call);
    return status == HC_OK ? context->watch : NULL;
}

void observe_value(const hc_call *call, hc_value *value)
{
    const run_context *context = hc_call_context(call);
    if (context->wants_values)
        ask_python(context->watch, "returned", patience(), NULL, NULL, NULL, "(KO&)",
                   (unsigned long long)hc_call_number(call), object_of, value);
}

void observe_end(const hc_call *call, hc_refusal refusal, void *watch, void *user)
{
    (void)user;
    if (watch)
        ask_python(watch, "end", patience(), NULL, NULL, NULL, "(Ki)",
                   (unsigned long long)hc_call_number(call), (int)refusal);
}
