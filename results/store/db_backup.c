/* A backup is written as a draft beside its place, and renamed when it is whole. Its writer holds a lock on the draft,
 * so one that nobody holds was left by a process that was killed. */
#include "common/base/path.h"
#include "common/base/signals.h"
#include "results/store/db_state.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define DRAFT_MARK ".kfarm-draft-"

enum { PAGES_AT_ONCE = 1024 };

static void remove_left_drafts(Arena *arena, const char *folder)
{
    Strings drafts = path_glob(arena, folder, DRAFT_MARK "??????");

    VEC_FOR_EACH (draft, drafts) {
        int fd = open(*draft, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
        if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
            unlink(*draft);
        if (fd >= 0)
            close(fd);
    }
}

/* From one snapshot, in steps between which a signal can end it. Gives SQLite's code. */
static int copy_pages(Db *db, const char *draft)
{
    sqlite3 *target = NULL;
    int code = sqlite3_open_v2(draft, &target, SQLITE_OPEN_READWRITE, "unix-none");

    db_begin_reading(db);
    db_number(db, "PRAGMA user_version", "");
    sqlite3_exec(target, "PRAGMA journal_mode = OFF", NULL, NULL, NULL);
    sqlite3_backup *backup = code == SQLITE_OK ? sqlite3_backup_init(target, "main", db->sqlite, "main") : NULL;
    code = backup ? SQLITE_OK : sqlite3_errcode(target);
    while (backup && code == SQLITE_OK)
        code = signals_stop_request() ? SQLITE_INTERRUPT : sqlite3_backup_step(backup, PAGES_AT_ONCE);
    sqlite3_backup_finish(backup);
    sqlite3_close(target);
    db_end_reading(db);
    return code;
}

static bool write_copy(Db *db, const char *copy, Error *err)
{
    const char *folder = path_folder(db->arena, copy);
    char *draft = path_join(db->arena, folder, DRAFT_MARK "XXXXXX");

    remove_left_drafts(db->arena, folder);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return error_system(err, "cannot write %s: %s", copy, strerror(errno));
    flock(fd, LOCK_EX);
    int code = copy_pages(db, draft);
    bool ok = (code == SQLITE_DONE || error_system(err, "cannot write %s: %s", copy, sqlite3_errstr(code))) &&
              db_commit(db, err) &&
              (rename(draft, copy) == 0 || error_system(err, "cannot write %s: %s", copy, strerror(errno)));
    if (!ok)
        unlink(draft);
    close(fd);
    return ok;
}

bool db_backup(const char *path, const char *copy, Error *err)
{
    if (access(copy, F_OK) == 0)
        return error_input(err, "%s exists, and a backup replaces nothing; name a new file", copy);
    Db *db = db_open_as_it_is(path, err);
    bool ok = db && write_copy(db, copy, err);
    db_close(db);
    return ok;
}
