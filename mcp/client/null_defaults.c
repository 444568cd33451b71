#include "mcp/client/null_defaults.h"

#include <string.h>

#include "mcp/jsonrpc.h"
#include "shim/fields.h"

/* References may go round in a circle. */
enum { MAX_VISITS = 100 };

static bool is_null(const hc_value *value)
{
    return value && hc_value_type(value) == HC_NULL;
}

static bool holds_null(const hc_value *value)
{
    for (size_t i = 0; i < hc_value_count(value); i++)
        if (holds_null(hc_value_at(value, i)))
            return true;
    return is_null(value);
}

static bool names_null(const hc_value *type)
{
    for (size_t i = 0; i < hc_value_count(type); i++)
        if (hc_rpc_is_text(hc_value_at(type, i), "null"))
            return true;
    return hc_rpc_is_text(type, "null");
}

static bool refuses_null(const hc_value *root, const hc_value *schema, unsigned *visits);

static size_t count_refusals(const hc_value *root, const hc_value *schemas, unsigned *visits)
{
    size_t count = 0;
    for (size_t i = 0; i < hc_value_count(schemas); i++)
        count += refuses_null(root, hc_value_at(schemas, i), visits);
    return count;
}

/* False when in doubt. */
static bool refuses_null(const hc_value *root, const hc_value *schema, unsigned *visits)
{
    if (!schema || ++*visits > MAX_VISITS || hc_value_bool(hc_value_get(schema, "nullable")))
        return false;
    const hc_value *type = hc_value_get(schema, "type");
    const hc_value *choices = hc_value_get(schema, "enum");
    const hc_value *constant = hc_value_get(schema, "const");
    const hc_value *branches = hc_value_get(schema, "anyOf");
    branches = branches ? branches : hc_value_get(schema, "oneOf");
    return (type && !names_null(type)) || (choices && !holds_null(choices)) ||
           (constant && !is_null(constant)) ||
           (branches && count_refusals(root, branches, visits) == hc_value_count(branches)) ||
           count_refusals(root, hc_value_get(schema, "allOf"), visits) > 0 ||
           refuses_null(root, hc_follow_ref(root, schema), visits);
}

static bool is_better_left_out(const hc_value *root, hc_field field)
{
    unsigned visits = 0;
    bool is_default = is_null(hc_value_get(field.schema, "default")) ||
                      is_null(hc_value_get(hc_follow_ref(root, field.schema), "default"));
    return is_default && !field.required && refuses_null(root, field.schema, &visits);
}

static hc_field field_named(const hc_fields *fields, const char *name, size_t size)
{
    for (size_t i = 0; i < fields->count; i++)
        if (fields->items[i].size == size && memcmp(fields->items[i].name, name, size) == 0)
            return fields->items[i];
    return (hc_field){0};
}

static hc_value *copy(const hc_value *root, const hc_value *schema, const hc_value *value);

static bool copy_members(const hc_value *root, const hc_value *schema, const hc_value *object,
                         hc_value *out)
{
    hc_fields fields = hc_fields_of(root, schema);
    bool ok = !fields.failed;
    for (size_t i = 0; ok && i < hc_value_count(object); i++) {
        size_t size = 0;
        const char *name = hc_value_key_at(object, i, &size);
        const hc_value *member = hc_value_at(object, i);
        hc_field field = field_named(&fields, name, size);
        if (!is_null(member) || !is_better_left_out(root, field))
            ok = hc_value_set_n(out, name, size, copy(root, field.schema, member)) == HC_OK;
    }
    hc_fields_free(&fields);
    return ok;
}

static bool copy_items(const hc_value *root, const hc_value *schema, const hc_value *array,
                       hc_value *out)
{
    const hc_value *target = hc_follow_ref(root, schema);
    hc_items items = hc_items_of(target ? target : schema);
    bool ok = true;
    for (size_t i = 0; ok && i < hc_value_count(array); i++) {
        const hc_value *leading = hc_value_at(items.leading, i);
        ok = hc_value_append(
                 out, copy(root, leading ? leading : items.rest, hc_value_at(array, i))) == HC_OK;
    }
    return ok;
}

static hc_value *copy(const hc_value *root, const hc_value *schema, const hc_value *value)
{
    if (!schema || is_null(value) || !holds_null(value))
        return hc_value_copy(value);
    bool is_object = hc_value_type(value) == HC_OBJECT;
    hc_value *out = is_object ? hc_value_new_object() : hc_value_new_array();
    if (out && (is_object ? copy_members : copy_items)(root, schema, value, out))
        return out;
    hc_value_free(out);
    return NULL;
}

hc_value *hc_without_null_defaults(const hc_value *schema, const hc_value *arguments)
{
    return copy(schema, schema, arguments);
}
