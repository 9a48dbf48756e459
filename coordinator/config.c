#include "coordinator/config.h"

#include "common/base/path.h"
#include "common/base/yaml.h"
#include "common/data/occupancy.h"

CoordinatorConfig coordinator_config_defaults(void)
{
    return (CoordinatorConfig){.listen = "tcp://127.0.0.1:7420",
                               .http = "127.0.0.1:7421",
                               .lease_seconds = 30,
                               .wait_seconds = 3600,
                               .files_limit_gb = 20,
                               .slurm = {.max_pending = 1, .idle_seconds = 300, .poll_seconds = 10}};
}

static bool get_path(Arena *arena, const Yaml *map, const char *key, const char **path, Error *err)
{
    const char *given = NULL;

    if (!yaml_get_text(map, key, &given, err))
        return false;
    if (given)
        *path = path_join_typed(arena, path_folder(arena, map->file), given);
    return true;
}

static bool read_tls(Arena *arena, const Yaml *tls, CoordinatorConfig *config, Error *err)
{
    static const char *const keys[] = {"certificate", "key", NULL};

    return !tls || (yaml_check_keys(tls, "tls", keys, err) &&
                    get_path(arena, tls, "certificate", &config->tls_certificate, err) &&
                    get_path(arena, tls, "key", &config->tls_key, err) &&
                    ((config->tls_certificate && config->tls_key) ||
                     yaml_error(err, tls, "tls needs both a certificate and a key, as PEM files")));
}

static bool read_access(Arena *arena, const Yaml *root, CoordinatorConfig *config, Error *err)
{
    bool reads_need_token = false, sources_need_token = true;
    const Yaml *given = yaml_get(root, "reads_need_token");

    if (!yaml_get_bool(root, "reads_need_token", &reads_need_token, err) ||
        !yaml_get_bool(root, "sources_need_token", &sources_need_token, err))
        return false;
    if (given && given->kind != YAML_NULL)
        config->reads_need_token = reads_need_token ? READS_CLOSED : READS_OPEN;
    config->sources_are_open = !sources_need_token;
    return yaml_get_strings(arena, root, "host_names", &config->host_names, err);
}

static bool read_slurm(Arena *arena, const Yaml *node, SlurmConfig *slurm, Error *err)
{
    static const char *const keys[] = {"max_agents",  "max_pending", "idle_seconds", "poll_seconds", "program",
                                       "sbatch_args", "agent_args",  "gpu_arch",     "toolchains",   "tags",
                                       NULL};

    if (!node)
        return true;
    return yaml_check_keys(node, "slurm", keys, err) &&
           yaml_get_count(node, "max_agents", 1, 10000, &slurm->max_agents, err) &&
           (slurm->max_agents ||
            yaml_error(err, node, "slurm needs max_agents: the most allocations to have at once")) &&
           yaml_get_count(node, "max_pending", 1, 10000, &slurm->max_pending, err) &&
           yaml_get_number(node, "idle_seconds", 0.1, 1e9, &slurm->idle_seconds, err) &&
           yaml_get_number(node, "poll_seconds", 0.1, 3600, &slurm->poll_seconds, err) &&
           get_path(arena, node, "program", &slurm->program, err) &&
           yaml_get_strings(arena, node, "sbatch_args", &slurm->sbatch_args, err) &&
           yaml_get_strings(arena, node, "agent_args", &slurm->agent_args, err) &&
           yaml_get_strings(arena, node, "toolchains", &slurm->toolchains, err) &&
           yaml_get_strings(arena, node, "tags", &slurm->tags, err) &&
           yaml_get_text(node, "gpu_arch", &slurm->gpu_arch, err) &&
           (!slurm->gpu_arch || arch_number(slurm->gpu_arch) ||
            yaml_error(err, yaml_get(node, "gpu_arch"), "gpu_arch takes a name such as sm_90"));
}

bool coordinator_config_load(Arena *arena, const char *path, CoordinatorConfig *config, Error *err)
{
    static const char *const keys[] = {"dir",
                                       "listen",
                                       "http",
                                       "address",
                                       "tls",
                                       "reads_need_token",
                                       "sources_need_token",
                                       "host_names",
                                       "lease_seconds",
                                       "wait_seconds",
                                       "files_limit_gb",
                                       "slurm",
                                       NULL};
    const Yaml *root = yaml_load(arena, path, err);

    if (!root || root->kind == YAML_NULL)
        return root != NULL;
    return yaml_check_keys(root, "a coordinator's config", keys, err) &&
           get_path(arena, root, "dir", &config->dir, err) && yaml_get_text(root, "listen", &config->listen, err) &&
           yaml_get_text(root, "http", &config->http, err) && yaml_get_text(root, "address", &config->address, err) &&
           read_tls(arena, yaml_get(root, "tls"), config, err) && read_access(arena, root, config, err) &&
           yaml_get_number(root, "lease_seconds", 0.5, 86400, &config->lease_seconds, err) &&
           yaml_get_number(root, "wait_seconds", 0, 1e9, &config->wait_seconds, err) &&
           yaml_get_number(root, "files_limit_gb", 0, 1e6, &config->files_limit_gb, err) &&
           read_slurm(arena, yaml_get(root, "slurm"), &config->slurm, err);
}
