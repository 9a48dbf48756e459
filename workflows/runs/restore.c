#include "workflows/runs/restore.h"

#include "common/base/file.h"
#include "common/base/path.h"
#include "plan/suite/recall.h"
#include "results/judge/provenance.h"

#include <inttypes.h>
#include <string.h>

static bool is_suite_file(const char *path)
{
    return !strchr(path, '/') &&
           (text_ends_with(path, ".yaml") || text_ends_with(path, ".yml") || text_ends_with(path, ".json"));
}

static bool write_source(Lab *lab, const char *folder, const json_t *source, Error *err)
{
    const char *relative = path_normalize(lab->arena, json_get_string(source, "path"));
    const char *path = path_normalize(lab->arena, path_join(lab->arena, folder, relative));
    Text contents = {0};

    if (*relative == '/' || path_climb(relative) > MAX_PATH_CLIMB)
        return error_input(err, "the stored path '%s' is not a plain relative one", relative);
    bool ok = file_exists(path) || (client_artefact(lab->archive, json_get_string(source, "hash"), &contents, err) &&
                                    folder_make(path_folder(lab->arena, path), err) &&
                                    file_write(path, text_string(&contents), contents.length, FILE_PLAIN, err));
    text_free(&contents);
    return ok;
}

/* The suite stands deep enough for every path that climbs. Gives its path. */
static const char *write_sources(Lab *lab, const json_t *result, Strings *sources, Error *err)
{
    Arena *arena = lab->arena;
    int64_t run = json_get_int(result, "run");
    const char *folder = lab_folder(lab, err), *suite = NULL;
    json_t *answer = folder ? client_get(lab->archive, client_run_path(run, "sources").text,
                                         json_pack("{sO}", "suite", json_object_get(result, "suite")), err)
                            : NULL;
    bool ok = answer != NULL;

    folder = arena_printf(arena, "%s/%" PRId64 "-%s", folder, run, hash_string(json_get_string(result, "suite")).hex);
    for (int depth = 0; depth < MAX_PATH_CLIMB; depth++)
        folder = path_join(arena, folder, "_");
    JSON_FOR_EACH (source, json_object_get(answer, "sources")) {
        ok = ok && write_source(lab, folder, source, err);
        if (sources)
            VEC_PUSH(arena, *sources, arena_strdup(arena, json_get_string(source, "path")));
        if (is_suite_file(json_get_string(source, "path")))
            suite = path_join(arena, folder, json_get_string(source, "path"));
    }
    json_decref(answer);
    return ok && (suite || error_input(err, "run %" PRId64 " kept no suite", run)) ? suite : NULL;
}

bool restore_plan(Lab *lab, const json_t *result, Plan *plan, Strings *sources, Error *err)
{
    const char *suite = write_sources(lab, result, sources, err);
    Selection selection = {.files.allowed = {&lab->folder, 1, 1}};

    if (!suite)
        return false;
    *plan = (Plan){.inputs = lab_new_inputs(lab)};
    return plan_load(lab->arena, (Strings){&suite, 1, 1}, &selection, &plan->suites, err);
}

bool restore_variant(Lab *lab, const json_t *result, const Needs *needs, Variant *variant, Error *err)
{
    Plan plan;
    Recalled recalled;

    if (!restore_plan(lab, result, &plan, NULL, err) ||
        !recall_variant(lab->arena, &plan, needs, result, &recalled, err))
        return false;
    lab_add_files(lab, &plan);
    *variant = recalled.variant;
    json_t *files = resolve_files(variant);
    Result restored = result_from_json(files), stored = result_from_json(result);
    bool same = results_share_files(&restored, &stored);
    json_decref(files);
    return same || error_input(err, "its sources cannot be put back as they were");
}
