/* A coordinator's settings, from its config file and its command line. configs/coordinator.yaml explains each. */
#ifndef COORDINATOR_CONFIG_H
#define COORDINATOR_CONFIG_H

#include "common/base/error.h"
#include "common/base/vec.h"

typedef struct {
    unsigned max_agents; /* 0: Slurm is not used */
    unsigned max_pending;
    double idle_seconds, poll_seconds;
    const char *program; /* kfarm, as the nodes see it; NULL for this one's path */
    Strings sbatch_args, agent_args;
    /* What the agents will offer, so that none is started for work that it could not do. */
    const char *gpu_arch;
    Strings toolchains, tags;
} SlurmConfig;

/* Whether reading results needs the token. By default it does unless the server is for this machine alone. */
typedef enum { READS_BY_PLACE, READS_OPEN, READS_CLOSED } Reads;

typedef struct {
    const char *dir, *db;
    const char *listen, *http; /* NULL: it does not listen there */
    const char *address;       /* the endpoint in join files, where agents cannot use `listen` */
    const char *tls_certificate, *tls_key;
    Strings host_names; /* of reverse proxies */
    Reads reads_need_token;
    bool sources_are_open;
    bool token_in_link; /* only for a token that gives no more than reading, and ends with the process */
    double lease_seconds, wait_seconds, files_limit_gb;
    SlurmConfig slurm;
    bool is_private; /* it serves one local command, and shares its database with others like it */
    bool db_must_exist;
} CoordinatorConfig;

CoordinatorConfig coordinator_config_defaults(void);

/* Paths in the file are relative to it. */
bool coordinator_config_load(Arena *arena, const char *path, CoordinatorConfig *config, Error *err);

#endif
