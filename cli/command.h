/* A subcommand. Each has a file of its own, and a line in main.c. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "cli/options.h"
#include "results/judge/verdict.h"

#include <stdint.h>

/* The other two statuses are the values of ErrorKind. */
enum { EXIT_FINE = 0, EXIT_VARIANT_FAILED = 1, EXIT_INCOMPLETE = ERROR_SYSTEM, EXIT_WITH_ERROR = -1 };

static inline int exit_status_of(VerdictKind verdict)
{
    return verdict == VERDICT_CLEAN ? EXIT_FINE : verdict == VERDICT_REGRESSED ? EXIT_VARIANT_FAILED : EXIT_INCOMPLETE;
}

typedef struct {
    const char *name, *operands, *summary, *example;
    const char *options; /* as for options_parse */
    size_t fewest_operands, most_operands;
    /* Gives the exit status, or EXIT_WITH_ERROR for main to report `err`. */
    int (*run)(const Options *options, Error *err);
} Command;

extern const Command command_run, command_tune, command_check, command_compile, command_init, command_doctor,
    command_export, command_trends, command_import, command_compare, command_nightly, command_accept, command_bisect,
    command_reduce, command_status, command_attach, command_cancel, command_coordinator, command_invite, command_revoke,
    command_agent, command_calibrate, command_serve, command_report, command_pressure, command_completion,
    command_manual;

/* In the order of the help. Ends with NULL. */
extern const Command *const commands[];

extern const Command command_backup, command_prune, command_remove, command_capture, command_exec, command_disassemble,
    command_explain;

#endif
