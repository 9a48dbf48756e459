#include "agent/pins.h"

#include "common/base/log.h"
#include "compiler/toolchain/follow.h"

#include <string.h>

static void list_refusals(Agent *agent)
{
    Inventory *inventory = &agent->inventory;

    inventory->offer.refusals.count = 0;
    for (const Followed *known = inventory->followed; known < inventory->followed + MAX_FOLLOWED; known++)
        if (known->refusal.why)
            VEC_PUSH(NULL, inventory->offer.refusals, known->refusal);
    agent->offer_changed = true;
}

static void refuse(Agent *agent, Followed *followed, const Pin *pin, const char *why)
{
    followed->refusal.why = arena_strdup(followed->arena, why);
    log_info("this agent takes no job of the toolchain %s: %s", recipe_title(&pin->recipe), why);
    list_refusals(agent);
}

static void follow(Agent *agent, Followed *followed, const Pin *pin)
{
    const AgentConfig *config = agent->config;
    Shelf shelf = {agent->inventory.toolchains, config->toolchain_folders, config->is_private, agent->home.toolchains};
    bool was_refused = followed->refusal.why != NULL;
    Error err;

    arena_free(followed->arena);
    *followed = (Followed){.arena = arena_new()};
    followed->refusal.key = arena_strdup(followed->arena, pin->key);
    if (!toolchain_follow(followed->arena, &pin->recipe, &shelf, &followed->toolchain, &err))
        refuse(agent, followed, pin, err.text);
    else if (was_refused)
        list_refusals(agent);
}

/* The one with this key, or else the oldest. */
static Followed *place_of(Inventory *inventory, const char *key)
{
    for (Followed *known = inventory->followed; known < inventory->followed + MAX_FOLLOWED; known++)
        if (text_equal(known->refusal.key, key))
            return known;
    return &inventory->followed[inventory->followed_count++ % MAX_FOLLOWED];
}

const Toolchain *pins_toolchain(Agent *agent, const Pin *pin)
{
    Followed *followed = place_of(&agent->inventory, pin->key);
    const ToolchainOffer *offer = &followed->toolchain.offer;

    if (!text_equal(followed->refusal.key, pin->key) ||
        (!followed->refusal.why && toolchain_has_changed(&followed->toolchain)))
        follow(agent, followed, pin);
    if (!followed->refusal.why && pin->hash && !text_equal(pin->hash, offer->hash))
        refuse(agent, followed, pin,
               arena_printf(followed->arena, "its hash here is %.12s, and the run's is %.12s", offer->hash, pin->hash));
    return followed->refusal.why ? NULL : &followed->toolchain;
}

void pins_free(Agent *agent)
{
    for (size_t i = 0; i < MAX_FOLLOWED; i++)
        arena_free(agent->inventory.followed[i].arena);
    VEC_FREE(agent->inventory.offer.refusals);
}
