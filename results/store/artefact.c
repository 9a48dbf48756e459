#include "results/store/artefact.h"

#include "results/store/db_state.h"

int64_t artefact_read(Db *db, const char *hash, int64_t offset, void *bytes, size_t size)
{
    sqlite3_blob *blob = NULL;
    int64_t length = -1;

    /* In one snapshot, since a prune renumbers the rows. */
    db_begin_reading(db);
    int64_t row = db_number(db, "SELECT rowid FROM artefact WHERE hash = ?", "s", hash);
    if (row && sqlite3_blob_open(db->sqlite, "main", "artefact", "bytes", row, 0, &blob) == SQLITE_OK)
        length = sqlite3_blob_bytes(blob);
    if (offset < 0 || offset > length || size > (size_t)(length - offset) ||
        (size && sqlite3_blob_read(blob, bytes, (int)size, (int)offset) != SQLITE_OK))
        length = -1;
    sqlite3_blob_close(blob);
    db_end_reading(db);
    return length;
}
