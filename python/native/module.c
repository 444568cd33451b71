/* The entry point of hostcall._native. It gathers the functions that the other files define. */
#include "native.h"

static int fill(PyObject *module)
{
    PyMethodDef *tables[] = {callback_functions, handle_functions,  value_functions,
                             registry_functions, run_functions,     session_functions,
                             sandbox_functions,  backend_functions, router_functions};
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
        if (PyModule_AddFunctions(module, tables[i]) < 0)
            return -1;
    return PyModule_AddStringConstant(module, "VERSION", hc_version());
}

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "hostcall._native",
                                     .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    if (module && fill(module) < 0)
        Py_CLEAR(module);
    return module;
}
