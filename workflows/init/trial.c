#include "workflows/init/trial.h"

#include "common/base/file.h"
#include "common/base/signals.h"
#include "common/data/status.h"
#include "workflows/runs/follow.h"
#include "workflows/runs/submit.h"
#include "workflows/runs/targets.h"

#include <string.h>

static json_t *run_file(const Trial *trial, Error *err)
{
    Options options = *trial->options;
    const char *summary;
    json_t *ended = NULL;
    uint64_t variants;
    Plan plan;

    options.operands = (Strings){(const char *[]){trial->path}, 1, 0};
    options.values[OPTION_BACKEND] = (Strings){(const char *[]){"vendor"}, 1, 0};
    options.values[OPTION_NO_ESTIMATE] = (Strings){(const char *[]){""}, 1, 0};
    options.values[OPTION_TIMEOUT] = (Strings){(const char *[]){"30"}, 1, 0};
    options.values[OPTION_FLAGS] = (Strings){0};
    if (submit_prepare(&options, &plan, err) && targets_choose(trial->client, &options, ON_SIM, &plan, &summary, err) &&
        plan_validate(&plan, &variants, err)) {
        int64_t run = submit_plan(trial->client, &options, &plan, err);
        ended = run ? follow_to_end(trial->client, run, true, NULL, err) : NULL;
    }
    inputs_free(plan.inputs);
    return ended;
}

/* A suite that is refused counts as a kernel that cannot be compiled: no other shape would help. */
static bool try_attempt(const Trial *trial, const ExaminedKernel *kernel, const Attempt *attempt, Status *status,
                        const char **message, Error *err)
{
    Arena *arena = trial->options->arena;
    Text suite = {0};

    text_add(&suite, trial->head);
    const Declaration *unknown = draft_case(arena, trial->examined, kernel, attempt, NULL, &suite);
    bool written = file_write(trial->path, suite.data, suite.length, FILE_PLAIN, err);
    text_free(&suite);
    json_t *ended = written && !unknown ? run_file(trial, err) : NULL;
    const json_t *result = json_array_get(json_object_get(ended, "results"), 0);
    *status = STATUS_COMPILE_ERROR;
    status_parse(json_get_text(result, "status"), status);
    *message = unknown ? arena_printf(arena, "kfarm cannot guess the argument '%s'", unknown->name)
               : ended ? arena_printf(arena, "no guess ran on the simulator. This one gave %s: %s",
                                      status_name(*status), json_get_string(result, "message"))
                       : arena_strdup(arena, err->text + (text_starts_with(err->text, trial->path)
                                                              ? strcspn(err->text + strlen(trial->path), " ") +
                                                                    strlen(trial->path) + 1
                                                              : 0));
    json_decref(ended);
    return (written && (unknown || ended || err->kind == ERROR_INPUT)) &&
           (!signals_stop_request() || error_system(err, "interrupted"));
}

bool trial_find_attempt(const Trial *trial, const ExaminedKernel *kernel, Attempt *attempt, const char **problem,
                        Error *err)
{
    Status status = STATUS_FAULT;
    size_t block = 0, scale = 0;

    *problem = NULL;
    while ((status == STATUS_FAULT || status == STATUS_LAUNCH_ERROR) &&
           attempt_make(trial->examined, kernel, block, scale, attempt)) {
        const char *message;
        if (!try_attempt(trial, kernel, attempt, &status, &message, err))
            return false;
        *problem = status == STATUS_UNCHECKED ? NULL : *problem ? *problem : message;
        /* Overrunning a buffer asks for more room, and any other fault for another block. */
        if (strstr(message, "out-of-bounds") && strstr(message, "global address") && !strstr(message, "at byte -"))
            scale++;
        else
            block++;
    }
    if (*problem)
        attempt_make(trial->examined, kernel, 0, 0, attempt);
    return true;
}
