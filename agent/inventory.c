#include "agent/inventory.h"

#include "common/base/path.h"
#include "compiler/toolchain/follow.h"

bool inventory_ask_for_gpus(Worker *lister, Error *err)
{
    return worker_start(lister, &(WorkerSetup){.role = WORKER_LIST_GPUS}, err);
}

bool inventory_await_gpus(Worker *lister, Arena *arena, Offer *offer, Error *err)
{
    Message reply = {0};
    WorkerEvent event;

    while ((event = worker_poll(lister, &reply, err)) == WORKER_QUIET) {
        struct pollfd channel = worker_pollfd(lister);
        poll(&channel, 1, 1000);
    }
    if (event != WORKER_LOST)
        error_system(err, "%s",
                     event == WORKER_REPLIED ? json_get_string(reply.head, "error")
                                             : "the NVIDIA driver does not answer");
    JSON_FOR_EACH (item, json_object_get(reply.head, "gpus")) {
        GpuOffer gpu;
        if (record_decode(arena, &gpu_offer_record, item, &gpu, err))
            VEC_PUSH(arena, offer->gpus, gpu);
    }
    message_clear(&reply);
    return offer->gpus.count > 0;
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
