#include "shim/types.h"

#include <string.h>

#include "shim/text.h"

enum { MAX_DEPTH = 32, MAX_VISITS = 4096 };

static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_";

bool hc_types_are_python(const hc_types *types)
{
    return types->notation == HC_NOTATION_PYI || types->notation == HC_NOTATION_PYTHON_BRIEF;
}

void hc_types_put(const hc_types *types, hc_buffer *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '$')
            hc_buffer_puts(out, types->prefix);
        else
            hc_buffer_putc(out, *text);
    }
}

static void put(const hc_types *types, hc_buffer *out, const char *python, const char *typescript)
{
    hc_types_put(types, out, hc_types_are_python(types) ? python : typescript);
}

void hc_types_begin(hc_types *types, const hc_value *root, bool is_input)
{
    types->root = root;
    types->is_input = is_input;
    types->visits = 0;
    types->named_count = 0;
}

static void write_field(hc_types *types, const hc_field *field, hc_buffer *out)
{
    if (!hc_types_are_python(types) && field->size && strspn(field->name, letters) == field->size)
        hc_buffer_puts(out, field->name);
    else
        hc_append_quoted(out, field->name, field->size);
    bool is_pyi = types->notation == HC_NOTATION_PYI;
    hc_buffer_puts(out, field->required || is_pyi ? ": " : "?: ");
    hc_types_put(types, out, is_pyi && !field->required ? "$NotRequired[" : "");
    hc_types_write(types, field->schema, out);
    hc_buffer_puts(out, is_pyi && !field->required ? "]" : "");
}

void hc_types_write_fields(hc_types *types, const hc_fields *fields, hc_buffer *out)
{
    hc_buffer_putc(out, '{');
    for (size_t i = 0; i < fields->count; i++) {
        hc_buffer_puts(out, i ? ", " : "");
        write_field(types, &fields->items[i], out);
    }
    if (fields->open) {
        hc_buffer_puts(out, fields->count ? ", " : "");
        put(types, out, "...", "[key: string]: any");
    }
    hc_buffer_putc(out, '}');
    out->failed |= fields->failed;
}

/* `name` is NULL for a type that is written in place. Returns whether it wrote a TypedDict. */
static bool write_object(hc_types *types, const hc_value *schema, const char *name, hc_buffer *out)
{
    hc_fields fields = hc_fields_of(types->root, schema);
    bool is_pyi = types->notation == HC_NOTATION_PYI;
    bool is_map = fields.open && (fields.count == 0 || is_pyi);
    if (is_map) {
        bool is_uniform = fields.count == 0 && !hc_value_get(schema, "patternProperties");
        put(types, out, "$dict[$str, ", "{[key: string]: ");
        hc_types_write(types, is_uniform ? hc_value_get(schema, "additionalProperties") : NULL,
                       out);
        put(types, out, "]", "}");
    } else {
        if (is_pyi)
            hc_buffer_printf(out, "%sTypedDict(\"%s\", ", types->prefix, name);
        hc_types_write_fields(types, &fields, out);
        hc_buffer_puts(out, is_pyi ? ")" : "");
    }
    out->failed |= fields.failed;
    hc_fields_free(&fields);
    return is_pyi && !is_map;
}

static void write_array(hc_types *types, const hc_value *schema, hc_buffer *out)
{
    put(types, out, "$list[", "Array<");
    hc_types_write(types,
                   hc_value_get(schema, "prefixItems") ? NULL : hc_value_get(schema, "items"), out);
    put(types, out, "]", ">");
}

static void write_name(const hc_types *types, const hc_named_type *type, hc_buffer *out)
{
    hc_buffer_printf(out, "%s%s%.*s%u", types->prefix,
                     types->notation == HC_NOTATION_PYI ? "_T" : "T",
                     (int)strspn(type->hint, letters), type->hint, type->number);
}

static void declare(hc_types *types, const hc_named_type *type)
{
    hc_buffer name = {0};
    hc_buffer body = {0};
    bool is_typed_dict = false;
    write_name(types, type, &name);
    if (type->is_array)
        write_array(types, type->schema, &body);
    else
        is_typed_dict = write_object(types, type->schema, hc_buffer_text(&name), &body);
    hc_buffer *out = &types->declarations;
    put(types, out, "", "type ");
    hc_append_buffer(out, &name);
    bool is_alias = types->notation == HC_NOTATION_PYI && !is_typed_dict;
    hc_types_put(types, out, is_alias ? ": $TypeAlias = " : " = ");
    hc_append_buffer(out, &body);
    put(types, out, "\n", ";\n");
    hc_buffer_free(&body);
    hc_buffer_free(&name);
}

/* Only containers get names, so that no type is ever defined as itself. */
static void write_container(hc_types *types, const hc_value *schema, bool is_array, hc_buffer *out)
{
    const char *ref = types->ref;
    if (!ref && is_array) {
        write_array(types, schema, out);
        return;
    }
    if (!ref && types->notation != HC_NOTATION_PYI) {
        write_object(types, schema, NULL, out);
        return;
    }
    hc_named_type *type = types->named;
    const hc_named_type *end = type + types->named_count;
    while (type < end && (type->schema != schema || type->is_array != is_array))
        type++;
    if (type == types->named + HC_MAX_NAMED_TYPES) {
        put(types, out, "$Any", "any");
        return;
    }
    if (type == end) {
        const char *slash = ref ? strrchr(ref, '/') : NULL;
        *type = (hc_named_type){schema, is_array, slash ? slash + 1 : "", ++types->name_count};
        types->named_count++;
        types->ref = NULL;
        declare(types, type);
        types->ref = ref;
    }
    write_name(types, type, out);
}

static void write_kind(hc_types *types, const hc_value *schema, const char *kind, hc_buffer *out)
{
    bool takes_bigint = types->notation == HC_NOTATION_TYPESCRIPT && types->is_input;
    kind = kind ? kind : "";
    if (strcmp(kind, "object") == 0 || strcmp(kind, "array") == 0)
        write_container(types, schema, *kind == 'a', out);
    else if (strcmp(kind, "string") == 0 && types->is_input &&
             types->notation != HC_NOTATION_JSON_BRIEF && hc_value_get(schema, "contentEncoding"))
        put(types, out, "$str | $bytes", "string | Uint8Array");
    else if (strcmp(kind, "string") == 0 && types->notation != HC_NOTATION_JSON_BRIEF &&
             hc_value_bool(hc_value_get(schema, "x-bytes")))
        put(types, out, "$bytes", "Uint8Array");
    else if (strcmp(kind, "string") == 0)
        put(types, out, "$str", "string");
    else if (strcmp(kind, "integer") == 0)
        put(types, out, "$int", takes_bigint ? "number | bigint" : "number");
    else if (strcmp(kind, "number") == 0)
        put(types, out, "$float", "number");
    else if (strcmp(kind, "boolean") == 0)
        put(types, out, "$bool", "boolean");
    else if (strcmp(kind, "null") == 0)
        put(types, out, "None", "null");
    else
        put(types, out, "$Any", "any");
}

static bool is_literal(const hc_types *types, const hc_value *value)
{
    hc_type type = hc_value_type(value);
    return type != HC_ARRAY && type != HC_OBJECT &&
           (type != HC_FLOAT || !hc_types_are_python(types));
}

/* Writes nothing and returns false unless the schema lists values that literal types can say. */
static bool write_literals(const hc_types *types, const hc_value *schema, hc_buffer *out)
{
    const hc_value *constant = hc_value_get(schema, "const");
    const hc_value *choices = hc_value_get(schema, "enum");
    size_t count = constant ? 1 : hc_value_count(choices);
    for (size_t i = 0; i < count; i++)
        if (!is_literal(types, constant ? constant : hc_value_at(choices, i)))
            return false;
    for (size_t i = 0; i < count; i++) {
        put(types, out, i ? ", " : "$Literal[", i ? " | " : "");
        hc_append_scalar(out, hc_types_are_python(types) ? HC_PYTHON : HC_JAVASCRIPT,
                         constant ? constant : hc_value_at(choices, i));
    }
    put(types, out, count ? "]" : "", "");
    return count > 0;
}

static void write_kinds(hc_types *types, const hc_value *schema, hc_buffer *out)
{
    const hc_value *kinds = hc_value_get(schema, "type");
    for (size_t i = 0; i < hc_value_count(kinds); i++) {
        hc_buffer_puts(out, i ? " | " : "");
        write_kind(types, schema, hc_value_string(hc_value_at(kinds, i), NULL), out);
    }
    if (hc_value_count(kinds) > 0)
        return;
    const char *kind = hc_value_string(kinds, NULL);
    if (!kind && hc_value_get(schema, "items"))
        kind = "array";
    if (!kind && hc_value_get(schema, "properties"))
        kind = "object";
    write_kind(types, schema, kind, out);
}

static void write_intersection(hc_types *types, const hc_value *schema, hc_buffer *out)
{
    const hc_value *parts = hc_value_get(schema, "allOf");
    hc_fields fields = hc_fields_of(types->root, schema);
    if (fields.count > 0 && hc_value_count(parts) > 1)
        write_container(types, schema, false, out);
    else
        hc_types_write(types, hc_value_at(parts, 0), out);
    out->failed |= fields.failed;
    hc_fields_free(&fields);
}

static void write_schema(hc_types *types, const hc_value *schema, hc_buffer *out)
{
    const hc_value *branches = hc_value_get(schema, "anyOf");
    branches = branches ? branches : hc_value_get(schema, "oneOf");
    const hc_value *target = hc_follow_ref(types->root, schema);
    bool has_members = hc_value_get(schema, "properties") || hc_value_get(schema, "items");
    if (write_literals(types, schema, out))
        return;
    if (target && !has_members) {
        const char *outer = types->ref;
        types->ref = hc_value_string(hc_value_get(schema, "$ref"), NULL);
        hc_types_write(types, target, out);
        types->ref = outer;
    } else if (hc_value_count(branches) > 0 && !has_members) {
        for (size_t i = 0; i < hc_value_count(branches); i++) {
            hc_buffer_puts(out, i ? " | " : "");
            hc_types_write(types, hc_value_at(branches, i), out);
        }
    } else if (hc_value_get(schema, "allOf") && !has_members && !hc_value_get(schema, "type")) {
        write_intersection(types, schema, out);
    } else {
        write_kinds(types, schema, out);
    }
}

void hc_types_write(hc_types *types, const hc_value *schema, hc_buffer *out)
{
    bool within_bounds = types->depth++ < MAX_DEPTH && types->visits++ < MAX_VISITS;
    write_schema(types, within_bounds ? schema : NULL, out);
    types->depth--;
}
