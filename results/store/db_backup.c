#include "results/store/db_state.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* In one step, and so from one snapshot. Gives SQLite's code. */
static int copy_pages(Db *db, const char *draft)
{
    sqlite3 *target = NULL;
    int code = sqlite3_open_v2(draft, &target, SQLITE_OPEN_READWRITE, NULL);
    sqlite3_backup *backup = code == SQLITE_OK ? sqlite3_backup_init(target, "main", db->sqlite, "main") : NULL;

    code = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(target);
    sqlite3_backup_finish(backup);
    sqlite3_close(target);
    return code;
}

static bool write_copy(Db *db, const char *copy, Error *err)
{
    char *draft = arena_printf(db->arena, "%s.XXXXXX", copy);
    struct stat original;
    int fd = mkostemp(draft, O_CLOEXEC);

    if (fd < 0)
        return error_system(err, "cannot write %s: %s", copy, strerror(errno));
    int code = copy_pages(db, draft);
    if (stat(db->path, &original) == 0)
        fchmod(fd, original.st_mode & 0666);
    bool ok = code == SQLITE_DONE && rename(draft, copy) == 0;
    if (!ok) {
        error_system(err, "cannot write %s: %s", copy, code == SQLITE_DONE ? strerror(errno) : sqlite3_errstr(code));
        unlink(draft);
    }
    close(fd);
    return ok;
}

bool db_backup(const char *path, const char *copy, Error *err)
{
    if (access(copy, F_OK) == 0)
        return error_input(err, "%s exists, and a backup replaces nothing; name a new file", copy);
    Db *db = db_open_as_it_is(path, false, err);
    bool ok = db && write_copy(db, copy, err);
    db_close(db);
    return ok;
}
