#include "workflows/runs/pin.h"

#include "agent/config.h"
#include "common/base/log.h"
#include "common/base/path.h"
#include "compiler/toolchain/follow.h"
#include "workflows/runs/lab.h"

/* Any result says what toolchain it was given to, whatever that made of it. */
static const char empty_kernel[] = ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry empty() { ret; }\n";

bool pin_read_names(const RunRequest *request, Recipes *named, Error *err)
{
    const char *path = request->config;
    const Yaml *config = path ? yaml_load(request->arena, path, err) : NULL;

    *named = (Recipes){0};
    return !path || (config && recipes_read(request->arena, config, named, err));
}

const Recipe *pin_find(Recipes named, const char *spec)
{
    VEC_FOR_EACH (recipe, named)
        if (text_equal(recipe_title(recipe), spec))
            return recipe;
    return NULL;
}

Needs pin_needs(const RunRequest *request, const Pinned *pinned, const char *arch)
{
    return (Needs){.arch = arch, .toolchain = pinned->offer.name, .tags = request->tags, .pin = pinned->pin};
}

static bool follow_here(Arena *arena, Pinned *pinned, Error *err)
{
    Shelf shelf = {.anywhere = true, .memo = path_join(arena, agent_config_defaults(arena).cache, "toolchains")};

    if (!toolchain_follow(arena, &pinned->pin.recipe, &shelf, &pinned->toolchain, err))
        return false;
    pinned->offer = pinned->toolchain.offer;
    return !pinned->pin.hash || text_equal(pinned->pin.hash, pinned->offer.hash) ||
           error_input(err, "the toolchain %s has changed since", pinned->offer.name);
}

static bool tell_refusals(Client *client, const Pinned *pinned, Error *err)
{
    json_t *answer = client_get(client, "agents", NULL, err);

    log_warning("no agent has the toolchain %s", pinned->offer.name);
    JSON_FOR_EACH (agent, json_object_get(answer, "agents"))
        JSON_FOR_EACH (refusal, json_object_get(agent, "refusals"))
            if (text_equal(json_get_text(refusal, "key"), pinned->pin.key))
                log_warning("the agent %s: %s", json_get_string(agent, "name"), json_get_string(refusal, "why"));
    json_decref(answer);
    return answer != NULL;
}

static bool follow_on_farm(Client *client, const RunRequest *request, Pinned *pinned, Error *err)
{
    Arena *arena = request->arena;
    Needs needs = pin_needs(request, pinned, "sm_80");
    SourceFile file;
    Variant variant = {.suite_file = "", .files = {&file, 1, 1}, .entry = "empty"};
    json_t *results = NULL;
    Lab lab;

    lab_open(&lab, client, request, NULL);
    if (lab_file(&lab, "empty.ptx", &(Text){(char *)empty_kernel, sizeof empty_kernel - 1, 0}, &file, err)) {
        lab_add(&lab, &needs, (Yardsticks){0}, &variant, 1);
        results = lab_run(&lab, err);
    }
    const json_t *result = json_array_get(results, 0);
    if (json_get_text(result, "toolchain_hash"))
        pinned->offer = (ToolchainOffer){.name = arena_strdup(arena, json_get_string(result, "toolchain")),
                                         .version = arena_strdup(arena, json_get_string(result, "toolchain_version")),
                                         .hash = arena_strdup(arena, json_get_string(result, "toolchain_hash"))};
    bool ok = results && (pinned->offer.hash || tell_refusals(client, pinned, err));
    json_decref(results);
    lab_close(&lab);
    return ok;
}

bool pin_recipe(Client *client, const RunRequest *request, const Recipe *recipe, const char *hash, Pinned *pinned,
                Error *err)
{
    *pinned = (Pinned){.pin = {arena_strdup(request->arena, hash_random().hex), *recipe, hash},
                       .offer.name = recipe_title(recipe)};
    bool ok =
        request->place.farm ? follow_on_farm(client, request, pinned, err) : follow_here(request->arena, pinned, err);

    pinned->pin.hash = pinned->offer.hash ? pinned->offer.hash : pinned->pin.key;
    return ok;
}
