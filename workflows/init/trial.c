#include "workflows/init/trial.h"

#include "common/base/file.h"
#include "common/base/signals.h"
#include "common/data/status.h"
#include "workflows/runs/run.h"

#include <string.h>

/* A suite that is refused counts as a kernel that cannot be compiled: no other shape would help. */
static bool try_attempt(const Trial *trial, const ExaminedKernel *kernel, const Attempt *attempt, Status *status,
                        const char **message, Error *err)
{
    Arena *arena = trial->request.arena;
    Text suite = {0};

    text_add(&suite, trial->head);
    const Declaration *unknown = draft_case(arena, trial->examined, kernel, attempt, NULL, &suite);
    bool written = file_write(trial->path, suite.data, suite.length, FILE_PLAIN, err);
    text_free(&suite);
    json_t *ended = written && !unknown ? run_through(trial->client, &trial->request, err) : NULL;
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
