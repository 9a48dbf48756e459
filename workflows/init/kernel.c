#include "workflows/init/kernel.h"

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/path.h"
#include "common/base/signals.h"
#include "common/base/words.h"
#include "plan/suite/sources.h"
#include "workflows/init/trial.h"

static const char *head_for(Arena *arena, const Examined *examined, const char *source, Strings words,
                            const char *folder)
{
    const char *home = path_real(arena, path_folder(arena, source));
    Text head = {0};

    draft_head(examined, path_relative(arena, folder, path_join(arena, home, path_name(source))),
               sources_flag_items(arena, words, folder), &head);
    return text_finish(&head, arena);
}

static bool add_cases(Trial *trial, Text *suite, Error *err)
{
    Options local = *trial->options;
    bool ok = true;

    /* Naming a database keeps the trials on this machine. */
    local.values[OPTION_DB] = (Strings){(const char *[]){":memory:"}, 1, 0};
    trial->options = &local;
    signals_catch();
    if (!(trial->client = client_start(&local, NULL, "sim", err)))
        ok = false;
    VEC_FOR_EACH (kernel, trial->examined->kernels) {
        const char *problem;
        Attempt attempt;
        if (!(ok = ok && trial_find_attempt(trial, kernel, &attempt, &problem, err)))
            break;
        if (problem)
            log_warning("%s is only compiled: %s", kernel->entry, problem);
        draft_case(local.arena, trial->examined, kernel, &attempt, problem, suite);
    }
    client_close(trial->client);
    trial->options = NULL;
    return ok;
}

bool init_write_suite(const Options *options, const char *source, const char *path, Error *err)
{
    Arena *arena = options->arena;
    const char *folder = path_folder(arena, path), *scratch = NULL;
    Strings words = {0};
    Examined examined;
    Text suite = {0};
    bool ok = true;

    VEC_FOR_EACH (text, options->values[OPTION_FLAGS])
        ok = ok && words_split(arena, *text, &words, err);
    ok = ok && (scratch = folder_make_temporary(arena, err)) &&
         examine_source(options, source, words, scratch, &examined, err);
    if (ok && !examined.kernels.count)
        ok = examined.left_out.count ? error_input(err,
                                                   "kfarm cannot guess the arguments of the template %s; start from "
                                                   "`kfarm init`, and write them in its entry",
                                                   examined.left_out.items[0])
                                     : error_input(err, "%s has no __global__ function", source);
    if (ok && (ok = folder_make(folder, err))) {
        Trial trial = {.options = options,
                       .examined = &examined,
                       .head = head_for(arena, &examined, source, words, scratch),
                       .path = path_join(arena, scratch, "trial.yaml")};
        text_add(&suite, head_for(arena, &examined, source, words, folder));
        ok = add_cases(&trial, &suite, err) && file_write(path, suite.data, suite.length, FILE_PLAIN, err);
    }
    if (scratch)
        folder_remove(scratch);
    text_free(&suite);
    return ok;
}
