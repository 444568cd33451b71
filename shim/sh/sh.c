/* The sh client: its files and its prompt. A script names a tool exactly, so it needs no table. */
#include "shim/generator.h"

extern const char hc_embedded_host_tools_sh[];
extern const char hc_embedded_show_awk[];
extern const char hc_embedded_example_sh[];

static const hc_shim_companion companions[] = {
    {"bin/show.awk", hc_embedded_show_awk},
    {0},
};

const hc_generator hc_sh_generator = {
    .syntax = HC_SH,
    .shim =
        {
            .source = hc_embedded_host_tools_sh,
            .companions = companions,
        },
    .prompt =
        {
            .notation = HC_NOTATION_JSON_BRIEF,
            .style = HC_CALL_COMMAND,
            .module = "host_tools",
            .fence = "sh",
            .example = hc_embedded_example_sh,
            .first_word = "host_tools",
            .placeholder = "host_tools TOOL",
            .advice =
                "Write a POSIX sh script, or bash after a #!/bin/bash line. Only what it prints "
                "comes back.\n"
                "host_tools takes a tool's name and a JSON object, or - to read that from stdin, "
                "and prints JSON; `?` marks optional members. A refusal goes to stderr with exit "
                "status 1, and says how to mend the call.\n",
            .content_advice =
                "host_tools --whole NAME also prints images or text sent beside a value.\n",
        },
};
