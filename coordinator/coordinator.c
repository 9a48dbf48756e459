#include "coordinator/coordinator.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/path.h"
#include "common/net/blobs.h"
#include "coordinator/server.h"
#include "coordinator/sessions.h"
#include "coordinator/slurm/slurm.h"
#include "coordinator/waiting.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* One commit serves all the messages of a turn; these bound how long the first of them waits. */
enum { TURN_MESSAGES = 2000, TURN_REPLY_BYTES = 32 << 20, SHORT_TURN_MESSAGES = 64 };

#define SWEEP_SECONDS 0.25
#define LOCK_PROBE_SECONDS 0.1
#define LOCK_PATIENCE_SECONDS 1.0
#define COMPLAINT_SECONDS 10.0
#define ABANDONED_SECONDS 3600.0 /* a submission that nobody adds to */

/* At most so often, since whoever causes it may never stop. */
static bool may_complain(Coordinator *coordinator)
{
    if (coordinator->complained_at && clock_seconds() - coordinator->complained_at < COMPLAINT_SECONDS)
        return false;
    coordinator->complained_at = clock_seconds();
    return !coordinator->config.is_private;
}

static bool admit(void *context, const Key *key, const char *address)
{
    Coordinator *coordinator = context;

    keyring_refresh(coordinator->keyring);
    if (keyring_agent(coordinator->keyring, key))
        return true;
    if (may_complain(coordinator))
        log_warning("refused a connection from %s: its key %.12s... is not invited", address, key->hex);
    return false;
}

/* After a failure, memory may differ from the database, and replies may be false: all starts over. */
static bool commit_turn(Coordinator *coordinator, Error *err)
{
    double start = clock_seconds();
    bool wrote = db_is_writing(coordinator->db), ok = db_commit(coordinator->db, err);

    coordinator->commit_seconds = clock_seconds() - start;
    sessions_flush(coordinator, ok);
    coordinator->ailing = !ok || (coordinator->ailing && !wrote);
    if (ok)
        return true;
    coordinator->ailment = *err;
    if (may_complain(coordinator))
        log_warning("%s", err->text);
    sessions_clear(coordinator);
    schedule_clear(&coordinator->schedule);
    if (coordinator->wire)
        schedule_load(&coordinator->schedule, coordinator->now, coordinator->config.lease_seconds);
    return false;
}

bool coordinator_commit(Coordinator *coordinator, Error *err)
{
    /* After a failed write, the reads that rebuild the schedule may be what failed. */
    if (db_is_writing(coordinator->db) || (coordinator->ailing && !coordinator->locked_out_since))
        return commit_turn(coordinator, err);
    bool ok = db_commit(coordinator->db, err);
    if (!ok && may_complain(coordinator))
        log_warning("%s", err->text);
    return ok;
}

bool coordinator_may_write(Coordinator *coordinator, Error *err)
{
    double since = coordinator->locked_out_since ? coordinator->locked_out_since : clock_seconds();

    /* A command has nobody else to answer, so its write does the waiting. */
    if (!coordinator->config.http || db_await_unlocked(coordinator->db, LOCK_PROBE_SECONDS, err)) {
        coordinator->ailing &= !coordinator->locked_out_since;
        coordinator->locked_out_since = 0;
        return true;
    }
    coordinator->locked_out_since = since;
    if (clock_seconds() - since < LOCK_PATIENCE_SECONDS)
        return false;
    coordinator->ailing = true;
    coordinator->ailment = *err;
    if (may_complain(coordinator))
        log_warning("%s; the farm waits", err->text);
    return false;
}

/* If a turn took all that waits, the agents and the coordinator would take turns at being idle. So it ends early, as
 * soon as it has been long enough to be worth its commit. */
static bool is_turn_full(const Coordinator *coordinator, int messages)
{
    return messages >= TURN_MESSAGES || coordinator->reply_bytes >= TURN_REPLY_BYTES ||
           (messages >= SHORT_TURN_MESSAGES && clock_seconds() - coordinator->now > 2 * coordinator->commit_seconds);
}

static void receive_messages(Coordinator *coordinator)
{
    Message message;
    Peer peer;

    for (int count = 0; !is_turn_full(coordinator, count); count++) {
        WireEvent event = wire_receive(coordinator->wire, &peer, &message);
        if (event == WIRE_NOTHING)
            return;
        if (event == WIRE_MALFORMED) {
            sessions_receive_malformed(coordinator, &peer);
            continue;
        }
        sessions_receive(coordinator, &peer, &message);
        message_clear(&message);
    }
}

/* Only after the commit that ended them. */
static void remove_ended_runs_files(Coordinator *coordinator)
{
    Arena *scratch = arena_new();
    Strings folders = path_glob(scratch, coordinator->schedule.runs_folder, "*");

    VEC_FOR_EACH (folder, folders)
        if (!schedule_find_run(&coordinator->schedule, strtoll(path_name(*folder), NULL, 10)))
            folder_remove(*folder);
    blobs_trim(coordinator->files_folder, (uint64_t)(coordinator->config.files_limit_gb * 1e9));
    coordinator->swept_runs = coordinator->schedule.ended_runs;
    arena_free(scratch);
}

static void sweep(Coordinator *coordinator)
{
    coordinator->swept_at = coordinator->now;
    schedule_read_stops(&coordinator->schedule);
    VEC_FOR_EACH (run, coordinator->schedule.runs) {
        bool awaits_jobs =
            (*run)->state == RUN_OPEN || ((*run)->is_search && (*run)->counts.done == (*run)->counts.total);
        if (!awaits_jobs)
            (*run)->touched_at = coordinator->now;
        if (coordinator->now - (*run)->touched_at > ABANDONED_SECONDS)
            schedule_stop_run(&coordinator->schedule, *run, false, "its submission was never completed");
        VEC_FOR_EACH (queue, (*run)->queues)
            waiting_watch(coordinator, *queue);
    }
    if (coordinator->slurm)
        slurm_advance(coordinator->slurm, coordinator);
}

/* Time in which this process was stopped or stuck is not the agents' silence. */
static void set_clock(Coordinator *coordinator, double expected_seconds)
{
    double now = clock_seconds(), lost = now - coordinator->now - expected_seconds;

    coordinator->now = now;
    if (lost < coordinator->config.lease_seconds / 4)
        return;
    VEC_FOR_EACH (session, coordinator->sessions)
        (*session)->heard_at += lost;
    VEC_FOR_EACH (lease, coordinator->schedule.leases)
        lease->expires_at += lost;
    VEC_FOR_EACH (run, coordinator->schedule.runs)
        VEC_FOR_EACH (queue, (*run)->queues)
            (*queue)->unserved_since = 0;
}

bool coordinator_turn(Coordinator *coordinator, double seconds, Error *err)
{
    struct pollfd http = {.fd = coordinator->server ? server_fd(coordinator->server) : -1, .events = POLLIN};

    seconds = coordinator->more_to_do && !coordinator->ailing ? 0 : fmin(seconds, SWEEP_SECONDS);
    if (coordinator->server)
        seconds = fmin(seconds, server_due_seconds(coordinator->server));
    wire_wait(coordinator->wire, &http, coordinator->server != NULL, seconds);
    set_clock(coordinator, seconds);
    if (coordinator->server)
        server_serve(coordinator->server);
    /* A page's failed read ends here. While another process holds the database, the agents' messages wait. */
    if (!coordinator_commit(coordinator, err))
        return false;
    if (!coordinator_may_write(coordinator, err))
        return true;
    keyring_refresh(coordinator->keyring);
    receive_messages(coordinator);
    if (coordinator->now - coordinator->swept_at >= SWEEP_SECONDS)
        sweep(coordinator);
    sessions_expire(coordinator);
    coordinator->more_to_do = schedule_settle(&coordinator->schedule);
    sessions_dispatch(coordinator);
    if (!commit_turn(coordinator, err))
        return false;
    if (coordinator->swept_runs != coordinator->schedule.ended_runs)
        remove_ended_runs_files(coordinator);
    return true;
}

bool coordinator_invite(Coordinator *coordinator, const char *name, Text *join_file, Error *err)
{
    return keyring_invite(coordinator->keyring, name, NULL, join_file, err);
}

static bool lock_folder(Coordinator *coordinator, Error *err)
{
    const char *path = path_join(coordinator->arena, coordinator->config.dir, "coordinator.lock");

    coordinator->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (coordinator->lock >= 0 && flock(coordinator->lock, LOCK_EX | LOCK_NB) == 0)
        return true;
    return errno == EWOULDBLOCK ? error_system(err, "another coordinator is running in %s", coordinator->config.dir)
                                : error_system(err, "cannot lock %s: %s", path, strerror(errno));
}

/* Nobody can connect to "any address", so join files name this host instead. */
static const char *public_endpoint(Coordinator *coordinator)
{
    const char *bound = wire_endpoint(coordinator->wire);
    char host[256] = "";

    if (coordinator->config.address)
        return coordinator->config.address;
    if (!text_starts_with(bound, "tcp://0.0.0.0:") && !text_starts_with(bound, "tcp://[::]:"))
        return bound;
    gethostname(host, sizeof host - 1);
    return arena_printf(coordinator->arena, "tcp://%s%s", host, strrchr(bound, ':'));
}

static bool start_serving(Coordinator *coordinator, Error *err)
{
    const CoordinatorConfig *config = &coordinator->config;

    coordinator->files_folder = path_join(coordinator->arena, config->dir, "files");
    coordinator->schedule.runs_folder = path_join(coordinator->arena, config->dir, "runs");
    coordinator->wire = wire_listen(config->listen, keyring_secret_key(coordinator->keyring), admit, coordinator, err);
    if (!coordinator->wire || !folder_make(coordinator->files_folder, err) ||
        !keyring_save_address(coordinator->keyring, public_endpoint(coordinator), err) ||
        (config->slurm.max_agents && !(coordinator->slurm = slurm_new(coordinator, err))) ||
        (config->http && !(coordinator->server = server_start(coordinator, NULL, err))))
        return false;
    schedule_load(&coordinator->schedule, coordinator->now, config->lease_seconds);
    coordinator->more_to_do = true;
    log_info("agents join at %s; %zu runs are unfinished", wire_endpoint(coordinator->wire),
             coordinator->schedule.runs.count);
    return db_commit(coordinator->db, err);
}

Coordinator *coordinator_open(const CoordinatorConfig *config, Error *err)
{
    Arena *arena = arena_new();
    Coordinator *coordinator = ARENA_NEW(arena, Coordinator);

    *coordinator = (Coordinator){.arena = arena, .config = *config, .lock = -1, .now = clock_seconds()};
    if (!config->listen || ((coordinator->keyring = keyring_open(config->dir, err)) && lock_folder(coordinator, err)))
        coordinator->db = (config->listen ? db_open : db_open_for_reading)(config->db, !config->db_must_exist, err);
    if (coordinator->db && config->http)
        db_set_patience(coordinator->db, LOCK_PATIENCE_SECONDS);
    coordinator->schedule = (Schedule){.db = coordinator->db, .is_private = config->is_private};
    if (coordinator->db && (!config->listen || start_serving(coordinator, err)))
        return coordinator;
    coordinator_close(coordinator);
    return NULL;
}

void coordinator_close(Coordinator *coordinator)
{
    if (!coordinator)
        return;
    server_stop(coordinator->server);
    slurm_free(coordinator->slurm);
    sessions_clear(coordinator);
    schedule_clear(&coordinator->schedule);
    wire_free(coordinator->wire, 0);
    db_close(coordinator->db);
    keyring_free(coordinator->keyring);
    if (coordinator->lock >= 0)
        close(coordinator->lock);
    arena_free(coordinator->arena);
}

bool coordinator_has_agents(const Coordinator *coordinator)
{
    return coordinator->sessions.count > 0;
}

bool coordinator_has_runs(const Coordinator *coordinator)
{
    return coordinator->schedule.runs.count > 0;
}
