#include "workflows/regress/inquiry.h"

#include "common/base/words.h"

void inquiry_open(Inquiry *inquiry, Client *client, const RunRequest *request, const Plan *plan)
{
    *inquiry = (Inquiry){.arena = request->arena, .request = request, .plan = plan};
    lab_open(&inquiry->lab, client, request, plan);
}

void inquiry_close(Inquiry *inquiry)
{
    lab_close(&inquiry->lab);
}

/* A run that recorded no recipe may have used a toolchain that is still there by its name. */
static Pinned find_again(Inquiry *inquiry, const json_t *result)
{
    Arena *arena = inquiry->arena;
    const char *name = arena_strdup(arena, json_get_string(result, "toolchain"));
    const char *hash = arena_strdup(arena, json_get_string(result, "toolchain_hash"));
    Pinned pinned;
    Recipe recipe;
    Error err;
    json_t *recipes =
        client_get(inquiry->lab.archive, client_run_path(json_get_int(result, "run"), "toolchains").text, NULL, &err);

    if (!record_decode(arena, &recipe_record, json_object_get(json_object_get(recipes, "toolchains"), name), &recipe,
                       &err))
        recipe = (Recipe){.toolkit = name};
    json_decref(recipes);
    recipe.name = name;
    if (!pin_recipe(inquiry->lab.client, inquiry->request, &recipe, hash, &pinned, &err))
        pinned.offer.hash = NULL;
    pinned.pin.hash = hash;
    return pinned;
}

/* With a NULL `hash`, of any toolchain. */
static const Needs *find_target(const Plan *plan, const json_t *result, const char *hash)
{
    for (size_t i = 0; plan && i < plan->targets.count; i++) {
        const Needs *needs = &plan->targets.items[i];
        if (text_equal(needs->arch, json_get_text(result, "arch")) && (!hash || text_equal(needs->pin.hash, hash)))
            return needs;
    }
    return NULL;
}

bool inquiry_needs(Inquiry *inquiry, const json_t *result, Needs *needs)
{
    const char *hash = json_get_text(result, "toolchain_hash");
    const Needs *target = find_target(inquiry->plan, result, hash), *alike = find_target(inquiry->plan, result, NULL);
    size_t at = 0;

    if (!hash_is_valid(hash))
        return false;
    if (target) {
        *needs = *target;
        return true;
    }
    while (at < inquiry->pinned.count && !text_equal(inquiry->pinned.items[at].pin.hash, hash))
        at++;
    if (at == inquiry->pinned.count)
        VEC_PUSH(inquiry->arena, inquiry->pinned, find_again(inquiry, result));
    const Pinned *pinned = &inquiry->pinned.items[at];
    *needs = pin_needs(inquiry->request, pinned, arena_strdup(inquiry->arena, json_get_string(result, "arch")));
    needs->on = alike ? alike->on : TARGET_NONE;
    needs->sm_count = alike ? alike->sm_count : 0;
    return pinned->offer.hash != NULL;
}

bool inquiry_recall(Inquiry *inquiry, const json_t *result, Recalled *recalled, Error *err)
{
    Needs needs;

    if (!inquiry->plan || !inquiry_needs(inquiry, result, &needs))
        return error_input(err, "its suite or its toolchain is not at hand");
    bool ok = recall_variant(inquiry->arena, inquiry->plan, &needs, result, recalled, err);
    lab_add_files(&inquiry->lab, inquiry->plan);
    return ok;
}

static Dim3 extent_of(const json_t *result, const char *field, Dim3 otherwise)
{
    int x, y, z;

    return json_unpack(json_object_get(result, field), "[iii]", &x, &y, &z) == 0
               ? (Dim3){(unsigned)x, (unsigned)y, (unsigned)z}
               : otherwise;
}

bool inquiry_outline(Inquiry *inquiry, const json_t *result, Variant *variant)
{
    Error unused;

    *variant = (Variant){.suite_file = "", .launch.block = extent_of(result, "block", (Dim3){0})};
    variant->passes = passes_named_by(json_object_get(result, "passes"));
    return words_split(inquiry->arena, json_get_string(result, "flags"), &variant->flags, &unused);
}

bool inquiry_binary(Inquiry *inquiry, const json_t *result, const Variant *like, Variant *binary, Error *err)
{
    *binary = *like;
    binary->launch.grid = variant_launches(like) ? extent_of(result, "grid", like->launch.grid) : like->launch.grid;
    binary->launch.block = extent_of(result, "block", like->launch.block);
    if (json_is_integer(json_object_get(result, "dynamic_shared_bytes")) && !like->launch.steps.count)
        binary->launch.shared_bytes = (unsigned)json_get_int(result, "dynamic_shared_bytes");
    return lab_use_code(&inquiry->lab, result, true, binary, err);
}
