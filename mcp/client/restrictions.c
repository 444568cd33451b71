#include "mcp/client/restrictions.h"

#include <stdlib.h>
#include <string.h>

#include "base/nearest.h"
#include "mcp/client/tool_rules.h"
#include "shim/language.h"
#include "shim/names.h"

static const char *text_at(const hc_value *array, size_t index)
{
    return hc_value_string(hc_value_at(array, index), NULL);
}

/* Frees `array` and returns NULL if either is missing. Takes `item`. */
static hc_value *with(hc_value *array, hc_value *item)
{
    if (hc_value_append(array, item) == HC_OK)
        return array;
    hc_value_free(array);
    return NULL;
}

/* An array of arrays: `names` as they are, and then their wrappers in each language. */
static hc_value *spell(const hc_value *names)
{
    hc_value *spellings = names ? with(hc_value_new_array(), hc_value_copy(names)) : NULL;
    for (hc_language each = 0; spellings && hc_language_lookup(each); each++)
        if (hc_language_base(each) == each)
            spellings = with(spellings, hc_names_assign(each, HC_NAME_TOOL, names));
    return spellings;
}

/* Adds to the object `matched` the tool that `name` stands for, or one for each language. */
static bool match(const hc_value *tools, const char *name, hc_value *matched, bool *ok)
{
    bool found = false;
    for (size_t i = 0; i < hc_value_count(tools); i++) {
        const hc_value *spelled = hc_value_at(tools, i);
        for (size_t j = 0; j < hc_value_count(spelled); j++) {
            if (strcmp(text_at(spelled, j), name) != 0 && strcmp(name, "*") != 0)
                continue;
            found = true;
            const char *exact = text_at(hc_value_at(tools, 0), j);
            *ok &= hc_value_set(matched, exact, hc_value_new_null()) == HC_OK;
        }
    }
    return found;
}

/* What follows "SERVER." in `entry`, or NULL. */
static const char *without_server(const hc_value *server, const char *entry)
{
    for (size_t i = 0; i < hc_value_count(server); i++) {
        const char *prefix = text_at(hc_value_at(server, i), 0);
        size_t size = strlen(prefix);
        if (strncmp(entry, prefix, size) == 0 && entry[size] == '.')
            return entry + size + 1;
    }
    return NULL;
}

static void warn(const hc_server_config *config, const hc_value *names, const char *entry,
                 const hc_argv *entries)
{
    const char *kind = entries == &config->allow      ? "allowed tools"
                       : entries == &config->disabled ? "disabled tools"
                                                      : "tools to approve";
    hc_nearest nearest = {.given = entry, .given_size = strlen(entry)};
    for (size_t i = 0; i < hc_value_count(names); i++)
        hc_nearest_offer(&nearest, text_at(names, i), strlen(text_at(names, i)));
    hc_buffer hint = {0};
    hc_nearest_suggest(&nearest, &hint);
    hc_log(HC_LOG_WARNING, "server \"%s\" has no tool \"%s\"%s; correct its list of %s",
           config->name, entry, hc_buffer_text(&hint), kind);
    hc_buffer_free(&hint);
}

/* Those of `names` that one of the lists lets through. `all` are the server's tools. Wrappers whose
 * names collide are numbered, so a tool may have one wrapper among `all` and another among `names`.
 * Where an entry can be read two ways, it disables both tools but allows only the first. */
static hc_value *filter(const hc_server_config *config, const hc_value *all, const hc_value *names,
                        const hc_argv *entries)
{
    bool disables = entries != &config->allow;
    hc_value *server_name = with(hc_value_new_array(), hc_value_new_string(config->name));
    hc_value *server = spell(server_name);
    hc_value *views[] = {spell(all), spell(names)};
    hc_value *matched = hc_value_new_object();
    bool ok = server && views[0] && views[1] && matched;
    for (size_t i = 0; ok && i < entries->count; i++) {
        const char *entry = entries->words[i];
        const char *rest = without_server(server, entry);
        bool found = false;
        for (size_t j = 0; j < HC_COUNT(views); j++) {
            found |= match(views[j], entry, matched, &ok);
            if (rest && (disables || !found))
                found |= match(views[j], rest, matched, &ok);
        }
        if (!found && strcmp(entry, "*") != 0)
            warn(config, all, entry, entries);
    }
    hc_value *kept = ok ? hc_value_new_array() : NULL;
    for (size_t i = 0; kept && i < hc_value_count(names); i++)
        if ((hc_value_get(matched, text_at(names, i)) != NULL) != disables)
            kept = with(kept, hc_value_copy(hc_value_at(names, i)));
    hc_value_free(matched);
    hc_value_free(views[0]);
    hc_value_free(views[1]);
    hc_value_free(server);
    hc_value_free(server_name);
    return kept;
}

static hc_value *names_of(const hc_value *listed)
{
    hc_value *all = hc_value_new_array();
    for (size_t i = 0; all && i < hc_value_count(listed); i++)
        all = with(all, hc_value_new_string(hc_value_key_at(listed, i, NULL)));
    return all;
}

/* A rule that covers nothing here may be about another server or the client's own tools. It is a
 * mistake if it names this server, or nearly names one of its tools. */
static void warn_of_idle_rule(const hc_server_config *config, const hc_value *all, const char *rule,
                              bool *ok)
{
    char *prefix = hc_format("mcp__%s__", config->name);
    *ok &= prefix != NULL;
    bool names_server = prefix && strncmp(rule, prefix, strlen(prefix)) == 0;
    const char *tool = names_server ? rule + strlen(prefix) : rule;
    free(prefix);
    hc_nearest nearest = {.given = tool, .given_size = strlen(tool)};
    for (size_t i = 0; i < hc_value_count(all); i++) {
        if (hc_tool_rule_covers(rule, config->name, text_at(all, i), ok))
            return;
        hc_nearest_offer(&nearest, text_at(all, i), strlen(text_at(all, i)));
    }
    if (!names_server && !hc_nearest_is_typo(&nearest))
        return;
    hc_buffer hint = {0};
    hc_nearest_suggest(&nearest, &hint);
    hc_log(HC_LOG_WARNING, "server \"%s\" has no tool \"%s\"%s; correct the rule that names it",
           config->name, tool, hc_buffer_text(&hint));
    hc_buffer_free(&hint);
}

/* Those of `names` that neither `rules` nor `entries` cover. */
static hc_value *subtract(const hc_server_config *config, const hc_value *all,
                          const hc_value *names, const hc_argv *rules, const hc_argv *entries)
{
    hc_value *kept = all && names ? hc_value_new_array() : NULL;
    bool ok = true;
    for (size_t i = 0; kept && i < rules->count; i++)
        warn_of_idle_rule(config, all, rules->words[i], &ok);
    for (size_t i = 0; kept && i < hc_value_count(names); i++)
        if (!hc_tool_rules_cover(rules, config->name, text_at(names, i), &ok))
            kept = with(kept, ok ? hc_value_copy(hc_value_at(names, i)) : NULL);
    if (!kept || entries->count == 0)
        return kept;
    hc_value *rest = filter(config, all, kept, entries);
    hc_value_free(kept);
    return rest;
}

hc_value *hc_restrictions_apply(const hc_server_config *config, const hc_value *listed)
{
    hc_value *all = names_of(listed);
    if (!all)
        return NULL;
    hc_value *allowed =
        config->has_allow ? filter(config, all, all, &config->allow) : hc_value_copy(all);
    hc_value *offered = subtract(config, all, allowed, &config->deny_rules, &config->disabled);
    hc_value_free(allowed);
    hc_value_free(all);
    return offered;
}

hc_value *hc_restrictions_unasked(const hc_server_config *config, const hc_value *listed,
                                  const hc_value *offered)
{
    hc_value *all = names_of(listed);
    hc_value *names = subtract(config, all, offered, &config->ask_rules, &config->approve);
    hc_value *unasked = names ? hc_value_new_object() : NULL;
    for (size_t i = 0; unasked && i < hc_value_count(names); i++) {
        const char *name = text_at(names, i);
        const hc_value *hints = hc_value_get(hc_value_get(listed, name), "annotations");
        if (config->approve_writes && !hc_value_bool(hc_value_get(hints, "readOnlyHint")))
            continue;
        if (hc_value_set(unasked, name, hc_value_new_null()) != HC_OK) {
            hc_value_free(unasked);
            unasked = NULL;
        }
    }
    hc_value_free(names);
    hc_value_free(all);
    return unasked;
}
