/* The parts of the target `peers`. */
#ifndef HC_TESTS_FUZZ_PEERS_H
#define HC_TESTS_FUZZ_PEERS_H

#include "tests/fuzz/support/one_thread.h"

void check_mcp_client(hc_span lines);
void check_mcp_server(hc_span lines);
void check_journal_tail(hc_span contents);

#endif
