#include "workflows/regress/base.h"

#include "common/base/log.h"
#include "common/base/path.h"
#include "results/store/nights.h"
#include "workflows/regress/archive.h"
#include "workflows/runs/follow.h"
#include "workflows/runs/git.h"

#include <inttypes.h>
#include <string.h>

#define MOST_ANCESTORS "100"

static const char *list_ancestors(const NightlyConfig *config, Error *err)
{
    Arena *arena = config->run.arena;
    const char *folder = path_folder(arena, config->run.suites.items[0]);
    char *base = git_ask(arena, folder, GIT_ARGS("merge-base", "--end-of-options", "HEAD", config->merge_base), err);
    const char *commit = strsep(&base, "\n");
    const char *ancestors =
        commit ? git_ask(arena, folder, GIT_ARGS("rev-list", "--first-parent", "-n", MOST_ANCESTORS, commit), err)
               : NULL;

    if (!ancestors && err->kind == ERROR_INPUT)
        error_input(err, "--merge-base: %s; a shallow clone needs `git fetch --unshallow`", err->text);
    return ancestors;
}

/* Nights do not measure every commit, so the nearest ancestor that one did measure stands in. Before the night has a
 * run, it only asks whether there is any. */
static int64_t run_of_merge_base(Client *client, const NightlyConfig *config, const char *ancestors, int64_t tonight,
                                 Error *err)
{
    json_t *answer = client_get(client, "nights",
                                json_pack("{sososo}", "line", json_text(config->name), "commits", json_text(ancestors),
                                          "covering", json_sprintf("%" PRId64, tonight)),
                                err);
    int64_t run = json_get_int(answer, "run");

    if (answer && !run)
        error_input(err,
                    "no run has measured these suites at the merge base %.12s or one of the " MOST_ANCESTORS
                    " commits before it; run the nightly on %s first, with no uncommitted changes",
                    ancestors, config->merge_base);
    else if (run && tonight && !text_starts_with(ancestors, json_get_string(answer, "commit")))
        log_warning("no run has measured these suites at the merge base %.12s; its ancestor %.12s stands in", ancestors,
                    json_get_string(answer, "commit"));
    json_decref(answer);
    return run;
}

static json_t *keep(Base *base, json_t *answer)
{
    json_array_append_new(base->kept, answer);
    return answer;
}

static const char *branch_of_tonight(const RunRequest *request)
{
    if (request->branch || request->commit || !request->suites.count)
        return request->branch;
    json_t *checkout = json_object();
    git_describe_checkout(request->arena, path_folder(request->arena, request->suites.items[0]), checkout);
    const char *branch = json_get_text(checkout, "branch");
    branch = branch ? arena_strdup(request->arena, branch) : NULL;
    json_decref(checkout);
    return branch;
}

static json_t *last_night_of(Client *client, const char *line, Base *base, Error *err)
{
    return keep(base, client_get(client, "nights", json_pack("{so}", "line", json_text(line)), err));
}

/* The config's own line stays with the branch that it has. Another branch gets a line of its own, which starts from
 * that one's record, so that its first night is judged too. */
static bool open_rolling_line(Client *client, const NightlyConfig *config, const json_t *last, Base *base, Error *err)
{
    Arena *arena = config->run.arena;
    const char *home = json_get_text(last, "branch"), *branch = home ? branch_of_tonight(&config->run) : NULL;

    if (branch && !text_equal(branch, home)) {
        base->line = arena_printf(arena, "%s" NIGHTS_ON_BRANCH "%s", config->name, branch);
        if (!(last = last_night_of(client, base->line, base, err)))
            return false;
        if (json_is_object(json_object_get(last, "report")))
            base->previous = json_object_get(last, "report");
        if (!archive_read_standings(client, arena, base->line, base->kept, &base->standings, err))
            return false;
        base->is_copied = !base->standings.count;
    }
    return base->standings.count ||
           archive_read_standings(client, arena, config->name, base->kept, &base->standings, err);
}

bool base_open_line(Client *client, const NightlyConfig *config, Base *base, Error *err)
{
    Arena *arena = config->run.arena;
    const char *asked = config->merge_base ?: text_equal(config->against, "last-good") ? NULL : config->against;
    Error unused;

    /* A night that failed before it looked for its base belongs to that base's line all the same. */
    if (asked && !config->merge_base && !base->pinned)
        base->pinned = client_find_run(client, asked, &unused);
    base->is_rolling = !asked;
    base->line = !asked         ? config->name
                 : base->pinned ? arena_printf(arena, "%s against run %" PRId64, config->name, base->pinned)
                                : arena_printf(arena, "%s against %s", config->name, asked);
    base->standings = (Standings){0};
    json_t *last = last_night_of(client, base->line, base, err);
    base->previous = json_object_get(last, "report");
    return last && (asked || open_rolling_line(client, config, last, base, err));
}

static bool refuse(Base *base, const Error *err)
{
    base->is_mistaken = err->kind == ERROR_INPUT;
    return false;
}

bool base_open(Client *client, const NightlyConfig *config, Base *base, Error *err)
{
    if (config->against && config->merge_base)
        return error_input(err, "give --against or --merge-base, not both") || refuse(base, err);
    if (config->merge_base)
        return ((base->ancestors = list_ancestors(config, err)) &&
                run_of_merge_base(client, config, base->ancestors, 0, err)) ||
               refuse(base, err);
    if (config->against && !text_equal(config->against, "last-good") &&
        !(base->pinned = client_find_run(client, config->against, err)))
        return refuse(base, err);
    return base_open_line(client, config, base, err);
}

/* The kernels of a file of `sources` are cases named FILE:KERNEL. */
static bool plan_has_case_of(const Plan *plan, const Result *result)
{
    VEC_FOR_EACH (suite, plan->suites) {
        if (!text_equal((*suite)->name, result->suite))
            continue;
        VEC_FOR_EACH (c, (*suite)->cases)
            if (text_equal(c->name, result->case_name) ||
                (case_has_every_kernel(c) && text_starts_with(result->case_name ?: "", c->name)))
                return true;
    }
    return false;
}

bool base_check_name(Base *base, const NightlyConfig *config, const Plan *plan, Error *err)
{
    const char *other = json_get_text(base->previous, "config_id");

    if (!base->is_rolling || !base->standings.count || !other || !config->id || text_equal(other, config->id))
        return true;
    VEC_FOR_EACH (standing, base->standings)
        if (plan_has_case_of(plan, standing->last))
            return true;
    base->is_foreign = base->is_mistaken = true;
    return error_input(err,
                       "nights named '%s' are those of another config, with other cases (run %" PRId64
                       " is the last); give %s a name of its own, as in 'name: %s-2'",
                       config->name, json_get_int(base->previous, "new"), config->run.config, config->name);
}

bool base_settle(Client *client, const NightlyConfig *config, int64_t run, Base *base, Error *err)
{
    Arena *arena = config->run.arena;

    if (base->is_rolling)
        return true;
    if (base->ancestors && !(base->pinned = run_of_merge_base(client, config, base->ancestors, run, err)))
        return refuse(base, err);
    json_t *old = base_open_line(client, config, base, err)
                      ? keep(base, follow_snapshot_placed(client, base->pinned, err))
                      : NULL;
    base->standings = standings_of_run(arena, results_from_json(arena, json_object_get(old, "results")));
    base->problem = compare_problem(arena, base->pinned, json_get_bool(old, "complete"));
    return old != NULL;
}
