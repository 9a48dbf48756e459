#include "workflows/regress/base.h"

#include "common/base/log.h"
#include "common/base/path.h"
#include "common/base/process.h"

#include <string.h>

#define MOST_ANCESTORS "100"

static char *ask_git(Arena *arena, const char *const *argv, Error *err)
{
    Text output = {0};
    int status = 0;
    bool ran = process_run(argv, &output, &status, err);
    char *answer = text_finish(&output, arena);

    if (ran && status != 0)
        error_input(err, "--merge-base: git %s failed%s%.500s; a shallow clone needs `git fetch --unshallow`", argv[3],
                    *answer ? ": " : "", answer);
    return ran && status == 0 ? answer : NULL;
}

/* Nights do not measure every commit, so the nearest ancestor that one did measure stands in. */
static int64_t run_of_merge_base(Client *client, Arena *arena, const char *folder, const char *name, const char *ref,
                                 Error *err)
{
    const char *git = path_find_program(arena, "git");
    char *base =
        git || error_system(err, "--merge-base needs git")
            ? ask_git(arena, (const char *[]){git, "-C", folder, "merge-base", "--end-of-options", "HEAD", ref, NULL},
                      err)
            : NULL;
    const char *commit = strsep(&base, "\n");
    char *ancestors = commit ? ask_git(arena,
                                       (const char *[]){git, "-C", folder, "rev-list", "--first-parent", "-n",
                                                        MOST_ANCESTORS, commit, NULL},
                                       err)
                             : NULL;
    json_t *answer =
        ancestors ? client_get(client, "nights",
                               json_pack("{soso}", "line", json_text(name), "commits", json_text(ancestors)), err)
                  : NULL;
    int64_t run = json_get_int(answer, "run");

    if (answer && !run)
        error_input(err,
                    "no run has measured the merge base %.12s or one of the " MOST_ANCESTORS
                    " commits before it; run the nightly on %s first",
                    commit, ref);
    else if (run && !text_equal(json_get_text(answer, "commit"), commit))
        log_warning("no run has measured the merge base %.12s; its ancestor %.12s stands in", commit,
                    json_get_string(answer, "commit"));
    json_decref(answer);
    return run;
}

bool base_choose(Client *client, const NightlyConfig *config, const char *folder, Base *base, Error *err)
{
    const char *name = config->name, *against = config->against, *ref = config->merge_base;

    *base = (Base){.line = name};
    if (against && ref)
        return error_input(err, "give --against or --merge-base, not both");
    if (!ref && (!against || text_equal(against, "last-good")))
        return true;
    base->pinned = ref ? run_of_merge_base(client, config->run.arena, folder, name, ref, err)
                       : client_find_run(client, against, err);
    base->line = arena_printf(config->run.arena, "%s against run %lld", name, (long long)base->pinned);
    return base->pinned != 0;
}
