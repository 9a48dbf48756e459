#include "results/store/searches.h"

void searches_set_settings(Db *db, int64_t run, const json_t *settings)
{
    if (settings)
        db_write(db, "UPDATE run SET search = ? WHERE id = ?", "ji", settings, run);
}

json_t *searches_settings(Db *db, int64_t run)
{
    return db_row(db, "SELECT search FROM run WHERE id = ? AND kind = 'tune'", "i", run);
}

bool searches_reopen(Db *db, int64_t run, bool is_private)
{
    if (!db_number(db, "SELECT 1 FROM run WHERE id = ? AND kind = 'tune' AND finished_at IS NOT NULL", "i", run))
        return false;
    db_write(db, "DELETE FROM result WHERE run = ? AND status = 'not-run'", "i", run);
    db_write(db,
             "UPDATE run SET state = 'open', private = ?, finished_at = NULL, stop = NULL, message = NULL, "
             "total = done - not_run, done = done - not_run, not_run = 0 WHERE id = ?",
             "ii", (int64_t)is_private, run);
    return true;
}

json_t *searches_leaders(Db *db, const json_t *kernel)
{
    return db_rows(db,
                   "SELECT params, flags, passes, backend, sizes, device, toolchain, arch, rival FROM result JOIN ("
                   "SELECT id, row_number() OVER (PARTITION BY sizes, device, toolchain, arch ORDER BY time_us, id) "
                   "AS place FROM result WHERE status = 'pass' AND time_us IS NOT NULL AND "
                   "((suite = ? AND \"case\" = ?) OR (entry = ? AND source_hash = ?))) USING (id) "
                   "WHERE place <= 4 ORDER BY place, id DESC LIMIT 200",
                   "ssss", json_get_string(kernel, "suite"), json_get_string(kernel, "case"),
                   json_get_string(kernel, "entry"), json_get_string(kernel, "source_hash"));
}

json_t *searches_artefact(Db *db, const char *hash)
{
    return db_row(db, "SELECT hex(bytes) AS hex FROM artefact WHERE hash = ?", "s", hash);
}
