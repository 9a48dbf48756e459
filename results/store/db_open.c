/* Opening the file, and bringing it to the current format. */
#include "common/base/file.h"
#include "results/store/db_state.h"
#include "results/store/schema.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { BUSY_MS = 30000 };

static bool connect_file(Db *db, bool create, Error *err)
{
    bool in_memory = strcmp(db->path, ":memory:") == 0;

    if (!create && !file_exists(db->path))
        return error_input(err, "there is no database %s; `kfarm run` makes one, and --db names another", db->path);
    if (sqlite3_open_v2(db->path, &db->sqlite,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (create ? SQLITE_OPEN_CREATE : 0), NULL))
        return error_system(err, "cannot open the database %s: %s; name another with --db", db->path,
                            sqlite3_system_errno(db->sqlite) ? strerror(sqlite3_system_errno(db->sqlite))
                                                             : sqlite3_errmsg(db->sqlite));
    sqlite3_busy_timeout(db->sqlite, BUSY_MS);
    int64_t format = schema_stored_format(db);
    if (format >= 0 && !in_memory) {
        /* Beside the real file, so that every name for it leads to one lock. */
        db->lock = open(arena_printf(db->arena, "%s.lock", sqlite3_db_filename(db->sqlite, "main")),
                        O_RDWR | O_CREAT | O_CLOEXEC, 0666);
        if (db->lock < 0 && !sqlite3_db_readonly(db->sqlite, "main"))
            return error_system(err, "cannot make %s.lock: %s", db->path, strerror(errno));
    }
    return format >= 0 || db_commit(db, err);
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

Db *db_open_as_it_is(const char *path, bool create, Error *err)
{
    Arena *arena = arena_new();
    Db *db = ARENA_NEW(arena, Db);

    *db = (Db){.arena = arena, .path = arena_strdup(arena, path), .lock = -1};
    if (connect_file(db, create, err))
        return db;
    db_close(db);
    return NULL;
}

Db *db_open(const char *path, bool create, Error *err)
{
    Db *db = db_open_as_it_is(path, create, err);

    if (!db || make_ready(db, err))
        return db;
    db_close(db);
    return NULL;
}

void db_close(Db *db)
{
    if (!db)
        return;
    VEC_FOR_EACH (known, db->prepared)
        sqlite3_finalize(known->statement);
    /* The last connection to close checkpoints. */
    db_take_write_lock(db);
    sqlite3_close(db->sqlite);
    if (db->lock >= 0)
        close(db->lock);
    arena_free(db->arena);
}
