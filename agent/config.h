/* An agent's settings, from its config file and its command line. configs/agent.yaml explains each. */
#ifndef AGENT_CONFIG_H
#define AGENT_CONFIG_H

#include "common/data/recipe.h"

enum { MAX_AGENT_JOBS = 1024 };

typedef enum { ON_AUTO, ON_GPU, ON_SIM, ON_NONE } DeviceChoice;
extern const char *const device_choice_names[];

typedef struct {
    const char *join;
    DeviceChoice on;
    unsigned jobs;
    Recipes toolchains;
    Strings toolchain_folders, tags, allow_flags, sandbox_read;
    const char *cache;
    double cache_limit_gb, worker_memory_gb;
    bool sandbox, allow_partial_sandbox;
    double idle_exit_seconds; /* 0: stay */
    bool is_private;          /* it serves one local run, of its own user's code */
} AgentConfig;

AgentConfig agent_config_defaults(Arena *arena);

/* Paths in the file are relative to it. A nightly's config has these settings under `agent`. */
bool agent_config_load(Arena *arena, const char *path, AgentConfig *config, Error *err);

/* Why the sandbox would not be in force on this host, and what that lets a source do. NULL if it is, or none is needed.
 */
const char *agent_config_sandbox_lack(const AgentConfig *config);

#endif
