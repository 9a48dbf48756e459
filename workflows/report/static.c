/* A page that is opened from disk may load neither modules nor JSON, so the
 * modules go into its import map, and each answer of the API becomes a script under data/. */
#include "workflows/report/static.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/path.h"
#include "results/dashboard/assets.h"
#include "workflows/runs/client.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define MARK "<meta name=\"kfarm-report\""
#define MODULE_TAG "<script type=\"module\" src=\"app.js\"></script>"

/* nvdisasm takes a fifth of a second for each build, and a search has thousands. The overview's come first. */
enum { MOST_LISTINGS = 100 };

typedef struct {
    Arena *arena;
    Client *client;
    const char *folder;
    json_t *written;  /* by file name */
    json_t *readings; /* by code and symbol, the view that has it: results share them, and each costs a process */
    unsigned listings;
    bool failed;
    Error *err;
} Report;

static void write_file(Report *report, const char *name, Text *text)
{
    report->failed = report->failed || !file_write(path_join(report->arena, report->folder, name), text_string(text),
                                                   text->length, FILE_PLAIN, report->err);
    json_set_bool(report->written, name, true);
    text_free(text);
}

/* data.js makes the same name. */
static const char *file_of(Report *report, const char *view)
{
    char *name = arena_printf(report->arena, "data/%s.js", view);

    for (char *c = name + strlen("data/"); c < name + strlen(name) - strlen(".js"); c++)
        *c = isalnum((unsigned char)*c) ? *c : '-';
    return name;
}

static bool has(Report *report, const char *view)
{
    return report->failed || json_object_get(report->written, file_of(report, view));
}

static void store(Report *report, const char *view, const json_t *answer)
{
    json_t *call = json_pack("[oO?]", json_text(view), answer);
    Text text = {0};

    text_add(&text, "kfarmAnswer(");
    json_write_plain(&text, call);
    text_add(&text, ");\n");
    write_file(report, file_of(report, view), &text);
    json_decref(call);
}

/* NULL if it is stored already, or after a failure. What was pruned meanwhile is no failure, and is stored as null. */
static json_t *fetch(Report *report, const char *view)
{
    if (has(report, view))
        return NULL;
    json_t *answer = client_get(report->client, arena_printf(report->arena, "views/%s", view), NULL, report->err);
    report->failed = !answer && report->err->kind == ERROR_SYSTEM;
    return answer;
}

static json_t *copy(Report *report, const char *view)
{
    json_t *answer = fetch(report, view);

    if (!has(report, view))
        store(report, view, answer);
    return answer;
}

#define VIEW(report, ...) arena_printf((report)->arena, __VA_ARGS__)

static void copy_text(Report *report, const json_t *owner, const char *key)
{
    if (json_get_text(owner, key))
        json_decref(copy(report, VIEW(report, "text/%s", json_get_text(owner, key))));
}

static void store_alias(Report *report, const char *view, const char *other)
{
    json_t *alias = json_pack("{so}", "same_as", json_text(other));

    if (!has(report, view))
        store(report, view, alias);
    json_decref(alias);
}

static const char *view_of(Report *report, const char *name, const json_t *result)
{
    return VIEW(report, "%s/%" PRId64 "/%" PRId64, name, json_get_int(result, "run"), json_get_int(result, "position"));
}

static const char *reading_key(Report *report, const json_t *result, const char *field)
{
    return VIEW(report, "%s %s", json_get_string(result, field), json_get_string(result, "symbol"));
}

/* `field` names the code that the view reads. Says whether that was read anew, and with success. */
static bool copy_reading(Report *report, const char *name, const json_t *result, const char *field)
{
    const char *view = view_of(report, name, result), *key = reading_key(report, result, field);

    if (!json_get_text(result, field))
        return false;
    if (json_object_get(report->readings, key)) {
        store_alias(report, view, json_get_text(report->readings, key));
        return false;
    }
    json_t *answer = copy(report, view);
    bool is_read = answer && !json_object_get(answer, "problem");
    json_set_text(report->readings, key, view);
    json_decref(answer);
    return is_read;
}

static void copy_machine_code(Report *report, const json_t *result)
{
    const char *view = view_of(report, "sass", result);

    if (report->listings < MOST_LISTINGS ||
        json_object_get(report->readings, reading_key(report, result, "cubin_hash"))) {
        report->listings += copy_reading(report, "sass", result, "cubin_hash");
    } else if (json_get_text(result, "cubin_hash") && !has(report, view)) {
        json_t *answer =
            json_pack("{so}", "problem",
                      json_sprintf("a report holds that of %d builds only. The command kfarm serve shows every one.",
                                   MOST_LISTINGS));
        store(report, view, answer);
        json_decref(answer);
    }
}

static void copy_result(Report *report, const json_t *place)
{
    json_t *view = copy(report, view_of(report, "result", place));
    const json_t *result = json_object_get(view, "result"), *previous = json_object_get(view, "previous");

    copy_text(report, result, "ptx_hash");
    copy_text(report, previous, "ptx_hash");
    for (const char *const *list = (const char *const[]){"sources", "previous_sources", NULL}; *list; list++)
        JSON_FOR_EACH (source, json_object_get(view, *list))
            copy_text(report, source, "hash");
    copy_reading(report, "pressure", result, "ptx_hash");
    copy_machine_code(report, result);
    copy_machine_code(report, previous);
    json_decref(view);
}

/* The results behind an alarm are in the report, however old. */
static json_t *copy_comparison(Report *report, const char *view)
{
    json_t *answer = copy(report, view), *comparison = json_object_get(answer, "comparison");

    for (const char *const *list = (const char *const[]){"changes", "slower_estimates", NULL}; *list; list++) {
        JSON_FOR_EACH (change, json_object_get(comparison, *list)) {
            for (const char *const *side = (const char *const[]){"new_result", "old_result", NULL}; *side; side++)
                if (json_is_object(json_object_get(change, *side)))
                    copy_result(report, json_object_get(change, *side));
        }
    }
    return answer;
}

static bool is_search(const json_t *run)
{
    return text_equal(json_get_text(run, "kind"), "tune") || text_equal(json_get_text(run, "kind"), "finals");
}

static void copy_run(Report *report, const json_t *run, const json_t *all)
{
    int64_t id = json_get_int(run, "run");
    json_t *view = copy(report, VIEW(report, "run/%" PRId64, id));

    JSON_FOR_EACH (result, json_object_get(view, "results")) {
        json_set_int(result, "run", id);
        copy_result(report, result);
    }
    json_decref(view);
    if (text_equal(json_get_text(run, "kind"), "tune"))
        json_decref(copy(report, VIEW(report, "search/%" PRId64, id)));
    if (is_search(run))
        return;
    json_decref(copy_comparison(report, VIEW(report, "verdict/%" PRId64, id)));
    JSON_FOR_EACH (base, all)
        if (base != run && !is_search(base))
            json_decref(copy_comparison(
                report, VIEW(report, "comparison/%" PRId64 "/%" PRId64, json_get_int(base, "run"), id)));
}

/* A kernel's variants share one trend; the others' files name the first's. */
static void copy_trend(Report *report, const char *variant)
{
    const char *view = VIEW(report, "trend/%s", variant);
    json_t *trend = copy(report, view);

    JSON_FOR_EACH (track, json_object_get(trend, "tracks"))
        store_alias(report, VIEW(report, "trend/%s", json_get_string(track, "variant")), view);
    json_decref(trend);
}

static void copy_views(Report *report, size_t most_runs)
{
    json_t *listed = fetch(report, "runs"), *runs = json_object_get(listed, "runs");

    report->failed = !listed || !folder_make(path_join(report->arena, report->folder, "data"), report->err);
    while (json_array_remove(runs, most_runs) == 0)
        json_set_bool(listed, "more", true);
    store(report, "runs", listed);
    json_t *verdict = copy_comparison(report, "verdict");
    JSON_FOR_EACH (night, json_object_get(verdict, "nights"))
        json_decref(copy_comparison(report, VIEW(report, "verdict/%" PRId64, json_get_int(night, "run"))));
    json_decref(verdict);
    JSON_FOR_EACH (run, runs)
        copy_run(report, run, runs);
    json_t *kernels =
        report->failed ? NULL
                       : client_get(report->client, "views/kernels", json_pack("{ss}", "days", "36500"), report->err);
    report->failed = !kernels;
    store(report, "kernels", kernels);
    JSON_FOR_EACH (track, json_object_get(kernels, "tracks"))
        copy_trend(report, json_get_string(track, "variant"));
    json_decref(kernels);
    json_decref(listed);
}

/* A module at a data: URL has no neighbours, so its imports are given names that the map resolves. */
static void add_module(Text *page, const Asset *module)
{
    text_printf(page, "\"kfarm/%s\": \"data:text/javascript;charset=utf-8,", module->name);
    for (const char *c = module->text; *c; c++) {
        if (text_starts_with(c, "from \"./")) {
            text_add(page, "from %22kfarm/");
            c += strlen("from \"./") - 1;
        } else {
            text_printf(page, isprint((unsigned char)*c) && !strchr("\"\\<%#?", *c) ? "%c" : "%%%02X",
                        (unsigned char)*c);
        }
    }
    text_add(page, "\"");
}

static void write_assets(Report *report)
{
    const char *template = asset_find(ASSET_PAGE)->text, *tag = strstr(template, MODULE_TAG), *joint = "";
    Text page = {0};

    text_add_bytes(&page, template, (size_t)(tag - template));
    text_printf(&page, MARK " content=\"%s\">\n<script type=\"importmap\">{\"imports\": {", clock_timestamp().text);
    for (const Asset *asset = assets; asset->name; asset++) {
        if (text_ends_with(asset->name, ".js") && !text_ends_with(asset->name, ".lib.js")) {
            text_printf(&page, "%s\n", joint);
            add_module(&page, asset);
            joint = ",";
        } else if (!text_equal(asset->name, ASSET_PAGE)) {
            Text text = {0};
            text_add(&text, asset->text);
            write_file(report, asset->name, &text);
        }
    }
    text_printf(&page, "}}</script>\n<script type=\"module\">import \"kfarm/app.js\";</script>%s",
                tag + strlen(MODULE_TAG));
    write_file(report, ASSET_PAGE, &page);
}

/* Of an earlier report, perhaps of another database. A file that no report wrote is left alone. */
static void remove_stale_answers(Report *report)
{
    Strings paths = path_glob(report->arena, report->folder, "data/*.js");

    VEC_FOR_EACH (path, paths) {
        char start[sizeof "kfarmAnswer("] = "";
        if (json_object_get(report->written, arena_printf(report->arena, "data/%s", path_name(*path))))
            continue;
        int fd = file_open(*path, &(uint64_t){0}, &(Error){0});
        if (fd >= 0 && file_read_at(fd, start, sizeof start - 1, 0) && text_equal(start, "kfarmAnswer("))
            unlink(*path);
        if (fd >= 0)
            close(fd);
    }
}

static bool check_folder(Arena *arena, const char *folder, Error *err)
{
    if (!folder || !*folder)
        return error_input(err, "name the report's folder with -o DIR");
    const char *path = path_join(arena, folder, ASSET_PAGE);
    Text page = {0};
    bool ok = !file_exists(path) ||
              (file_read(path, 1 << 24, &page, err) &&
               (strstr(text_string(&page), MARK) ||
                error_input(err, "%s is no report of kfarm's, and is left alone; name another folder with -o", path)));

    text_free(&page);
    return ok;
}

size_t static_report_write(Arena *arena, Place place, const char *folder, unsigned runs, Error *err)
{
    Report report = {arena, .folder = folder, .err = err};

    if (!check_folder(arena, folder, err) || !(report.client = client_open(place, err)))
        return 0;
    report.written = json_object();
    report.readings = json_object();
    copy_views(&report, runs);
    write_assets(&report);
    if (!report.failed)
        remove_stale_answers(&report);
    size_t files = report.failed ? 0 : json_object_size(report.written);
    json_decref(report.readings);
    json_decref(report.written);
    client_close(report.client);
    return files;
}
