/* Transactions and statements. */
#include "results/store/db_state.h"

#include <errno.h>
#include <string.h>

void db_fail(Db *db, const Error *failure)
{
    if (!db->failed)
        db->failure = *failure;
    db->failed = true;
}

bool db_refuse_readonly(const Db *db, Error *err)
{
    return error_system(
        err, "cannot write %s: this user may not write it or its folder; `kfarm backup` makes a copy of your own",
        db->path);
}

bool db_check(Db *db, int code)
{
    int cause = sqlite3_system_errno(db->sqlite);

    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return true;
    if (db->failed)
        return false;
    db->failed = true;
    if (code == SQLITE_FULL || (code == SQLITE_IOERR && (cause == ENOSPC || cause == EDQUOT || cause == EFBIG)))
        return error_system(&db->failure,
                            "cannot write %s: the disk is full; what it holds is intact, so free some "
                            "space and go on",
                            db->path);
    if (code == SQLITE_READONLY)
        return db_refuse_readonly(db, &db->failure);
    if (code == SQLITE_BUSY)
        return db_refuse_locked(db, &db->failure);
    if (code == SQLITE_NOTADB)
        return error_input(&db->failure, "%s is not a kfarm database; name another with --db", db->path);
    return error_system(&db->failure, "the database %s: %s", db->path, sqlite3_errmsg(db->sqlite));
}

bool db_execute(Db *db, const char *sql)
{
    return !db->failed && db_check(db, sqlite3_exec(db->sqlite, sql, NULL, NULL, NULL));
}

void db_begin(Db *db)
{
    if (db->writing)
        return;
    db->writing = true;
    if (db->frozen)
        db_fail(db, &db->refusal);
    db_take_write_lock(db);
    if (db_execute(db, "BEGIN IMMEDIATE"))
        db->was_locked_out = false;
}

bool db_is_writing(const Db *db)
{
    return db->writing;
}

bool db_commit(Db *db, Error *err)
{
    if (db->writing && !db_execute(db, "COMMIT"))
        sqlite3_exec(db->sqlite, "ROLLBACK", NULL, NULL, NULL);
    if (db->writing)
        db_release_write_lock(db);
    bool ok = !db->failed;
    if (!ok)
        *err = db->failure;
    db->writing = db->failed = false;
    return (!db->frozen || db_check_frozen(db, err)) && ok;
}

void db_begin_reading(Db *db)
{
    db_execute(db, "SAVEPOINT reading");
}

/* After a failure too. */
void db_end_reading(Db *db)
{
    sqlite3_exec(db->sqlite, "RELEASE reading", NULL, NULL, NULL);
}

static sqlite3_stmt *prepare(Db *db, const char *sql)
{
    Prepared made = {.sql = sql};

    if (db->failed)
        return NULL;
    VEC_FOR_EACH (known, db->prepared)
        if (known->sql == sql)
            return known->statement;
    if (db_check(db, sqlite3_prepare_v3(db->sqlite, sql, -1, SQLITE_PREPARE_PERSISTENT, &made.statement, NULL)))
        VEC_PUSH(db->arena, db->prepared, made);
    return made.statement;
}

static void bind_json(sqlite3_stmt *statement, int index, const json_t *value, void (*write)(Text *, const json_t *))
{
    Text text = {0};

    write(&text, value);
    sqlite3_bind_text64(statement, index, text.data, text.length, free, SQLITE_UTF8);
}

/* As json_write_plain. A list of reals, such as every result's samples, takes SQLite a fraction of libc's time. */
static void write_column(Text *text, const json_t *value)
{
    bool all_real = json_array_size(value) > 0;
    char digits[32];

    JSON_FOR_EACH (item, value)
        all_real &= json_is_real(item);
    if (!all_real) {
        json_write_plain(text, value);
        return;
    }
    JSON_FOR_EACH (item, value) {
        text_add(text, item_index ? ", " : "[");
        text_add(text, sqlite3_snprintf(sizeof digits, digits, "%!.15g", json_real_value(item)));
    }
    text_add(text, "]");
}

static sqlite3_stmt *prepare_bound(Db *db, const char *sql, const char *types, va_list args)
{
    sqlite3_stmt *statement = prepare(db, sql);

    for (int i = 1; statement && *types; i++, types++) {
        if (*types == 'i') {
            sqlite3_bind_int64(statement, i, va_arg(args, int64_t));
        } else if (*types == 'd') {
            sqlite3_bind_double(statement, i, va_arg(args, double));
        } else if (*types == 's') {
            sqlite3_bind_text(statement, i, va_arg(args, const char *), -1, SQLITE_STATIC);
        } else if (*types == 'j') {
            bind_json(statement, i, va_arg(args, const json_t *), json_write);
        } else {
            const Text *bytes = va_arg(args, const Text *);
            sqlite3_bind_blob64(statement, i, text_string(bytes), bytes->length, SQLITE_STATIC);
        }
    }
    return statement;
}

static bool step(Db *db, sqlite3_stmt *statement)
{
    int code = statement ? sqlite3_step(statement) : SQLITE_DONE;

    return db_check(db, code) && code == SQLITE_ROW;
}

static void finish(sqlite3_stmt *statement)
{
    if (statement) {
        sqlite3_reset(statement);
        sqlite3_clear_bindings(statement);
    }
}

#define PREPARE_WITH_ARGUMENTS(statement)                          \
    va_list args;                                                  \
    va_start(args, types);                                         \
    sqlite3_stmt *statement = prepare_bound(db, sql, types, args); \
    va_end(args)

static json_t *read_rows(Db *db, sqlite3_stmt *statement, RowForm form, int skipped)
{
    Rows rows = rows_start(statement, form, skipped);

    while (step(db, statement))
        rows_add(&rows);
    finish(statement);
    return rows_finish(&rows);
}

json_t *db_rows(Db *db, const char *sql, const char *types, ...)
{
    PREPARE_WITH_ARGUMENTS(statement);
    return read_rows(db, statement, ROWS_AS_VALUES, 0);
}

json_t *db_list(Db *db, RowForm form, int skipped, const char *sql, const char *types, ...)
{
    PREPARE_WITH_ARGUMENTS(statement);
    return read_rows(db, statement, form, skipped);
}

Results db_results(Db *db, Arena *arena, const char *sql, const char *types, ...)
{
    PREPARE_WITH_ARGUMENTS(statement);
    ResultRows rows = {.statement = statement, .arena = arena};

    while (step(db, statement))
        result_rows_add(&rows);
    finish(statement);
    return result_rows_finish(&rows);
}

json_t *db_row(Db *db, const char *sql, const char *types, ...)
{
    PREPARE_WITH_ARGUMENTS(statement);
    Rows rows = rows_start(statement, ROWS_AS_VALUES, 0);

    if (step(db, statement))
        rows_add(&rows);
    finish(statement);
    json_t *list = rows_finish(&rows), *row = json_incref(json_array_get(list, 0));
    json_decref(list);
    return row;
}

int64_t db_number(Db *db, const char *sql, const char *types, ...)
{
    PREPARE_WITH_ARGUMENTS(statement);
    int64_t number = step(db, statement) ? sqlite3_column_int64(statement, 0) : 0;

    finish(statement);
    return number;
}

int64_t db_write(Db *db, const char *sql, const char *types, ...)
{
    db_begin(db);
    PREPARE_WITH_ARGUMENTS(statement);
    step(db, statement);
    finish(statement);
    return db->failed ? 0 : sqlite3_last_insert_rowid(db->sqlite);
}

void db_write_script(Db *db, const char *sql)
{
    db_begin(db);
    db_execute(db, sql);
}

bool db_shrink(Db *db, Error *err)
{
    db_take_write_lock(db);
    /* VACUUM builds a whole copy in the temporary store. */
    db_execute(db, "PRAGMA temp_store = FILE; VACUUM; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA temp_store = MEMORY");
    db_release_write_lock(db);
    return db_commit(db, err);
}

/* The columns that `table` shares with `source` are taken from that, by the clause `from`. */
static Insert learn_insert(Db *db, const char *table, const char *source, const char *from)
{
    json_t *columns = db_rows(db,
                              "SELECT name, type, name IN (SELECT name FROM pragma_table_info(?2)) AS shared "
                              "FROM pragma_table_info(?1) WHERE name <> 'id'",
                              "ss", table, source);
    Strings names = {0}, values = {0};
    Insert insert = {0};

    JSON_FOR_EACH (column, columns) {
        const char *name = arena_strdup(db->arena, json_get_string(column, "name"));
        const char *quoted = arena_printf(db->arena, "\"%s\"", name);
        if (!json_get_int(column, "shared"))
            VEC_PUSH(db->arena, insert.columns, (Column){name, column_type(json_get_text(column, "type"))});
        VEC_PUSH(db->arena, names, quoted);
        VEC_PUSH(db->arena, values, json_get_int(column, "shared") ? quoted : "?");
    }
    insert.sql = arena_printf(db->arena, "INSERT OR IGNORE INTO %s (%s) SELECT %s %s", table,
                              strings_join(db->arena, names, ", "), strings_join(db->arena, values, ", "), from);
    json_decref(columns);
    return insert;
}

static Insert learn_amendment(Db *db)
{
    Strings settings = {0};
    Insert update = {0};

    for (ResultField field = 0; field < RESULT_FIELD_COUNT; field++) {
        const ResultFieldInfo *info = &result_fields[field];
        if (info->role != ROLE_RESOURCE && info->role != ROLE_OUTCOME)
            continue;
        VEC_PUSH(db->arena, update.columns, (Column){info->key, column_type_of_field(field)});
        VEC_PUSH(db->arena, settings, arena_printf(db->arena, "%s = ?", info->key));
    }
    update.sql = arena_printf(db->arena, "UPDATE result SET %s WHERE run = ? AND position = ?",
                              strings_join(db->arena, settings, ", "));
    return update;
}

void db_learn_inserts(Db *db)
{
    db->amendment = learn_amendment(db);
    db->task = learn_insert(db, "task", "", "");
    db->whole_result = learn_insert(db, "result", "", "");
    db->result = learn_insert(db, "result", "task", "FROM task WHERE job = ? AND position = ?");
}

static sqlite3_stmt *prepare_insert(Db *db, const Insert *insert, const json_t *row)
{
    db_begin(db);
    sqlite3_stmt *statement = prepare(db, insert->sql);
    for (int i = 1; statement && (size_t)i <= insert->columns.count; i++) {
        const Column *column = &insert->columns.items[i - 1];
        const json_t *value = json_object_get(row, column->name);
        if (column->type == COLUMN_INTEGER && json_is_integer(value))
            sqlite3_bind_int64(statement, i, json_integer_value(value));
        else if (column->type == COLUMN_REAL && json_is_number(value))
            sqlite3_bind_double(statement, i, json_number_value(value));
        else if (column->type == COLUMN_TEXT && json_is_string(value))
            sqlite3_bind_text(statement, i, json_string_value(value), -1, SQLITE_STATIC);
        else if (column->type == COLUMN_BOOLEAN && json_is_boolean(value))
            sqlite3_bind_int(statement, i, json_is_true(value));
        else if (column->type == COLUMN_JSON && (json_is_object(value) || json_is_array(value)))
            bind_json(statement, i, value, write_column);
    }
    return statement;
}

static void insert_row(Db *db, const Insert *insert, const json_t *row)
{
    sqlite3_stmt *statement = prepare_insert(db, insert, row);

    step(db, statement);
    finish(statement);
}

void db_insert_task(Db *db, const json_t *row)
{
    insert_row(db, &db->task, row);
}

void db_insert_whole_result(Db *db, const json_t *row)
{
    insert_row(db, &db->whole_result, row);
}

/* The statement's last two parameters say where: a job or a run, and a position in it. */
static void write_at(Db *db, const Insert *insert, int64_t owner, int64_t position, const json_t *row)
{
    sqlite3_stmt *statement = prepare_insert(db, insert, row);

    if (statement) {
        sqlite3_bind_int64(statement, (int)insert->columns.count + 1, owner);
        sqlite3_bind_int64(statement, (int)insert->columns.count + 2, position);
    }
    step(db, statement);
    finish(statement);
}

void db_insert_result(Db *db, int64_t job, int64_t position, const json_t *row)
{
    write_at(db, &db->result, job, position, row);
}

void db_amend_result(Db *db, int64_t run, int64_t position, const json_t *row)
{
    write_at(db, &db->amendment, run, position, row);
}
