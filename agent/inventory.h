/* What this machine has to offer: toolchains and GPUs. */
#ifndef AGENT_INVENTORY_H
#define AGENT_INVENTORY_H

#include "agent/config.h"
#include "agent/worker/worker.h"
#include "compiler/toolchain/toolchain.h"

enum { MAX_FOLLOWED = 512, MAX_GPUS = 128 };

/* What came of a pin's recipe; see agent/pins.h. */
typedef struct {
    Arena *arena;
    Refusal refusal; /* without `why` if the toolchain is good */
    Toolchain toolchain;
} Followed;

typedef struct {
    Offer offer;
    Toolchains toolchains; /* beside offer.toolchains */
    Arena *toolchain_arena;
    Followed followed[MAX_FOLLOWED];
    size_t followed_count;
} Inventory;

/* A worker lists the GPUs, so that the caller never loads the driver, and can do other things while that starts.
 * The second fails, saying why, if there is none; one that cannot be used counts.
 * The caller stops the worker, or sets it up for a GPU. */
bool inventory_ask_for_gpus(Worker *lister, Error *err);
bool inventory_await_gpus(Worker *lister, Arena *arena, Offer *offer, Error *err);

/* Takes the new GPUs of a lister's reply, in place of those that had not answered. The offer's GPUs never move. */
void inventory_add_gpus(Arena *arena, const json_t *listing, Offer *offer);

/* Runs the known-good kernel on it, and marks it out of service if that fails.
 * Gives the reason if throttling and other processes would go unseen on it, and else NULL. */
const char *inventory_try_gpu(Arena *arena, GpuOffer *gpu);

/* Opens the toolchains anew, so that one that was rebuilt in place is known by its new hash.
 * On failure the old ones stay. */
bool inventory_read_toolchains(Inventory *inventory, const AgentConfig *config, const char *memo, Error *err);

/* NULL if there is none by that name. */
const Toolchain *inventory_toolchain(const Inventory *inventory, const char *wanted);

#endif
