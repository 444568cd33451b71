/* A host whose tools take and return bytes. */
#include <stdlib.h>

#include "tests/support/c_host.h"

static void reverse(hc_call *call, void *user)
{
    (void)user;
    const hc_value *data = hc_value_get(hc_call_arguments(call), "data");
    if (hc_value_type(data) != HC_BYTES) {
        hc_call_fail(call, HC_REFUSAL_INVALID_ARGUMENTS, "data must be bytes", NULL);
        return;
    }
    size_t size = 0;
    const char *bytes = hc_value_bytes(data, &size);
    char *reversed = calloc(size + 1, 1);
    for (size_t i = 0; reversed && i < size; i++)
        reversed[i] = bytes[size - 1 - i];
    hc_call_return(call, reversed ? hc_value_new_bytes(reversed, size) : NULL);
    free(reversed);
}

int main(int argc, char **argv)
{
    static const c_tool tools[] = {{"reverse", reverse}, {"copy", c_tool_copy}, {0}};
    return c_host_main(argc, argv, tools);
}
