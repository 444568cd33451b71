/* The keywords that we know, and how each is compiled. */
#include <math.h>
#include <string.h>

#include "base/nearest.h"
#include "schema/visit.h"

/* Rules run in this order: the most telling faults first, and unevaluated* last. */
static const hc_keyword keywords[] = {
    {"const", HC_SHAPE_ANY, HC_IS_ANY, hc_check_const, 0},
    {"enum", HC_SHAPE_ARRAY, HC_IS_ANY, hc_check_enum, 0},
    {"type", HC_SHAPE_TYPES, HC_IS_ANY, hc_check_type, 0},
    {"properties", HC_SHAPE_SCHEMA_MAP, HC_IS_OBJECT, hc_check_properties, 0},
    {"patternProperties", HC_SHAPE_PATTERN_MAP, HC_IS_OBJECT, hc_check_pattern_properties, 0},
    {"additionalProperties", HC_SHAPE_SCHEMA, HC_IS_OBJECT, hc_check_additional_properties, 0},
    {"required", HC_SHAPE_NAMES, HC_IS_OBJECT, hc_check_required, 0},
    {"minimum", HC_SHAPE_NUMBER, HC_IS_NUMBER, hc_check_bound, 0},
    {"maximum", HC_SHAPE_NUMBER, HC_IS_NUMBER, hc_check_bound, HC_RULE_UPPER},
    {"exclusiveMinimum", HC_SHAPE_NUMBER, HC_IS_NUMBER, hc_check_bound, HC_RULE_EXCLUSIVE},
    {"exclusiveMaximum", HC_SHAPE_NUMBER, HC_IS_NUMBER, hc_check_bound,
     HC_RULE_UPPER | HC_RULE_EXCLUSIVE},
    {"multipleOf", HC_SHAPE_POSITIVE, HC_IS_NUMBER, hc_check_multiple, 0},
    {"minLength", HC_SHAPE_COUNT, HC_IS_STRING, hc_check_size, 0},
    {"maxLength", HC_SHAPE_COUNT, HC_IS_STRING, hc_check_size, HC_RULE_UPPER},
    {"pattern", HC_SHAPE_PATTERN, HC_IS_STRING, hc_check_pattern, 0},
    {"minItems", HC_SHAPE_COUNT, HC_IS_ARRAY, hc_check_size, 0},
    {"maxItems", HC_SHAPE_COUNT, HC_IS_ARRAY, hc_check_size, HC_RULE_UPPER},
    {"prefixItems", HC_SHAPE_SCHEMAS, HC_IS_ARRAY, hc_check_items, 0},
    {"items", HC_SHAPE_SCHEMA_OR_SCHEMAS, HC_IS_ARRAY, hc_check_items, 0},
    {"additionalItems", HC_SHAPE_SCHEMA, HC_IS_ARRAY, hc_check_additional_items, 0},
    {"contains", HC_SHAPE_SCHEMA, HC_IS_ARRAY, hc_check_contains, HC_RULE_INVERTS},
    {"uniqueItems", HC_SHAPE_BOOL, HC_IS_ARRAY, hc_check_unique, 0},
    {"minProperties", HC_SHAPE_COUNT, HC_IS_OBJECT, hc_check_size, 0},
    {"maxProperties", HC_SHAPE_COUNT, HC_IS_OBJECT, hc_check_size, HC_RULE_UPPER},
    {"propertyNames", HC_SHAPE_SCHEMA, HC_IS_OBJECT, hc_check_property_names, 0},
    {"dependentRequired", HC_SHAPE_DEPENDENCIES, HC_IS_OBJECT, hc_check_dependencies,
     HC_RULE_IN_PLACE},
    {"dependentSchemas", HC_SHAPE_SCHEMA_MAP, HC_IS_OBJECT, hc_check_dependencies,
     HC_RULE_IN_PLACE},
    {"dependencies", HC_SHAPE_DEPENDENCIES, HC_IS_OBJECT, hc_check_dependencies, HC_RULE_IN_PLACE},
    {"$ref", HC_SHAPE_REFERENCE, HC_IS_ANY, hc_check_reference, HC_RULE_IN_PLACE},
    {"$dynamicRef", HC_SHAPE_REFERENCE, HC_IS_ANY, hc_check_reference, HC_RULE_IN_PLACE},
    {"allOf", HC_SHAPE_SCHEMAS, HC_IS_ANY, hc_check_all_of, HC_RULE_IN_PLACE},
    {"anyOf", HC_SHAPE_SCHEMAS, HC_IS_ANY, hc_check_any_of, HC_RULE_IN_PLACE},
    {"oneOf", HC_SHAPE_SCHEMAS, HC_IS_ANY, hc_check_one_of, HC_RULE_IN_PLACE | HC_RULE_INVERTS},
    {"not", HC_SHAPE_SCHEMA, HC_IS_ANY, hc_check_not, HC_RULE_IN_PLACE | HC_RULE_INVERTS},
    {"if", HC_SHAPE_SCHEMA, HC_IS_ANY, hc_check_if, HC_RULE_IN_PLACE | HC_RULE_INVERTS},
    {"unevaluatedItems", HC_SHAPE_SCHEMA, HC_IS_ARRAY, hc_check_unevaluated, HC_RULE_TRACKS},
    {"unevaluatedProperties", HC_SHAPE_SCHEMA, HC_IS_OBJECT, hc_check_unevaluated, HC_RULE_TRACKS},
    /* These are read by other rules, or by the compiler. */
    {"then", HC_SHAPE_SCHEMA, 0, NULL, HC_RULE_IN_PLACE},
    {"else", HC_SHAPE_SCHEMA, 0, NULL, HC_RULE_IN_PLACE},
    {"minContains", HC_SHAPE_COUNT, 0, NULL, 0},
    {"maxContains", HC_SHAPE_COUNT, 0, NULL, 0},
    {"nullable", HC_SHAPE_BOOL, 0, NULL, 0},
    {"$defs", HC_SHAPE_SCHEMA_MAP, 0, NULL, 0},
    {"definitions", HC_SHAPE_SCHEMA_MAP, 0, NULL, 0},
    {"$schema", HC_SHAPE_STRING, 0, NULL, 0},
    {"$id", HC_SHAPE_STRING, 0, NULL, 0},
    {"$anchor", HC_SHAPE_STRING, 0, NULL, 0},
    {"$dynamicAnchor", HC_SHAPE_STRING, 0, NULL, 0},
};

/* The standard's, then those that common generators add. */
static const char *const annotations[] = {
    "description",
    "title",
    "default",
    "format",
    "examples",
    "deprecated",
    "readOnly",
    "writeOnly",
    "$comment",
    "$vocabulary",
    "contentEncoding",
    "contentMediaType",
    "contentSchema",
    "example",
    "discriminator",
    "externalDocs",
    "xml",
    "enumNames",
    "enumDescriptions",
    "markdownDescription",
    "errorMessage",
    "propertyOrdering",
};

static const char *const type_names[] = {"null",   "boolean", "integer", "number",
                                         "string", "array",   "object"};

static bool is_word(const char *word, const char *text, size_t size)
{
    return word[0] == text[0] && strlen(word) == size && memcmp(word, text, size) == 0;
}

const hc_keyword *hc_keyword_find(const char *name, size_t size)
{
    for (size_t i = 0; i < HC_COUNT(keywords); i++)
        if (is_word(keywords[i].name, name, size))
            return &keywords[i];
    return NULL;
}

bool hc_keyword_is_annotation(const char *name, size_t size)
{
    for (size_t i = 0; i < HC_COUNT(annotations); i++)
        if (is_word(annotations[i], name, size))
            return true;
    return strncmp(name, "x-", 2) == 0;
}

void hc_keyword_suggest(const char *name, size_t size, hc_buffer *out)
{
    hc_nearest nearest = {.given = name, .given_size = size};
    for (size_t i = 0; i < HC_COUNT(keywords); i++)
        hc_nearest_offer(&nearest, keywords[i].name, strlen(keywords[i].name));
    for (size_t i = 0; i < HC_COUNT(annotations); i++)
        hc_nearest_offer(&nearest, annotations[i], strlen(annotations[i]));
    hc_nearest_suggest(&nearest, out);
}

const hc_rule *hc_rule_find(const hc_schema_node *node, const char *keyword)
{
    for (size_t i = 0; i < node->rule_count; i++)
        if (strcmp(node->rules[i].keyword->name, keyword) == 0)
            return &node->rules[i];
    return NULL;
}

static unsigned type_named(const hc_value *value)
{
    size_t size = 0;
    const char *name = hc_value_string(value, &size);
    for (size_t i = 0; name && i < HC_COUNT(type_names); i++)
        if (is_word(type_names[i], name, size))
            return 1U << i;
    return 0;
}

unsigned hc_types_named(const hc_value *value)
{
    if (hc_value_type(value) != HC_ARRAY)
        return type_named(value);
    unsigned types = 0;
    for (size_t i = 0; i < hc_value_count(value); i++) {
        unsigned type = type_named(hc_value_at(value, i));
        if (!type)
            return 0;
        types |= type;
    }
    return types;
}

void hc_types_append(hc_buffer *out, unsigned types)
{
    const char *separator = "";
    for (size_t i = HC_COUNT(type_names); i-- > 0;) {
        if (types & 1U << i) {
            hc_buffer_printf(out, "%s%s", separator, type_names[i]);
            separator = " or ";
        }
    }
}

unsigned hc_types_of(const hc_value *value)
{
    static const unsigned types[] = {[HC_NULL] = HC_IS_NULL,
                                     [HC_BOOL] = HC_IS_BOOLEAN,
                                     [HC_INT] = HC_IS_INTEGER | HC_IS_NUMBER,
                                     [HC_FLOAT] = HC_IS_NUMBER,
                                     [HC_STRING] = HC_IS_STRING,
                                     [HC_BYTES] = HC_IS_STRING,
                                     [HC_ARRAY] = HC_IS_ARRAY,
                                     [HC_OBJECT] = HC_IS_OBJECT};
    hc_type type = hc_value_type(value);
    bool whole = type == HC_FLOAT && floor(hc_value_float(value)) == hc_value_float(value);
    return types[whole ? HC_INT : type];
}

static bool is_list_of(const hc_value *value, unsigned types)
{
    for (size_t i = 0; i < hc_value_count(value); i++)
        if (!(hc_types_of(hc_value_at(value, i)) & types))
            return false;
    return true;
}

static bool is_dependency_map(const hc_value *value)
{
    for (size_t i = 0; i < hc_value_count(value); i++) {
        const hc_value *entry = hc_value_at(value, i);
        if (hc_value_type(entry) == HC_ARRAY && !is_list_of(entry, HC_IS_STRING))
            return false;
    }
    return true;
}

static bool has_fit_content(hc_shape shape, const hc_value *value)
{
    size_t size = 0;
    const char *text = hc_value_string(value, &size);
    switch (shape) {
    case HC_SHAPE_STRING:
    case HC_SHAPE_REFERENCE:
        return text && strlen(text) == size;
    case HC_SHAPE_PATTERN:
        return text != NULL;
    case HC_SHAPE_POSITIVE:
        return hc_value_float(value) > 0;
    case HC_SHAPE_COUNT:
        return hc_value_float(value) >= 0;
    case HC_SHAPE_TYPES:
        return hc_types_named(value) != 0;
    case HC_SHAPE_NAMES:
        return is_list_of(value, HC_IS_STRING);
    case HC_SHAPE_SCHEMAS:
        return hc_value_count(value) > 0;
    case HC_SHAPE_DEPENDENCIES:
        return is_dependency_map(value);
    default:
        return true;
    }
}

const char *hc_shape_fault(hc_shape shape, const hc_value *value)
{
    static const struct {
        unsigned types;
        const char *wanted;
    } shapes[] = {
        [HC_SHAPE_ANY] = {HC_IS_ANY, "a JSON value"},
        [HC_SHAPE_BOOL] = {HC_IS_BOOLEAN, "true or false"},
        [HC_SHAPE_STRING] = {HC_IS_STRING, "a string"},
        [HC_SHAPE_NUMBER] = {HC_IS_NUMBER, "a number"},
        [HC_SHAPE_POSITIVE] = {HC_IS_NUMBER, "a number above zero"},
        [HC_SHAPE_COUNT] = {HC_IS_INTEGER, "an integer of zero or more"},
        [HC_SHAPE_ARRAY] = {HC_IS_ARRAY, "a list"},
        [HC_SHAPE_TYPES] = {HC_IS_ANY, "object, array, string, number, integer, boolean or null "
                                       "as a string, or a list of those"},
        [HC_SHAPE_NAMES] = {HC_IS_ARRAY, "a list of property names"},
        [HC_SHAPE_PATTERN] = {HC_IS_STRING, "a regular expression in a string"},
        [HC_SHAPE_REFERENCE] = {HC_IS_STRING, "a string such as \"#/$defs/name\""},
        [HC_SHAPE_SCHEMA] = {HC_IS_OBJECT | HC_IS_BOOLEAN, "a schema: an object, true or false"},
        [HC_SHAPE_SCHEMAS] = {HC_IS_ARRAY, "a list of one or more schemas"},
        [HC_SHAPE_SCHEMA_OR_SCHEMAS] = {HC_IS_OBJECT | HC_IS_BOOLEAN | HC_IS_ARRAY,
                                        "a schema or a list of schemas"},
        [HC_SHAPE_SCHEMA_MAP] = {HC_IS_OBJECT, "an object of schemas"},
        [HC_SHAPE_PATTERN_MAP] = {HC_IS_OBJECT, "an object of schemas"},
        [HC_SHAPE_DEPENDENCIES] = {HC_IS_OBJECT, "an object of lists of names, or of schemas"},
    };
    bool finite = hc_value_type(value) != HC_FLOAT || isfinite(hc_value_float(value));
    bool fits = finite && hc_types_of(value) & shapes[shape].types && has_fit_content(shape, value);
    return fits ? NULL : shapes[shape].wanted;
}
