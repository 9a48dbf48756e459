/* An agent's folders. Several agents, on several hosts, may share one cache:
 *   CACHE/store/            compiled code, sources and data, by hash; this is what the size limit trims
 *   CACHE/toolchains/       what is known of each toolchain
 *   CACHE/agents/HOST-N/    one running agent's own, held by a lock; the next to take it inherits the spool
 * A job's files are hard links into the store, so trimming never takes what a job still needs. */
#ifndef AGENT_HOME_H
#define AGENT_HOME_H

#include "common/base/arena.h"
#include "common/base/error.h"
#include "common/base/json.h"

typedef struct {
    const char *store, *toolchains, *own, *jobs, *scratch;
    const char *host;
    const char *instance; /* HOST-N, and a mark of this cache */
    int lock;
    json_t *checked; /* of the store, for blobs_has_intact */
} Home;

bool home_open(Arena *arena, const char *cache, Home *home, Error *err);
void home_close(Home *home);

/* Fails when the disk is all but full. */
bool home_check_room(const Home *home, Error *err);

#endif
