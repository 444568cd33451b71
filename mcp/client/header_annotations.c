#include "mcp/client/header_annotations.h"

#include <string.h>

#include "mcp/client/http_headers.h"

/* Where a schema stands. Only a property that `properties` alone lead to may be annotated. */
typedef enum place { PLACE_ROOT, PLACE_PROPERTY, PLACE_ELSEWHERE } place;

static bool is_one_of(const char *word, const char *const *words)
{
    while (word && *words && strcmp(word, *words) != 0)
        words++;
    return word && *words;
}
#define IS_ONE_OF(word, ...) is_one_of(word, (const char *const[]){__VA_ARGS__, NULL})

/* Takes a schema, a type's name, or a list of either. Null may be one of several alternatives, as
 * for an optional argument, whose header is then left out. */
static bool is_primitive(const hc_value *type, bool may_be_null)
{
    if (hc_value_type(type) == HC_OBJECT) {
        const hc_value *inner = hc_value_get(type, "type");
        inner = inner ? inner : hc_value_get(type, "anyOf");
        return is_primitive(inner ? inner : hc_value_get(type, "oneOf"), may_be_null);
    }
    if (hc_value_type(type) == HC_ARRAY) {
        size_t count = hc_value_count(type);
        for (size_t i = 0; i < count; i++)
            if (!is_primitive(hc_value_at(type, i), count > 1))
                return false;
        return count > 0;
    }
    return IS_ONE_OF(hc_value_string(type, NULL), "string", "integer", "boolean") ||
           (may_be_null && hc_rpc_is_text(type, "null"));
}

/* `taken` has the names so far as its keys, in lower case. */
static hc_status take_name(const char *name, hc_value *taken, hc_error **error)
{
    hc_buffer key = {0};
    for (const char *at = name; *at; at++)
        hc_buffer_putc(&key, (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at));
    hc_status status = HC_OK;
    if (!key.failed && hc_value_get(taken, key.data))
        status =
            hc_fail(error, HC_ERR_INVALID, "two arguments have the x-mcp-header \"%.80s\"", name);
    else if (key.failed || hc_value_set(taken, key.data, hc_value_new_null()) != HC_OK)
        status = hc_fail_memory(error);
    hc_buffer_free(&key);
    return status;
}

static hc_status check_annotation(const hc_value *schema, place where, hc_value *taken,
                                  hc_error **error)
{
    size_t size = 0;
    const char *name = hc_value_string(hc_value_get(schema, "x-mcp-header"), &size);
    if (!hc_http_is_token(name) || strlen(name) != size)
        return hc_fail(error, HC_ERR_INVALID, "an x-mcp-header is not the name of a header");
    if (where != PLACE_PROPERTY)
        return hc_fail(error, HC_ERR_INVALID,
                       "x-mcp-header \"%.80s\" is not reached through \"properties\" alone", name);
    if (!is_primitive(schema, false))
        return hc_fail(error, HC_ERR_INVALID,
                       "x-mcp-header \"%.80s\" is not on a string, an integer or a boolean", name);
    return take_name(name, taken, error);
}

static hc_status check_schema(const hc_value *schema, place where, hc_value *taken,
                              hc_error **error);

static hc_status check_each(const hc_value *schemas, place where, hc_value *taken, hc_error **error)
{
    hc_status status = HC_OK;
    for (size_t i = 0; status == HC_OK && i < hc_value_count(schemas); i++)
        status = check_schema(hc_value_at(schemas, i), where, taken, error);
    return status;
}

static hc_status check_schema(const hc_value *schema, place where, hc_value *taken,
                              hc_error **error)
{
    if (hc_value_type(schema) == HC_ARRAY)
        return check_each(schema, PLACE_ELSEWHERE, taken, error);
    if (hc_value_type(schema) != HC_OBJECT)
        return HC_OK;
    hc_status status = HC_OK;
    for (size_t i = 0; status == HC_OK && i < hc_value_count(schema); i++) {
        const char *keyword = hc_value_key_at(schema, i, NULL);
        const hc_value *value = hc_value_at(schema, i);
        if (strcmp(keyword, "x-mcp-header") == 0)
            status = check_annotation(schema, where, taken, error);
        else if (strcmp(keyword, "properties") == 0 && where != PLACE_ELSEWHERE)
            status = check_each(value, PLACE_PROPERTY, taken, error);
        else if (IS_ONE_OF(keyword, "properties", "patternProperties", "dependentSchemas",
                           "dependencies", "$defs", "definitions"))
            status = check_each(value, PLACE_ELSEWHERE, taken, error);
        else if (!IS_ONE_OF(keyword, "const", "default", "enum", "examples", "dependentRequired"))
            status = check_schema(value, PLACE_ELSEWHERE, taken, error);
    }
    return status;
}

hc_status hc_header_annotations_check(const hc_value *input_schema, hc_error **error)
{
    hc_value *taken = hc_value_new_object();
    hc_status status =
        taken ? check_schema(input_schema, PLACE_ROOT, taken, error) : hc_fail_memory(error);
    hc_value_free(taken);
    return status;
}
