/* Follows a recipe once for a command, and pins what it came to. */
#ifndef WORKFLOWS_RUNS_PIN_H
#define WORKFLOWS_RUNS_PIN_H

#include "compiler/toolchain/toolchain.h"
#include "workflows/runs/client.h"

typedef struct {
    Pin pin;
    ToolchainOffer offer; /* on a farm its `archs` are not known, nor anything but its name if no agent had it */
    Toolchain toolchain;  /* on this machine only */
} Pinned;

/* The toolchains that --config names. */
bool pin_read_names(const RunRequest *request, Recipes *named, Error *err);

/* The one that --toolchain asks for with this word, or NULL. */
const Recipe *pin_find(Recipes named, const char *spec);

/* On a farm, the first agent to follow the recipe settles the hash. If none can, that is a warning, and the pin is one
 * that no agent meets. With a `hash`, it must come to that. */
bool pin_recipe(Client *client, const RunRequest *request, const Recipe *recipe, const char *hash, Pinned *pinned,
                Error *err);

/* For jobs that are only compiled. */
Needs pin_needs(const RunRequest *request, const Pinned *pinned, const char *arch);

#endif
