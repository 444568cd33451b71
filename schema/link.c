/* Identifiers, anchors and references. Nothing is ever fetched. */
#include <stdlib.h>
#include <string.h>

#include "schema/compiler.h"
#include "schema/uri.h"

enum { MAX_URI_BYTES = 2048 };

static const char *text_of(const hc_schema_node *node, const char *keyword)
{
    return hc_value_string(hc_value_get(node->source, keyword), NULL);
}

static const char *base_of(const hc_schema_node *node)
{
    return node->resource->uri ? node->resource->uri : "";
}

static void remember(hc_compiler *compiler, hc_value **map, const void *key, size_t size,
                     size_t index)
{
    if (!*map)
        *map = hc_value_new_object();
    if (hc_value_set_n(*map, key, size, hc_value_new_int((int64_t)index)) != HC_OK)
        hc_compiler_need(compiler, NULL);
}

static hc_schema_node *recall(const hc_compiler *compiler, const hc_value *map, const void *key,
                              size_t size)
{
    int64_t index = 0;
    bool known = hc_value_int(hc_value_get_n(map, key, size), &index);
    return known ? compiler->schema->nodes[index] : NULL;
}

static void name_newest(hc_compiler *compiler, hc_value **map, const char *name,
                        const hc_value_path *path)
{
    size_t newest = compiler->schema->count - 1;
    const hc_schema_node *holder = recall(compiler, *map, name, strlen(name));
    if (holder && holder != compiler->schema->nodes[newest])
        hc_compiler_report(compiler, path, name, "names two schemas; rename one of them");
    else
        remember(compiler, map, name, strlen(name), newest);
}

static void read_dialect(hc_compiler *compiler, hc_schema_node *node, const hc_value_path *path)
{
    const char *dialect = text_of(node, "$schema");
    if (!dialect)
        return;
    node->draft_07 = strstr(dialect, "//json-schema.org/draft-0") != NULL;
    if (!strstr(dialect, "//json-schema.org/"))
        hc_compiler_report(compiler, path, dialect,
                           "is not a known \"$schema\"; use 2020-12 or draft-07");
}

static void read_id(hc_compiler *compiler, hc_schema_node *node, const hc_value_path *path)
{
    const char *id = text_of(node, "$id");
    if (!id || (node->draft_07 && text_of(node, "$ref")))
        return;
    if (strlen(base_of(node)) + strlen(id) > MAX_URI_BYTES) {
        hc_compiler_report(compiler, path, id, "is too long for an \"$id\"");
        return;
    }
    size_t size = strcspn(id, "#");
    if (size > 0) {
        node->uri = hc_compiler_need(compiler, hc_uri_resolve(base_of(node), id));
        node->resource = node;
        name_newest(compiler, &compiler->resources, base_of(node), path);
    }
    if (id[size] && id[size + 1] && id[size + 1] != '/')
        name_newest(compiler, &node->resource->anchors, id + size + 1, path);
}

void hc_link_identify(hc_compiler *compiler, hc_schema_node *node, const hc_value_path *path)
{
    static const char *const anchors[] = {"$anchor", "$dynamicAnchor"};
    read_dialect(compiler, node, path);
    read_id(compiler, node, path);
    for (size_t i = 0; i < HC_COUNT(anchors); i++) {
        const char *name = text_of(node, anchors[i]);
        if (name)
            name_newest(compiler, &node->resource->anchors, name, path);
    }
}

static const hc_value *child_named(const hc_value *parent, const char *token, size_t size)
{
    if (hc_value_type(parent) != HC_ARRAY)
        return hc_value_get_n(parent, token, size);
    bool is_index = size > 0 && strspn(token, "0123456789") == size;
    return is_index ? hc_value_at(parent, strtoul(token, NULL, 10)) : NULL;
}

/* Follows a JSON Pointer, which it unescapes in place. */
static const hc_value *follow(const hc_value *value, char *pointer)
{
    for (bool more = true; value && more;) {
        char *token = ++pointer;
        size_t size = 0;
        for (; *pointer && *pointer != '/'; pointer++) {
            char byte = *pointer;
            if (byte == '~' && (pointer[1] == '0' || pointer[1] == '1'))
                byte = *++pointer == '0' ? '~' : '/';
            token[size++] = byte;
        }
        more = *pointer == '/';
        token[size] = '\0';
        value = child_named(value, token, size);
    }
    return value;
}

/* A pointer may lead to a place that no keyword made a schema, which is then compiled here. */
static hc_schema_node *node_of(hc_compiler *compiler, const hc_value *source,
                               const hc_schema_node *resource)
{
    const hc_schema *schema = compiler->schema;
    if (!source)
        return NULL;
    for (size_t i = hc_value_count(compiler->addresses); i < schema->count; i++) {
        uintptr_t address = (uintptr_t)schema->nodes[i]->source;
        remember(compiler, &compiler->addresses, &address, sizeof address, i);
    }
    uintptr_t address = (uintptr_t)source;
    hc_schema_node *node = recall(compiler, compiler->addresses, &address, sizeof address);
    return node ? node : hc_compile_node(compiler, source, resource, NULL);
}

static hc_schema_node *find_resource(hc_compiler *compiler, const hc_schema_node *from,
                                     const char *reference)
{
    if (strcspn(reference, "#") == 0)
        return from->resource;
    char *uri = hc_compiler_need(compiler, hc_uri_resolve(base_of(from), reference));
    hc_schema_node *resource = uri ? recall(compiler, compiler->resources, uri, strlen(uri)) : NULL;
    free(uri);
    return resource;
}

static void link_rule(hc_compiler *compiler, const hc_schema_node *from, hc_rule *rule)
{
    const char *reference = hc_value_string(rule->value, NULL);
    hc_schema_node *target = find_resource(compiler, from, reference);
    hc_buffer fragment = {0};
    hc_uri_fragment(reference, &fragment);
    if (fragment.failed) {
        hc_compiler_need(compiler, NULL);
    } else if (target && fragment.size > 0 && fragment.data[0] == '/') {
        target = node_of(compiler, follow(target->source, fragment.data), target);
    } else if (target && fragment.size > 0) {
        target = recall(compiler, target->anchors, fragment.data, fragment.size);
        const char *anchor = target ? text_of(target, "$dynamicAnchor") : NULL;
        if (anchor && strcmp(anchor, fragment.data) == 0 &&
            strcmp(rule->keyword->name, "$ref") != 0)
            rule->dynamic_anchor = anchor;
    }
    hc_buffer_free(&fragment);
    rule->parts[0].node = target;
    rule->unchecked = !target;
    if (!target)
        hc_compiler_report(compiler, NULL, reference,
                           "is a \"%s\" to nothing in this schema, and other documents are never "
                           "fetched; put its target under \"$defs\"",
                           rule->keyword->name);
}

/* Finds subschemas that apply to the same value as themselves, which no check could finish. */
static void search_cycles(hc_compiler *compiler, hc_schema_node *node, unsigned depth)
{
    node->cycle_search = HC_NODE_OPEN;
    for (hc_rule *rule = node->rules; rule < node->rules + node->rule_count; rule++) {
        if (!(rule->keyword->flags & HC_RULE_IN_PLACE) || rule->dynamic_anchor)
            continue;
        for (size_t i = 0; i < rule->part_count && !rule->unchecked; i++) {
            hc_schema_node *next = rule->parts[i].node;
            if (!next || next->cycle_search == HC_NODE_CLOSED)
                continue;
            if (next->cycle_search == HC_NODE_UNVISITED && depth < HC_SCHEMA_MAX_DEPTH) {
                search_cycles(compiler, next, depth + 1);
                continue;
            }
            const char *reference = hc_value_string(rule->value, NULL);
            rule->unchecked = true;
            hc_compiler_report(compiler, NULL, reference ? reference : rule->keyword->name,
                               "is in an endless chain of \"$ref\"; recur only inside a property "
                               "or an item");
        }
    }
    node->cycle_search = HC_NODE_CLOSED;
}

void hc_link_references(hc_compiler *compiler)
{
    const hc_schema *schema = compiler->schema;
    for (size_t i = 0; i < schema->count; i++) {
        hc_schema_node *node = schema->nodes[i];
        for (hc_rule *rule = node->rules; rule < node->rules + node->rule_count; rule++)
            if (compiler->status == HC_OK && rule->keyword->shape == HC_SHAPE_REFERENCE &&
                !rule->unchecked)
                link_rule(compiler, node, rule);
    }
    for (size_t i = 0; i < schema->count && compiler->status == HC_OK; i++)
        if (schema->nodes[i]->cycle_search == HC_NODE_UNVISITED)
            search_cycles(compiler, schema->nodes[i], 0);
}
