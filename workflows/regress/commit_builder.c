/* A commit is built with its own suite, since an edit of the suite may be what is looked for. Where it has none, or
 * none with the variant, today's suite stands in. */
#include "workflows/regress/commit_builder.h"

#include "common/base/file.h"
#include "common/base/path.h"
#include "common/base/signals.h"
#include "workflows/runs/git.h"
#include "workflows/runs/submit.h"

#include <string.h>

static const char *absolute(Arena *arena, const char *path)
{
    return path_join(arena, path_real(arena, path_folder(arena, path)) ?: "/", path_name(path));
}

static void note_if_untracked(CommitBuilder *builder, const char *path)
{
    Arena *arena = builder->request->arena;

    if (file_exists(path) && !work_tree_tracks(builder->tree, path) &&
        !work_tree_tracks(builder->tree, path_real(arena, path)) && !strings_have(builder->untracked, path))
        VEC_PUSH(arena, builder->untracked, path);
}

/* Sources are listed apart, since two with the same contents have one path in the other list. */
static void list_untracked(CommitBuilder *builder, const Plan *today, const Suite *suite)
{
    Arena *arena = builder->request->arena;
    const char *folder = path_folder(arena, builder->suite), *hash;
    json_t *path;

    JSON_FOR_EACH (source, inputs_sources(today->inputs))
        if (text_equal(json_get_text(source, "suite"), suite->name))
            note_if_untracked(builder,
                              path_normalize(arena, path_join(arena, folder, json_get_string(source, "path"))));
    json_object_foreach (inputs_paths(today->inputs), hash, path) {
        const char *text = json_string_value(path);
        if (*text != '/' || text_starts_with(text, suite->folder))
            note_if_untracked(builder, path_normalize(arena, path_join(arena, path_real(arena, ".") ?: "/", text)));
    }
}

static void list_suite_paths(CommitBuilder *builder)
{
    Arena *arena = builder->request->arena;
    const char *checkout = work_tree_checkout(builder->tree), *own = path_relative(arena, checkout, builder->suite);
    Text names = {0};

    VEC_PUSH(arena, builder->suite_paths, own);
    if (git_run(arena, checkout,
                GIT_ARGS("--literal-pathspecs", "log", "--follow", "--name-only", "--format=", "-z", "--", own), &names,
                &(Error){0}))
        for (size_t at = 0; at < names.length; at += strlen(names.data + at) + 1)
            if (names.data[at] && !strings_have(builder->suite_paths, names.data + at))
                VEC_PUSH(arena, builder->suite_paths, arena_strdup(arena, names.data + at));
    text_free(&names);
}

bool commit_builder_open(CommitBuilder *builder, Client *client, const RunRequest *request, const Plan *today,
                         const Suite *suite, Error *err)
{
    Arena *arena = request->arena;

    *builder = (CommitBuilder){.client = client,
                               .request = request,
                               .suite = absolute(arena, suite->path),
                               .sizes = today->sizes,
                               .known = json_object()};
    if (!(builder->tree = work_tree_open(arena, path_folder(arena, builder->suite), err)))
        return false;
    list_untracked(builder, today, suite);
    list_suite_paths(builder);
    return true;
}

static void leave_suite(CommitBuilder *builder)
{
    lineup_close(&builder->lineup);
    builder->lineup = (Lineup){0};
}

void commit_builder_close(CommitBuilder *builder)
{
    leave_suite(builder);
    work_tree_close(builder->tree);
    json_decref(builder->known);
}

static bool check_out(CommitBuilder *builder, const char *commit, Error *err)
{
    if (!work_tree_move(builder->tree, commit, err))
        return false;
    VEC_FOR_EACH (path, builder->untracked)
        if (!file_exists(work_tree_place(builder->tree, *path)) && !work_tree_lend(builder->tree, *path, err))
            return false;
    return true;
}

/* Its place in the work tree, or NULL. */
static const char *find_own_suite(const CommitBuilder *builder, const char *commit)
{
    Arena *arena = builder->request->arena;
    const char *checkout = work_tree_checkout(builder->tree);

    VEC_FOR_EACH (path, builder->suite_paths)
        if (git_ask(arena, checkout, GIT_ARGS("cat-file", "-e", arena_printf(arena, "%s:%s", commit, *path)),
                    &(Error){0}))
            return work_tree_place(builder->tree, path_join(arena, checkout, *path));
    return NULL;
}

/* For each of `wanted`, the one of `found` that the judge pairs with it, or null. */
static json_t *follow(Arena *arena, const json_t *wanted, const json_t *found)
{
    Results olds = results_from_json(arena, wanted);
    json_t *followers = json_array();

    VEC_FOR_EACH (old, olds) {
        old->toolchain = old->toolchain_hash = NULL;
        json_array_append_new(followers, json_null());
    }
    Standings standings = standings_of_run(arena, olds);
    Pairs pairs = pairing_find(arena, standings, results_from_json(arena, found), (Narrowing){0}, false);
    VEC_FOR_EACH (pair, pairs)
        if (pair->past && pair->new)
            json_array_set(followers, (size_t)(pair->past - standings.items), (json_t *)pair->new->json);
    return followers;
}

static bool is_scout(const json_t *variant)
{
    return text_equal(json_get_text(variant, "entry"), EVERY_KERNEL);
}

static bool has_item(const json_t *list, const json_t *wanted)
{
    JSON_FOR_EACH (item, list)
        if (item == wanted)
            return true;
    return false;
}

static bool collect_job(void *jobs, json_t *job, Error *err)
{
    (void)err;
    json_array_append_new(jobs, job);
    return true;
}

/* A probe has no variant, and would reject the run of a commit that does not build. The kernels of a scout's file are
 * not known before it is built. */
static void keep_wanted(Arena *arena, json_t *jobs, const json_t *wanted)
{
    json_t *variants = json_array();

    JSON_FOR_EACH (job, jobs)
        JSON_FOR_EACH (task, json_object_get(job, "tasks"))
            if (json_get_text(json_object_get(task, "identity"), "variant"))
                json_array_append(variants, json_object_get(task, "identity"));
    json_t *followers = follow(arena, wanted, variants);
    for (size_t j = json_array_size(jobs); j-- > 0;) {
        json_t *tasks = json_object_get(json_array_get(jobs, j), "tasks");
        for (size_t t = json_array_size(tasks); t-- > 0;) {
            const json_t *variant = json_object_get(json_array_get(tasks, t), "identity");
            if (!json_get_text(variant, "variant") || (wanted && !is_scout(variant) && !has_item(followers, variant)))
                json_array_remove(tasks, t);
        }
        if (!json_array_size(tasks))
            json_array_remove(jobs, j);
    }
    json_decref(followers);
    json_decref(variants);
}

/* It would be today's under every commit, and hide what is looked for. */
static bool reads_no_checkout(const CommitBuilder *builder, Error *why)
{
    const char *hash;
    json_t *path;

    json_object_foreach (inputs_paths(builder->lineup.plan.inputs), hash, path) {
        const char *real = path_real(builder->request->arena, json_string_value(path));
        if (real && work_tree_tracks(builder->tree, real))
            return error_input(why, "the suite reaches %s by an absolute path or link; make that relative", real);
    }
    return true;
}

/* NULL if the suite has none of the variants. */
static json_t *plan_jobs(CommitBuilder *builder, const char *suite, Strings cases, const json_t *wanted, Error *why)
{
    Arena *arena = builder->request->arena;
    RunRequest request = *builder->request;
    Plan *plan = &builder->lineup.plan;
    json_t *jobs = json_array();

    request.suites = (Strings){0};
    VEC_PUSH(arena, request.suites, suite);
    request.selection.cases = cases;
    request.selection.files.allowed = (Strings){0};
    VEC_FOR_EACH (path, builder->request->selection.files.allowed)
        VEC_PUSH(arena, request.selection.files.allowed, *path);
    VEC_FOR_EACH (path, builder->untracked)
        VEC_PUSH(arena, request.selection.files.allowed, work_tree_place(builder->tree, *path));
    leave_suite(builder);
    bool ok = lineup_join(&builder->lineup, builder->client, &request, &builder->needs, builder->metric, why);
    plan->sizes = builder->sizes;
    /* A second look at a time launches the old binary again. */
    plan->options.drops_code = builder->metric != METRIC_TIME_US;
    if (ok && plan_validate(plan, &(uint64_t){0}, why) && plan_emit(plan, collect_job, jobs, why) &&
        reads_no_checkout(builder, why)) {
        keep_wanted(arena, jobs, wanted);
        if (json_array_size(jobs))
            return jobs;
        error_input(why, "its suite does not have the variant");
    }
    json_decref(jobs);
    return NULL;
}

/* A kernel's own file can be given in place of a suite, and today's version of that would be no commit's. */
static bool may_stand_in(const CommitBuilder *builder)
{
    const char *path = builder->suite;

    return text_ends_with(path, ".yaml") || text_ends_with(path, ".yml") || text_ends_with(path, ".json") ||
           !work_tree_tracks(builder->tree, path);
}

/* The whole suite is searched only for a case that had another name. */
static json_t *choose_jobs(CommitBuilder *builder, const char *commit, const json_t *wanted, Error *why)
{
    const char *own = builder->takes_todays_suite ? NULL : find_own_suite(builder, commit);
    const char *name = json_get_string(json_array_get(wanted, 0), "case");
    Strings cases = json_array_size(wanted) == 1 ? (Strings){0} : builder->request->selection.cases;
    Error later;

    if (json_array_size(wanted) == 1)
        VEC_PUSH(builder->request->arena, cases, name);
    json_t *jobs = own ? plan_jobs(builder, own, cases, wanted, why) : NULL;
    if (!jobs && own && wanted && cases.count)
        jobs = plan_jobs(builder, own, (Strings){0}, wanted, &later);
    /* A suite with a mistake is a commit that does not build. Today's would hide what else the commit did to it. */
    if (jobs || (own && why->located) || !may_stand_in(builder))
        return jobs;
    if (!work_tree_lend(builder->tree, builder->suite, why))
        return NULL;
    return plan_jobs(builder, work_tree_place(builder->tree, builder->suite), cases, wanted, own ? &later : why);
}

/* A build from the cache has no compile time. A macro that nothing uses keeps the cache out of it. */
static void shun_cache(Arena *arena, const json_t *job)
{
    JSON_FOR_EACH (task, json_object_get(job, "tasks"))
        json_append_text(json_object_get(task, "variant"), "flags",
                         arena_printf(arena, "-DKFARM_%.16s", hash_random().hex));
}

static json_t *run_jobs(CommitBuilder *builder, json_t *jobs, Error *err)
{
    Lab *lab = &builder->lineup.inquiry.lab;
    json_t *question = json_pack("[Ob]", jobs, builder->metric == METRIC_COMPILE_MS);
    Hash inputs = json_hash(question);

    json_decref(question);
    lab_add_files(lab, &builder->lineup.plan);
    if (!json_object_get(builder->known, inputs.hex)) {
        JSON_FOR_EACH (job, jobs) {
            if (builder->metric == METRIC_COMPILE_MS)
                shun_cache(lab->arena, job);
            json_array_append(lab->jobs, job);
            lab->tasks += json_array_size(json_object_get(job, "tasks"));
        }
        builder->builds++;
        json_object_set_new(builder->known, inputs.hex, lab_run(lab, err));
    }
    return json_object_get(builder->known, inputs.hex);
}

/* A file that does not compile has one result in place of its kernels'. */
static void stand_in_for_kernels(json_t *followers, const json_t *wanted, const json_t *results)
{
    JSON_FOR_EACH (result, results)
        JSON_FOR_EACH (variant, wanted)
            if (is_scout(result) && json_is_null(json_array_get(followers, variant_index)) &&
                text_equal(json_get_text(result, "source"), json_get_text(variant, "source")))
                json_array_set(followers, variant_index, result);
}

json_t *commit_builder_build(CommitBuilder *builder, const char *commit, const json_t *wanted, Error *why, Error *err)
{
    if ((signals_stop_request() && !error_system(err, "interrupted")) || !check_out(builder, commit, err))
        return NULL;
    json_t *jobs = choose_jobs(builder, commit, wanted, why), *results = jobs ? run_jobs(builder, jobs, err) : NULL;
    json_t *list = !jobs               ? json_array()
                   : results && wanted ? follow(builder->request->arena, wanted, results)
                                       : json_incref(results);

    stand_in_for_kernels(list, wanted, results);
    json_decref(jobs);
    json_object_set_new(builder->known, hash_random().hex, list);
    return list;
}
