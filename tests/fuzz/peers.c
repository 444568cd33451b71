/* What other programs write for us. The first byte chooses an MCP server's answers, an MCP client's
 * messages, or the journal that another writer left. */
#include "tests/fuzz/peers/peers.h"

void fuzz_one(hc_span input)
{
    static void (*const checks[])(hc_span) = {check_mcp_client, check_mcp_server,
                                              check_journal_tail};
    if (input.size)
        checks[(unsigned char)input.data[0] % HC_COUNT(checks)](
            (hc_span){input.data + 1, input.size - 1});
}
