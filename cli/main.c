#include "agent/worker/errand.h"
#include "cli/help.h"
#include "cli/libraries.h"
#include "cli/tables/output.h"
#include "common/base/memory.h"
#include "common/base/signals.h"
#include "common/base/suggest.h"
#include "common/net/protocol.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>

/* clang-format off */
const Command *const commands[] = {
    &command_run, &command_tune, &command_check, &command_compile, &command_init, &command_doctor,
    &command_capture, &command_exec,
    &command_import, &command_export, &command_trends, &command_compare, &command_explain,
    &command_nightly, &command_accept, &command_bisect, &command_reduce,
    &command_serve, &command_report, &command_backup, &command_prune, &command_remove,
    &command_status, &command_attach, &command_cancel,
    &command_coordinator, &command_invite, &command_revoke, &command_agent,
    &command_calibrate, &command_pressure, &command_disassemble, &command_completion, &command_manual,
    NULL,
};
/* clang-format on */

static const Command *find_command(Arena *arena, const char *name, Error *err)
{
    Strings names = {0};

    for (size_t i = 0; commands[i]; i++) {
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
        VEC_PUSH(arena, names, commands[i]->name);
    }
    error_input(err, "there is no command '%s'%s", name, suggest(name, names).text);
    return NULL;
}

static int run_command(Arena *arena, int argc, char **argv, Error *err)
{
    bool help_first = strcmp(argv[0], "help") == 0;
    const Command *command = find_command(arena, argv[help_first], err);
    Options options;

    if (!command || !libraries_check(err) || !options_parse(arena, command->options, argc, argv, &options, err))
        return EXIT_WITH_ERROR;
    if (options.wants_help || help_first) {
        help_print_command(arena, command);
        return EXIT_FINE;
    }
    if (options.operands.count >= command->fewest_operands && options.operands.count <= command->most_operands)
        return command->run(&options, err);
    error_input(err, "usage: %s; for example: %s", help_usage(arena, command), command->example);
    return EXIT_WITH_ERROR;
}

static int dispatch(Arena *arena, int argc, char **argv, Error *err)
{
    if (argc < 2) {
        help_print_overview(stderr);
        return ERROR_INPUT;
    }
    if (strcmp(argv[1], "--version") == 0)
        puts("kfarm " KFARM_VERSION);
    else if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
             (strcmp(argv[1], "help") == 0 && argc == 2))
        help_print_overview(stdout);
    else if (strcmp(argv[1], "worker") == 0)
        return argc > 2 ? errand_serve(argv[2]) : worker_serve();
    else
        return run_command(arena, argc - 1, argv + 1, err);
    return EXIT_FINE;
}

/* The Python package starts kfarm in a session of its own, which nothing else would end if Python were killed. */
static void end_with_parent(void)
{
    if (getenv("KFARM_END_WITH_PARENT"))
        prctl(PR_SET_PDEATHSIG, SIGTERM);
    unsetenv("KFARM_END_WITH_PARENT");
}

int main(int argc, char **argv)
{
    Arena *arena = arena_new();
    Error err = {.kind = ERROR_SYSTEM};

    /* Children are started as /proc/self/exe, and would show as "exe". */
    prctl(PR_SET_NAME, "kfarm");
    signals_survive_file_limit();
    end_with_parent();
    /* Large JSON trees are freed at once, and glibc's fast bins would only put off merging their blocks. */
    mallopt(M_MXFAST, 0);
    json_set_alloc_funcs(memory_for_json, free);
    int status = dispatch(arena, argc, argv, &err);
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE && status != EXIT_WITH_ERROR) {
        error_system(&err, "cannot write the output: %s", strerror(errno));
        status = EXIT_WITH_ERROR;
    }
    if (status == EXIT_WITH_ERROR) {
        output_safely(stderr, err.located ? "" : "kfarm: ");
        output_safely(stderr, err.text);
        fputc('\n', stderr);
        status = (int)err.kind;
    }
    arena_free(arena);
    return status;
}
