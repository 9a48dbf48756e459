#include "agent/inventory.h"

#include "common/base/path.h"
#include "compiler/toolchain/follow.h"

bool inventory_ask_for_gpus(Worker *lister, Error *err)
{
    return worker_start(lister, &(WorkerSetup){.role = WORKER_LIST_GPUS}, err);
}

/* Gives false, saying why, unless the worker replies with no error. */
static bool await_reply(Worker *worker, Message *reply, Error *err)
{
    WorkerEvent event;

    while ((event = worker_poll(worker, reply, err)) == WORKER_QUIET) {
        struct pollfd channel = worker_pollfd(worker);
        poll(&channel, 1, 1000);
    }
    if (event != WORKER_REPLIED)
        return error_system(err, "the NVIDIA driver does not answer: %s",
                            event == WORKER_LOST ? err->text : "it hangs");
    return !json_get_text(reply->head, "error") || error_system(err, "%s", json_get_text(reply->head, "error"));
}

static bool is_offered(const Offer *offer, const GpuOffer *gpu)
{
    VEC_FOR_EACH (known, offer->gpus)
        if (gpu->uuid && text_equal(known->uuid, gpu->uuid))
            return true;
    return false;
}

void inventory_add_gpus(Arena *arena, const json_t *listing, Offer *offer)
{
    size_t place = 0;
    GpuOffer gpu;
    Error unused;

    if (!offer->gpus.items) {
        offer->gpus.items = ARENA_ARRAY(arena, GpuOffer, MAX_GPUS);
        offer->gpus.capacity = MAX_GPUS;
    }
    JSON_FOR_EACH (item, listing) {
        if (!record_decode(arena, &gpu_offer_record, item, &gpu, &unused) || is_offered(offer, &gpu))
            continue;
        while (place < offer->gpus.count && gpu_is_known(&offer->gpus.items[place]))
            place++;
        if (place == MAX_GPUS)
            return;
        offer->gpus.items[place++] = gpu;
        offer->gpus.count = MAX(offer->gpus.count, place);
    }
}

bool inventory_await_gpus(Worker *lister, Arena *arena, Offer *offer, Error *err)
{
    Message reply = {0};

    await_reply(lister, &reply, err);
    inventory_add_gpus(arena, json_object_get(reply.head, "gpus"), offer);
    /* A driver that crashes or hangs is there, and so most likely is a GPU. */
    if (!reply.head)
        VEC_PUSH(arena, offer->gpus, gpu_offer_unusable("GPU", arena_strdup(arena, err->text)));
    message_clear(&reply);
    return offer->gpus.count > 0;
}

const char *inventory_try_gpu(Arena *arena, GpuOffer *gpu)
{
    Worker worker = {0};
    Message reply = {0};
    Error err;

    if (!worker_start(&worker, &(WorkerSetup){.role = WORKER_GPU, .gpu_uuid = gpu->uuid}, &err) ||
        !await_reply(&worker, &reply, &err)) {
        gpu->out_of_service = true;
        gpu->problem = arena_strdup(arena, err.text);
        gpu->is_busy = json_get_bool(reply.head, "busy");
    }
    const char *unwatched = json_get_text(reply.head, "unwatched");
    unwatched = unwatched ? arena_strdup(arena, unwatched) : NULL;
    worker_stop(&worker);
    message_clear(&reply);
    return unwatched;
}

/* Two builds can have one version; the later then carries a piece of its hash. The same one twice counts once. */
static void add_toolchain(Arena *arena, Toolchains *toolchains, Toolchain toolchain)
{
    VEC_FOR_EACH (earlier, *toolchains) {
        if (text_equal(earlier->offer.hash, toolchain.offer.hash) && !toolchain.offer.is_named)
            return;
        if (text_equal(earlier->offer.name, toolchain.offer.name))
            toolchain.offer.name = arena_printf(arena, "%s+%.8s", toolchain.offer.name, toolchain.offer.hash);
    }
    VEC_PUSH(arena, *toolchains, toolchain);
}

static const char *place_of(Arena *arena, const char *spec)
{
    return path_real(arena, spec) && !text_equal(spec, "clang") ? path_real(arena, spec) : spec;
}

bool inventory_read_toolchains(Inventory *inventory, const AgentConfig *config, const char *memo, Error *err)
{
    Arena *arena = arena_new();
    Toolchains toolchains = {0};

    for (size_t i = 0; i < MAX(config->toolchains.count, 1); i++) {
        const Recipe *recipe = config->toolchains.count ? &config->toolchains.items[i] : &(Recipe){0};
        Toolchain toolchain;
        if (!toolchain_follow(arena, recipe, &(Shelf){.anywhere = true, .memo = memo}, &toolchain, err)) {
            arena_free(arena);
            return false;
        }
        if (config->is_private && recipe->toolkit && !recipe->name)
            toolchain.offer.toolkit = place_of(arena, recipe->toolkit);
        add_toolchain(arena, &toolchains, toolchain);
    }
    arena_free(inventory->toolchain_arena);
    inventory->toolchain_arena = arena;
    inventory->toolchains = toolchains;
    inventory->offer.toolchains.count = inventory->offer.toolchains.capacity = 0;
    VEC_FOR_EACH (toolchain, toolchains)
        VEC_PUSH(arena, inventory->offer.toolchains, toolchain->offer);
    return true;
}

const Toolchain *inventory_toolchain(const Inventory *inventory, const char *wanted)
{
    const ToolchainOffer *offer = offer_toolchain(&inventory->offer, wanted);

    return offer ? &inventory->toolchains.items[offer - inventory->offer.toolchains.items] : NULL;
}
