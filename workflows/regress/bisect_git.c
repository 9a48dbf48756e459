#include "workflows/regress/bisect_git.h"

#include "common/base/signals.h"
#include "workflows/regress/commit_search.h"
#include "workflows/runs/git.h"
#include "workflows/runs/submit.h"
#include "workflows/runs/targets.h"

#include <math.h>
#include <string.h>

static bool find_end(Arena *arena, const char *folder, const char *name, const char **commit, Error *err)
{
    return (*commit = git_find_commit(arena, folder, name)) ||
           error_input(err, "--git: the repository has no commit '%s'%s", name,
                       text_equal(git_ask(arena, folder, GIT_ARGS("rev-parse", "--is-shallow-repository"), err), "true")
                           ? "; it is a shallow clone, and `git fetch --unshallow` gets the rest"
                           : "");
}

/* As with git, BAD is HEAD if it is left out. */
static bool read_range(Arena *arena, const char *folder, const char *range, CommitQuestion *question, Error *err)
{
    const char *dots = strstr(range, "..");

    if (!dots || dots == range || dots[2] == '.')
        return error_input(err, "--git takes two commits as GOOD..BAD, such as v1.2..HEAD, and not '%s'", range);
    if (!git_ask(arena, folder, GIT_ARGS("rev-parse", "--show-toplevel"), err))
        return err->kind == ERROR_INPUT && error_input(err, "--git: the suite is in no git checkout (%s)", err->text);
    return find_end(arena, folder, arena_copy(arena, range, (size_t)(dots - range)), &question->good, err) &&
           find_end(arena, folder, dots[2] ? dots + 2 : "HEAD", &question->bad, err);
}

static bool check_request(const RunRequest *request, Metric metric, Error *err)
{
    if (metric == METRIC_VARIANT)
        return error_input(err, "--metric takes the status or a figure, and not %s", metric_names[metric]);
    return (request->archs.count <= 1 && request->toolchains.count <= 1) ||
           error_input(err, "--git goes with one --arch and one --toolchain at most");
}

static json_t *search(Client *client, const RunRequest *request, Plan *today, Metric metric,
                      const CommitQuestion *question, Error *err)
{
    CommitBuilder builder;
    const char *summary;
    uint64_t variants;
    json_t *answer = NULL;

    if (!targets_choose(client, request, today, &summary, err) || !plan_validate(today, &variants, err))
        return NULL;
    if (commit_builder_open(&builder, client, request, today, today->suites.items[0], err)) {
        builder.needs = today->targets.items[0];
        builder.metric = metric;
        answer = commit_search(&builder, question, err);
    }
    commit_builder_close(&builder);
    return answer;
}

json_t *bisect_commits(const RunRequest *request, const char *range, Metric metric, Error *err)
{
    CommitQuestion question = {.deadline = INFINITY, .tells_progress = true};
    RunRequest own = *request;
    Client *client = NULL;
    Plan today = {0};

    own.place = place_scratch(own.place);
    signals_catch();
    bool ok = check_request(&own, metric, err) && submit_prepare(&own, &today, err) &&
              read_range(own.arena, today.suites.items[0]->folder, range, &question, err) &&
              (client = client_start(&own, err));
    json_t *answer = ok ? search(client, &own, &today, metric, &question, err) : NULL;
    client_close(client);
    inputs_free(today.inputs);
    return answer;
}
