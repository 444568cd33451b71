/* The router, and providers whose callbacks are the methods of an adapter from hostcall._router. */
#include "native.h"

static PyObject *allowed_hosts(void *spec)
{
    PyObject *hosts = PyList_New(0);
    for (size_t i = 0; hosts && hc_spec_allowed_host(spec, i); i++) {
        PyObject *host = text_of((void *)hc_spec_allowed_host(spec, i));
        if (!host || PyList_Append(hosts, host) < 0)
            Py_CLEAR(hosts);
        Py_XDECREF(host);
    }
    return hosts;
}

static hc_status provider_acquire(void *self, const hc_key *key, const hc_spec *spec,
                                  hc_bound bound, hc_sandbox **sandbox, hc_error **error)
{
    return ask_python(self, "acquire", bound, adopt_backend, sandbox, error, "((sss)szzsO&)",
                      key->scope, key->thread, key->agent_dir ? key->agent_dir : "",
                      hc_spec_kind(spec), hc_spec_image(spec), hc_spec_work_dir(spec),
                      hc_egress_name(hc_spec_egress(spec)), allowed_hosts, spec);
}

static bool add_to_count(PyObject *answer, void *count)
{
    size_t ended = PyLong_AsSize_t(answer);
    if (PyErr_Occurred())
        return false;
    *(size_t *)count += ended;
    return true;
}

static hc_status provider_dispose(void *self, const hc_key *key, hc_bound bound, size_t *count,
                                  hc_error **error)
{
    return ask_python(self, "dispose", bound, add_to_count, count, error, "(sss)", key->scope,
                      key->thread, key->agent_dir ? key->agent_dir : "");
}

static hc_status provider_dispose_scope(void *self, const char *scope, const char *thread,
                                        hc_bound bound, size_t *count, hc_error **error)
{
    return ask_python(self, "dispose_scope", bound, add_to_count, count, error, "(ss)", scope,
                      thread);
}

static PyObject *router_new(PyObject *module, PyObject *arguments)
{
    (void)module;
    int floor, deny_app, deny_user;
    unsigned denied;
    double idle_seconds;
    Py_ssize_t max_sandboxes;
    if (!PyArg_ParseTuple(arguments, "iIppdn", &floor, &denied, &deny_app, &deny_user,
                          &idle_seconds, &max_sandboxes))
        return NULL;
    hc_router *router = hc_router_new();
    if (!router)
        return PyErr_NoMemory();
    hc_router_set_min_isolation(router, (hc_isolation)floor);
    hc_router_deny_capabilities(router, denied);
    hc_router_set_warm_limits(router, idle_seconds, (size_t)max_sandboxes);
    if (deny_app)
        hc_router_deny_identity(router, HC_IDENTITY_APP);
    if (deny_user)
        hc_router_deny_identity(router, HC_IDENTITY_USER);
    return handle_new(ROUTER, router);
}

static PyObject *add_backend(hc_router *router, hc_backend *backend, hc_error *error)
{
    if (!error)
        WITHOUT_GIL(hc_router_add(router, backend, &error));
    return none_or_raise(error);
}

static PyObject *router_add_named(PyObject *module, PyObject *arguments)
{
    (void)module;
    hc_router *router;
    const char *name;
    PyObject *settings;
    if (!PyArg_ParseTuple(arguments, "O&sO", as_router, &router, &name, &settings))
        return NULL;
    hc_sandbox_options *options = sandbox_options_of(settings);
    if (!options)
        return NULL;
    hc_backend *backend = NULL;
    hc_error *error = NULL;
    WITHOUT_GIL(hc_backend_open(name, options, &backend, &error));
    hc_sandbox_options_free(options);
    return add_backend(router, backend, error);
}

static PyObject *router_add_provider(PyObject *module, PyObject *arguments)
{
    (void)module;
    hc_backend_ops ops = {
        .size = sizeof ops, .acquire = provider_acquire, .release = release_object};
    hc_router *router;
    PyObject *adapter;
    int isolation, disposes, disposes_scope;
    if (!PyArg_ParseTuple(arguments, "O&OsiIIIpp", as_router, &router, &adapter, &ops.name,
                          &isolation, &ops.egress_modes, &ops.capabilities, &ops.os_families,
                          &disposes, &disposes_scope))
        return NULL;
    ops.isolation = (hc_isolation)isolation;
    ops.dispose = disposes ? provider_dispose : NULL;
    ops.dispose_scope = disposes_scope ? provider_dispose_scope : NULL;
    hc_backend *backend = NULL;
    hc_error *error = NULL;
    Py_INCREF(adapter);
    WITHOUT_GIL(hc_backend_new(&ops, adapter, &backend, &error));
    return add_backend(router, backend, error);
}

static bool allow_host(PyObject *item, void *spec)
{
    const char *host;
    if (!PyArg_Parse(item, "s", &host))
        return false;
    hc_spec_allow_host(spec, host);
    return true;
}

static hc_spec *spec_of(PyObject *fields)
{
    const char *kind, *image, *work_dir;
    int floor, egress, uses_app, uses_user;
    unsigned capabilities, family;
    PyObject *hosts;
    if (!PyArg_ParseTuple(fields, "szziiOIIpp", &kind, &image, &work_dir, &floor, &egress, &hosts,
                          &capabilities, &family, &uses_app, &uses_user))
        return NULL;
    hc_spec *spec = hc_spec_new(kind);
    if (!spec) {
        PyErr_NoMemory();
        return NULL;
    }
    if (image)
        hc_spec_set_image(spec, image);
    if (work_dir)
        hc_spec_set_work_dir(spec, work_dir);
    if (family)
        hc_spec_set_os_family(spec, (hc_os_family)family);
    if (uses_app)
        hc_spec_add_identity(spec, HC_IDENTITY_APP);
    if (uses_user)
        hc_spec_add_identity(spec, HC_IDENTITY_USER);
    hc_spec_set_min_isolation(spec, (hc_isolation)floor);
    hc_spec_set_egress(spec, (hc_egress)(1 << egress));
    hc_spec_set_capabilities(spec, capabilities);
    if (for_each(hosts, allow_host, spec))
        return spec;
    hc_spec_free(spec);
    return NULL;
}

static PyObject *router_ensure_can_serve(PyObject *module, PyObject *arguments)
{
    (void)module;
    hc_router *router;
    PyObject *fields;
    if (!PyArg_ParseTuple(arguments, "O&O", as_router, &router, &fields))
        return NULL;
    hc_spec *spec = spec_of(fields);
    if (!spec)
        return NULL;
    hc_error *error = NULL;
    WITHOUT_GIL(hc_router_ensure_can_serve(router, spec, &error));
    hc_spec_free(spec);
    return none_or_raise(error);
}

static PyObject *router_acquire(PyObject *module, PyObject *arguments)
{
    (void)module;
    hc_router *router;
    hc_key key;
    PyObject *fields;
    hc_bound bound;
    if (!PyArg_ParseTuple(arguments, "O&sssOO&", as_router, &router, &key.scope, &key.thread,
                          &key.agent_dir, &fields, as_bound, &bound))
        return NULL;
    hc_spec *spec = spec_of(fields);
    if (!spec)
        return NULL;
    hc_sandbox *sandbox = NULL;
    hc_error *error = NULL;
    WITHOUT_GIL(hc_router_acquire(router, &key, spec, bound, &sandbox, &error));
    hc_spec_free(spec);
    return succeeded(error) ? handle_new(SANDBOX, sandbox) : NULL;
}

/* Without an agent directory, the whole scope. */
static PyObject *router_dispose(PyObject *module, PyObject *arguments)
{
    (void)module;
    hc_router *router;
    hc_key key;
    hc_bound bound;
    if (!PyArg_ParseTuple(arguments, "O&sszO&", as_router, &router, &key.scope, &key.thread,
                          &key.agent_dir, as_bound, &bound))
        return NULL;
    size_t count;
    WITHOUT_GIL(count = key.agent_dir
                            ? hc_router_dispose(router, &key, bound)
                            : hc_router_dispose_scope(router, key.scope, key.thread, bound));
    return PyLong_FromSize_t(count);
}

PyMethodDef router_functions[] = {
    {"router_new", router_new, METH_VARARGS, NULL},
    {"router_add_named", router_add_named, METH_VARARGS, NULL},
    {"router_add_provider", router_add_provider, METH_VARARGS, NULL},
    {"router_ensure_can_serve", router_ensure_can_serve, METH_VARARGS, NULL},
    {"router_acquire", router_acquire, METH_VARARGS, NULL},
    {"router_dispose", router_dispose, METH_VARARGS, NULL},
    {0},
};
