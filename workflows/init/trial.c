#include "workflows/init/trial.h"

#include "common/base/file.h"
#include "common/base/signals.h"
#include "common/data/result.h"
#include "common/data/status.h"
#include "workflows/runs/run.h"

#include <string.h>

typedef struct {
    Status status;
    const char *message;
    bool overruns_at_gpu_size; /* in a block that the time model sampled */
} Tried;

static bool tells_of_overrun(const char *message)
{
    return message && strstr(message, "out-of-bounds") && strstr(message, "global address") &&
           !strstr(message, "at byte -");
}

/* A suite that is refused counts as a kernel that cannot be compiled: no other shape would help. */
static bool try_attempt(const Trial *trial, const ExaminedKernel *kernel, const Attempt *attempt, Tried *tried,
                        Error *err)
{
    Arena *arena = trial->request.arena;
    Text suite = {0};

    text_add(&suite, trial->head);
    const Declaration *unknown = draft_case(arena, trial->examined, kernel, attempt, NULL, &suite);
    bool written = file_write(trial->path, suite.data, suite.length, FILE_PLAIN, err);
    text_free(&suite);
    json_t *ended = written && !unknown ? run_through(trial->client, &trial->request, err) : NULL;
    const json_t *result = json_array_get(json_object_get(ended, "results"), 0);
    *tried = (Tried){STATUS_COMPILE_ERROR, .overruns_at_gpu_size = tells_of_overrun(result_no_estimate_remark(result))};
    status_parse(json_get_text(result, "status"), &tried->status);
    tried->message = unknown ? arena_printf(arena, "kfarm cannot guess the argument '%s'", unknown->name)
                     : ended ? arena_printf(arena, "no guess ran on the simulator. This one gave %s: %s",
                                            status_name(tried->status), json_get_string(result, "message"))
                             : arena_strdup(arena, err->text + (text_starts_with(err->text, trial->path)
                                                                    ? strcspn(err->text + strlen(trial->path), " ") +
                                                                          strlen(trial->path) + 1
                                                                    : 0));
    json_decref(ended);
    return (written && (unknown || ended || err->kind == ERROR_INPUT)) &&
           (!signals_stop_request() || error_system(err, "interrupted"));
}

/* Buffers that suffice at the small size may not at the large one. `attempt` stays if no larger scale is better. */
static bool grow_for_gpu(const Trial *trial, const ExaminedKernel *kernel, size_t block, size_t scale, Attempt *attempt,
                         Error *err)
{
    Attempt larger;
    Tried tried;

    do {
        if (!attempt_make(trial->examined, kernel, block, ++scale, &larger))
            return true;
        if (!try_attempt(trial, kernel, &larger, &tried, err))
            return false;
    } while (tried.overruns_at_gpu_size);
    if (tried.status == STATUS_UNCHECKED)
        *attempt = larger;
    return true;
}

bool trial_find_attempt(const Trial *trial, const ExaminedKernel *kernel, Attempt *attempt, const char **problem,
                        Error *err)
{
    Tried tried = {.status = STATUS_FAULT};
    size_t block = 0, scale = 0;

    *problem = NULL;
    while ((tried.status == STATUS_FAULT || tried.status == STATUS_LAUNCH_ERROR) &&
           attempt_make(trial->examined, kernel, block, scale, attempt)) {
        if (!try_attempt(trial, kernel, attempt, &tried, err))
            return false;
        *problem = tried.status == STATUS_UNCHECKED ? NULL : *problem ? *problem : tried.message;
        if (!*problem && tried.overruns_at_gpu_size)
            return grow_for_gpu(trial, kernel, block, scale, attempt, err);
        /* Overrunning a buffer asks for more room, and any other fault for another block. */
        if (tells_of_overrun(tried.message))
            scale++;
        else
            block++;
    }
    if (*problem)
        attempt_make(trial->examined, kernel, 0, 0, attempt);
    return true;
}
