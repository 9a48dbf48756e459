/* Opening and closing the file. */
#include "common/base/file.h"
#include "results/store/db_state.h"
#include "results/store/schema.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define PATIENCE_SECONDS 30.0
#define CLOSING_PATIENCE_SECONDS 0.25

enum { LEAST_SQLITE = 3034000 };

bool db_check_library(Error *err)
{
    return sqlite3_libversion_number() >= LEAST_SQLITE ||
           error_system(err,
                        "kfarm needs SQLite 3.34.0 or later, and this host has %s; install a newer libsqlite3, or put "
                        "one first on LD_LIBRARY_PATH",
                        sqlite3_libversion());
}

static bool cannot_open(const Db *db, const char *why, Error *err)
{
    return error_system(err, "cannot open the database %s: %s; name another with --db", db->path, why);
}

/* It will hold users' sources, so it is for its owner alone. SQLite gives the side files the same mode. */
static bool create_file(const Db *db, Error *err)
{
    int fd = open(db->path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    return fd >= 0 ? close(fd) == 0 : cannot_open(db, strerror(errno), err);
}

static bool connect_file(Db *db, bool create, Error *err)
{
    bool in_memory = text_equal(db->path, ":memory:");

    if (!create && !file_exists(db->path))
        return error_input(err, "there is no database %s; `kfarm run` makes one, and --db names another", db->path);
    if (!in_memory && !file_exists(db->path) && !create_file(db, err))
        return false;
    if (sqlite3_open_v2(db->path, &db->sqlite, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL))
        return cannot_open(db,
                           sqlite3_system_errno(db->sqlite) ? strerror(sqlite3_system_errno(db->sqlite))
                                                            : sqlite3_errmsg(db->sqlite),
                           err);
    if (in_memory)
        return true;
    db->real_path = arena_strdup(db->arena, sqlite3_db_filename(db->sqlite, "main"));
    db->log_path = arena_printf(db->arena, "%s-wal", db->real_path);
    sqlite3_busy_handler(db->sqlite, db_keep_waiting, db);
    bool is_readonly = sqlite3_db_readonly(db->sqlite, "main");
    /* Side files that a mere reader made would shut out the owner. */
    if (is_readonly && !file_exists(arena_printf(db->arena, "%s-shm", db->real_path)))
        return db_refuse_readonly(db, err);
    if (schema_stored_format(db) < 0)
        return db_commit(db, err);
    return is_readonly || db_open_lock(db, err);
}

static bool make_ready(Db *db, Error *err)
{
    /* First, since the settings below read the schema, which an old SQLite can parse only once it is migrated. */
    schema_migrate(db);
    if (!db_commit(db, err))
        return false;
    db_execute(db, "PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 67108864; PRAGMA wal_autocheckpoint = 4000");
    /* Debian's build would overwrite each finished task with zeros, and so write it twice. */
    db_execute(db, "PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -16000");
    db_learn_inserts(db);
    return db_commit(db, err);
}

void db_finalize_statements(Db *db)
{
    VEC_FOR_EACH (known, db->prepared)
        sqlite3_finalize(known->statement);
    db->prepared.count = 0;
}

static void disconnect(Db *db)
{
    double patience = db->patience_seconds;

    db_finalize_statements(db);
    /* The last connection to close checkpoints, which may be left to a later one. */
    db->failed = false;
    db->patience_seconds = CLOSING_PATIENCE_SECONDS;
    db_take_write_lock(db);
    if (db->failed)
        sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_close(db->sqlite);
    if (db->lock >= 0)
        close(db->lock);
    db->patience_seconds = patience;
    db->sqlite = NULL;
    db->lock = -1;
    db->failed = db->frozen = false;
}

static bool freeze(Db *db, Error *err)
{
    db_connect_frozen(db);
    if (schema_is_outdated(db) && !db->stays_as_it_is) {
        db_switch_to_copy(db);
        schema_migrate(db);
    }
    bool ok = db_commit(db, err);
    db->frozen = true;
    return ok;
}

/* In the usual way, or else frozen. If neither works, the usual way's error stands, unless the file is to blame. */
static bool connect_for_reading(Db *db, bool create, Error *err)
{
    Error second;

    if (connect_file(db, create, err) && (db->stays_as_it_is || make_ready(db, err)))
        return true;
    if (err->kind != ERROR_SYSTEM || !db->real_path)
        return false;
    db->refusal = *err;
    disconnect(db);
    if (freeze(db, &second))
        return true;
    if (second.kind == ERROR_INPUT)
        *err = second;
    return false;
}

bool db_check_frozen(Db *db, Error *err)
{
    if (!db_frozen_has_changed(db))
        return true;
    disconnect(db);
    if (connect_for_reading(db, false, err))
        return error_system(err, "%s changed while it was read; try again", db->path);
    /* So that a later commit tries again. */
    db->frozen = true;
    db->frozen_stamp = (Hash){0};
    return false;
}

static Db *new_db(const char *path)
{
    Arena *arena = arena_new();
    Db *db = ARENA_NEW(arena, Db);

    *db = (Db){.arena = arena, .path = arena_strdup(arena, path), .lock = -1, .patience_seconds = PATIENCE_SECONDS};
    return db;
}

static Db *if_open(Db *db, bool is_open)
{
    if (!is_open)
        db_close(db);
    return is_open ? db : NULL;
}

Db *db_open(const char *path, bool create, Error *err)
{
    Db *db = new_db(path);

    return if_open(db, db_check_library(err) && connect_file(db, create, err) && make_ready(db, err));
}

Db *db_open_for_reading(const char *path, bool create, Error *err)
{
    Db *db = new_db(path);

    return if_open(db, db_check_library(err) && connect_for_reading(db, create, err));
}

Db *db_open_as_it_is(const char *path, Error *err)
{
    Db *db = new_db(path);

    db->stays_as_it_is = true;
    return if_open(db, db_check_library(err) && connect_for_reading(db, false, err));
}

void db_close(Db *db)
{
    if (!db)
        return;
    disconnect(db);
    arena_free(db->arena);
}
