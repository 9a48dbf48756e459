#include "results/store/schema.h"

#include "common/net/url.h"
#include "results/store/db_state.h"
#include "results/store/long_names.h"

enum { APPLICATION_ID = 0x6b66726d, OLDEST_FORMAT = 2 };

int64_t schema_stored_format(Db *db)
{
    /* In one snapshot, since another process may be making the file. */
    db_begin_reading(db);
    int64_t format = db_number(db, "PRAGMA user_version", "");
    bool ours = db_number(db, "PRAGMA application_id", "") == APPLICATION_ID;

    if (!db->failed && (format < 0 || (!ours && db_number(db, "SELECT count(*) FROM sqlite_master", ""))))
        db_check(db, SQLITE_NOTADB);
    db_end_reading(db);
    if (!db->failed && format > SCHEMA_FORMAT)
        db->failed = !error_input(&db->failure,
                                  "%s has format %lld, from a newer kfarm; this one reads up to format "
                                  "%d, and has left it untouched",
                                  db->path, (long long)format, SCHEMA_FORMAT);
    if (!db->failed && format > 0 && format < OLDEST_FORMAT)
        db->failed =
            !error_input(&db->failure, "%s has format %lld, which no release of kfarm wrote; name another with --db",
                         db->path, (long long)format);
    return db->failed ? -1 : format;
}

/* SQLite before 3.35 cannot parse two triggers of format 2. It then reads no part of the schema unless told to skip
 * what it cannot parse, and has no DROP for what it skipped. */
static void drop_triggers_of_format_2(Db *db)
{
    db_execute(db, "PRAGMA writable_schema = ON;"
                   "DROP TRIGGER IF EXISTS enter_result; DROP TRIGGER IF EXISTS amend_series;"
                   "DELETE FROM sqlite_master WHERE type = 'trigger' AND name IN ('enter_result', 'amend_series');"
                   "PRAGMA writable_schema = OFF");
}

/* Format 2 stored a command as it was typed, with any password in its --farm. */
static void drop_passwords_of_format_2(Db *db)
{
    json_t *runs = db_rows(db, "SELECT id, command FROM run WHERE command LIKE '%@%'", "");
    Arena *scratch = arena_new();

    JSON_FOR_EACH (run, runs)
        db_write(db, "UPDATE run SET command = ? WHERE id = ?", "si",
                 url_command_without_passwords(scratch, json_get_string(run, "command")), json_get_int(run, "id"));
    arena_free(scratch);
    json_decref(runs);
}

/* An import shows once it is whole. */
static void make_results_view(Db *db)
{
    Text sql = {0};

    text_add(&sql, "DROP VIEW IF EXISTS results; CREATE VIEW results AS\n"
                   "SELECT run, (SELECT label FROM run WHERE run.id = result.run) AS label");
    for (ResultField field = 0; field < RESULT_FIELD_COUNT; field++)
        text_printf(&sql, ", result.\"%s\" AS %s", result_fields[field].key, result_fields[field].name);
    text_add(&sql, "\nFROM result WHERE run NOT IN (SELECT id FROM run WHERE finished_at IS NULL AND kind = 'import')");
    db_execute(db, sql.data);
    text_free(&sql);
}

bool schema_is_outdated(Db *db)
{
    int64_t format = schema_stored_format(db);

    return format >= 0 && format < SCHEMA_FORMAT;
}

void schema_migrate(Db *db)
{
    if (!schema_is_outdated(db))
        return;
    db_take_write_lock(db);
    if (schema_stored_format(db) == 0)
        db_execute(db, "PRAGMA journal_mode = WAL");
    db_begin(db);
    /* Asked again under the lock: another process may have been first. */
    if (!schema_is_outdated(db))
        return;
    int64_t format = schema_stored_format(db);
    if (format == OLDEST_FORMAT) {
        drop_triggers_of_format_2(db);
        drop_passwords_of_format_2(db);
        long_names_shorten(db);
    }
    for (const Migration *step = schema_migrations; step->format; step++)
        if (step->format > format)
            db_execute(db, step->sql);
    make_results_view(db);
    for (const char *const *views = schema_views; *views; views++)
        db_execute(db, *views);
    db_execute(db, arena_printf(db->arena, "PRAGMA application_id = %d; PRAGMA user_version = %d", APPLICATION_ID,
                                SCHEMA_FORMAT));
}
