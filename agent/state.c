#include "agent/state.h"

#include "common/base/file.h"
#include "common/base/path.h"

Confinement agent_confinement_to(Arena *arena, const Agent *agent, const char *name, const char *files,
                                 const Toolchain *toolchain)
{
    const AgentConfig *config = agent->config;
    Confinement confinement = {.scratch = path_join(arena, agent->home.scratch, name),
                               .memory_bytes = config->is_private ? 0 : (uint64_t)(config->worker_memory_gb * 1e9),
                               .sandboxed = config->sandbox && !config->is_private,
                               .readable = toolchain ? toolchain_folders(arena, toolchain) : (Strings){0}};
    Error unused;

    folder_make(confinement.scratch, &unused);
    VEC_PUSH(arena, confinement.readable, files);
    VEC_FOR_EACH (path, config->sandbox_read)
        VEC_PUSH(arena, confinement.readable, *path);
    return confinement;
}

Confinement agent_confinement(Arena *arena, const Agent *agent, const char *name, const Toolchain *toolchain)
{
    return agent_confinement_to(arena, agent, name, agent->home.jobs, toolchain);
}

bool agent_has_room(Agent *agent)
{
    agent->failed = agent->failed || !home_check_room(&agent->home, &agent->failure);
    return !agent->failed;
}
