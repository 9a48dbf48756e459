#include "results/store/prune.h"

#include "common/base/embed.h"

EMBED_FILE(choose_sql, "results/store/prune.sql");

json_t *prune_choose(Db *db, int64_t days, Error *err)
{
    db_write(db,
             "CREATE TEMP TABLE old_run AS SELECT id FROM run "
             "WHERE finished_at <= strftime('%Y-%m-%dT%H:%M:%SZ', 'now', -? || ' days')",
             "i", days);
    db_write_script(db, choose_sql);
    json_t *chosen = db_row(db,
                            "SELECT (SELECT count(*) FROM old_run) AS runs, (SELECT count(*) FROM old_samples) AS "
                            "samples, count(*) AS artefacts, coalesce(sum(length(bytes)), 0) AS artefact_bytes "
                            "FROM artefact WHERE hash IN old_artefact",
                            "");
    if (db_commit(db, err))
        return chosen;
    json_decref(chosen);
    return NULL;
}

/* A commit for each run keeps the log small, on a disk that may be nearly full. */
static bool remove_samples(Db *db, Error *err)
{
    json_t *runs = db_rows(db, "SELECT id FROM old_run", "");
    bool ok = true;

    for (size_t i = 0; ok && i < json_array_size(runs); i++) {
        db_write(db, "UPDATE result SET samples_us = NULL WHERE id IN (SELECT id FROM old_samples WHERE run = ?)", "i",
                 json_get_int(json_array_get(runs, i), "id"));
        ok = db_commit(db, err);
    }
    json_decref(runs);
    return ok;
}

bool prune_remove(Db *db, Error *err)
{
    db_write(db, "DELETE FROM source WHERE run NOT IN sourced_run", "");
    db_write(db, "DELETE FROM artefact WHERE hash IN old_artefact", "");
    return db_commit(db, err) && remove_samples(db, err) &&
           (db_number(db, "SELECT 1 FROM run WHERE finished_at IS NULL", "") || db_shrink(db, err));
}
