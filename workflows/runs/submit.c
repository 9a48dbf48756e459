#include "workflows/runs/submit.h"

#include "agent/config.h"
#include "common/base/path.h"
#include "common/base/signals.h"
#include "workflows/runs/git.h"

enum { BATCH_BYTES = 1 << 20 };

bool submit_prepare(const RunRequest *request, Plan *plan, Error *err)
{
    Arena *arena = request->arena;

    *plan = (Plan){.inputs = inputs_new(path_join(arena, agent_config_defaults(arena).cache, "store")),
                   .options = request->job};
    return plan_load(arena, request->suites, &request->selection, &plan->suites, err);
}

static json_t *encode_recipes(Recipes recipes)
{
    json_t *by_name = json_object();

    VEC_FOR_EACH (recipe, recipes)
        json_object_set_new(by_name, recipe->name, record_encode(&recipe_record, recipe));
    return by_name;
}

static int64_t create_run(Client *client, const RunRequest *request, const Plan *plan, json_t *own_fields, Error *err)
{
    json_t *fields = json_pack("{sssososIso}", "key", hash_random().hex, "label", json_text(request->label), "command",
                               json_text(request->command), "priority", (json_int_t)request->priority, "wait_seconds",
                               json_figure(request->wait_seconds));
    const char *folder = plan->suites.count ? plan->suites.items[0]->folder : NULL;

    json_set_text(fields, "commit", request->commit);
    if (folder && request->commit)
        git_describe_commit(request->arena, folder, request->commit, fields);
    else if (folder)
        git_describe_checkout(request->arena, folder, fields);
    if (!request->commit && json_get_text(fields, "commit"))
        json_set_bool(fields, "dirty", git_is_dirty(request->arena, folder));
    json_set_bool(fields, "aside", request->aside);
    if (request->branch)
        json_set_text(fields, "branch", request->branch);
    json_object_set_new(fields, "toolchains", encode_recipes(plan->recipes));
    json_object_update(fields, own_fields);
    json_t *answer = client_post(client, "runs", fields, err);
    int64_t run = json_get_int(answer, "run");
    json_decref(answer);
    return run;
}

bool submit_post(Client *client, int64_t run, const char *tail, json_t *body, Error *err)
{
    json_t *answer = client_post(client, client_run_path(run, tail).text, body, err);

    json_decref(answer);
    return answer != NULL;
}

static bool send_batch(Submission *submission, Error *err)
{
    json_t *body = json_pack("{sIso}", "first", (json_int_t)submission->sent, "jobs", submission->jobs);

    submission->sent += (int64_t)json_array_size(submission->jobs);
    submission->jobs = NULL;
    submission->bytes = 0;
    return submit_post(submission->client, submission->run, "jobs", body, err) &&
           (!signals_stop_request() || error_system(err, "interrupted"));
}

bool submit_open(Submission *submission, Client *client, const RunRequest *request, const Plan *plan, json_t *fields,
                 Error *err)
{
    *submission = (Submission){.client = client, .run = create_run(client, request, plan, fields, err)};
    json_decref(fields);
    return submission->run != 0;
}

bool submit_job(void *context, json_t *job, Error *err)
{
    Submission *submission = context;

    submission->jobs = submission->jobs ? submission->jobs : json_array();
    submission->bytes += json_dumpb(job, NULL, 0, JSON_COMPACT);
    json_array_append_new(submission->jobs, job);
    return submission->bytes < BATCH_BYTES || send_batch(submission, err);
}

bool submit_start(Submission *submission, const Plan *plan, Error *err)
{
    size_t files = json_object_size(inputs_paths(plan->inputs));
    bool has_new_files = files > submission->files;

    submission->files = files;
    return (!has_new_files ||
            client_send_files(submission->client, submission->run, inputs_paths(plan->inputs), err)) &&
           (!submission->jobs || send_batch(submission, err)) &&
           (!has_new_files || submit_post(submission->client, submission->run, "start",
                                          json_pack("{sO}", "sources", inputs_sources(plan->inputs)), err));
}

void submit_cancel(Submission *submission, const char *reason)
{
    Error unused;

    if (submission->run)
        submit_post(submission->client, submission->run, "cancel", json_pack("{so}", "reason", json_text(reason)),
                    &unused);
    json_decref(submission->jobs);
    submission->jobs = NULL;
}

int64_t submit_plan(Client *client, const RunRequest *request, const Plan *plan, Error *err)
{
    Submission submission;

    if (submit_open(&submission, client, request, plan, json_pack("{ss}", "kind", plan->probes_only ? "check" : "run"),
                    err) &&
        plan_emit(plan, submit_job, &submission, err) && submit_start(&submission, plan, err))
        return submission.run;
    submit_cancel(&submission, "its submission failed");
    return 0;
}
