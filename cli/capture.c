#include "cli/capture.h"

#include "cli/command.h"
#include "cli/request.h"
#include "cli/tables/capture.h"
#include "cli/tables/output.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/path.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum { MOST_TOP = 10000, MOST_VERIFIED = 1000000000, SIGNAL_STATUS = 128 };

int status_of_program(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    /* Our core would overwrite the program's. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(WTERMSIG(wait_status), SIG_DFL);
    raise(WTERMSIG(wait_status));
    return SIGNAL_STATUS + WTERMSIG(wait_status);
}

bool capture_from_options(const Options *options, Capture *capture, Error *err)
{
    CaptureRequest request = {.program = options->operands,
                              .folder = option_text(options, OPTION_OUTPUT),
                              .top = DEFAULT_TOP_KERNELS,
                              .keeps_inputs = option_text(options, OPTION_KEEP_INPUTS) != NULL,
                              .wanted = options->values[OPTION_KERNEL],
                              .skipped = options->values[OPTION_SKIP]};

    if (!request.folder || !*request.folder)
        return error_input(err, "name a folder for the capture with -o; for example: %s", command_capture.example);
    if (!option_count(options, OPTION_TOP, 1, MOST_TOP, &request.top, err) || !request_read(options, &request.run, err))
        return false;
    if (request.run.on == ON_NONE)
        return error_input(err, "each case is proved by a replay, so --on takes auto, gpu or sim");
    if (!capture_program(&request, capture, err))
        return false;
    if (!request.keeps_inputs)
        capture_print(options->arena, capture);
    else if (capture->suite)
        log_info("%s has the program's new code, and its old data", capture->suite);
    else
        log_warning("the program failed, so the suite keeps its old code");
    return true;
}

static int capture(const Options *options, Error *err)
{
    Capture made;

    return capture_from_options(options, &made, err) ? status_of_program(made.status) : EXIT_WITH_ERROR;
}

static bool write_report(const char *path, const Execution *execution, Error *err)
{
    json_t *report = execution_json(execution);
    Text text = {0};

    json_write(&text, report);
    text_add(&text, "\n");
    bool ok = output_document(path, &text, err);
    text_free(&text);
    json_decref(report);
    return ok;
}

static int exec(const Options *options, Error *err)
{
    const char *report = option_text(options, OPTION_REPORT);
    Strings program = {options->operands.items + 1, options->operands.count - 1, 0};
    ExecRequest request = {options->arena, options->operands.items[0], .program = program};
    Execution execution;

    const char *folder = report ? path_folder(options->arena, report) : NULL;
    if (report && (!folder_exists(folder) || folder_exists(report))) {
        error_input(err, "--report takes a file in a folder that exists, and %s is none", report);
        return EXIT_WITH_ERROR;
    }
    const char *existing = report ? path_real(options->arena, report) : NULL;
    if (existing && text_equal(existing, path_real(options->arena, request.plan))) {
        error_input(err, "--report would overwrite the plan %s; name another file", request.plan);
        return EXIT_WITH_ERROR;
    }
    if (!option_count(options, OPTION_VERIFY, 0, MOST_VERIFIED, &request.verify, err) ||
        !exec_program(&request, &execution, err))
        return EXIT_WITH_ERROR;
    execution_print(options->arena, &execution);
    return !report || write_report(report, &execution, err) ? status_of_program(execution.status) : EXIT_WITH_ERROR;
}

const Command command_capture = {
    .name = "capture",
    .operands = "-- PROGRAM [ARG...]",
    .summary = "Run a CUDA program as it is, and write a suite of the kernels that take the most time into the folder "
               "that -o names.",
    .example = "kfarm capture -o captured -- ./solver input.dat",
    .options = "output top kernel skip keep-inputs on toolchain jobs timeout config",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = capture,
};

const Command command_exec = {
    .name = "exec",
    .operands = "PLAN -- PROGRAM [ARG...]",
    .summary = "Run a CUDA program with a plan's tuned kernels in place of its own, wherever their guards hold.",
    .example = "kfarm exec captured/plan -- ./solver input.dat",
    .options = "report verify",
    .fewest_operands = 2,
    .most_operands = SIZE_MAX,
    .run = exec,
};
