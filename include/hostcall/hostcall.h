/* hostcall: programs in any sandbox call functions on the host.
 *
 * base.h has the rules that hold throughout. A host starts with registry.h, sandbox.h and run.h,
 * and a kind of workload with kind.h. A backend's author includes <hostcall/backend.h> too. */
#ifndef HOSTCALL_HOSTCALL_H
#define HOSTCALL_HOSTCALL_H

#include <hostcall/conformance.h>
#include <hostcall/gc.h>
#include <hostcall/journal.h>
#include <hostcall/kind.h>
#include <hostcall/outputs.h>
#include <hostcall/policy.h>
#include <hostcall/router.h>
#include <hostcall/run.h>
#include <hostcall/serve.h>
#include <hostcall/session.h>
#include <hostcall/stubs.h>
#include <hostcall/testing.h>
#include <hostcall/tools_file.h>

#endif
