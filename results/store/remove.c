/* Removing a run that should never have been stored. */
#include "results/store/history.h"
#include "results/store/store.h"

#include <inttypes.h>

static void delete_run(Db *db, int64_t run)
{
    static const char *const deletions[] = {
        "DELETE FROM acceptance WHERE result IN (SELECT id FROM result WHERE run = ?)",
        "DELETE FROM notice WHERE run = ?",
        "DELETE FROM change WHERE run = ?",
        "DELETE FROM night WHERE run = ?",
        "DELETE FROM standing_draft WHERE run = ?",
        "DELETE FROM source WHERE run = ?",
        "DELETE FROM result WHERE run = ?",
        "DELETE FROM run_scope WHERE run = ?",
        "DELETE FROM run WHERE id = ?"};

    history_forget(db, run);
    for (size_t i = 0; i < COUNT_OF(deletions); i++)
        db_write(db, deletions[i], "i", run);
}

bool store_remove_run(Db *db, int64_t run, Error *err)
{
    db_begin(db);
    if (db_number(db,
                  "SELECT 1 FROM run WHERE finished_at IS NULL AND (id = ?1 OR (kind = 'finals' AND label = 'finals of "
                  "' || ?1))",
                  "i", run))
        return error_input(err, "run %" PRId64 " has not ended; `kfarm cancel` ends it", run);
    if (db_number(db, "SELECT 1 FROM standing_result CROSS JOIN result ON result.id = result WHERE run = ?", "i", run))
        return error_input(err, "run %" PRId64 " cannot be removed: later nights are judged against it", run);
    json_t *finals = db_rows(db, "SELECT id FROM run WHERE kind = 'finals' AND label = 'finals of ' || ?", "i", run);
    JSON_FOR_EACH (row, finals)
        delete_run(db, json_get_int(row, "id"));
    json_decref(finals);
    delete_run(db, run);
    return true;
}
