#include "shim/types.h"

#include <stdlib.h>
#include <string.h>

#include "shim/text.h"

enum { MAX_DEPTH = 32, MAX_VISITS = 4096, FEW_CHOICES = 24 };
/* A shorter type is easier to read in place than to look up. */
enum { MIN_SHARED_BYTES = 32 };

static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_";

void hc_types_free(hc_types *types)
{
    hc_buffer_free(&types->declarations);
    hc_value_free(types->names);
    hc_value_free(types->shapes);
}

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
    bool is_too_deep = types->max_depth && types->depth >= types->max_depth;
    bool is_map = is_too_deep || (fields.open && (fields.count == 0 || is_pyi));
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

static void write_each(hc_types *types, const hc_value *schemas, size_t count,
                       const char *separator, hc_buffer *out)
{
    for (size_t i = 0; i < count; i++) {
        hc_buffer_puts(out, i ? separator : "");
        hc_types_write(types, hc_value_at(schemas, i), out);
    }
}

/* The first `count` leading items, then any number of the rest. */
static void write_tuple(hc_types *types, hc_items items, size_t count, hc_buffer *out)
{
    bool is_pyi = types->notation == HC_NOTATION_PYI;
    /* A reader is not told of a tuple where a list arrives. */
    put(types, out, is_pyi || types->is_input ? "$tuple[" : "[", "[");
    write_each(types, items.leading, count, ", ", out);
    if (items.rest) {
        put(types, out, is_pyi ? ", $Unpack[$tuple[" : ", *list[", ", ...Array<");
        hc_types_write(types, items.rest, out);
        put(types, out, is_pyi ? ", ...]]" : "]", ">");
    }
    put(types, out, count ? "]" : "()]", "]");
}

/* A tuple has all its leading items unless minItems says less, and no more unless their type is
 * given: generators often leave both out. */
static void write_tuples(hc_types *types, const hc_value *schema, hc_items items, hc_buffer *out)
{
    size_t count = hc_value_count(items.leading);
    int64_t least = (int64_t)count;
    int64_t most = INT64_MAX;
    hc_value_int(hc_value_get(schema, "minItems"), &least);
    hc_value_int(hc_value_get(schema, "maxItems"), &most);
    if (most <= (int64_t)count ||
        (hc_value_type(items.rest) == HC_BOOL && !hc_value_bool(items.rest)))
        items.rest = NULL;
    for (size_t i = (size_t)least; i < count && types->visits < MAX_VISITS; i++) {
        write_tuple(types, (hc_items){items.leading, NULL}, i, out);
        hc_buffer_puts(out, " | ");
    }
    write_tuple(types, items, count, out);
    if (types->notation == HC_NOTATION_PYI && types->is_input) {
        hc_types_put(types, out, " | $list[");
        write_each(types, items.leading, count, " | ", out);
        if (items.rest) {
            hc_buffer_puts(out, " | ");
            hc_types_write(types, items.rest, out);
        }
        hc_buffer_putc(out, ']');
    }
}

static void write_array(hc_types *types, const hc_value *schema, hc_buffer *out)
{
    hc_items items = hc_items_of(schema);
    if (hc_value_count(items.leading) > 0) {
        write_tuples(types, schema, items, out);
        return;
    }
    put(types, out, "$list[", "Array<");
    hc_types_write(types, items.rest, out);
    put(types, out, "]", ">");
}

/* Valid until the next name is made. */
static const char *name_of(const hc_types *types, const hc_named_type *type)
{
    return hc_value_string(hc_value_at(types->names, type->name), NULL);
}

static void declare(hc_types *types, const hc_named_type *type)
{
    hc_buffer body = {0};
    bool is_typed_dict = false;
    const char *ref = types->ref;
    types->ref = NULL;
    if (type->is_array)
        write_array(types, type->schema, &body);
    else
        is_typed_dict = write_object(types, type->schema, name_of(types, type), &body);
    types->ref = ref;
    hc_buffer *out = &types->declarations;
    put(types, out, "", "type ");
    hc_buffer_puts(out, name_of(types, type));
    bool is_alias = types->notation == HC_NOTATION_PYI && !is_typed_dict;
    hc_types_put(types, out, is_alias ? ": $TypeAlias = " : " = ");
    hc_append_buffer(out, &body);
    put(types, out, "\n", ";\n");
    hc_buffer_free(&body);
}

/* NULL means no memory. */
static const char *new_name(hc_types *types)
{
    const char *slash = types->ref ? strrchr(types->ref, '/') : NULL;
    const char *hint = slash ? slash + 1 : "";
    size_t count = hc_value_count(types->names);
    hc_buffer text = {0};
    hc_buffer_printf(&text, "%s%s%.*s%zu", types->prefix,
                     types->notation == HC_NOTATION_PYI ? "_T" : "T", (int)strspn(hint, letters),
                     hint, count + 1);
    if (!types->names)
        types->names = hc_value_new_array();
    bool ok =
        !text.failed && hc_value_append(types->names, hc_value_new_string(text.data)) == HC_OK;
    hc_buffer_free(&text);
    return ok ? hc_value_string(hc_value_at(types->names, count), NULL) : NULL;
}

static void write_container(hc_types *types, const hc_value *schema, bool is_array, hc_buffer *out);

/* Empty if the type is not to be shared. Two types that a limit widened alike may yet differ. */
static hc_buffer shape_of(const hc_types *types, const hc_value *schema, bool is_array)
{
    hc_buffer shape = {0};
    if (types->sharing == HC_SHARING_NONE)
        return shape;
    hc_types *alone = malloc(sizeof *alone);
    if (!alone)
        return (hc_buffer){.failed = true};
    *alone = (hc_types){.notation = types->notation,
                        .prefix = types->prefix,
                        .max_depth = types->max_depth,
                        .depth = types->depth,
                        .ref = types->ref};
    hc_types_begin(alone, types->root, types->is_input);
    write_container(alone, schema, is_array, &shape);
    hc_append_buffer(&shape, &alone->declarations);
    if (alone->is_widened || (!alone->names && shape.size < MIN_SHARED_BYTES))
        hc_buffer_truncate(&shape, 0);
    hc_types_free(alone);
    free(alone);
    return shape;
}

/* Takes `state`. */
static bool set_shape(hc_types *types, const hc_buffer *shape, hc_value *state)
{
    if (!types->shapes)
        types->shapes = hc_value_new_object();
    return hc_value_set(types->shapes, shape->data, state) == HC_OK;
}

static void write_named(hc_types *types, const hc_value *schema, bool is_array,
                        const hc_buffer *shape, hc_buffer *out)
{
    if (types->named_count == HC_MAX_NAMED_TYPES) {
        types->is_widened = true;
        put(types, out, "$Any", "any");
        return;
    }
    const char *name = new_name(types);
    if (!name || (shape->size && types->sharing == HC_SHARING_BY_SHAPE &&
                  !set_shape(types, shape, hc_value_new_string(name)))) {
        out->failed = true;
        return;
    }
    hc_named_type *type = &types->named[types->named_count++];
    *type = (hc_named_type){schema, is_array, hc_value_count(types->names) - 1};
    hc_buffer_puts(out, name);
    declare(types, type);
}

/* Only containers get names, so that no type is ever defined as itself. */
static void write_container(hc_types *types, const hc_value *schema, bool is_array, hc_buffer *out)
{
    if (!types->ref && is_array) {
        write_array(types, schema, out);
        return;
    }
    for (size_t i = 0; i < types->named_count; i++) {
        if (types->named[i].schema == schema && types->named[i].is_array == is_array) {
            hc_buffer_puts(out, name_of(types, &types->named[i]));
            return;
        }
    }
    hc_buffer shape = shape_of(types, schema, is_array);
    const hc_value *known = shape.size ? hc_value_get(types->shapes, shape.data) : NULL;
    bool is_surveyed = types->sharing == HC_SHARING_SURVEY && shape.size;
    bool is_repeat = is_surveyed && known;
    if (is_surveyed) {
        out->failed |= !set_shape(types, &shape, hc_value_new_bool(is_repeat));
        known = NULL;
    }
    if (is_repeat)
        put(types, out, "$Any", "any"); /* what lies within is written once, so counts once */
    else if (hc_value_type(known) == HC_STRING)
        hc_buffer_puts(out, hc_value_string(known, NULL));
    else if (types->ref || types->notation == HC_NOTATION_PYI || hc_value_bool(known))
        write_named(types, schema, is_array, &shape, out);
    else
        write_object(types, schema, NULL, out);
    out->failed |= shape.failed;
    hc_buffer_free(&shape);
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
    size_t shown = types->max_depth && count > FEW_CHOICES ? FEW_CHOICES : count;
    for (size_t i = 0; i < shown; i++) {
        put(types, out, i ? ", " : "$Literal[", i ? " | " : "");
        hc_append_scalar(out, hc_types_are_python(types) ? HC_PYTHON : HC_JAVASCRIPT,
                         constant ? constant : hc_value_at(choices, i));
    }
    if (shown < count)
        hc_buffer_printf(out, "%s... %zu more", hc_types_are_python(types) ? ", " : " | ",
                         count - shown);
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
    if (!kind && (hc_value_get(schema, "items") || hc_value_get(schema, "prefixItems")))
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
        write_each(types, branches, hc_value_count(branches), " | ", out);
    } else if (hc_value_get(schema, "allOf") && !has_members && !hc_value_get(schema, "type")) {
        write_intersection(types, schema, out);
    } else {
        write_kinds(types, schema, out);
    }
}

void hc_types_write(hc_types *types, const hc_value *schema, hc_buffer *out)
{
    unsigned max_depth = types->max_depth ? types->max_depth : MAX_DEPTH;
    bool within_bounds = types->depth++ < max_depth && types->visits++ < MAX_VISITS;
    types->is_widened |= !within_bounds;
    write_schema(types, within_bounds ? schema : NULL, out);
    types->depth--;
}
