#include "coordinator/coordinator.h"

#include "cli/command.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/path.h"
#include "common/base/signals.h"

#include <sys/resource.h>
#include <sys/stat.h>

#define RETRY_SECONDS 0.5

static void take_option(const Options *options, OptionId id, const char **setting)
{
    if (option_text(options, id))
        *setting = option_text(options, id);
}

/* Each agent is a descriptor, and the usual soft limit is 1,024. */
static void allow_many_connections(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

/* The folder may be one that holds other things too, so only what kfarm keeps in it is closed. */
static void keep_private(Arena *arena, const char *dir)
{
    Strings own =
        path_glob(arena, dir, "{kfarm.db,kfarm.db-wal,kfarm.db-shm,kfarm.db.lock,files,runs,agents,slurm/*.log}");

    umask(S_IRWXG | S_IRWXO);
    VEC_FOR_EACH (path, own)
        if (file_close_to_others(*path))
            log_info("every user could read %s; now only its owner can", *path);
}

static int serve(const Options *options, Error *err)
{
    CoordinatorConfig config = coordinator_config_defaults();

    if (option_text(options, OPTION_CONFIG) &&
        !coordinator_config_load(options->arena, option_text(options, OPTION_CONFIG), &config, err))
        return EXIT_WITH_ERROR;
    take_option(options, OPTION_DIR, &config.dir);
    take_option(options, OPTION_LISTEN, &config.listen);
    take_option(options, OPTION_HTTP, &config.http);
    take_option(options, OPTION_ADDRESS, &config.address);
    if (!config.dir || !*config.dir) {
        error_input(err, "the coordinator needs --dir DIR, the folder for its database and keys");
        return EXIT_WITH_ERROR;
    }
    config.db = path_join(options->arena, config.dir, "kfarm.db");
    log_set_style(LOG_DAEMON);
    keep_private(options->arena, config.dir);
    signals_catch();
    allow_many_connections();
    Coordinator *coordinator = coordinator_open(&config, err);
    if (!coordinator)
        return EXIT_WITH_ERROR;
    /* Every turn ends with its commit, so there is nothing more to drain. */
    while (!signals_stop_request())
        if (!coordinator_turn(coordinator, 1, err))
            signals_sleep(RETRY_SECONDS);
    coordinator_close(coordinator);
    log_info("stopped; unfinished runs go on at the next start");
    return EXIT_FINE;
}

const Command command_coordinator = {
    .name = "coordinator",
    .operands = "",
    .summary = "Keep a farm's queue and results. The first start makes DIR/kfarm.db, the keys and DIR/token.",
    .example = "kfarm coordinator --dir /var/lib/kfarm --listen tcp://0.0.0.0:7420",
    .options = "dir listen http address config",
    .run = serve,
};
