/* The values that cross between a guest and a tool: JSON's, with exact integers and bytes. */
#ifndef HOSTCALL_VALUE_H
#define HOSTCALL_VALUE_H

#include <hostcall/base.h>

HC_BEGIN_DECLS

typedef struct hc_value hc_value;

typedef enum hc_type {
    HC_NULL,
    HC_BOOL,
    HC_INT,
    HC_FLOAT,
    HC_STRING,
    HC_BYTES,
    HC_ARRAY,
    HC_OBJECT
} hc_type;

/* ---- Making values ---- */

/* JSON's null, and Python's None. */
HC_API hc_value *hc_value_new_null(void);
/* true or false. */
HC_API hc_value *hc_value_new_bool(bool truth);
/* An integer that fits 64 bits. */
HC_API hc_value *hc_value_new_int(int64_t number);
/* An integer of any size. Also NULL if `decimal` is not a decimal integer. */
HC_API hc_value *hc_value_new_big_int(const char *decimal);
/* One that is not finite is refused, with its path, when the value is encoded. */
HC_API hc_value *hc_value_new_float(double number);
/* Text that is not UTF-8 is refused, with its path, when the value is encoded. */
HC_API hc_value *hc_value_new_string(const char *text);
/* As hc_value_new_string, for text that may hold NUL. */
HC_API hc_value *hc_value_new_string_n(const char *text, size_t size);
/* A string of any bytes, with U+FFFD in place of bad UTF-8. */
HC_API hc_value *hc_value_new_string_lossy(const char *bytes, size_t size);
/* Any bytes. A caller that cannot take bytes gets them as a base64 string. */
HC_API hc_value *hc_value_new_bytes(const void *bytes, size_t size);
/* An empty array. */
HC_API hc_value *hc_value_new_array(void);
/* An empty object, which keeps its members in order. */
HC_API hc_value *hc_value_new_object(void);
/* A deep copy, which the caller owns. NULL for NULL, or for want of memory. */
HC_API hc_value *hc_value_copy(const hc_value *value);
/* Frees a value and all in it. */
HC_API void hc_value_free(hc_value *value);

/* Takes `item` whatever it returns, and reports a NULL container or item as HC_ERR_NO_MEMORY, so
 * constructors can be nested unchecked. It invalidates pointers borrowed from the container. */
HC_API hc_status hc_value_append(hc_value *array, hc_value *item);
/* Adds a member, or replaces its value. Otherwise as hc_value_append. */
HC_API hc_status hc_value_set(hc_value *object, const char *key, hc_value *item);
/* As hc_value_set, for a key that may hold NUL. */
HC_API hc_status hc_value_set_n(hc_value *object, const char *key, size_t key_size, hc_value *item);

/* ---- Reading them ----
 * Each reader accepts NULL and any type, and then returns HC_NULL, false, 0 or NULL. */

/* HC_INT for an integer of any size. */
HC_API hc_type hc_value_type(const hc_value *value);
/* Whether the value is true. */
HC_API bool hc_value_bool(const hc_value *value);
/* False unless the value is an integer that fits. */
HC_API bool hc_value_int(const hc_value *value, int64_t *number);
/* The decimal text of an integer that does not fit 64 bits. */
HC_API const char *hc_value_big_int(const hc_value *value);
/* A float, or the float nearest to an integer. */
HC_API double hc_value_float(const hc_value *value);
/* NUL-terminated, and may hold NUL too. `size` may be NULL. */
HC_API const char *hc_value_string(const hc_value *value, size_t *size);
/* The content of HC_BYTES. `size` may be NULL. */
HC_API const void *hc_value_bytes(const hc_value *value, size_t *size);
/* Items of an array or members of an object, in order. */
HC_API size_t hc_value_count(const hc_value *value);
/* An array's item or a member's value; NULL past the last. */
HC_API const hc_value *hc_value_at(const hc_value *container, size_t index);
/* A member's key, NUL-terminated; NULL past the last. `size` may be NULL. */
HC_API const char *hc_value_key_at(const hc_value *object, size_t index, size_t *size);
/* A member's value; NULL if there is no such key. */
HC_API const hc_value *hc_value_get(const hc_value *object, const char *key);
/* As hc_value_get, for a key that may hold NUL. */
HC_API const hc_value *hc_value_get_n(const hc_value *object, const char *key, size_t key_size);

/* ---- JSON ---- */

/* Strict: refuses NaN, lone surrogates, bad UTF-8 and duplicate keys, and says where. */
HC_API hc_status hc_value_from_json(const char *json, size_t size, hc_value **value,
                                    hc_error **error);
/* Bytes are written as base64 strings. Free `json` with hc_free; `size` may be NULL. */
HC_API hc_status hc_value_to_json(const hc_value *value, char **json, size_t *size,
                                  hc_error **error);

HC_END_DECLS

#endif
