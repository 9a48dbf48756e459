#include "agent/inventory.h"

#include "agent/worker/worker.h"

bool inventory_find_gpus(Arena *arena, Offer *offer, Error *err)
{
    Worker worker;
    Message reply = {0};
    WorkerEvent event;

    if (!worker_start(&worker, &(WorkerSetup){.role = WORKER_LIST_GPUS}, err))
        return false;
    while ((event = worker_poll(&worker, &reply, err)) == WORKER_QUIET) {
        struct pollfd channel = worker_pollfd(&worker);
        poll(&channel, 1, 1000);
    }
    worker_stop(&worker);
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
static void add_toolchain(Arena *arena, Inventory *inventory, Toolchain toolchain)
{
    VEC_FOR_EACH (earlier, inventory->toolchains) {
        if (text_equal(earlier->offer.hash, toolchain.offer.hash))
            return;
        if (text_equal(earlier->offer.name, toolchain.offer.name))
            toolchain.offer.name = arena_printf(arena, "%s+%.8s", toolchain.offer.name, toolchain.offer.hash);
    }
    VEC_PUSH(arena, inventory->toolchains, toolchain);
    VEC_PUSH(arena, inventory->offer.toolchains, toolchain.offer);
}

bool inventory_read_toolchains(Inventory *inventory, Strings specs, const char *memo, Error *err)
{
    Inventory fresh = {.toolchain_arena = arena_new()};

    for (size_t i = 0; i < MAX(specs.count, 1); i++) {
        Toolchain toolchain;
        if (!toolchain_open(fresh.toolchain_arena, specs.count ? specs.items[i] : NULL, memo, &toolchain, err)) {
            arena_free(fresh.toolchain_arena);
            return false;
        }
        add_toolchain(fresh.toolchain_arena, &fresh, toolchain);
    }
    arena_free(inventory->toolchain_arena);
    inventory->toolchain_arena = fresh.toolchain_arena;
    inventory->toolchains = fresh.toolchains;
    inventory->offer.toolchains = fresh.offer.toolchains;
    return true;
}

const Toolchain *inventory_toolchain(const Inventory *inventory, const char *wanted)
{
    const ToolchainOffer *offer = offer_toolchain(&inventory->offer, wanted);

    return offer ? &inventory->toolchains.items[offer - inventory->offer.toolchains.items] : NULL;
}
