#include "agent/config.h"

#include "agent/worker/sandbox.h"
#include "common/base/path.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/base/yaml.h"

const char *const device_choice_names[] = {"auto", "gpu", "sim", "none", NULL};

static const char *setting(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : NULL;
}

static const char *default_cache(Arena *arena)
{
    if (setting("KFARM_CACHE"))
        return setting("KFARM_CACHE");
    if (setting("XDG_CACHE_HOME"))
        return path_join(arena, setting("XDG_CACHE_HOME"), "kfarm");
    return setting("HOME") ? path_join(arena, setting("HOME"), ".cache/kfarm") : ".kfarm-cache";
}

AgentConfig agent_config_defaults(Arena *arena)
{
    return (AgentConfig){.jobs = process_core_count(),
                         .cache = default_cache(arena),
                         .cache_limit_gb = 10,
                         .worker_memory_gb = 16,
                         .sandbox = true};
}

bool agent_config_load(Arena *arena, const char *path, AgentConfig *config, Error *err)
{
    static const char *const keys[] = {"join",
                                       "on",
                                       "jobs",
                                       "toolchains",
                                       "toolchain_folders",
                                       "tags",
                                       "allow_flags",
                                       "cache",
                                       "cache_limit_gb",
                                       "worker_memory_gb",
                                       "sandbox",
                                       "sandbox_read",
                                       "allow_partial_sandbox",
                                       "idle_exit_seconds",
                                       NULL};
    const Yaml *root = yaml_load(arena, path, err);
    const char *folder = path_folder(arena, path), *cache = NULL, *join = NULL;

    if (!root)
        return false;
    root = yaml_get(root, "suites") ? yaml_get(root, "agent") : root;
    if (!root || root->kind == YAML_NULL)
        return true;
    bool ok = yaml_check_keys(root, "an agent's config", keys, err) && yaml_get_text(root, "join", &join, err) &&
              yaml_get_choice(root, "on", device_choice_names, &config->on, err) &&
              yaml_get_count(root, "jobs", 1, MAX_AGENT_JOBS, &config->jobs, err) &&
              recipes_read(arena, root, &config->toolchains, err) &&
              yaml_get_strings(arena, root, "toolchain_folders", &config->toolchain_folders, err) &&
              yaml_get_strings(arena, root, "tags", &config->tags, err) &&
              yaml_get_strings(arena, root, "allow_flags", &config->allow_flags, err) &&
              yaml_get_text(root, "cache", &cache, err) &&
              yaml_get_number(root, "cache_limit_gb", 0, 1e6, &config->cache_limit_gb, err) &&
              yaml_get_number(root, "worker_memory_gb", 0.1, 1e6, &config->worker_memory_gb, err) &&
              yaml_get_bool(root, "sandbox", &config->sandbox, err) &&
              yaml_get_bool(root, "allow_partial_sandbox", &config->allow_partial_sandbox, err) &&
              yaml_get_strings(arena, root, "sandbox_read", &config->sandbox_read, err) &&
              yaml_get_number(root, "idle_exit_seconds", 0, 1e9, &config->idle_exit_seconds, err);
    config->join = join ? path_join_typed(arena, folder, join) : config->join;
    config->cache = cache ? path_join_typed(arena, folder, cache) : config->cache;
    VEC_FOR_EACH (allowed, config->toolchain_folders)
        *allowed = path_join_typed(arena, folder, *allowed);
    VEC_FOR_EACH (readable, config->sandbox_read)
        *readable = path_join_typed(arena, folder, *readable);
    return ok;
}

const char *agent_config_sandbox_lack(const AgentConfig *config)
{
    /* It compiles its own user's code. */
    if (config->is_private)
        return NULL;
    if (!config->sandbox)
        return "the config turns the sandbox off, so a source's #include can read any file that the agent can";
    if (!sandbox_landlock_version())
        return "the kernel has no Landlock, so a source's #include can read any file that the agent can";
    return sandbox_has_seccomp() ? NULL : "the kernel has no seccomp, so a compiler can reach the network";
}
