#include "workflows/runs/git.h"

#include "common/base/path.h"
#include "common/base/process.h"
#include "common/net/remote.h"

#include <string.h>

enum { MOST_SUBJECT_BYTES = 300, FEWEST_ID_DIGITS = 4 };

static void add_words(Arena *arena, Strings *argv, const char *const *words)
{
    while (*words)
        VEC_PUSH(arena, *argv, *words++);
}

/* `argv` has what comes before git itself, and `settings` what comes before its command. */
static bool run(Arena *arena, Strings argv, const char *const *settings, const char *const *args, Text *output,
                Error *err)
{
    const char *git = path_find_program(arena, "git");
    int status = 0;

    if (!git)
        return error_system(err, "there is no git on PATH; install it");
    /* These settings of a user's would add lines to an answer. */
    add_words(
        arena, &argv,
        GIT_ARGS(git, "--no-optional-locks", "-c", "core.warnAmbiguousRefs=false", "-c", "log.showSignature=false"));
    add_words(arena, &argv, settings);
    add_words(arena, &argv, args);
    VEC_PUSH(arena, argv, NULL);
    if (!process_run(argv.items, output, &status, err))
        return false;
    const char *said = text_string(output);
    return status == 0 || error_input(err, "git %s failed%s%.*s", args[0], *said ? ": " : "",
                                      (int)MIN(strcspn(said, "\n"), 500), said);
}

bool git_run(Arena *arena, const char *folder, const char *const *args, Text *output, Error *err)
{
    return run(arena, (Strings){0}, GIT_ARGS("-C", folder), args, output, err);
}

/* Only the environment can name another index. */
bool git_run_apart(Arena *arena, GitPlaces places, const char *const *args, Text *output, Error *err)
{
    Strings argv = {0};

    add_words(arena, &argv, GIT_ARGS("/usr/bin/env", arena_printf(arena, "GIT_INDEX_FILE=%s", places.index)));
    return run(arena, argv,
               GIT_ARGS("-C", places.work_tree, "--git-dir", places.git_dir, "--work-tree", places.work_tree, "-c",
                        "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false", "-c",
                        "core.sparseCheckout=false"),
               args, output, err);
}

char *git_ask(Arena *arena, const char *folder, const char *const *args, Error *err)
{
    Text output = {0};
    bool ok = git_run(arena, folder, args, &output, err);
    char *answer = text_finish(&output, arena);

    if (text_ends_with(answer, "\n"))
        answer[strlen(answer) - 1] = '\0';
    return ok ? answer : NULL;
}

const char *git_find_commit(Arena *arena, const char *folder, const char *name)
{
    return git_ask(
        arena, folder,
        GIT_ARGS("rev-parse", "--quiet", "--verify", "--end-of-options", arena_printf(arena, "%s^{commit}", name)),
        &(Error){0});
}

void git_describe_commit(Arena *arena, const char *folder, const char *commit, json_t *fields)
{
    bool is_id = commit && strlen(commit) >= FEWEST_ID_DIGITS && !commit[strspn(commit, "0123456789abcdef")];
    char *subject =
        is_id ? git_ask(arena, folder, GIT_ARGS("log", "-1", "--encoding=UTF-8", "--format=%H %s", commit, "--"),
                        &(Error){0})
              : NULL;
    const char *id = strsep(&subject, " ");
    /* This asks no server. */
    const char *remote = subject ? git_ask(arena, folder, GIT_ARGS("ls-remote", "--get-url"), &(Error){0}) : NULL;

    json_set_text(fields, "subject", subject ? arena_printf(arena, "%.*s", MOST_SUBJECT_BYTES, subject) : NULL);
    json_set_text(fields, "commit_url", remote ? remote_commit_url(arena, remote, id) : NULL);
}

void git_describe_checkout(Arena *arena, const char *folder, json_t *fields)
{
    char *branch = git_ask(arena, folder, GIT_ARGS("rev-parse", "HEAD", "--abbrev-ref", "HEAD"), &(Error){0});
    const char *commit = strsep(&branch, "\n");

    json_set_text(fields, "commit", commit);
    json_set_text(fields, "branch", text_equal(branch, "HEAD") ? NULL : branch);
    git_describe_commit(arena, folder, commit, fields);
}

bool git_is_dirty(Arena *arena, const char *folder)
{
    return !git_ask(arena, folder, GIT_ARGS("diff", "--quiet", "HEAD", "--"), &(Error){0});
}
