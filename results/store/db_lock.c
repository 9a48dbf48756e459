/* FILE.lock: byte 0 is the write lock, and byte N the claim on run N. No wait here is endless. */
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/signals.h"
#include "results/store/db_state.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WRITE_LOCK_BYTE = 0 };

#define POLL_SECONDS 0.002

/* A wait is mentioned after this long. A process that was asked to stop, or has just waited in vain, waits no longer.
 */
#define SHORT_WAIT_SECONDS 2.0

bool db_open_lock(Db *db, Error *err)
{
    /* Beside the real file, so that every name for it leads to one lock. */
    const char *path = arena_printf(db->arena, "%s.lock", db->real_path);
    struct stat database = {0};

    db->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (db->lock < 0 || stat(db->real_path, &database) != 0)
        return error_system(err, "cannot make %s.lock: %s", db->path, strerror(errno));
    /* Whoever can read it can hold it, so it is for the database's writers alone. Only its owner or root can see to
     * that. */
    mode_t writers = database.st_mode & 0222;
    (void)!fchown(db->lock, geteuid() == 0 ? database.st_uid : (uid_t)-1, database.st_gid);
    fchmod(db->lock, 0600 | writers | writers << 1);
    return true;
}

static bool lock_byte(Db *db, int64_t byte, short type)
{
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};

    return db->lock < 0 || fcntl(db->lock, F_OFD_SETLK, &range) == 0;
}

bool db_refuse_locked(const Db *db, Error *err)
{
    return error_system(
        err, "cannot write %s: another process keeps it locked; `fuser -v %s %s.lock` lists those that have it open",
        db->path, db->path, db->path);
}

/* SQLite's busy handler too, so that its own lock is waited for in the same way. */
int db_keep_waiting(void *context, int tries)
{
    Db *db = context;

    if (tries == 0)
        db->waiting_since = clock_seconds();
    double waited = clock_seconds() - db->waiting_since;
    if (waited >= db->patience_seconds ||
        (waited > SHORT_WAIT_SECONDS && (db->was_locked_out || signals_stop_request()))) {
        db->was_locked_out = true;
        return false;
    }
    if (waited > SHORT_WAIT_SECONDS && db->mentioned_wait != db->waiting_since) {
        log_warning("another process has locked %s; waiting up to %g s", db->path, db->patience_seconds);
        db->mentioned_wait = db->waiting_since;
    }
    signals_sleep(POLL_SECONDS);
    return true;
}

void db_set_patience(Db *db, double seconds)
{
    db->patience_seconds = seconds;
}

void db_take_write_lock(Db *db)
{
    for (int tries = 0; !db->failed && !lock_byte(db, WRITE_LOCK_BYTE, F_WRLCK); tries++) {
        if (errno != EAGAIN && errno != EACCES)
            db->failed = !error_system(&db->failure, "cannot lock %s.lock: %s", db->path, strerror(errno));
        else if (!db_keep_waiting(db, tries))
            db->failed = !db_refuse_locked(db, &db->failure);
    }
}

void db_release_write_lock(Db *db)
{
    lock_byte(db, WRITE_LOCK_BYTE, F_UNLCK);
}

bool db_await_unlocked(Db *db, double seconds, Error *err)
{
    double patience = db->patience_seconds;

    if (db->writing || db->failed || db->frozen)
        return true;
    db->patience_seconds = seconds;
    db_take_write_lock(db);
    bool unlocked =
        !db->failed && sqlite3_exec(db->sqlite, "BEGIN IMMEDIATE; ROLLBACK", NULL, NULL, NULL) != SQLITE_BUSY;
    db_release_write_lock(db);
    db->patience_seconds = patience;
    db->failed = false;
    return unlocked || db_refuse_locked(db, err);
}

bool db_claim_run(Db *db, int64_t run)
{
    return lock_byte(db, run, F_WRLCK);
}
