#include "shim/names.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/buffer.h"
#include "base/utf8.h"
#include "registry/catalog.h"

/* A letter by its category, which Unicode nevertheless keeps out of identifiers. */
enum { VERTICAL_TILDE = 0x2e2f };

static const char shim_words[] = " call aio HostToolError ";
static const char python_words[] =
    " False None True and as assert async await break class continue def del elif else except"
    " finally for from global if import in is lambda nonlocal not or pass raise return try while"
    " with yield ";
static const char javascript_words[] =
    " await break case catch class const continue debugger default delete do else enum export"
    " extends false finally for function if implements import in instanceof interface let new null"
    " package private protected public return static super switch then this throw true try typeof"
    " var void while with yield ";

typedef struct candidate {
    const char *name;
    size_t size;
    size_t index;
    hc_buffer identifier;
} candidate;

static bool is_listed(const char *words, const hc_buffer *word)
{
    for (const char *at = words; (at = strstr(at, word->data)); at++)
        if (at[-1] == ' ' && at[word->size] == ' ')
            return true;
    return false;
}

static bool is_reserved(hc_language language, hc_name_kind kind, const hc_buffer *word)
{
    bool is_special = word->size > 4 && strncmp(word->data, "__", 2) == 0 &&
                      strcmp(word->data + word->size - 2, "__") == 0;
    return is_special || is_listed(language == HC_PYTHON ? python_words : javascript_words, word) ||
           (kind == HC_NAME_TOOL && is_listed(shim_words, word));
}

static bool starts_identifier(int32_t character)
{
    utf8proc_category_t category = utf8proc_category(character);
    bool is_letter = category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO;
    return (is_letter && character != VERTICAL_TILDE) || category == UTF8PROC_CATEGORY_NL;
}

static bool continues_identifier(int32_t character)
{
    utf8proc_category_t category = utf8proc_category(character);
    return category == UTF8PROC_CATEGORY_ND || category == UTF8PROC_CATEGORY_MN ||
           category == UTF8PROC_CATEGORY_MC;
}

static void append_identifier(hc_buffer *out, const char *name, size_t size)
{
    for (size_t at = 0, width; at < size; at += width) {
        int32_t character;
        width = hc_utf8_decode(name + at, size - at, &character);
        bool continues = continues_identifier(character);
        if (continues && at == 0)
            hc_buffer_putc(out, '_');
        if (continues || starts_identifier(character))
            hc_buffer_append(out, name + at, width);
        else
            hc_buffer_putc(out, '_');
    }
    if (size == 0)
        hc_buffer_putc(out, '_');
}

static bool spell(hc_language language, hc_name_kind kind, candidate *entry)
{
    const char *text = entry->name;
    utf8proc_ssize_t size = (utf8proc_ssize_t)entry->size;
    utf8proc_uint8_t *normal = NULL;
    if (language == HC_PYTHON) {
        /* Python reads every identifier in NFKC, so no other spelling could be reached. */
        size = utf8proc_map((const utf8proc_uint8_t *)text, size, &normal,
                            UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT);
        if (size < 0)
            return false;
        text = (const char *)normal;
    }
    append_identifier(&entry->identifier, text, (size_t)size);
    free(normal);
    if (!entry->identifier.failed && is_reserved(language, kind, &entry->identifier))
        hc_buffer_putc(&entry->identifier, '_');
    return !entry->identifier.failed;
}

static bool is_exact(const candidate *entry)
{
    return entry->size == entry->identifier.size &&
           memcmp(entry->name, entry->identifier.data, entry->size) == 0;
}

/* A name that is already an identifier keeps it. The rest go by name, so that the order of
 * registration changes no identifier. */
static int by_claim(const void *left, const void *right)
{
    const candidate *a = left;
    const candidate *b = right;
    int order = is_exact(b) - is_exact(a);
    if (order == 0)
        order = memcmp(a->name, b->name, a->size < b->size ? a->size : b->size);
    if (order == 0)
        order = (a->size > b->size) - (a->size < b->size);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

static int by_index(const void *left, const void *right)
{
    const candidate *a = left;
    const candidate *b = right;
    return (a->index > b->index) - (a->index < b->index);
}

static size_t number_at(const hc_value *value)
{
    int64_t number = 0;
    hc_value_int(value, &number);
    return (size_t)number;
}

/* `owners` maps an identifier to the index of the name that has it. */
static bool claim(hc_value *owners, const candidate *entry)
{
    const hc_buffer *word = &entry->identifier;
    return !word->failed &&
           (hc_value_get(owners, word->data) ||
            hc_value_set(owners, word->data, hc_value_new_int((int64_t)entry->index)) == HC_OK);
}

/* Adds _2, _3 and so on until the identifier is one that `entry` owns. */
static bool settle(hc_value *owners, candidate *entry)
{
    hc_buffer *word = &entry->identifier;
    size_t stem = word->size;
    for (size_t n = 2; number_at(hc_value_get(owners, word->data)) != entry->index; n++) {
        hc_buffer_truncate(word, stem);
        hc_buffer_printf(word, "_%zu", n);
        if (!claim(owners, entry))
            return false;
    }
    return true;
}

/* Every plain spelling is claimed before any is numbered, so that "a_2" is never given to a second
 * "a" while a tool really has that name. */
static bool resolve_collisions(candidate *entries, size_t count)
{
    hc_value *owners = hc_value_new_object();
    bool ok = owners != NULL;
    qsort(entries, count, sizeof *entries, by_claim);
    for (size_t i = 0; ok && i < count; i++)
        ok = claim(owners, &entries[i]);
    for (size_t i = 0; ok && i < count; i++)
        ok = settle(owners, &entries[i]);
    qsort(entries, count, sizeof *entries, by_index);
    hc_value_free(owners);
    return ok;
}

static hc_value *keep_if(bool ok, hc_value *value)
{
    if (ok)
        return value;
    hc_value_free(value);
    return NULL;
}

hc_value *hc_names_assign(hc_language language, hc_name_kind kind, const hc_value *names)
{
    size_t count = hc_value_count(names);
    candidate *entries = calloc(count + 1, sizeof *entries);
    if (!entries)
        return NULL;
    hc_value *identifiers = hc_value_new_array();
    bool ok = names && identifiers;
    for (size_t i = 0; ok && i < count; i++) {
        entries[i].name = hc_value_string(hc_value_at(names, i), &entries[i].size);
        entries[i].index = i;
        ok = spell(language, kind, &entries[i]);
    }
    ok = ok && resolve_collisions(entries, count);
    for (size_t i = 0; i < count; i++) {
        hc_buffer *word = &entries[i].identifier;
        ok = ok && hc_value_append(identifiers, hc_value_new_string(word->data)) == HC_OK;
        hc_buffer_free(word);
    }
    free(entries);
    return keep_if(ok, identifiers);
}

/* The size of SERVER in SERVER.TOOL, else 0. */
static size_t server_size(const char *name)
{
    const char *dot = strchr(name, '.');
    return dot && dot[1] ? (size_t)(dot - name) : 0;
}

/* Tools without a server, or with `server`'s, by the rest of their names. */
static hc_value *members_of(const hc_registry *registry, const char *server, size_t size)
{
    hc_value *members = hc_value_new_object();
    bool ok = members != NULL;
    for (size_t i = 0; ok && i < hc_registry_count(registry); i++) {
        const char *name = hc_tool_name(hc_registry_at(registry, i));
        if (strncmp(name, server, size) == 0 && server_size(name) == size)
            ok = hc_value_set(members, name + size + (size > 0), hc_value_new_int((int64_t)i)) ==
                 HC_OK;
    }
    return keep_if(ok, members);
}

static hc_value *servers_of(const hc_registry *registry)
{
    hc_value *servers = hc_value_new_object();
    bool ok = servers != NULL;
    for (size_t i = 0; ok && i < hc_registry_count(registry); i++) {
        const char *name = hc_tool_name(hc_registry_at(registry, i));
        if (server_size(name))
            ok = hc_value_set_n(servers, name, server_size(name), hc_value_new_null()) == HC_OK;
    }
    return keep_if(ok, servers);
}

static bool append_keys(hc_value *names, const hc_value *object)
{
    bool ok = object != NULL;
    for (size_t i = 0; ok && i < hc_value_count(object); i++)
        ok = hc_value_append(names, hc_value_new_string(hc_value_key_at(object, i, NULL))) == HC_OK;
    return ok;
}

/* The empty `server` is the top level, which also holds the servers. */
static hc_value *name_level(const hc_registry *registry, hc_language language, const char *server)
{
    hc_value *members = members_of(registry, server, strlen(server));
    hc_value *servers = *server ? hc_value_new_object() : servers_of(registry);
    hc_value *names = hc_value_new_array();
    hc_value *level = hc_value_new_object();
    bool ok = level && append_keys(names, members) && append_keys(names, servers);
    hc_value *identifiers = ok ? hc_names_assign(language, HC_NAME_TOOL, names) : NULL;
    ok = identifiers != NULL;
    for (size_t i = 0; ok && i < hc_value_count(names); i++) {
        const char *name = hc_value_string(hc_value_at(names, i), NULL);
        hc_value *entry = i < hc_value_count(members) ? hc_value_copy(hc_value_at(members, i))
                                                      : name_level(registry, language, name);
        ok =
            hc_value_set(level, hc_value_string(hc_value_at(identifiers, i), NULL), entry) == HC_OK;
    }
    hc_value_free(identifiers);
    hc_value_free(names);
    hc_value_free(servers);
    hc_value_free(members);
    return keep_if(ok, level);
}

hc_value *hc_names_of_wrappers(const hc_registry *registry, hc_language language)
{
    return name_level(registry, language, "");
}

const hc_tool *hc_names_tool(const hc_registry *registry, const hc_value *entry)
{
    return hc_value_type(entry) == HC_INT ? hc_registry_at(registry, number_at(entry)) : NULL;
}
