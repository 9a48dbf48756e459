#include "agent/agent.h"

#include "cli/command.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/process.h"
#include "common/base/signals.h"

static bool configure(const Options *options, AgentConfig *config, Error *err)
{
    if ((option_text(options, OPTION_CONFIG) &&
         !agent_config_load(options->arena, option_text(options, OPTION_CONFIG), config, err)) ||
        !option_choice(options, OPTION_ON, device_choice_names, &config->on, err) ||
        !option_count(options, OPTION_JOBS, 1, MAX_AGENT_JOBS, &config->jobs, err) ||
        !option_number(options, OPTION_IDLE_EXIT, 0, 1e9, &config->idle_exit_seconds, err))
        return false;
    if (option_text(options, OPTION_JOIN))
        config->join = option_text(options, OPTION_JOIN);
    Recipes chosen = {0};
    VEC_FOR_EACH (spec, options->values[OPTION_TOOLCHAIN])
        VEC_PUSH(options->arena, chosen, recipes_choose(config->toolchains, *spec));
    config->toolchains = chosen.count ? chosen : config->toolchains;
    VEC_FOR_EACH (tag, options->values[OPTION_TAG])
        VEC_PUSH(options->arena, config->tags, *tag);
    return config->join || error_input(err, "the agent needs --join FILE; `kfarm invite NAME --dir DIR` prints one");
}

static bool check_sandbox(const AgentConfig *config, Error *err)
{
    const char *lack = agent_config_sandbox_lack(config);

    if (lack && config->sandbox && !config->allow_partial_sandbox)
        return error_input(err,
                           "the sandbox is not in force: %s. Turn that on (Landlock needs Linux 5.13, and its name in "
                           "the boot option lsm=), or if you trust all who have the token, put "
                           "`allow_partial_sandbox: true` in a file and name it with --config",
                           lack);
    if (lack)
        log_warning("the sandbox is not in force: %s", lack);
    return true;
}

static int serve(const Options *options, Error *err)
{
    AgentConfig config = agent_config_defaults(options->arena);

    config.is_private = option_text(options, OPTION_PRIVATE) != NULL;
    log_set_style(config.is_private ? LOG_QUIET : LOG_DAEMON);
    signals_catch();
    if (configure(options, &config, err) && check_sandbox(&config, err) && agent_run(&config, err))
        return EXIT_FINE;
    /* The command that started a private agent reports its error; see local.c. */
    return config.is_private && file_write_all(PROCESS_CHANNEL_FD, err, sizeof *err) ? (int)err->kind : EXIT_WITH_ERROR;
}

const Command command_agent = {
    .name = "agent",
    .operands = "",
    .summary = "Take work from a farm's coordinator, and do it on this machine's GPUs and cores.",
    .example = "kfarm agent --join gpu1.yaml --tag lab",
    .options = "join on jobs toolchain tag idle-exit config private",
    .run = serve,
};
