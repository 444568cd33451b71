/* The benchmark's host. Its tools do no work, so what is timed is the call. */
#include "tests/support/c_host.h"

int main(int argc, char **argv)
{
    static const c_tool tools[] = {{"echo", c_tool_copy}, {0}};
    return c_host_main(argc, argv, tools);
}
