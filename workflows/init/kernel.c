#include "workflows/init/kernel.h"

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/path.h"
#include "common/base/signals.h"
#include "common/base/words.h"
#include "plan/suite/sources.h"
#include "workflows/init/trial.h"

#define TRIAL_SECONDS 30.0

static const char *head_for(Arena *arena, const Examined *examined, const char *source, Strings words,
                            const char *folder)
{
    const char *home = path_real(arena, path_folder(arena, source));
    Text head = {0};

    draft_head(examined, path_relative(arena, folder, path_join(arena, home, path_name(source))),
               sources_flag_items(arena, words, folder), &head);
    return text_finish(&head, arena);
}

/* Trials stay on this machine, and leave nothing in a database, so they may read any file. */
static RunRequest trial_request(const InitRequest *init, const char *path)
{
    static const Backend vendor = BACKEND_VENDOR;
    RunRequest request = request_defaults(init->arena);

    request.place = place_scratch((Place){0});
    request.on = ON_SIM;
    request.selection.backend = &vendor;
    VEC_PUSH(init->arena, request.selection.files.allowed, "/");
    request.job = (JobOptions){.timeout_seconds = TRIAL_SECONDS, .compile_seconds = DEFAULT_COMPILE_SECONDS};
    VEC_PUSH(init->arena, request.suites, path);
    if (init->toolchain)
        VEC_PUSH(init->arena, request.toolchains, init->toolchain);
    return request;
}

static bool add_cases(Trial *trial, Text *suite, Error *err)
{
    signals_catch();
    bool ok = (trial->client = client_start(&trial->request, err)) != NULL;

    VEC_FOR_EACH (kernel, trial->examined->kernels) {
        const char *problem;
        Attempt attempt;
        if (!(ok = ok && trial_find_attempt(trial, kernel, &attempt, &problem, err)))
            break;
        if (problem)
            log_warning("%s is only compiled: %s", kernel->entry, problem);
        draft_case(trial->request.arena, trial->examined, kernel, &attempt, problem, suite);
    }
    client_close(trial->client);
    return ok;
}

bool init_write_suite(const InitRequest *request, Error *err)
{
    Arena *arena = request->arena;
    const char *source = request->source, *path = request->suite;
    const char *folder = path_folder(arena, path), *scratch = NULL;
    Strings words = {0};
    Examined examined;
    Text suite = {0};
    bool ok = true;

    VEC_FOR_EACH (text, request->flags)
        ok = ok && words_split(arena, *text, &words, err);
    ok = ok && (scratch = folder_make_temporary(arena, err)) &&
         examine_source(arena, request->toolchain, source, words, scratch, &examined, err);
    if (ok && !examined.kernels.count)
        ok = examined.left_out.count ? error_input(err,
                                                   "kfarm cannot guess the arguments of the template %s; start from "
                                                   "`kfarm init`, and write them in its entry",
                                                   examined.left_out.items[0])
                                     : error_input(err, "%s has no __global__ function", source);
    if (ok && (ok = folder_make(folder, err))) {
        Trial trial = {.examined = &examined,
                       .head = head_for(arena, &examined, source, words, scratch),
                       .path = path_join(arena, scratch, "trial.yaml")};
        trial.request = trial_request(request, trial.path);
        text_add(&suite, head_for(arena, &examined, source, words, folder));
        ok = add_cases(&trial, &suite, err) && file_write(path, suite.data, suite.length, FILE_PLAIN, err);
    }
    if (scratch)
        folder_remove(scratch);
    text_free(&suite);
    return ok;
}
