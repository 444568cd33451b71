/* The fake of <hostcall/testing.h>, with which users test their hosts without an engine. It
 * keeps files in memory, and answers each exec from the test's rules. It is a backend like any
 * other, so confinement and the router treat it as they do a real one. */
#ifndef HC_SANDBOX_BACKENDS_FAKE_FAKE_H
#define HC_SANDBOX_BACKENDS_FAKE_FAKE_H

#include <hostcall/backend.h>
#include <hostcall/testing.h>

typedef enum hc_fake_record { HC_FAKE_COMMANDS, HC_FAKE_PROGRAMS, HC_FAKE_RECORDS } hc_fake_record;

hc_fake *hc_fake_retain(hc_fake *fake);
/* Records `exec->script` and gives the scripted answer. */
hc_status hc_fake_answer(hc_fake *fake, hc_fake_record record, hc_exec *exec, hc_error **error);

#endif
