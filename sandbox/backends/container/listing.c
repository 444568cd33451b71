/* Finding our containers by their labels, whichever process made them. */
#include <string.h>

#include "sandbox/backends/container/container.h"
#include "sandbox/backends/container/engine.h"
#include "sandbox/backends/container/handover.h"
#include "sandbox/backends/labels.h"

typedef struct listed {
    const char *name;
    const char *state;
    const char *owner;
} listed;

/* Frees `argv`, which holds the filters. */
static hc_status list(const hc_engine *engine, hc_argv *argv, hc_bound bound, hc_buffer *lines,
                      hc_error **error)
{
    HC_ARGV_ADD(argv, "--all", "--filter=label=" HC_OWNER_LABEL);
    hc_argv_printf(argv, "--format={{.Names}} {{.State}} {{%s \"" HC_OWNER_LABEL "\"}}",
                   engine->is_podman ? "index .Labels" : ".Label");
    hc_status status =
        argv->failed ? hc_fail_memory(error)
                     : hc_engine_ask(engine, (const char *const *)argv->words, bound, lines, error);
    hc_argv_free(argv);
    return status;
}

static bool next_listed(char **rest, listed *entry)
{
    for (char *line; (line = strsep(rest, "\n"));) {
        char *last_space = strrchr(line, ' ');
        if (!last_space)
            continue;
        entry->owner = last_space + 1;
        entry->name = strsep(&line, " ");
        entry->state = line;
        return true;
    }
    return false;
}

hc_status hc_container_dispose(const hc_backend_request *request, hc_bound bound, size_t *count,
                               hc_error **error)
{
    const hc_engine *engine = hc_engine_of(request);
    hc_label labels[HC_LABEL_COUNT];
    hc_status status = hc_labels_make(request->key, NULL, labels, error);
    if (status != HC_OK)
        return status;
    hc_argv argv = {0};
    hc_buffer lines = {0};
    hc_argv_add(&argv, "ps");
    size_t selecting = request->key->agent_dir ? HC_LABELS_OF_KEY : HC_LABELS_OF_SCOPE;
    for (size_t i = 0; i < selecting; i++)
        hc_argv_printf(&argv, "--filter=label=%s=%s", labels[i].name, labels[i].value);
    status = list(engine, &argv, bound, &lines, error);
    char *rest = status == HC_OK ? lines.data : NULL;
    for (listed entry; next_listed(&rest, &entry);) {
        hc_status removal = hc_engine_remove(engine, entry.name, bound, error);
        *count += removal == HC_OK;
        status = status == HC_OK ? removal : status;
    }
    hc_buffer_free(&lines);
    return status;
}

static hc_status remove_listed(void *engine, const char *name, hc_bound bound, hc_error **error)
{
    return hc_engine_remove(engine, name, bound, error);
}

hc_status hc_container_gc(const hc_backend_request *request, hc_gc_state *gc, hc_bound bound,
                          hc_error **error)
{
    hc_engine engine = *hc_engine_of(request);
    hc_argv argv = {0};
    hc_buffer lines = {0};
    hc_argv_add(&argv, "ps");
    hc_status status = list(&engine, &argv, bound, &lines, error);
    if (status == HC_OK)
        status = hc_handover_gc(&engine, gc, error);
    char *rest = lines.data;
    for (listed entry; status == HC_OK && next_listed(&rest, &entry);) {
        hc_leftover leftover = {.type = "container",
                                .name = entry.name,
                                .owner = entry.owner,
                                .remove = remove_listed,
                                .state = &engine,
                                .has_ended = strncasecmp(entry.state, "exited", 6) == 0};
        status = hc_gc_offer(gc, &leftover, error);
    }
    hc_buffer_free(&lines);
    return status;
}
