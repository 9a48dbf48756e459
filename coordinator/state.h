/* What the parts of a running coordinator share. They all run in its one thread. */
#ifndef COORDINATOR_STATE_H
#define COORDINATOR_STATE_H

#include "coordinator/coordinator.h"
#include "coordinator/keyring.h"
#include "coordinator/schedule.h"

/* One connection of one agent process. Several processes may share a key, and so a name. */
struct Session {
    Arena *arena;
    Peer peer;
    const char *name, *instance;
    Arena *offer_arena;
    Offer offer;
    int64_t wanted; /* variants, while a pull is open */
    double heard_at;
    uint64_t results;
    bool unreachable;
};

typedef struct {
    Peer peer;
    Text encoded;
} Reply;

typedef struct Slurm Slurm;
typedef struct Server Server;

struct Coordinator {
    Arena *arena;
    CoordinatorConfig config;
    const char *files_folder;
    double now;
    Db *db;
    Keyring *keyring;
    Wire *wire;
    Server *server;
    Slurm *slurm;
    Schedule schedule;
    VEC(Session *) sessions;
    VEC(Reply) replies; /* they leave after the commit, so that what they say is durable */
    size_t reply_bytes;
    int lock;
    double swept_at, complained_at;
    double locked_out_since; /* 0 unless another process holds the database */
    double commit_seconds;   /* how long the last one took */
    uint64_t swept_runs;
    bool more_to_do;
    bool ailing; /* the last write failed, as `ailment` says */
    Error ailment;
};

/* Commits, then sends the replies. After a failed write it starts over from what the database holds; a failed read
 * is only reported. */
bool coordinator_commit(Coordinator *coordinator, Error *err);

/* False, after a short wait, while another process keeps the database locked. Ask before changing anything. */
bool coordinator_may_write(Coordinator *coordinator, Error *err);

#endif
