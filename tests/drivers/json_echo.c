/* For each line of hexadecimal on stdin, reads those bytes as JSON. Prints two lines: the value
 * written plainly and in ASCII, or "!" and the reason for refusing it. */
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/json.h"

static bool print_value(const hc_value *value, bool ascii)
{
    hc_buffer text = {0};
    bool written = hc_json_write(value, (hc_json_format){.ascii = ascii}, &text, NULL) == HC_OK;
    puts(hc_buffer_text(&text));
    hc_buffer_free(&text);
    return written;
}

static bool echo(char *line, size_t size)
{
    if (sodium_hex2bin((unsigned char *)line, size, line, size, "\n", &size, NULL) != 0)
        return false;
    hc_value *value = NULL;
    hc_error *error = NULL;
    bool echoed = hc_json_read(line, size, HC_DEFAULT_NESTING, &value, &error) == HC_OK
                      ? print_value(value, false) && print_value(value, true)
                      : printf("!\n%s\n", hc_error_message(error)) > 0;
    hc_error_free(error);
    hc_value_free(value);
    return echoed;
}

int main(void)
{
    char *line = NULL;
    size_t capacity = 0;
    bool well = true;
    for (ssize_t size; well && (size = getline(&line, &capacity, stdin)) > 0;)
        well = echo(line, (size_t)size);
    free(line);
    return well ? EXIT_SUCCESS : EXIT_FAILURE;
}
