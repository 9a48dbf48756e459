#include "workflows/runs/lab.h"

#include "common/base/file.h"
#include "common/base/signals.h"
#include "common/net/blobs.h"
#include "workflows/runs/follow.h"
#include "workflows/runs/submit.h"

void lab_open(Lab *lab, Client *client, const RunRequest *request, const Plan *plan)
{
    *lab = (Lab){.arena = arena_new(), .client = client, .archive = client, .request = request, .jobs = json_array()};
    lab->plan = (Plan){.inputs = inputs_new(""), .options = DEFAULT_JOB_OPTIONS};
    if (plan) {
        lab->plan.options = plan->options;
        lab_add_files(lab, plan);
    }
    lab->plan.options.drops_code = true;
}

void lab_add_files(Lab *lab, const Plan *plan)
{
    json_object_update(inputs_paths(lab->plan.inputs), inputs_paths(plan->inputs));
}

const char *lab_folder(Lab *lab, Error *err)
{
    return lab->folder ? lab->folder : (lab->folder = folder_make_temporary(lab->arena, err));
}

Inputs *lab_new_inputs(Lab *lab)
{
    VEC_PUSH(lab->arena, lab->other_inputs, inputs_new(lab->folder));
    return lab->other_inputs.items[lab->other_inputs.count - 1];
}

void lab_close(Lab *lab)
{
    if (!lab->arena)
        return;
    folder_remove(lab->folder);
    json_decref(lab->jobs);
    inputs_free(lab->plan.inputs);
    VEC_FOR_EACH (inputs, lab->other_inputs)
        inputs_free(*inputs);
    arena_free(lab->arena);
}

bool lab_file(Lab *lab, const char *path, const Text *contents, SourceFile *file, Error *err)
{
    *file = (SourceFile){path, arena_strdup(lab->arena, hash_bytes(text_string(contents), contents->length).hex)};
    if (!lab_folder(lab, err))
        return false;
    BlobPath place = blobs_path(lab->folder, file->hash);
    json_set_text(inputs_paths(lab->plan.inputs), file->hash, place.text);
    return file_write(place.text, text_string(contents), contents->length, FILE_PLAIN, err);
}

static bool fetch_artefact(Lab *lab, const char *hash, const char *path, SourceFile *file, Error *err)
{
    Text contents = {0};
    bool ok = client_artefact(lab->archive, hash, &contents, err) && lab_file(lab, path, &contents, file, err);

    text_free(&contents);
    return ok;
}

bool lab_use_code(Lab *lab, const json_t *result, bool as_built, Variant *variant, Error *err)
{
    const char *ptx = json_get_text(result, "ptx_hash"), *cubin = as_built ? json_get_text(result, "cubin_hash") : NULL;
    SourceFile *files = ARENA_ARRAY(lab->arena, SourceFile, 2);

    if (!ptx)
        return error_input(err, "its code was not stored");
    if (!fetch_artefact(lab, ptx, "stored.ptx", &files[0], err) ||
        (cubin && !fetch_artefact(lab, cubin, "stored.cubin", &files[1], err)))
        return false;
    variant->files = (SourceFiles){files, cubin ? 2 : 1, 2};
    variant->prebuilt = cubin != NULL;
    if (!variant->launch.steps.count)
        variant->entry = arena_strdup(lab->arena, json_get_string(result, "symbol"));
    variant->backend = BACKEND_VENDOR;
    if (as_built)
        variant->limits.count = variant->xfails.count = 0;
    return true;
}

/* An agent takes a task with its yardstick's id for the yardstick itself, so every id is new. */
static json_t *encode(const Lab *lab, const Variant *variant, const char *role)
{
    Variant named = *variant;

    named.id = arena_printf(lab->arena, "%s-%zu", role, lab->tasks);
    return record_encode(&variant_record, &named);
}

size_t lab_add(Lab *lab, const Needs *needs, Yardsticks yardsticks, const Variant *variants, size_t count)
{
    size_t first = lab->tasks;
    Needs own = *needs;
    json_t *tasks = json_array();

    own.on = variant_launches(variants) ? own.on : TARGET_NONE;
    json_t *job = json_pack("{sososo}", "needs", record_encode(&needs_record, &own), "options",
                            record_encode(&job_options_record, &lab->plan.options), "tasks", tasks);
    if (own.on != TARGET_NONE)
        json_object_set_new(job, "baseline",
                            encode(lab, yardsticks.baseline ? yardsticks.baseline : variants, "baseline"));
    if (own.on != TARGET_NONE && yardsticks.reference)
        json_object_set_new(job, "reference", encode(lab, yardsticks.reference, "reference"));
    for (size_t i = 0; i < count; i++, lab->tasks++)
        json_array_append_new(tasks, json_pack("{sIsos{ssssssss}}", "position", (json_int_t)lab->tasks, "variant",
                                               encode(lab, &variants[i], "trial"), "identity", "suite", "", "case", "",
                                               "variant", "", "arch", own.arch));
    json_array_append_new(lab->jobs, job);
    return first;
}

static int64_t submit_jobs(Lab *lab, Error *err)
{
    Submission submission;
    bool ok = submit_open(&submission, lab->client, lab->request, &lab->plan,
                          json_pack("{sssn}", "kind", "check", "label"), err);

    JSON_FOR_EACH (job, lab->jobs)
        ok = ok && submit_job(&submission, json_incref(job), err);
    if (ok && submit_start(&submission, &lab->plan, err))
        return submission.run;
    submit_cancel(&submission, "its submission failed");
    return 0;
}

json_t *lab_run(Lab *lab, Error *err)
{
    if (!lab->tasks)
        return json_array();
    int64_t id = submit_jobs(lab, err);
    json_t *run = id ? follow_to_end(lab->client, id, true, NULL, err) : NULL;
    bool ok = run && submit_post(lab->client, id, "discard", NULL, err) &&
              (!signals_stop_request() || error_system(err, "interrupted"));
    json_t *results = ok ? json_incref(json_object_get(run, "results")) : NULL;

    json_array_clear(lab->jobs);
    lab->tasks = 0;
    json_decref(run);
    return results;
}
