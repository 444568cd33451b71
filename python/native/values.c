/* Python objects to values and back. What JSON cannot carry is left for the library to refuse,
 * since it names the path. */
#include "native.h"

#include <math.h>

/* The deepest that any run can allow. */
enum { MAX_DEPTH = 1000 };

static hc_value *convert(PyObject *object, int depth);

static hc_value *checked(hc_value *value)
{
    if (!value)
        PyErr_NoMemory();
    return value;
}

static bool stored(hc_status status)
{
    if (status != HC_OK)
        PyErr_NoMemory();
    return status == HC_OK;
}

static hc_value *keep_if(bool whole, hc_value *value)
{
    if (!whole)
        hc_value_free(value);
    return whole ? value : NULL;
}

static hc_value *convert_int(PyObject *object)
{
    int overflow;
    long long number = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (!overflow)
        return checked(hc_value_new_int(number));
    PyObject *decimal = PyNumber_ToBase(object, 10);
    const char *digits = decimal ? PyUnicode_AsUTF8AndSize(decimal, NULL) : NULL;
    hc_value *value = digits ? checked(hc_value_new_big_int(digits)) : NULL;
    Py_XDECREF(decimal);
    return value;
}

/* Text with surrogates is held by *encoded, which the caller releases. */
static const char *utf8_of(PyObject *text, size_t *size, PyObject **encoded)
{
    Py_ssize_t length = 0;
    const char *bytes = PyUnicode_AsUTF8AndSize(text, &length);
    if (!bytes) {
        PyErr_Clear();
        *encoded = PyUnicode_AsEncodedString(text, "utf-8", "surrogatepass");
        bytes = *encoded ? PyBytes_AsString(*encoded) : NULL;
        length = bytes ? PyBytes_Size(*encoded) : 0;
    }
    *size = (size_t)length;
    return bytes;
}

static hc_value *convert_text(PyObject *text)
{
    size_t size;
    PyObject *encoded = NULL;
    const char *bytes = utf8_of(text, &size, &encoded);
    hc_value *value = bytes ? checked(hc_value_new_string_n(bytes, size)) : NULL;
    Py_XDECREF(encoded);
    return value;
}

static hc_value *convert_items(PyObject *sequence, int depth)
{
    hc_value *array = checked(hc_value_new_array());
    PyObject *items = array ? PyObject_GetIter(sequence) : NULL;
    bool whole = items != NULL;
    for (PyObject *item; whole && (item = PyIter_Next(items));) {
        hc_value *value = convert(item, depth);
        whole = value && stored(hc_value_append(array, value));
        Py_DECREF(item);
    }
    Py_XDECREF(items);
    return keep_if(whole && !PyErr_Occurred(), array);
}

static bool add_member(hc_value *object, PyObject *key, PyObject *item, int depth)
{
    size_t size;
    size_t count = hc_value_count(object);
    PyObject *encoded = NULL;
    PyObject *name = PyUnicode_Check(key) ? Py_NewRef(key) : call_hook("key_of", "(O)", key);
    const char *bytes = name ? utf8_of(name, &size, &encoded) : NULL;
    hc_value *value = bytes ? convert(item, depth) : NULL;
    bool added = value && stored(hc_value_set_n(object, bytes, size, value));
    if (added && hc_value_count(object) == count) {
        PyErr_Format(PyExc_ValueError, "two keys of a dict would both be %R", name);
        added = false;
    }
    Py_XDECREF(encoded);
    Py_XDECREF(name);
    return added;
}

static hc_value *convert_dict(PyObject *dict, int depth)
{
    hc_value *object = checked(hc_value_new_object());
    bool whole = object != NULL;
    PyObject *key, *item;
    for (Py_ssize_t position = 0; whole && PyDict_Next(dict, &position, &key, &item);) {
        /* A hook lets other threads run, and they may change the dict. */
        Py_INCREF(key);
        Py_INCREF(item);
        whole = add_member(object, key, item, depth);
        Py_DECREF(key);
        Py_DECREF(item);
    }
    return keep_if(whole, object);
}

static hc_value *convert(PyObject *object, int depth)
{
    if (PyUnicode_Check(object))
        return convert_text(object);
    if (object == Py_None)
        return checked(hc_value_new_null());
    if (PyBool_Check(object))
        return checked(hc_value_new_bool(object == Py_True));
    if (PyLong_Check(object))
        return convert_int(object);
    /* NaN is a missing value, which the hook makes null. */
    if (PyFloat_Check(object) && !isnan(PyFloat_AsDouble(object)))
        return checked(hc_value_new_float(PyFloat_AsDouble(object)));
    if (PyBytes_Check(object))
        return checked(hc_value_new_bytes(PyBytes_AsString(object), (size_t)PyBytes_Size(object)));
    if (depth > 2 * MAX_DEPTH) { /* a level takes two steps if it needs the hook */
        PyErr_SetString(PyExc_ValueError, "the value contains itself, or is nested too deeply");
        return NULL;
    }
    if (PyDict_CheckExact(object))
        return convert_dict(object, depth + 1);
    if (PyList_Check(object) || PyTuple_Check(object))
        return convert_items(object, depth + 1);
    PyObject *plain = call_hook("simplify", "(O)", object);
    hc_value *value = plain ? convert(plain, depth + 1) : NULL;
    Py_XDECREF(plain);
    return value;
}

hc_value *value_of(PyObject *object)
{
    return convert(object, 0);
}

static PyObject *list_of(const hc_value *array)
{
    size_t count = hc_value_count(array);
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *item = object_of((void *)hc_value_at(array, i));
        if (!item || PyList_SetItem(list, (Py_ssize_t)i, item) < 0)
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *dict_of(const hc_value *object)
{
    PyObject *dict = PyDict_New();
    for (size_t i = 0; dict && i < hc_value_count(object); i++) {
        size_t size;
        const char *name = hc_value_key_at(object, i, &size);
        PyObject *key = PyUnicode_FromStringAndSize(name, (Py_ssize_t)size);
        PyObject *item = key ? object_of((void *)hc_value_at(object, i)) : NULL;
        if (!item || PyDict_SetItem(dict, key, item) < 0)
            Py_CLEAR(dict);
        Py_XDECREF(key);
        Py_XDECREF(item);
    }
    return dict;
}

PyObject *object_of(void *value)
{
    int64_t number;
    size_t size;
    const char *bytes;
    switch (hc_value_type(value)) {
    case HC_BOOL:
        return PyBool_FromLong(hc_value_bool(value));
    case HC_INT:
        return hc_value_int(value, &number) ? PyLong_FromLongLong(number)
                                            : PyLong_FromString(hc_value_big_int(value), NULL, 10);
    case HC_FLOAT:
        return PyFloat_FromDouble(hc_value_float(value));
    case HC_STRING:
        bytes = hc_value_string(value, &size);
        return PyUnicode_FromStringAndSize(bytes, (Py_ssize_t)size);
    case HC_BYTES:
        bytes = hc_value_bytes(value, &size);
        return PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size);
    case HC_ARRAY:
        return list_of(value);
    case HC_OBJECT:
        return dict_of(value);
    default:
        Py_RETURN_NONE;
    }
}

PyObject *take_value(hc_value *value, hc_error *error)
{
    PyObject *object = succeeded(error) ? object_of(value) : NULL;
    hc_value_free(value);
    return object;
}

PyObject *text_of(void *text)
{
    if (!text)
        Py_RETURN_NONE;
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape");
}

bool for_each(PyObject *list, bool (*apply)(PyObject *item, void *target), void *target)
{
    Py_ssize_t count = PyList_Size(list);
    for (Py_ssize_t i = 0; i < count; i++)
        if (!apply(PyList_GetItem(list, i), target))
            return false;
    return count >= 0;
}

static PyObject *to_json(PyObject *module, PyObject *object)
{
    (void)module;
    hc_value *value = value_of(object);
    if (!value)
        return NULL;
    char *json = NULL;
    hc_error *error = NULL;
    hc_value_to_json(value, &json, NULL, &error);
    PyObject *text = succeeded(error) ? text_of(json) : NULL;
    hc_free(json);
    hc_value_free(value);
    return text;
}

PyMethodDef value_functions[] = {{"to_json", to_json, METH_O, NULL}, {0}};
