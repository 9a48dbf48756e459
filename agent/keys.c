#include "agent/keys.h"

#include "compiler/toolchain/front.h"

static Hash hash_and_free(json_t *parts)
{
    Hash hash = json_hash(parts);

    json_decref(parts);
    return hash;
}

static Hash front_key(const Task *task, const StageFlags *flags, const Hash *own_build)
{
    const Variant *variant = &task->variant;
    const Toolchain *toolchain = &task->job->toolchain;
    json_t *files = json_array();

    VEC_FOR_EACH (file, variant->files)
        json_array_append_new(files, json_pack("[ss]", file->path, file->hash));
    return hash_and_free(json_pack("[ssssooo]", own_build->hex, toolchain->offer.hash, toolchain->headers_hash,
                                   task->job->needs.arch, files, json_strings(flags->front),
                                   json_text(front_instance(variant->files.items[0].path, variant->entry))));
}

/* What the embedded backend is told of the launch. */
static json_t *launch_facts(const Variant *variant)
{
    const Launch *launch = &variant->launch;
    json_t *facts = json_pack("[ooi]", record_encode(&passes_record, &variant->passes),
                              record_encode(&dim3_record, &launch->block), launch->shared_bytes);

    if (variant->passes.mode[PASS_SPECIALIZE] == PASS_OFF)
        return facts;
    json_array_append_new(facts, record_encode(&dim3_record, &launch->grid));
    VEC_FOR_EACH (arg, launch->args)
        json_array_append_new(facts, arg->count ? json_null() : json_integer((json_int_t)arg->bits));
    return facts;
}

void keys_compute(Task *task, const StageFlags *flags, const Hash *own_build)
{
    const Variant *variant = &task->variant;
    json_t *globals = json_array();

    VEC_FOR_EACH (global, variant->launch.globals)
        json_array_append_new(globals, json_pack("[sb]", global->name, global->frozen && global->keeps_initialiser));
    task->front_key = front_key(task, flags, own_build);
    task->back_key =
        hash_and_free(json_pack("[ssooo]", task->front_key.hex, variant->entry, json_strings(flags->ptxas), globals,
                                variant->backend == BACKEND_EMBEDDED ? launch_facts(variant) : json_null()));
}

Hash keys_of_judge(const Task *judge)
{
    return hash_and_free(
        json_pack("[sso]", judge->job->run_key, judge->back_key.hex, record_encode(&variant_record, &judge->variant)));
}
