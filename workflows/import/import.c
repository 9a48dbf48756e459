#include "workflows/import/import.h"

#include "common/base/date.h"
#include "common/base/file.h"
#include "common/base/path.h"
#include "workflows/import/inputs.h"
#include "workflows/runs/git.h"
#include "workflows/runs/submit.h"

enum { BATCH_BYTES = 1 << 20 };

/* Today's checkout says nothing of a build of another day, or of a file that says what it measured. */
static int64_t create_run(Client *client, const ImportRequest *request, const json_t *found, Error *err)
{
    const struct {
        const char *field, *text;
    } given[] = {{"label", request->label}, {"commit", request->commit}, {"branch", request->branch}};
    const char *first = request->files.items[0];
    const char *folder = folder_exists(first) ? first : path_folder(request->arena, first);
    json_t *fields =
        json_pack("{ssssso}", "key", hash_random().hex, "kind", "import", "command", json_text(request->command));

    if (!request->commit && !request->date && !json_get_bool(found, "is_document"))
        git_describe_checkout(request->arena, folder, fields);
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        const char *text = given[i].text;
        if (text || (text = json_get_text(found, given[i].field)))
            json_set_text(fields, given[i].field, text);
    }
    if (request->commit) {
        git_describe_commit(request->arena, folder, request->commit, fields);
    } else if (json_get_text(found, "commit")) {
        json_set_text(fields, "subject", json_get_text(found, "subject"));
        json_set_text(fields, "commit_url", json_get_text(found, "commit_url"));
    }
    json_t *answer = client_post(client, "runs", fields, err);
    int64_t run = json_get_int(answer, "run");
    json_decref(answer);
    return run;
}

static bool send_results(Client *client, int64_t run, const json_t *results, const char *date, Error *err)
{
    for (size_t next = 0; next < json_array_size(results);) {
        json_t *batch = json_array();
        json_t *body = json_pack("{sIssso}", "first", (json_int_t)next, "started_at", date, "results", batch);
        for (size_t bytes = 0; bytes < BATCH_BYTES && next < json_array_size(results); next++) {
            bytes += json_dumpb(json_array_get(results, next), NULL, 0, JSON_COMPACT);
            json_array_append(batch, json_array_get(results, next));
        }
        if (!submit_post(client, run, "results", body, err))
            return false;
    }
    return submit_post(client, run, "start", NULL, err);
}

static int64_t store(Client *client, const ImportRequest *request, const json_t *found, const char *date, Error *err)
{
    Submission submission = {.client = client, .run = create_run(client, request, found, err)};

    if (submission.run && send_results(client, submission.run, json_object_get(found, "results"), date, err))
        return submission.run;
    submit_cancel(&submission, "its import failed");
    return 0;
}

json_t *import_files(const ImportRequest *request, Error *err)
{
    Timestamp date = clock_timestamp();
    json_t *found = !request->date || date_parse(request->date, &date, err) ? import_read_inputs(request, err) : NULL;
    const char *own_date = request->date ? NULL : json_get_text(found, "started_at");
    Client *client =
        found && (!own_date || date_parse(own_date, &date, err)) ? client_open_or_create(request->place, err) : NULL;
    int64_t run = client ? store(client, request, found, date.text, err) : 0;
    json_t *imported = run ? json_pack("{sIsssO}", "run", (json_int_t)run, "started_at", date.text, "results",
                                       json_object_get(found, "results"))
                           : NULL;

    if (imported)
        json_set_bool(imported, "build_failed", json_get_bool(found, "build_failed"));
    client_close(client);
    json_decref(found);
    return imported;
}
