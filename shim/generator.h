/* What each of shim/python, shim/javascript and shim/sh gives the code that all languages share:
 * its guest files, and how a call is written in it. */
#ifndef HC_SHIM_GENERATOR_H
#define HC_SHIM_GENERATOR_H

#include "shim/shim.h"
#include "shim/types.h"

/* A tool and the name by which a program calls it. */
typedef struct hc_wrapper {
    const hc_tool *tool;
    const char *server; /* NULL at the top level */
    const char *name;
} hc_wrapper;

/* Those of one server are adjacent, and share the pointer `server`. */
typedef struct hc_wrappers {
    hc_wrapper *items;
    size_t count;
} hc_wrappers;

static inline bool hc_wrapper_opens_server(const hc_wrappers *wrappers, size_t index)
{
    const char *server = wrappers->items[index].server;
    return server && (index == 0 || wrappers->items[index - 1].server != server);
}

typedef enum hc_call_style {
    HC_CALL_KEYWORDS, /* module.tool(name=value) */
    HC_CALL_OBJECT,   /* module.tool({"name": value}) */
    HC_CALL_COMMAND   /* module tool '{"name": value}' */
} hc_call_style;

typedef struct hc_generator {
    hc_language syntax; /* whose identifiers and literals to write */

    /* The shim is a guest file in which a table of the tools replaces a placeholder. The table is
     * ASCII JSON that maps a wrapper's name to its entry, and a server's to such a map. */
    struct {
        const char *source;
        const char *placeholder; /* NULL if the shim needs no table */
        void (*embed)(hc_buffer *source, const hc_buffer *json);
        hc_value *(*entry)(const hc_tool *tool); /* NULL means no memory */
        /* The monitor of a session, and then the files that only it needs. Ends with a NULL path,
         * and is NULL for a language whose sessions keep only files. */
        const hc_shim_companion *session_files;
        const hc_shim_companion *companions; /* ends with a NULL path */
    } shim;

    /* The example is a real program, so that linters read it. A call to the first tool replaces
     * its placeholder. */
    struct {
        hc_notation notation;
        hc_call_style style;
        const char *module;
        const char *fence; /* names the language of a Markdown code block */
        const char *example;
        const char *first_word; /* where the example starts in its file */
        const char *placeholder;
        const char *advice;
        const char *content_advice; /* said only if there are tools of servers */
    } prompt;

    /* NULL for a language without type declarations. */
    void (*write_declarations)(const hc_wrappers *wrappers, hc_buffer *out);
} hc_generator;

extern const hc_generator hc_python_generator, hc_javascript_generator, hc_sh_generator;

void hc_write_pyi(const hc_wrappers *wrappers, hc_buffer *out);
void hc_write_dts(const hc_wrappers *wrappers, hc_buffer *out);

#endif
