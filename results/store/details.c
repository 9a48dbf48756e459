#include "results/store/details.h"

#include "results/store/columns.h"

json_t *details_results(Db *db, int64_t run, int64_t limit, RowForm form)
{
    return db_list(db, form, 0,
                   "SELECT position, suite, \"case\", rival, params, flags, passes, backend, arch, variant, baseline, "
                   "toolchain, status, expected, " RESOURCE_COLUMNS
                   "resources_from, time_us, baseline_time_us, time_from, rates "
                   "FROM result WHERE run = ? ORDER BY position LIMIT ?",
                   "ii", run, limit);
}

json_t *details_result(Db *db, int64_t run, int64_t position)
{
    return db_row(db, "SELECT * FROM result WHERE run = ? AND position = ?", "ii", run, position);
}

json_t *details_sources(Db *db, int64_t run, const char *suite)
{
    return db_rows(db, "SELECT path, hash FROM source WHERE run = ? AND suite = ?", "is", run, suite);
}

json_t *details_text(Db *db, const char *hash, int64_t most_bytes)
{
    return db_row(db,
                  "SELECT iif(length(bytes) <= ?, bytes, NULL) AS text, length(bytes) AS bytes FROM artefact "
                  "WHERE hash = ?",
                  "is", most_bytes, hash);
}

int64_t details_finals(Db *db, int64_t search)
{
    return db_number(db,
                     "SELECT max(id) FROM run WHERE id > ?1 AND kind = 'finals' AND label = 'finals of ' || ?1 AND "
                     "state = 'finished' AND started_at >= (SELECT max(finished_at) FROM result WHERE run = ?1)",
                     "i", search);
}
