#include "workflows/runs/targets.h"

#include "common/data/occupancy.h"
#include "workflows/runs/pin.h"
#include "workflows/runs/targets_ptx.h"

#include <string.h>

typedef enum { HOST_AWAY, HOST_OF_SLURM, HOST_CONNECTED } Presence;

typedef struct {
    Offer offer;
    Presence presence;
} Host;

typedef struct {
    const RunRequest *request;
    Arena *arena;
    DeviceChoice on;
    bool is_local;
    VEC(Host) hosts; /* those with the run's tags; the connected first */
    Strings summaries;
} Choosing;

/* A toolchain that the run asks for: one that agents offer by this name, or else one that it pins. */
typedef struct {
    const char *name; /* NULL for the default */
    const Pinned *pinned;
} Wanted;

typedef VEC(Wanted) Wishes;

/* What one architecture of the run goes to. */
typedef struct {
    const char *arch; /* as it was asked for; NULL for the device's own */
    Target on;
    const Host *host;
    const GpuOffer *gpu; /* NULL if no agent has told of one that would do */
} Seat;

static void add_host(Choosing *choosing, const json_t *described, Presence presence)
{
    Host host = {.presence = presence};
    bool usable = offer_from_agent(choosing->arena, described, &host.offer);

    VEC_FOR_EACH (tag, choosing->request->tags)
        usable = usable && strings_have(host.offer.tags, *tag);
    if (usable)
        VEC_PUSH(choosing->arena, choosing->hosts, host);
}

/* Agents that are away count, so that a night on which the GPU hosts are down waits for them and is not simulated. */
static bool gather_hosts(Client *client, Choosing *choosing, Error *err)
{
    json_t *answer = client_get(client, "agents", NULL, err);

    JSON_FOR_EACH (agent, json_object_get(answer, "agents"))
        add_host(choosing, agent, HOST_CONNECTED);
    add_host(choosing, json_object_get(json_object_get(answer, "slurm"), "offer"), HOST_OF_SLURM);
    JSON_FOR_EACH (agent, json_object_get(answer, "away"))
        add_host(choosing, agent, HOST_AWAY);
    json_decref(answer);
    return answer != NULL;
}

static const ToolchainOffer *toolchain_of(const Host *host, const Wanted *wanted)
{
    return wanted->pinned ? &wanted->pinned->offer : offer_toolchain(&host->offer, wanted->name);
}

/* A spare agent whose toolchain can only estimate must not set the run's default while a better one is there. */
static bool offers_ptxas(const Host *host, const Wanted *wanted)
{
    return host->presence == HOST_CONNECTED && toolchain_cuda_major(toolchain_of(host, wanted));
}

/* Among equals the newest sets the default, since the order in which agents joined changes when one restarts. */
static int newer_toolchain(const Host *a, const Host *b, const Wanted *wanted)
{
    const ToolchainOffer *own = toolchain_of(a, wanted), *other = toolchain_of(b, wanted);

    return own && other ? strverscmp(own->name, other->name) : 0;
}

static bool sets_default_before(const Host *a, const Host *b, const Wanted *wanted)
{
    int lead = (offers_ptxas(a, wanted) - offers_ptxas(b, wanted)) ?: (int)a->presence - (int)b->presence;

    return (lead ?: newer_toolchain(a, b, wanted)) > 0;
}

static int count_suited(const Seat *seat, Wishes wishes)
{
    int count = 0;

    VEC_FOR_EACH (wanted, wishes) {
        const ToolchainOffer *toolchain = toolchain_of(seat->host, wanted);
        count += toolchain ? gpu_suits_toolchain(seat->gpu, toolchain, NULL) : seat->host->presence == HOST_OF_SLURM;
    }
    return count;
}

static bool is_sound(const GpuOffer *gpu)
{
    return !gpu->out_of_service || gpu->is_busy;
}

/* The order in which agents joined plays no part, so that one night's model is the next night's too. */
static bool is_better(const Seat *a, const Seat *b, Wishes wishes)
{
    unsigned asked = arch_number(a->arch);
    const int leads[] = {count_suited(a, wishes) - count_suited(b, wishes),
                         (arch_number(a->gpu->arch) == asked) - (arch_number(b->gpu->arch) == asked),
                         (int)a->host->presence - (int)b->host->presence,
                         is_sound(a->gpu) - is_sound(b->gpu),
                         offers_ptxas(a->host, wishes.items) - offers_ptxas(b->host, wishes.items),
                         (a->gpu->sm_count > b->gpu->sm_count) - (a->gpu->sm_count < b->gpu->sm_count),
                         strcmp(b->gpu->name, a->gpu->name),
                         newer_toolchain(a->host, b->host, wishes.items)};

    for (size_t i = 0; i < COUNT_OF(leads); i++)
        if (leads[i])
            return leads[i] > 0;
    return false;
}

/* A GPU that does not answer still keeps the run off the simulator: its jobs wait for it, and say why. */
static bool choose_seat(const Choosing *choosing, Wishes wishes, const char *arch, Seat *seat, Error *err)
{
    bool has_known = false, has_unknown = false;

    *seat = (Seat){.arch = arch, .on = choosing->on == ON_NONE ? TARGET_NONE : TARGET_SIM};
    if (choosing->on == ON_NONE || choosing->on == ON_SIM)
        return true;
    VEC_FOR_EACH (host, choosing->hosts) {
        VEC_FOR_EACH (gpu, host->offer.gpus) {
            Seat other = {arch, TARGET_GPU, host, gpu};
            has_known |= gpu_is_known(gpu);
            has_unknown |= !gpu_is_known(gpu);
            if (arch_runs_on(arch ?: gpu->arch, gpu->arch) && (!seat->gpu || is_better(&other, seat, wishes)))
                *seat = other;
        }
    }
    if (seat->gpu)
        return true;
    if (choosing->on == ON_GPU && choosing->is_local && has_known)
        return error_system(err, "--on gpu, but no GPU of this machine runs %s; `kfarm doctor` lists them", arch);
    seat->on = choosing->on == ON_GPU ? TARGET_GPU : has_known ? TARGET_NONE : has_unknown ? TARGET_GPU : TARGET_SIM;
    return true;
}

/* Without a name, the default of the agent that is likeliest to get the work. */
static const ToolchainOffer *find_toolchain(const Choosing *choosing, const Seat *seat, const Wanted *wanted)
{
    if (seat->host || wanted->pinned)
        return toolchain_of(seat->host, wanted);
    const Host *best = NULL;
    VEC_FOR_EACH (host, choosing->hosts)
        if (toolchain_of(host, wanted) && (host->offer.simulates || choosing->on == ON_NONE) &&
            (!best || sets_default_before(host, best, wanted)))
            best = host;
    return best ? toolchain_of(best, wanted) : NULL;
}

static const char *choose_arch(const Choosing *choosing, const Seat *seat, const ToolchainOffer *toolchain,
                               const Plan *plan)
{
    if (seat->arch)
        return seat->arch;
    const char *own = seat->gpu   ? (toolchain ? toolchain_arch_for(toolchain, seat->gpu) : NULL) ?: seat->gpu->arch
                      : toolchain ? toolchain_default_arch(toolchain)
                                  : "sm_90";
    const char *of_ptx = targets_arch_of_ptx(choosing->arena, plan, own);
    bool will_do = of_ptx && (!toolchain || toolchain_knows_arch(toolchain, of_ptx)) &&
                   (!seat->gpu || arch_runs_on(of_ptx, seat->gpu->arch));
    return will_do ? of_ptx : own;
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

static const char *describe_place(const Choosing *choosing, const Needs *needs)
{
    if (needs->on == TARGET_SIM)
        return choosing->on == ON_AUTO ? "on the simulator (no GPU was found)" : "on the simulator";
    if (needs->on == TARGET_NONE)
        return "compiled only";
    return needs->model ? arena_printf(choosing->arena, "on the GPU %s", needs->model) : "on the GPU";
}

static void add_target(Choosing *choosing, const Wanted *wanted, const Seat *seat, Plan *plan)
{
    const ToolchainOffer *toolchain = find_toolchain(choosing, seat, wanted);
    const GpuOffer *model = seat->gpu && seat->host->presence != HOST_OF_SLURM ? seat->gpu : NULL;
    Needs needs = {.on = seat->on,
                   .arch = choose_arch(choosing, seat, toolchain, plan),
                   .toolchain = wanted->name || !toolchain ? wanted->name : toolchain->name,
                   .tags = choosing->request->tags,
                   .pin = wanted->pinned ? wanted->pinned->pin : (Pin){0},
                   .model = model ? model->name : NULL,
                   .sm_count = model ? model->sm_count : 0};

    needs.pin.cuda_major = wanted->pinned ? toolchain_cuda_major(toolchain) : 0;
    VEC_FOR_EACH (known, plan->targets)
        if (text_equal(known->arch, needs.arch) && text_equal(known->toolchain, needs.toolchain))
            return;
    VEC_PUSH(choosing->arena, plan->targets, needs);
    note_recipe(choosing->arena, wanted, toolchain, plan);
    VEC_PUSH(choosing->arena, choosing->summaries,
             arena_printf(choosing->arena, "%s, for %s, with %s", describe_place(choosing, &needs), needs.arch,
                          needs.toolchain ? needs.toolchain : "any toolchain"));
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
    VEC_FOR_EACH (host, choosing->hosts) {
        const ToolchainOffer *toolchain = offer_toolchain(&host->offer, name);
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
    const Offer *local = choosing->is_local && choosing->hosts.count ? &choosing->hosts.items->offer : NULL;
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

    if (!gather_hosts(client, &choosing, err) || !list_toolchains(client, &choosing, &toolchains, err))
        return false;
    VEC_FOR_EACH (toolchain, toolchains) {
        VEC_FOR_EACH (arch, archs) {
            Seat seat;
            if (!choose_seat(&choosing, toolchains, *arch, &seat, err))
                return false;
            add_target(&choosing, toolchain, &seat, plan);
        }
    }
    plan->sizes = plan->targets.items && plan->targets.items[0].on == TARGET_SIM ? SIZES_SIM : SIZES_GPU;
    *summary = strings_join(request->arena, choosing.summaries, "; ");
    if (request->sizes)
        plan->sizes = *request->sizes;
    return true;
}
