#include "shim/fields.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

enum { MAX_VISITS = 256, MAX_FIELDS = 1024, MAX_TOKEN = 256 };

typedef struct gathering {
    const hc_value *root;
    hc_fields fields;
    unsigned visits;
    bool closed;
} gathering;

static const char *read_token(const char *at, char *token)
{
    size_t size = 0;
    for (; *at && *at != '/' && size < MAX_TOKEN - 1; at++) {
        char byte = *at;
        if (byte == '~' && at[1]) {
            byte = *++at == '1' ? '/' : '~';
        } else if (byte == '%' && isxdigit((unsigned char)at[1]) &&
                   isxdigit((unsigned char)at[2])) {
            byte = (char)strtol((const char[]){at[1], at[2], 0}, NULL, 16);
            at += 2;
        }
        token[size++] = byte;
    }
    token[size] = '\0';
    return at;
}

const hc_value *hc_follow_ref(const hc_value *root, const hc_value *schema)
{
    const char *at = hc_value_string(hc_value_get(schema, "$ref"), NULL);
    if (!at || *at++ != '#')
        return NULL;
    while (*at == '/') {
        char token[MAX_TOKEN];
        at = read_token(at + 1, token);
        root = hc_value_type(root) == HC_ARRAY ? hc_value_at(root, strtoul(token, NULL, 10))
                                               : hc_value_get(root, token);
    }
    return *at ? NULL : root;
}

static hc_field *field_named(hc_fields *fields, const char *name, size_t size)
{
    if (!name)
        return NULL;
    for (size_t i = 0; i < fields->count; i++)
        if (fields->items[i].size == size && memcmp(fields->items[i].name, name, size) == 0)
            return &fields->items[i];
    if (fields->count == MAX_FIELDS) {
        fields->open = true;
        return NULL;
    }
    hc_field *items = realloc(fields->items, (fields->count + 1) * sizeof *items);
    if (!items) {
        fields->failed = true;
        return NULL;
    }
    fields->items = items;
    items[fields->count] = (hc_field){.name = name, .size = size};
    return &items[fields->count++];
}

/* `certain` says that every value must fit this schema, not only those of one alternative. */
static void add_own_fields(gathering *state, const hc_value *schema, bool certain)
{
    size_t size = 0;
    const hc_value *properties = hc_value_get(schema, "properties");
    for (size_t i = 0; i < hc_value_count(properties); i++) {
        const char *name = hc_value_key_at(properties, i, &size);
        size_t known = state->fields.count;
        hc_field *field = field_named(&state->fields, name, size);
        if (field && (state->fields.count > known || (certain && !field->schema)))
            field->schema = hc_value_at(properties, i);
        else if (field && !certain && !field->certain)
            field->schema = NULL;
        if (field)
            field->certain |= certain;
    }
    const hc_value *required = hc_value_get(schema, "required");
    for (size_t i = 0; i < hc_value_count(required); i++) {
        const char *name = hc_value_string(hc_value_at(required, i), &size);
        hc_field *field = field_named(&state->fields, name, size);
        if (field)
            field->required |= certain;
    }
    const hc_value *others = hc_value_get(schema, "additionalProperties");
    bool forbids = hc_value_type(others) == HC_BOOL && !hc_value_bool(others);
    state->closed |= forbids && certain;
    state->fields.open |= (others && !forbids) || hc_value_get(schema, "patternProperties");
}

static void gather(gathering *state, const hc_value *schema, bool certain)
{
    static const char *const lists[] = {"allOf", "anyOf", "oneOf", "dependentSchemas"};
    if (!schema || state->visits++ >= MAX_VISITS)
        return;
    add_own_fields(state, schema, certain);
    gather(state, hc_follow_ref(state->root, schema), certain);
    for (size_t i = 0; i < HC_COUNT(lists); i++) {
        const hc_value *branches = hc_value_get(schema, lists[i]);
        for (size_t j = 0; j < hc_value_count(branches); j++)
            gather(state, hc_value_at(branches, j), certain && i == 0);
    }
    gather(state, hc_value_get(schema, "then"), false);
    gather(state, hc_value_get(schema, "else"), false);
}

hc_fields hc_fields_of(const hc_value *root, const hc_value *schema)
{
    gathering state = {.root = root};
    gather(&state, schema, true);
    state.fields.open |= state.fields.count == 0 && !state.closed;
    return state.fields;
}

void hc_fields_free(hc_fields *fields)
{
    free(fields->items);
    *fields = (hc_fields){0};
}

hc_items hc_items_of(const hc_value *schema)
{
    const hc_value *items = hc_value_get(schema, "items");
    if (hc_value_type(items) == HC_ARRAY)
        return (hc_items){items, hc_value_get(schema, "additionalItems")};
    return (hc_items){hc_value_get(schema, "prefixItems"), items};
}

enum { ANY_KIND = HC_KIND_OBJECT | HC_KIND_STRING | HC_KIND_NUMBER | HC_KIND_OTHER };

static unsigned kind_named(const hc_value *type)
{
    const char *name = hc_value_string(type, NULL);
    if (!name)
        return ANY_KIND;
    if (strcmp(name, "object") == 0)
        return HC_KIND_OBJECT;
    if (strcmp(name, "string") == 0)
        return HC_KIND_STRING;
    bool is_number = strcmp(name, "number") == 0 || strcmp(name, "integer") == 0;
    return is_number ? HC_KIND_NUMBER : HC_KIND_OTHER;
}

static unsigned own_kinds(const hc_value *schema)
{
    const hc_value *type = hc_value_get(schema, "type");
    if (!type && hc_value_get(schema, "properties"))
        return HC_KIND_OBJECT;
    if (!type && (hc_value_get(schema, "enum") || hc_value_get(schema, "const")))
        return ANY_KIND & ~HC_KIND_OBJECT;
    unsigned kinds = 0;
    for (size_t i = 0; hc_value_type(type) == HC_ARRAY && i < hc_value_count(type); i++)
        kinds |= kind_named(hc_value_at(type, i));
    return kinds ? kinds : kind_named(type);
}

static unsigned kinds_of(const hc_value *root, const hc_value *schema, unsigned *visits)
{
    if (!schema || ++*visits > MAX_VISITS)
        return ANY_KIND;
    unsigned kinds = own_kinds(schema) & kinds_of(root, hc_follow_ref(root, schema), visits);
    const hc_value *all = hc_value_get(schema, "allOf");
    for (size_t i = 0; i < hc_value_count(all); i++)
        kinds &= kinds_of(root, hc_value_at(all, i), visits);
    const hc_value *any = hc_value_get(schema, "anyOf");
    any = any ? any : hc_value_get(schema, "oneOf");
    unsigned alternatives = any ? 0 : ANY_KIND;
    for (size_t i = 0; i < hc_value_count(any); i++)
        alternatives |= kinds_of(root, hc_value_at(any, i), visits);
    return kinds & alternatives;
}

unsigned hc_schema_kinds(const hc_value *root, const hc_value *schema)
{
    unsigned visits = 0;
    return kinds_of(root, schema, &visits);
}
