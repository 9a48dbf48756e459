#include "workflows/runs/targets.h"

#include "common/data/occupancy.h"
#include "workflows/runs/pin.h"

typedef struct {
    const RunRequest *request;
    Arena *arena;
    DeviceChoice on;
    bool is_local;
    VEC(Offer) offers; /* those with the run's tags; the connected first */
    Strings summaries;
} Choosing;

/* A toolchain that the run asks for: one that agents offer by this name, or else one that it pins. */
typedef struct {
    const char *name; /* NULL for the default */
    const Pinned *pinned;
} Wanted;

typedef VEC(Wanted) Wishes;

static void add_offer(Choosing *choosing, const json_t *described)
{
    json_t *copy = json_deep_copy(described);
    Offer offer;
    Error unused;

    json_object_del(copy, "allocation");
    bool usable = record_decode(choosing->arena, &offer_record, copy, &offer, &unused);
    VEC_FOR_EACH (tag, choosing->request->tags)
        usable = usable && strings_have(offer.tags, *tag);
    if (usable)
        VEC_PUSH(choosing->arena, choosing->offers, offer);
    json_decref(copy);
}

/* Agents that are away count, so that a night on which the GPU hosts are down waits for them and is not simulated. */
static bool gather_offers(Client *client, Choosing *choosing, Error *err)
{
    json_t *answer = client_get(client, "agents", NULL, err);

    JSON_FOR_EACH (agent, json_object_get(answer, "agents"))
        add_offer(choosing, agent);
    add_offer(choosing, json_object_get(json_object_get(answer, "slurm"), "offer"));
    JSON_FOR_EACH (agent, json_object_get(answer, "away"))
        add_offer(choosing, agent);
    json_decref(answer);
    return answer != NULL;
}

/* With `arch` NULL, the first of any kind. */
static const GpuOffer *find_gpu(const Choosing *choosing, const char *arch, const Offer **owner)
{
    VEC_FOR_EACH (offer, choosing->offers) {
        VEC_FOR_EACH (gpu, offer->gpus) {
            if (!arch || arch_number(gpu->arch) == arch_number(arch)) {
                *owner = offer;
                return gpu;
            }
        }
    }
    return NULL;
}

/* With `name` NULL, the default of the agent that is likeliest to get the work. */
static const ToolchainOffer *find_toolchain(const Choosing *choosing, const Offer *likeliest, const char *name)
{
    if (likeliest)
        return offer_toolchain(likeliest, name);
    VEC_FOR_EACH (offer, choosing->offers)
        if (offer_toolchain(offer, name) && (offer->simulates || choosing->on == ON_NONE))
            return offer_toolchain(offer, name);
    return NULL;
}

/* So that blame can find it again. */
static void note_recipe(Arena *arena, const Wanted *wanted, const ToolchainOffer *toolchain, Plan *plan)
{
    if (!wanted->pinned && !(toolchain && toolchain->toolkit))
        return;
    Recipe recipe = wanted->pinned ? wanted->pinned->pin.recipe : (Recipe){.toolkit = toolchain->toolkit};
    recipe.name = toolchain->name;
    VEC_PUSH(arena, plan->recipes, recipe);
}

static bool add_target(Choosing *choosing, const Wanted *wanted, const char *arch, Plan *plan, Error *err)
{
    const char *toolchain_name = wanted->name;
    const Offer *owner = NULL, *any = NULL;
    bool wants_gpu = choosing->on == ON_GPU || (choosing->on == ON_AUTO && find_gpu(choosing, NULL, &any));
    const GpuOffer *gpu = wants_gpu ? find_gpu(choosing, arch, &owner) : NULL;
    const ToolchainOffer *toolchain =
        wanted->pinned ? &wanted->pinned->offer : find_toolchain(choosing, owner, toolchain_name);
    Needs needs = {.on = gpu || choosing->on == ON_GPU          ? TARGET_GPU
                         : wants_gpu || choosing->on == ON_NONE ? TARGET_NONE
                                                                : TARGET_SIM,
                   .arch = arch        ? arch
                           : gpu       ? gpu->arch
                           : toolchain ? toolchain_default_arch(toolchain)
                                       : "sm_90",
                   .toolchain = toolchain_name || !toolchain ? toolchain_name : toolchain->name,
                   .tags = choosing->request->tags,
                   .pin = wanted->pinned ? wanted->pinned->pin : (Pin){0},
                   .sm_count = gpu ? gpu->sm_count : 0};

    if (choosing->is_local && needs.on == TARGET_GPU && !gpu)
        return error_system(err, "--on gpu, but no GPU of this machine runs %s; `kfarm doctor` lists them", needs.arch);
    VEC_FOR_EACH (known, plan->targets)
        if (text_equal(known->arch, needs.arch) && text_equal(known->toolchain, needs.toolchain))
            return true;
    VEC_PUSH(choosing->arena, plan->targets, needs);
    note_recipe(choosing->arena, wanted, toolchain, plan);
    const char *where = needs.on == TARGET_SIM
                            ? (choosing->on == ON_AUTO ? "on the simulator (no GPU was found)" : "on the simulator")
                        : needs.on == TARGET_NONE
                            ? "compiled only"
                            : arena_printf(choosing->arena, "on the GPU%s%s", gpu ? " " : "", gpu ? gpu->name : "");
    VEC_PUSH(choosing->arena, choosing->summaries,
             arena_printf(choosing->arena, "%s, for %s, with %s", where, needs.arch,
                          needs.toolchain ? needs.toolchain : "any toolchain"));
    return true;
}

static bool add_pinned(Client *client, const Choosing *choosing, const Recipe *recipe, Wishes *wishes, Error *err)
{
    Pinned *pinned = ARENA_NEW(choosing->arena, Pinned);

    if (!pin_recipe(client, choosing->request, recipe, NULL, pinned, err))
        return false;
    VEC_FOR_EACH (wish, *wishes)
        if (wish->pinned && text_equal(wish->name, pinned->offer.name) &&
            !text_equal(wish->pinned->pin.hash, pinned->pin.hash))
            return error_input(err, "two toolchains are both called %s; give each a name of its own under 'toolchains'",
                               wish->name);
    VEC_PUSH(choosing->arena, *wishes, (Wanted){pinned->offer.name, pinned});
    return true;
}

/* A name that an operator gave says nothing of the build, which may differ from host to host; so it is pinned too. */
static bool add_from_farm(Client *client, const Choosing *choosing, const char *name, Wishes *wishes, Error *err)
{
    VEC_FOR_EACH (offer, choosing->offers) {
        const ToolchainOffer *toolchain = offer_toolchain(offer, name);
        if (toolchain && toolchain->is_named && text_equal(toolchain->name, name))
            return add_pinned(client, choosing, &(Recipe){.name = name, .toolkit = name}, wishes, err);
    }
    VEC_PUSH(choosing->arena, *wishes, (Wanted){name, NULL});
    return true;
}

/* A local agent was started with the toolchains that are not pinned, and has named them. */
static bool list_toolchains(Client *client, const Choosing *choosing, Wishes *wishes, Error *err)
{
    Strings specs = choosing->request->toolchains;
    const Offer *local = choosing->is_local ? choosing->offers.items : NULL;
    size_t taken = 0;
    Recipes named;
    bool ok = pin_read_names(choosing->request, &named, err);

    for (size_t i = 0; ok && i < specs.count; i++) {
        const Recipe *recipe = pin_find(named, specs.items[i]);
        if (recipe || !choosing->is_local)
            ok = recipe ? add_pinned(client, choosing, recipe, wishes, err)
                        : add_from_farm(client, choosing, specs.items[i], wishes, err);
        else if (local && taken < local->toolchains.count)
            VEC_PUSH(choosing->arena, *wishes, (Wanted){local->toolchains.items[taken++].name, NULL});
    }
    while (!specs.count && local && taken < local->toolchains.count)
        VEC_PUSH(choosing->arena, *wishes, (Wanted){local->toolchains.items[taken++].name, NULL});
    if (!wishes->count)
        VEC_PUSH(choosing->arena, *wishes, (Wanted){0});
    return ok;
}

bool targets_choose(Client *client, const RunRequest *request, Plan *plan, const char **summary, Error *err)
{
    Choosing choosing = {
        .request = request, .arena = request->arena, .on = request->on, .is_local = !request->place.farm};
    Strings archs = request->archs.count ? request->archs : (Strings){(const char *[]){NULL}, 1, 1};
    Wishes toolchains = {0};

    if (!gather_offers(client, &choosing, err) || !list_toolchains(client, &choosing, &toolchains, err))
        return false;
    VEC_FOR_EACH (toolchain, toolchains)
        VEC_FOR_EACH (arch, archs)
            if (!add_target(&choosing, toolchain, *arch, plan, err))
                return false;
    plan->sizes = plan->targets.items && plan->targets.items[0].on == TARGET_SIM ? SIZES_SIM : SIZES_GPU;
    *summary = strings_join(request->arena, choosing.summaries, "; ");
    if (request->sizes)
        plan->sizes = *request->sizes;
    return true;
}
