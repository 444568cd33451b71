/* A sandbox on this machine with every callback of its own, and one chosen mistake. */
#ifndef HC_TESTS_FLAWED_BACKEND_H
#define HC_TESTS_FLAWED_BACKEND_H

#include <hostcall/backend.h>

typedef enum flaw {
    FLAWLESS,

    WRITE_STOPS_AT_NUL,
    WRITE_DROPS_LAST_NEWLINE,
    WRITE_IGNORES_EMPTY,
    WRITE_KEEPS_OLD_TAIL,
    WRITE_MAKES_NO_PARENTS,
    PATHS_END_AT_SPACE,

    READ_STOPS_AT_NUL,
    READ_IGNORES_OFFSET,
    READ_OF_ABSENT_IS_EMPTY,
    STAT_FOLLOWS_LINKS,
    STAT_CALLS_FIFOS_REGULAR,
    STAT_ROUNDS_SIZES,
    STAT_GIVES_NO_SIZE,
    LIST_HIDES_DOT_FILES,

    REMOVE_DOES_NOTHING,
    REMOVE_FOLLOWS_LINKS,
    ABSENCE_IS_AN_ERROR,
    DIRECTORIES_PASS_FOR_FILES,

    EXEC_FLATTENS_EXIT_CODES,
    EXEC_GIVES_BARE_SIGNALS,
    EXEC_MERGES_STREAMS,
    EXEC_SQUEEZES_SPACES,
    EXEC_CUTS_OUTPUT,
    EXEC_STOPS_AT_NUL,
    EXEC_DROPS_INPUT,
    EXEC_FORGETS_FILES,
    EXEC_KILLS_CHILDREN,
    EXEC_HIDES_TIMEOUTS,

    TILDES_COME_BACK_CHANGED,
    RUNS_CANNOT_BE_REMOVED
} flaw;

/* The work root is empty and private, is the same path on the host, and goes with the sandbox.
 * With `powerless`, which needs root in our namespace, the guest has no capabilities. */
hc_sandbox *flawed_sandbox_new(flaw mistake, bool powerless);

#endif
