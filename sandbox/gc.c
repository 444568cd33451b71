#include "sandbox/gc.h"

#include <string.h>

#include "base/bound.h"
#include "base/error.h"
#include "base/owner.h"

/* So that one stuck removal does not use up the time of the rest. */
enum { REMOVAL_MS = 120 * 1000 };

hc_status hc_gc_record(hc_gc_state *gc, const char *type, const char *name, const char *outcome,
                       const char *detail, hc_error **error)
{
    const char *const members[][2] = {{"sandbox", gc->sandbox},
                                      {"type", type},
                                      {"name", name},
                                      {"outcome", outcome},
                                      {"detail", detail}};
    hc_value *item = hc_value_new_object();
    for (size_t i = 0; i < HC_COUNT(members); i++) {
        hc_value *text = hc_value_new_string_lossy(members[i][1], strlen(members[i][1]));
        if (hc_value_set(item, members[i][0], text) != HC_OK) {
            hc_value_free(item);
            return hc_fail_memory(error);
        }
    }
    return hc_value_append(gc->report, item) == HC_OK ? HC_OK : hc_fail_memory(error);
}

hc_status hc_gc_offer(hc_gc_state *gc, const hc_leftover *leftover, hc_error **error)
{
    const char *type = leftover->type;
    const char *name = leftover->name;
    hc_owner_state owner = hc_owner_judge(leftover->owner);
    if (owner == HC_OWNER_ALIVE)
        return hc_gc_record(gc, type, name, "in_use", "its host is running", error);
    if (owner == HC_OWNER_ELSEWHERE && !leftover->has_ended)
        return hc_gc_record(gc, type, name, "unknown_owner",
                            "its host is of another machine, boot or pid namespace, and may be "
                            "running",
                            error);
    const char *reason = owner == HC_OWNER_DEAD ? "its host is dead" : "it has stopped";
    if (gc->dry_run)
        return hc_gc_record(gc, type, name, "would_remove", reason, error);

    hc_error *cause = NULL;
    hc_bound bound = hc_bound_at_most(gc->bound, REMOVAL_MS);
    hc_status status = leftover->remove(leftover->state, name, bound, &cause) == HC_OK
                           ? hc_gc_record(gc, type, name, "removed", reason, error)
                           : hc_gc_record(gc, type, name, "failed", hc_error_message(cause), error);
    hc_error_free(cause);
    return status == HC_OK ? hc_bound_check(gc->bound, error) : status;
}
