#include "workflows/import/inputs.h"

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/saved_json.h"
#include "common/base/saved_text.h"
#include "common/data/occupancy.h"
#include "results/formats/t4_import.h"
#include "results/store/import.h"
#include "workflows/import/binary.h"
#include "workflows/import/kernels.h"
#include "workflows/import/log.h"

#include <string.h>
#include <unistd.h>

enum { MAX_TEXT_BYTES = 1 << 30 };

typedef struct {
    const ImportRequest *request;
    Sightings sightings;
    json_t *run, *results;
    json_t *seen;       /* the file that each result of the documents is from, by its identity */
    const char *barren; /* a log with no figures */
} Import;

static void set_field(json_t *result, const char *field, const char *given, const char *otherwise)
{
    if (given)
        json_set_text(result, field, given);
    else if (!json_get_text(result, field))
        json_set_text(result, field, otherwise);
}

static void name_series(const Import *import, json_t *result, const char *suite)
{
    set_field(result, "suite", import->request->suite, suite);
    set_field(result, "toolchain", import->request->toolchain, "imported");
}

static bool add_record(Import *import, const char *path, json_t *result, Error *err)
{
    if (!import_check(result, err))
        return false;
    import_complete(result);
    const char *identity = arena_printf(import->sightings.arena, "%s %s %s %s", json_get_string(result, "variant"),
                                        json_get_string(result, "arch"), json_get_string(result, "toolchain"),
                                        json_get_string(result, "device"));
    const char *earlier = json_get_text(import->seen, identity);
    if (earlier && !text_equal(earlier, path))
        return error_input(err, "%s has the same variant; import each file as a run of its own", earlier);
    json_object_set_new_nocheck(import->seen, identity, json_string_nocheck(path));
    json_array_append(import->results, result);
    return true;
}

static bool add_t4_record(Import *import, const char *path, const json_t *document, const json_t *entry, Error *err)
{
    json_t *result = t4_import_result(document, entry, err);

    if (result) {
        name_series(import, result, "tuning");
        set_field(result, "case", import->request->case_name, "kernel");
        set_field(result, "arch", import->request->arch, "unknown");
        if (!json_object_get(import->run, "started_at"))
            json_object_set(import->run, "started_at", json_object_get(result, "finished_at"));
    }
    bool ok = result && add_record(import, path, result, err);
    json_decref(result);
    return ok;
}

static bool read_document(Import *import, const char *path, const json_t *document, Error *err)
{
    static const char *const run_fields[] = {"label", "commit", "subject", "commit_url", "branch", "started_at"};
    const json_t *entries = json_object_get(document, "results");
    bool is_t4 = t4_is_document(document);

    if (json_object_get(document, "tune_params_keys"))
        return error_input(err, "%s is a Kernel Tuner cache, which `kfarm tune --replay` searches; an import takes T4",
                           path);
    if (!json_array_size(entries))
        return error_input(err, "%s has no 'results'; JSON must be T4, or from `kfarm export` or `kfarm run --json`",
                           path);
    for (size_t i = 0; !is_t4 && i < COUNT_OF(run_fields); i++)
        if (json_get_text(document, run_fields[i]) && !json_object_get(import->run, run_fields[i]))
            json_object_set(import->run, run_fields[i], json_object_get(document, run_fields[i]));
    JSON_FOR_EACH (entry, entries) {
        if (!is_t4)
            set_field(entry, "toolchain", import->request->toolchain, NULL);
        if (!(is_t4 ? add_t4_record(import, path, document, entry, err) : add_record(import, path, entry, err)))
            return error_input(err, "%s: result %zu: %s", path, entry_index + 1, err->text);
    }
    json_set_bool(import->run, "is_document", true);
    return true;
}

/* A log may begin with a brace too. */
static bool read_text(Import *import, const char *path, Text *contents, Error *err)
{
    size_t before = import->sightings.all.count;
    bool may_be_json = saved_json_is_likely(path, text_string(contents));
    Error not_json;
    json_t *document = may_be_json ? saved_json_parse(path, text_string(contents), &not_json) : NULL;
    bool ok = document ? read_document(import, path, document, err)
                       : import_read_log(&import->sightings, path, contents, import->request->arch, err);

    if (ok && !document && import->sightings.all.count == before && !import->sightings.failures.count) {
        if (may_be_json) {
            *err = not_json;
            return false;
        }
        if (import->request->files.count > 1)
            log_warning("%s has no figures of ptxas or nvlink", path);
        import->barren = path;
    }
    json_decref(document);
    return ok;
}

static bool is_binary(const char *path)
{
    return !text_equal(path, "-") && (folder_exists(path) || binary_is_known(path));
}

static bool read_binary(Import *import, const char *path, Error *err)
{
    return (folder_exists(path) ? binary_read_folder : binary_read)(&import->sightings, path, err);
}

static bool read_input(Import *import, const char *path, Error *err)
{
    bool is_piped = strcmp(path, "-") == 0;
    const char *name = is_piped ? "standard input" : path;
    Text contents = {0};

    bool ok = (is_piped ? saved_text_take(dup(STDIN_FILENO), name, MAX_TEXT_BYTES, &contents, err)
                        : saved_text_read(path, MAX_TEXT_BYTES, &contents, err)) &&
              read_text(import, name, &contents, err);
    text_free(&contents);
    return ok;
}

static bool explain_nothing(const Import *import, Error *err)
{
    const char *inputs = strings_join(import->sightings.arena, import->request->files, ", ");

    if (import->barren)
        return error_input(err,
                           "%s has no figures of ptxas or nvlink. Rebuild with `-Xptxas -v` (and `-Xnvlink -v` for "
                           "separable compilation) and keep standard error too, as in `make 2>&1 | tee build.log`; or "
                           "import the build folder",
                           import->barren);
    if (import->sightings.saw_ptx)
        return error_input(err,
                           "no kernel in %.1000s is compiled to machine code, and PTX has no figures; build for a real "
                           "architecture, such as -arch=sm_90",
                           inputs);
    return error_input(
        err, "there is no CUDA kernel in %.1000s; of a folder, the binaries are read and a log must be named", inputs);
}

json_t *import_read_inputs(const ImportRequest *request, Error *err)
{
    Import import = {request,       {.arena = request->arena, .spillers = json_object()},
                     json_object(), json_array(),
                     json_object(), NULL};
    const char *arch = request->arch;
    bool ok = !arch || arch_number(arch) || error_input(err, "--arch takes a name such as sm_90, not '%s'", arch);

    /* Binaries come first, since they tell the architecture where a log does not. */
    VEC_FOR_EACH (path, request->files)
        ok = ok && (!is_binary(*path) || read_binary(&import, *path, err));
    VEC_FOR_EACH (path, request->files)
        ok = ok && (is_binary(*path) || read_input(&import, *path, err));
    size_t from_documents = json_array_size(import.results);
    if (ok)
        kernels_report(&import.sightings, import.results);
    for (size_t i = from_documents; i < json_array_size(import.results); i++)
        name_series(&import, json_array_get(import.results, i), "build");
    ok = ok && (json_array_size(import.results) || explain_nothing(&import, err));
    json_set_bool(import.run, "build_failed", import.sightings.failures.count > 0);
    json_object_set_new(import.run, "results", import.results);
    json_decref(import.seen);
    json_decref(import.sightings.spillers);
    VEC_FREE(import.sightings.all);
    if (ok)
        return import.run;
    json_decref(import.run);
    return NULL;
}
