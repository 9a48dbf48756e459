/* From what a user calls a run to its id. */
#include "results/store/store.h"

#include <inttypes.h>
#include <string.h>

/* An import counts once it is whole. */
#define NAMED_RUNS                                                                                             \
    "FROM run WHERE kind NOT IN ('check', 'finals') AND state <> 'rejected' AND (kind <> 'import' OR state = " \
    "'finished') "
#define OF_COMMIT "AND length(?1) >= 4 AND substr(\"commit\", 1, length(?1)) = ?1"

static int64_t by_id(Db *db, const char *name)
{
    bool is_number = *name && name[strspn(name, "0123456789")] == '\0';

    return is_number ? db_number(db, "SELECT id FROM run WHERE id = ?", "i", (int64_t)strtoll(name, NULL, 10)) : 0;
}

static int64_t by_label(Db *db, const char *name)
{
    return db_number(db, "SELECT max(id) " NAMED_RUNS "AND label = ?", "s", name);
}

/* One commit may be stored both whole and shortened. */
static bool by_commit(Db *db, const char *name, int64_t *run, Error *err)
{
    json_t *clash = db_row(db,
                           "WITH fitting AS (SELECT DISTINCT \"commit\" AS sha " NAMED_RUNS OF_COMMIT ") "
                           "SELECT a.sha AS one, b.sha AS other FROM fitting AS a, fitting AS b "
                           "WHERE a.sha < b.sha AND substr(b.sha, 1, length(a.sha)) <> a.sha AND ?1 NOT IN fitting",
                           "s", name);
    bool ok =
        !clash || error_input(err, "'%.100s' is ambiguous: it starts the commits %.40s and %.40s; give more of it",
                              name, json_get_string(clash, "one"), json_get_string(clash, "other"));

    *run = ok ? db_number(db, "SELECT max(id) " NAMED_RUNS OF_COMMIT, "s", name) : 0;
    json_decref(clash);
    return ok;
}

static bool by_other_name(Db *db, const char *name, int64_t *run, Error *err)
{
    if ((*run = by_label(db, name)))
        return true;
    if (text_equal(name, "latest"))
        *run = db_number(db, "SELECT max(id) " NAMED_RUNS, "");
    else if (text_starts_with(name, "id:"))
        *run = by_id(db, name + strlen("id:"));
    else if (text_starts_with(name, "label:"))
        *run = by_label(db, name + strlen("label:"));
    else
        return by_commit(db, name + (text_starts_with(name, "commit:") ? strlen("commit:") : 0), run, err);
    return true;
}

bool store_name_run(Db *db, const char *name, int64_t *run, Error *err)
{
    int64_t id = by_id(db, name);

    if (!by_other_name(db, name, run, err))
        return false;
    if (id && *run && *run != id) {
        const char *way = by_label(db, name) ? "label" : "commit";
        return error_input(err,
                           "'%s' is ambiguous: it is the id of run %" PRId64 " and the %s of run %" PRId64
                           "; write id:%s or %s:%s",
                           name, id, way, *run, name, way, name);
    }
    *run = id ? id : *run;
    return true;
}

int64_t store_find_run(Db *db, const char *name)
{
    int64_t run = by_id(db, name);
    Error unused;

    return run || by_other_name(db, name, &run, &unused) ? run : 0;
}
