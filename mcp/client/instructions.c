#include "mcp/client/instructions.h"

#include <string.h>

enum { INSTRUCTION_BYTES = 2048 };

void hc_write_instructions(const char *server, const char *instructions, hc_buffer *text)
{
    const char *at = instructions;
    if (!at || !at[strspn(at, " \t\r\n")])
        return;
    hc_buffer_printf(text, "The server \"%s\" says of its own tools:\n", server);
    size_t end = text->size + INSTRUCTION_BYTES;
    while (*(at += strspn(at, "\r\n")) && text->size < end && !text->failed) {
        size_t size = strcspn(at, "\r\n");
        size_t room = end - text->size;
        /* Each line is marked, so that none can pass for hostcall's or another server's. */
        hc_buffer_puts(text, "> ");
        hc_buffer_append_printable(text, at, size, room);
        hc_buffer_putc(text, '\n');
        at += size;
    }
    if (*at)
        hc_buffer_puts(text, "[the rest is left out]\n");
}
