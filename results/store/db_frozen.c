/* Reading a database beside which nothing can be written: on a full disk, or in another user's folder.
 * SQLite's usual way needs FILE-shm. Without it there is no lock either, so a write by somebody else is noticed
 * afterwards, by the files' sizes and times. */
#include "common/base/file.h"
#include "results/store/db_state.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/stat.h>

static void add_stamp(Text *stamp, const char *path)
{
    struct stat file;

    if (stat(path, &file) == 0 && file.st_size > 0)
        text_printf(stamp, "%llu %lld %lld.%ld", (unsigned long long)file.st_ino, (long long)file.st_size,
                    (long long)file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
    text_add(stamp, "\n");
}

static Hash stamp_of(const Db *db)
{
    Text stamp = {0};

    add_stamp(&stamp, db->real_path);
    add_stamp(&stamp, db->log_path);
    Hash hash = hash_string(stamp.data);
    text_free(&stamp);
    return hash;
}

bool db_frozen_has_changed(Db *db)
{
    return !text_equal(stamp_of(db).hex, db->frozen_stamp.hex);
}

/* A log holds commits that the file lacks. SQLite indexes it in memory if told that nobody else is there. */
void db_connect_frozen(Db *db)
{
    Text uri = {0};

    text_add(&uri, "file:");
    for (const unsigned char *c = (const unsigned char *)db->real_path; *c; c++)
        text_printf(&uri, isalnum(*c) || *c == '/' ? "%c" : "%%%02X", *c);
    text_add(&uri, file_exists(db->log_path) ? "?vfs=unix-none" : "?immutable=1");
    db->frozen_stamp = stamp_of(db);
    if (db_check(db, sqlite3_open_v2(uri.data, &db->sqlite,
                                     SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL)))
        sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    db_execute(db, "PRAGMA locking_mode = EXCLUSIVE");
    text_free(&uri);
}

/* SQLite keeps a nameless database in memory up to its cache's size, and the rest in $TMPDIR. */
void db_switch_to_copy(Db *db)
{
    sqlite3 *original = db->sqlite;

    db_finalize_statements(db);
    db_check(db, sqlite3_open_v2("", &db->sqlite, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL));
    db_execute(db, "PRAGMA cache_size = -262144");
    sqlite3_backup *backup = db->failed ? NULL : sqlite3_backup_init(db->sqlite, "main", original, "main");
    db_check(db, backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(db->sqlite));
    sqlite3_backup_finish(backup);
    sqlite3_close(original);
}
