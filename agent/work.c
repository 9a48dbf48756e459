#include "agent/work.h"

#include "agent/keys.h"
#include "common/base/file.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static Task *new_task(Job *job, const json_t *variant, Error *err)
{
    Task *task = ARENA_NEW(job->arena, Task);

    task->job = job;
    return variant_decode(job->arena, variant, &task->variant, err) ? task : NULL;
}

/* Makes the baseline or reference the first to be built. It may be among the tasks already. */
static Task *put_first(Job *job, const json_t *variant, Error *err)
{
    size_t at = 0;

    while (at < job->tasks.count && !text_equal(job->tasks.items[at]->variant.id, json_get_text(variant, "id")))
        at++;
    Task *task = at < job->tasks.count ? job->tasks.items[at] : new_task(job, variant, err);
    if (!task)
        return NULL;
    if (at == job->tasks.count)
        VEC_PUSH(job->arena, job->tasks, task);
    memmove(job->tasks.items + 1, job->tasks.items, at * sizeof(Task *));
    return job->tasks.items[0] = task;
}

/* The embedded backend builds for one launch. The simulator checks a small one, and estimates the full one. */
static void add_twins(Job *job)
{
    for (size_t i = 0, count = job->tasks.count; i < count; i++) {
        Task *task = job->tasks.items[i], twin = {.job = job, .variant = task->variant};
        twin.variant.launch = twin.variant.full;
        if (task->owed && dim3_count(twin.variant.full.grid) && !keys_share_build(&task->variant, &twin.variant)) {
            VEC_PUSH(job->arena, job->tasks, arena_copy(job->arena, &twin, sizeof twin));
            task->twin = job->tasks.items[job->tasks.count - 1];
        }
    }
}

static bool read_job(Job *job, const json_t *contents, Error *err)
{
    const json_t *spec = json_object_get(contents, "spec"), *reference = json_object_get(spec, "reference");
    const json_t *baseline = json_object_get(spec, "baseline");
    bool needs_yardstick = false;

    if (!record_decode(job->arena, &needs_record, json_object_get(spec, "needs"), &job->needs, err) ||
        !record_decode(job->arena, &job_options_record, json_object_get(spec, "options"), &job->options, err))
        return false;
    if (!arch_number(job->needs.arch))
        return error_input(err, "'%s' is no architecture", job->needs.arch);
    JSON_FOR_EACH (item, json_object_get(contents, "tasks")) {
        Task *task = new_task(job, json_object_get(item, "variant"), err);
        if (!task)
            return false;
        task->owed = true;
        task->position = json_get_int(item, "position");
        needs_yardstick |= job->needs.on != TARGET_NONE && launch_needs_yardstick(&task->variant.launch);
        VEC_PUSH(job->arena, job->tasks, task);
    }
    job->owed = job->tasks.count;
    job->yardstick_name = reference ? "reference" : "baseline";
    return (job->needs.on != TARGET_GPU || (job->exemplar = job->baseline = put_first(job, baseline, err))) &&
           (!needs_yardstick || (job->yardstick = put_first(job, reference ? reference : baseline, err)));
}

Job *job_new(const Message *message, const char *jobs_folder, Error *err)
{
    Arena *arena = arena_new();
    Job *job = ARENA_NEW(arena, Job);

    *job = (Job){.arena = arena,
                 .id = json_get_int(message->head, "job"),
                 .run_key = arena_strdup(arena, json_get_string(message->head, "key")),
                 .baseline_time_us = NAN};
    job->folder = arena_printf(arena, "%s/%" PRId64, jobs_folder, job->id);
    json_t *contents = json_loadb(text_string(&message->body), message->body.length, JSON_REJECT_DUPLICATES, NULL);
    bool ok = read_job(job, contents, err);
    json_decref(contents);
    if (ok && job->needs.on == TARGET_SIM && !job->options.no_estimate)
        add_twins(job);
    if (json_get_text(message->head, "model")) {
        job->needs.model = arena_strdup(arena, json_get_text(message->head, "model"));
        job->needs.sm_count = (unsigned)json_get_int(message->head, "sm_count");
    }
    if (ok)
        return job;
    arena_free(arena);
    return NULL;
}

void job_free(Job *job)
{
    VEC_FOR_EACH (task, job->tasks) {
        message_clear(&(*task)->front);
        message_clear(&(*task)->optimised);
        message_clear(&(*task)->back);
        message_clear(&(*task)->work);
        message_clear(&(*task)->held);
    }
    folder_remove(job->folder);
    arena_free(job->arena);
}

/* A copy, since the agent may read its toolchains anew while the job lasts. */
void job_set_toolchain(Job *job, const Toolchain *toolchain)
{
    toolchain_copy(job->arena, toolchain, &job->toolchain);
    for (size_t i = 0; toolchain->flags.count && i < job->tasks.count; i++) {
        Strings flags = {0}, *own = &job->tasks.items[i]->variant.flags;
        VEC_FOR_EACH (flag, job->toolchain.flags)
            VEC_PUSH(job->arena, flags, *flag);
        VEC_FOR_EACH (flag, *own)
            VEC_PUSH(job->arena, flags, *flag);
        *own = flags;
    }
}
