#include "workflows/runs/local.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/base/path.h"
#include "common/base/process.h"
#include "common/base/signals.h"
#include "workflows/runs/pin.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* With one agent there is nobody to hand a job to, so a lease need hardly ever end, and a job waits only for a GPU that
 * another program has. */
#define LEASE_SECONDS 3600.0
#define WAIT_SECONDS 60.0
#define STOP_SECONDS 15.0

struct LocalFarm {
    Arena *arena;
    const char *folder;
    Coordinator *coordinator;
    pid_t agent;
    int last_words; /* the agent writes its error here, so that this command can report it as its own */
};

static Strings agent_command(Arena *arena, const RunRequest *request, Recipes pinned, const char *join)
{
    const char *fixed[] = {"kfarm", "agent", "--private", "--join", join, "--on", device_choice_names[request->on]};
    Strings argv = {0};

    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        VEC_PUSH(arena, argv, fixed[i]);
    VEC_FOR_EACH (toolchain, request->toolchains)
        if (!pin_find(pinned, *toolchain))
            VEC_PUSH(arena, argv, arena_printf(arena, "--toolchain=%s", *toolchain));
    VEC_FOR_EACH (tag, request->tags)
        VEC_PUSH(arena, argv, arena_printf(arena, "--tag=%s", *tag));
    if (request->workers)
        VEC_PUSH(arena, argv, arena_printf(arena, "--jobs=%u", request->workers));
    if (request->config)
        VEC_PUSH(arena, argv, arena_printf(arena, "--config=%s", request->config));
    VEC_PUSH(arena, argv, NULL);
    return argv;
}

static bool start_agent(LocalFarm *farm, const RunRequest *request, Error *err)
{
    const char *join = path_join(farm->arena, farm->folder, "join.yaml");
    Text contents = {0};
    Recipes pinned;
    bool ok = pin_read_names(request, &pinned, err) && coordinator_invite(farm->coordinator, "local", &contents, err) &&
              file_write(join, contents.data, contents.length, FILE_SECRET, err);

    text_free(&contents);
    if (!ok)
        return false;
    farm->last_words = memfd_create("last-words", MFD_CLOEXEC);
    farm->agent = process_start(&(ProcessSpec){.program = PROCESS_SELF,
                                               .argv = agent_command(farm->arena, request, pinned, join).items,
                                               .channel = MAX(farm->last_words, 0),
                                               .own_group = true,
                                               .orphan_signal = SIGINT},
                                err);
    return farm->agent > 0;
}

static bool check_agent(LocalFarm *farm, Error *err)
{
    int status = 0;

    if (farm->agent <= 0 || waitpid(farm->agent, &status, WNOHANG) != farm->agent)
        return true;
    farm->agent = 0;
    return pread(farm->last_words, err, sizeof *err, 0) != sizeof *err &&
           error_system(err, "the local agent %s", process_describe_end(status).text);
}

LocalFarm *local_start(const RunRequest *request, Error *err)
{
    Arena *arena = arena_new();
    LocalFarm *farm = ARENA_NEW(arena, LocalFarm);

    log_set_style(LOG_QUIET);
    *farm = (LocalFarm){.arena = arena, .folder = folder_make_temporary(arena, err), .last_words = -1};
    CoordinatorConfig config = {.dir = farm->folder,
                                .db = request->place.db,
                                .listen = arena_printf(arena, "ipc://@kfarm-%.24s", hash_random().hex),
                                .lease_seconds = LEASE_SECONDS,
                                .wait_seconds = WAIT_SECONDS,
                                .is_private = true};
    bool ok = farm->folder && (farm->coordinator = coordinator_open(&config, err)) && start_agent(farm, request, err);
    while (ok && !coordinator_has_agents(farm->coordinator))
        ok = coordinator_turn(farm->coordinator, 0.02, err) && check_agent(farm, err) &&
             (!signals_stop_request() || error_system(err, "interrupted"));
    if (ok)
        return farm;
    local_stop(farm);
    return NULL;
}

static void stop_agent(pid_t agent)
{
    double deadline = clock_seconds() + STOP_SECONDS;

    kill(agent, SIGINT);
    kill(agent, SIGCONT);
    while (waitpid(agent, NULL, WNOHANG) == 0) {
        if (clock_seconds() > deadline)
            kill(agent, SIGKILL);
        usleep(1000);
    }
}

void local_stop(LocalFarm *farm)
{
    if (!farm)
        return;
    if (farm->agent > 0)
        stop_agent(farm->agent);
    if (farm->last_words >= 0)
        close(farm->last_words);
    coordinator_close(farm->coordinator);
    folder_remove(farm->folder);
    arena_free(farm->arena);
}

Coordinator *local_coordinator(const LocalFarm *farm)
{
    return farm->coordinator;
}

bool local_serve(LocalFarm *farm, double seconds, Error *err)
{
    double end = clock_seconds() + seconds;

    do {
        if (!coordinator_turn(farm->coordinator, end - clock_seconds(), err) || !check_agent(farm, err))
            return false;
    } while (clock_seconds() < end && coordinator_has_runs(farm->coordinator));
    return true;
}
