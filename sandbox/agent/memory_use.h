/* The memory that the sandbox's processes hold together. Cached pages of the host's files do not
 * count, since the kernel can take them back. */
#ifndef HC_SANDBOX_AGENT_MEMORY_USE_H
#define HC_SANDBOX_AGENT_MEMORY_USE_H

#include "sandbox/agent/process_table.h"

/* Cheap, and never too low: it may count a shared page for each process that has it. */
int64_t estimate_memory(const process_table *table);

/* Counts each page once, and sets each row's charged_bytes. Walks every page table. */
int64_t measure_memory(process_table *table);

/* After measure_memory: stops the largest processes, until their end would free `excess` bytes. */
void stop_largest(process_table *table, int64_t excess);
/* Kills those, and removes the shared memory segments that no process has attached. */
void free_memory(const process_table *table);

#endif
