/* Garbage collection. A host process that is killed cannot remove its containers, pods or run
 * directories. Each is marked with its owner, so that another process can remove it later. */
#ifndef HOSTCALL_GC_H
#define HOSTCALL_GC_H

#include <hostcall/sandbox.h>
#include <hostcall/value.h>

HC_BEGIN_DECLS

enum { HC_GC_DRY_RUN = 1 };

/* Removes the containers, pods and run directories of host processes that are provably dead, and
 * stops those runs' programs. `name` and `options` are as for hc_sandbox_open, but floor and egress
 * do not matter. A NULL `name` means `local` and, unless a work root is set, Docker and Podman.
 *
 * `report` is an array with an object of strings for each thing found: sandbox, type, name, outcome
 * and detail (see docs/reference/command.md). A removal that fails is an outcome, not an error. The
 * caller frees `report` whatever the status; after a failure it is NULL or tells what was done so
 * far. */
HC_API hc_status hc_gc(const char *name, const hc_sandbox_options *options, unsigned flags,
                       hc_bound bound, hc_value **report, hc_error **error);

HC_END_DECLS

#endif
