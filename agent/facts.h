/* What the embedded backend may take for granted about a kernel: only what holds at every one of its launches. */
#ifndef AGENT_FACTS_H
#define AGENT_FACTS_H

#include "common/data/facts.h"
#include "common/data/variant.h"

/* With the grid and the arguments, which only `specialize` uses. */
LaunchFacts facts_of_entry(Arena *arena, const Variant *variant, const char *entry);

/* The same, less what the variant's passes do not use. The compile cache's key has these facts and no others. */
LaunchFacts facts_in_use(Arena *arena, const Variant *variant, const char *entry);

/* Whether the case sets this one of its `globals`, or passes its address to the kernel. */
bool facts_is_rewritten(const Launch *launch, const Arg *global);

#endif
