#include "agent/keys.h"

#include "agent/facts.h"
#include "compiler/toolchain/front.h"

static Hash hash_and_free(json_t *parts)
{
    Hash hash = json_hash(parts);

    json_decref(parts);
    return hash;
}

static Hash front_key(Arena *arena, const Task *task, const StageFlags *flags, const Hash *own_build)
{
    const Variant *variant = &task->variant;
    const Toolchain *toolchain = &task->job->toolchain;
    /* The program behind a script may change unseen, so what it built serves one run only. */
    const char *programs =
        arena_printf(arena, "%s%s", toolchain->offer.hash, toolchain->has_script ? task->job->run_key : "");
    json_t *files = json_array();

    VEC_FOR_EACH (file, variant->files)
        json_array_append_new(files, json_pack("[ss]", file->path, file->hash));
    return hash_and_free(
        json_pack("[[iooo]ssssooo]", variant->front_end, json_text(toolchain->nvcc),
                  json_text(toolchain->host_compiler), json_text(toolchain->spare_clang), own_build->hex, programs,
                  toolchain->headers_hash, task->job->needs.arch, files, json_strings(flags->front),
                  json_strings(front_instances(arena, variant->files.items[0].path, variant_entries(arena, variant)))));
}

static json_t *encode_facts(LaunchFacts facts)
{
    json_t *parts =
        json_pack("[ooibb]", record_encode(&dim3_record, &facts.block), record_encode(&dim3_record, &facts.grid),
                  facts.dynamic_shared_bytes, facts.dynamic_shared_unknown, facts.cooperative);

    VEC_FOR_EACH (arg, facts.args)
        json_array_append_new(parts, json_pack("[iI]", arg->kind, (json_int_t)arg->bits));
    VEC_FOR_EACH (member, facts.members)
        json_array_append_new(parts, json_pack("[s?iiiI]", member->variable, member->argument, member->offset,
                                               member->bytes, (json_int_t)member->bits));
    return parts;
}

static Hash optimise_key(Arena *arena, const Task *task, Strings entries)
{
    json_t *parts = json_pack("[so]", task->vendor_key.hex, record_encode(&passes_record, &task->variant.passes));

    VEC_FOR_EACH (entry, entries)
        json_array_append_new(parts, encode_facts(facts_in_use(arena, &task->variant, *entry)));
    return hash_and_free(parts);
}

void keys_compute(Task *task, const StageFlags *flags, const Hash *own_build)
{
    const Variant *variant = &task->variant;
    Arena *arena = arena_new();
    Strings entries = variant_entries(arena, variant);
    const char *front = task->keys[STAGE_FRONT].hex;
    json_t *globals = json_array();

    VEC_FOR_EACH (global, variant->launch.globals)
        json_array_append_new(
            globals, json_pack("[sbb]", global->name, global->frozen, facts_is_rewritten(&variant->launch, global)));
    task->keys[STAGE_FRONT] = front_key(arena, task, flags, own_build);
    task->vendor_key = hash_and_free(json_pack("[sbooob]", front, variant->alone, json_strings(entries),
                                               json_strings(flags->ptxas), globals, variant->prebuilt));
    task->answers_key = hash_and_free(json_pack("[so]", front, json_strings(flags->ptxas)));
    if (variant->backend == BACKEND_EMBEDDED)
        task->keys[STAGE_OPTIMISE] = optimise_key(arena, task, entries);
    else
        task->keys[STAGE_ASSEMBLE] = task->vendor_key;
    arena_free(arena);
}

void keys_follow_optimised(Task *task)
{
    const Text *ptx = &task->optimised.body;

    task->keys[STAGE_ASSEMBLE] =
        json_get_bool(task->optimised.head, "changed")
            ? hash_and_free(json_pack("[ss]", task->vendor_key.hex, hash_string(text_string(ptx)).hex))
            : task->vendor_key;
}

bool keys_share_build(const Variant *a, const Variant *b)
{
    Arena *arena = arena_new();
    Strings entries = variant_entries(arena, a);
    bool shared =
        a->backend != BACKEND_EMBEDDED || text_equal(optimise_key(arena, &(Task){.variant = *a}, entries).hex,
                                                     optimise_key(arena, &(Task){.variant = *b}, entries).hex);

    arena_free(arena);
    return shared;
}

Hash keys_of_yardstick(const Task *yardstick)
{
    return hash_and_free(json_pack("[sso]", yardstick->job->run_key, yardstick->vendor_key.hex,
                                   record_encode(&variant_record, &yardstick->variant)));
}
