#include "coordinator/slurm/slurm.h"

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/path.h"
#include "common/base/process.h"
#include "coordinator/leases.h"

#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define AGENT_NAME "slurm"
#define COMMAND_SECONDS 120.0
#define LONGEST_PAUSE_SECONDS 1800.0
enum { MAX_OUTPUT_BYTES = 1 << 20 };

/* The agent's command line arrives as the script's arguments, so no shell ever parses it. */
static const char script[] = "#!/bin/sh\nexec \"$@\"\n";

typedef enum { COMMAND_NONE, COMMAND_SQUEUE, COMMAND_SBATCH, COMMAND_SCANCEL } Command;
static const char *const command_names[] = {NULL, "squeue", "sbatch", "scancel"};

struct Slurm {
    Arena *arena;
    const SlurmConfig *config;
    const char *folder, *job_name, *program, *join;
    const char *clusters; /* that sbatch is told to submit to, or NULL */
    Offer offer;

    Command command;
    pid_t pid;
    int output;
    double started_at, list_at, submit_at;

    json_t *allocations; /* by id: {"state", "reason", "joined", "ours"} */
    unsigned failures;   /* in a row */
    char problem[512];
};

static bool write_files(Slurm *slurm, Keyring *keyring, Error *err)
{
    Text join_file = {0};
    Join old;
    /* Agents that wait in Slurm's queue across a restart must find their key still good. */
    bool keep = file_exists(slurm->join) && join_load(slurm->arena, slurm->join, &old, err) &&
                keyring_agent(keyring, (Key[]){wire_keys_of(old.secret_key).public_key});

    if (keep) {
        old.coordinator = keyring_address(keyring);
        join_write(&old, &join_file);
    }
    bool ok = (keep || ((!keyring_has_name(keyring, AGENT_NAME) || keyring_revoke(keyring, AGENT_NAME, err)) &&
                        keyring_invite(keyring, AGENT_NAME, NULL, &join_file, err))) &&
              file_write(slurm->join, join_file.data, join_file.length, FILE_SECRET, err) &&
              file_write(path_join(slurm->arena, slurm->folder, "agent.sh"), script, strlen(script), FILE_PLAIN, err);
    text_free(&join_file);
    return ok;
}

static Offer promised_offer(Arena *arena, const SlurmConfig *config)
{
    Offer offer = {.host = AGENT_NAME, .simulates = true, .tags = config->tags, .takes_pins = true};

    if (config->gpu_arch)
        VEC_PUSH(arena, offer.gpus, (GpuOffer){.name = "GPU", .arch = config->gpu_arch});
    VEC_FOR_EACH (name, config->toolchains)
        VEC_PUSH(arena, offer.toolchains, (ToolchainOffer){.name = *name});
    return offer;
}

/* sbatch takes -M NAMES, --clusters=NAMES or a start of that word, and else its variable. The last counts. */
static const char *find_clusters(Strings args)
{
    const char *clusters = getenv("SBATCH_CLUSTERS");

    for (size_t i = 0; i < args.count; i++) {
        const char *word = args.items[i], *next = i + 1 < args.count ? args.items[i + 1] : NULL;
        size_t length = strcspn(word, "=");
        if (text_starts_with(word, "-M"))
            clusters = word[2] ? word + 2 : next;
        else if (length >= strlen("--cluster") && strncmp(word, "--clusters", length) == 0)
            clusters = word[length] ? word + length + 1 : next;
    }
    return clusters && *clusters ? clusters : NULL;
}

/* A job inherits its submitter's environment. And a login's SQUEUE_ and SCANCEL_ variables would change which jobs
 * are listed and cancelled. */
static void clean_environment(Arena *arena)
{
    Strings names = {0};

    VEC_PUSH(arena, names, "KFARM_TOKEN");
    for (char **entry = environ; *entry; entry++)
        if (text_starts_with(*entry, "SQUEUE_") || text_starts_with(*entry, "SCANCEL_"))
            VEC_PUSH(arena, names, arena_copy(arena, *entry, strcspn(*entry, "=")));
    VEC_FOR_EACH (name, names)
        unsetenv(*name);
}

Slurm *slurm_new(Coordinator *coordinator, Error *err)
{
    Arena *arena = arena_new();
    Slurm *slurm = ARENA_NEW(arena, Slurm);
    const SlurmConfig *config = &coordinator->config.slurm;
    const char *folder = path_join(arena, coordinator->config.dir, "slurm");
    Key key = wire_keys_of(keyring_secret_key(coordinator->keyring)).public_key;

    *slurm = (Slurm){.arena = arena,
                     .config = config,
                     .folder = folder_make(folder, err) ? path_real(arena, folder) : NULL,
                     .job_name = arena_printf(arena, "kfarm-%.8s", key.hex),
                     .program = config->program ? path_join(arena, path_real(arena, "."), config->program)
                                                : path_real(arena, PROCESS_SELF),
                     .clusters = find_clusters(config->sbatch_args),
                     .offer = promised_offer(arena, config),
                     .allocations = json_object()};
    slurm->join = slurm->folder ? path_join(arena, slurm->folder, "join.yaml") : NULL;
    clean_environment(arena);
    if (slurm->folder && write_files(slurm, coordinator->keyring, err))
        return slurm;
    slurm_free(slurm);
    return NULL;
}

void slurm_free(Slurm *slurm)
{
    if (!slurm)
        return;
    if (slurm->command) {
        kill(slurm->pid, SIGKILL);
        process_wait(slurm->pid);
        close(slurm->output);
    }
    json_decref(slurm->allocations);
    arena_free(slurm->arena);
}

static void note_problem(Slurm *slurm, const char *what, const char *detail)
{
    snprintf(slurm->problem, sizeof slurm->problem, "%s: %.*s", what, (int)strcspn(detail, "\n"), detail);
    log_warning("%s", slurm->problem);
}

static void back_off(Slurm *slurm, double now)
{
    slurm->failures++;
    slurm->submit_at =
        now + fmin(ldexp(slurm->config->poll_seconds, (int)MIN(slurm->failures, 20)), LONGEST_PAUSE_SECONDS);
}

static void add_all(Arena *arena, Strings *argv, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(arena, *argv, words[i]);
}

static Strings arguments_of(Arena *arena, const Slurm *slurm, Command command)
{
    const SlurmConfig *config = slurm->config;
    Strings argv = {0};

    VEC_PUSH(arena, argv, command_names[command]);
    if (command == COMMAND_SBATCH) {
        const char *agent[] = {"--parsable",    "--no-requeue", "--job-name",
                               slurm->job_name, "--chdir",      slurm->folder,
                               "--output",      "%j.log",       path_join(arena, slurm->folder, "agent.sh"),
                               slurm->program,  "agent",        "--join",
                               slurm->join,     "--idle-exit",  arena_printf(arena, "%g", config->idle_seconds)};
        add_all(arena, &argv, config->sbatch_args.items, config->sbatch_args.count);
        add_all(arena, &argv, agent, COUNT_OF(agent));
        VEC_FOR_EACH (tag, config->tags)
            add_all(arena, &argv, (const char *[]){"--tag", *tag}, 2);
        add_all(arena, &argv, config->agent_args.items, config->agent_args.count);
    } else {
        const char *ours[] = {"--name", slurm->job_name, "--user", arena_printf(arena, "%u", (unsigned)getuid())};
        add_all(arena, &argv, ours, COUNT_OF(ours));
        if (slurm->clusters)
            add_all(arena, &argv, (const char *[]){"--clusters", slurm->clusters}, 2);
        /* Without --all, squeue leaves out hidden partitions. */
        if (command == COMMAND_SQUEUE)
            add_all(arena, &argv, (const char *[]){"--all", "--noheader", "--format", "%i|%T|%r"}, 4);
        else
            VEC_PUSH(arena, argv, "--state=PENDING");
    }
    VEC_PUSH(arena, argv, NULL);
    return argv;
}

static void start(Slurm *slurm, Command command, double now)
{
    Arena *arena = arena_new();
    const char *program = path_find_program(arena, command_names[command]);
    Error err = {.text = "it is not on PATH"};

    slurm->output = memfd_create("slurm", MFD_CLOEXEC);
    slurm->pid = program && slurm->output > 0
                     ? process_start(&(ProcessSpec){.program = program,
                                                    .argv = arguments_of(arena, slurm, command).items,
                                                    .output = slurm->output,
                                                    .own_group = true},
                                     &err)
                     : -1;
    slurm->command = slurm->pid > 0 ? command : COMMAND_NONE;
    slurm->started_at = now;
    if (!slurm->command) {
        close(slurm->output);
        note_problem(slurm, command_names[command], err.text);
        back_off(slurm, now);
        slurm->list_at = slurm->submit_at;
    }
    arena_free(arena);
}

/* An allocation of ours that ends before its agent has joined counts as a failed submission. */
static void take_listing(Slurm *slurm, char *listing, double now)
{
    json_t *listed = json_object(), *old;
    const char *id;

    for (char *line; (line = strsep(&listing, "\n"));) {
        const char *job = strsep(&line, "|"), *state = strsep(&line, "|");
        if (!line)
            continue;
        old = json_object_get(slurm->allocations, job);
        json_object_set_new(listed, job,
                            json_pack("{sososbsb}", "state", json_text(state), "reason", json_text(line), "joined",
                                      json_get_bool(old, "joined"), "ours", json_get_bool(old, "ours")));
    }
    json_object_foreach (slurm->allocations, id, old) {
        if (!json_object_get(listed, id) && json_get_bool(old, "ours") && !json_get_bool(old, "joined")) {
            Error why;
            error_system(&why, "see %s/%s.log", slurm->folder, id);
            note_problem(slurm, "an allocation ended before its agent joined", why.text);
            back_off(slurm, now);
        }
    }
    json_decref(slurm->allocations);
    slurm->allocations = listed;
}

/* Warnings may come first; the id is the line that starts with a digit, up to a ";cluster". */
static void take_submission(Slurm *slurm, char *output)
{
    for (char *line; (line = strsep(&output, "\n"));) {
        size_t digits = strspn(line, "0123456789");
        if (digits && strchr(";", line[digits])) {
            line[digits] = '\0';
            log_info("submitted the Slurm job %s", line);
            json_object_set_new(slurm->allocations, line,
                                json_pack("{sssssb}", "state", "PENDING", "reason", "None", "ours", true));
        }
    }
}

static size_t count_pending(const Slurm *slurm)
{
    size_t pending = 0;
    const char *id;
    json_t *allocation;

    json_object_foreach (slurm->allocations, id, allocation)
        pending += text_equal(json_get_text(allocation, "state"), "PENDING");
    return pending;
}

static size_t count_waiting_jobs(const Slurm *slurm, const Schedule *schedule)
{
    size_t waiting = 0;
    Offer offer = slurm->offer;

    VEC_FOR_EACH (run, schedule->runs) {
        VEC_FOR_EACH (queue, (*run)->queues) {
            /* With no toolchains in the config, an agent may have any. */
            ToolchainOffer any = {.name = (*queue)->needs.toolchain ? (*queue)->needs.toolchain : ""};
            if (!slurm->offer.toolchains.count) {
                offer.toolchains.items = &any;
                offer.toolchains.count = 1;
            }
            bool wanted = (*run)->state != RUN_OPEN && !(*run)->stop_message && !(*queue)->given_up;
            if (wanted && (leases_are_open(*queue) || (*queue)->unserved_since) &&
                offer_meets(&offer, &(*queue)->needs))
                waiting += (size_t)(*queue)->waiting;
        }
    }
    return waiting;
}

/* Only on a fresh listing: a failed squeue says nothing about how many there are. */
static void decide(Slurm *slurm, const Coordinator *coordinator)
{
    size_t waiting = count_waiting_jobs(slurm, &coordinator->schedule), pending = count_pending(slurm), starting = 0;
    const char *id;
    json_t *allocation;

    json_object_foreach (slurm->allocations, id, allocation)
        starting += !json_get_bool(allocation, "joined");
    if (waiting > starting && pending < slurm->config->max_pending &&
        json_object_size(slurm->allocations) < slurm->config->max_agents && coordinator->now >= slurm->submit_at) {
        start(slurm, COMMAND_SBATCH, coordinator->now);
    } else if (pending && !coordinator->schedule.runs.count) {
        json_object_foreach (slurm->allocations, id, allocation)
            json_set_bool(allocation, "ours", false);
        start(slurm, COMMAND_SCANCEL, coordinator->now);
    }
}

static void finish_command(Slurm *slurm, const Coordinator *coordinator, int status)
{
    char *output = memory_new(MAX_OUTPUT_BYTES + 1, 1);
    Command command = slurm->command;
    bool said_something = pread(slurm->output, output, MAX_OUTPUT_BYTES, 0) > 0;

    close(slurm->output);
    slurm->command = COMMAND_NONE;
    slurm->list_at = coordinator->now + (command == COMMAND_SBATCH && status == 0 ? 0 : slurm->config->poll_seconds);
    if (status != 0) {
        note_problem(slurm, command_names[command], said_something ? output : process_describe_end(status).text);
        if (command == COMMAND_SBATCH)
            back_off(slurm, coordinator->now);
    } else if (command == COMMAND_SBATCH) {
        take_submission(slurm, output);
    } else if (command == COMMAND_SQUEUE) {
        take_listing(slurm, output, coordinator->now);
        decide(slurm, coordinator);
    }
    free(output);
}

void slurm_advance(Slurm *slurm, const Coordinator *coordinator)
{
    int status = 0;

    VEC_FOR_EACH (session, coordinator->sessions) {
        json_t *allocation =
            (*session)->offer.allocation ? json_object_get(slurm->allocations, (*session)->offer.allocation) : NULL;
        if (allocation && !json_get_bool(allocation, "joined")) {
            json_set_bool(allocation, "joined", true);
            slurm->failures = 0;
            slurm->problem[0] = '\0';
        }
    }
    if (slurm->command && coordinator->now - slurm->started_at > COMMAND_SECONDS)
        kill(slurm->pid, SIGKILL);
    if (slurm->command && waitpid(slurm->pid, &status, WNOHANG) == slurm->pid)
        finish_command(slurm, coordinator, status);
    else if (!slurm->command && coordinator->now >= slurm->list_at &&
             (json_object_size(slurm->allocations) || count_waiting_jobs(slurm, &coordinator->schedule)))
        start(slurm, COMMAND_SQUEUE, coordinator->now);
}

json_t *slurm_describe(const Slurm *slurm, double now)
{
    json_t *allocations = json_array(), *allocation;
    const char *id;

    json_object_foreach (slurm->allocations, id, allocation)
        json_array_append_new(allocations,
                              json_pack("{sssOsOsb}", "id", id, "state", json_object_get(allocation, "state"), "reason",
                                        json_object_get(allocation, "reason"), "joined",
                                        json_get_bool(allocation, "joined")));
    return json_pack("{sosisososo}", "allocations", allocations, "max_agents", slurm->config->max_agents, "problem",
                     json_text(*slurm->problem ? slurm->problem : NULL), "next_try_in_seconds",
                     json_figure(slurm->submit_at > now ? ceil(slurm->submit_at - now) : NAN), "offer",
                     record_encode(&offer_record, &slurm->offer));
}
