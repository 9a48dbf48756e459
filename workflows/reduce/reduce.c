#include "workflows/reduce/reduce.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/path.h"
#include "common/base/process.h"
#include "results/formats/changes.h"
#include "workflows/reduce/reproducer.h"
#include "workflows/reduce/shrink.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define LEAST_PATIENCE 10.0
#define PATIENCE_FACTOR 10.0

static bool check_request(const ReduceRequest *request, Error *err)
{
    const char *folder = request->folder;
    Metric metric = request->metric;

    if (!folder)
        return error_input(err, "name the folder to write with -o DIR");
    if (file_exists(folder) || path_glob(request->run.arena, folder, "*").count)
        return error_input(err, "%s is not an empty folder; name a new one, so that nothing is overwritten", folder);
    if (request->run.place.farm)
        return error_input(err, "reduce runs the toolchains of this machine; unset KFARM_FARM for it");
    if (request->run.toolchains.count < 1 || request->run.toolchains.count > 2)
        return error_input(
            err,
            "reduce needs two --toolchain, the old and the new; or one, to set its ptxas against the embedded backend");
    return script_can_show(metric) ||
           error_input(err,
                       "reduce keeps what ptxas prints: status, registers, spill_stores, spill_loads, stack_bytes or "
                       "shared_bytes; not %s",
                       metric_names[metric]);
}

static void set_backend(json_t *variants, Backend backend)
{
    JSON_FOR_EACH (variant, variants)
        json_set_text(variant, "backend", backend_names[backend]);
}

/* Between two toolchains it is the vendor's code that is reduced: the embedded backend is the same on both sides. */
static const Change *find_change(Lineup *lineup, Error *err)
{
    size_t last = lineup->toolchains.count - 1;
    json_t *variants = lineup_variants(lineup, err);
    Comparison comparison;

    set_backend(variants, BACKEND_VENDOR);
    json_t *old = variants ? lineup_try(lineup, 0, variants, err) : NULL;
    set_backend(variants, last ? BACKEND_VENDOR : BACKEND_EMBEDDED);
    json_t *new = old ? lineup_try(lineup, last, variants, err) : NULL;
    if (!new || !lineup_compare(lineup, old, new, &comparison, err))
        return NULL;
    for (const json_t *const *side = (const json_t *const[]){old, new, NULL}; !comparison.changes.count && *side;
         side++)
        if (!lineup_has_figure(lineup, json_array_get(*side, 0))) {
            error_input(err, "under %s the case is %s, and has no such figure: %s",
                        json_get_string(json_array_get(*side, 0), "toolchain"),
                        json_get_string(json_array_get(*side, 0), "status"),
                        json_get_string(json_array_get(*side, 0), "message"));
            return NULL;
        }
    if (!comparison.changes.count)
        error_input(err, "no variant's %s differs between the two on %s, so there is nothing to reduce",
                    metric_names[lineup->metric], lineup->plan.targets.items[0].arch);
    return lineup_worst(&comparison);
}

static bool shrink(const Reproducer *reproducer, Oracle *oracle, Error *err)
{
    Arena *arena = reproducer->arena;
    const char *cvise = path_find_program(arena, "cvise");
    bool is_source = reproducer->script.old.route == ROUTE_SOURCE;

    if (is_source && !cvise) {
        log_warning("the change is in the front end, and C-Vise is not installed; the folder has the whole source");
        return true;
    }
    if (!(oracle->scratch = folder_make_temporary(arena, err)))
        return false;
    /* A script that is killed leaves its files behind. */
    const char *before = getenv("TMPDIR");
    before = before ? arena_strdup(arena, before) : P_tmpdir;
    /* C-Vise makes a socket there, whose path must be short. */
    int scratch = open(oracle->scratch, O_PATH | O_CLOEXEC);
    setenv("TMPDIR", arena_printf(arena, "/proc/%d/fd/%d", getpid(), scratch), 1);
    oracle->script = reproducer->script_path;
    oracle->patience = MAX(LEAST_PATIENCE, PATIENCE_FACTOR * reproducer->original.seconds);
    bool ok = is_source ? shrink_source(oracle, cvise, reproducer->input_path, err)
                        : shrink_ptx(oracle, reproducer->input_path, err);
    setenv("TMPDIR", before, 1);
    close(scratch);
    folder_remove(oracle->scratch);
    return ok;
}

static json_t *describe_showing(const Showing *showing, Metric metric)
{
    bool is_text = metric == METRIC_STATUS;

    return json_pack("{sIsoso}", "lines", (json_int_t)showing->lines, "old",
                     is_text ? json_text(showing->old) : json_integer(strtoll(showing->old, NULL, 10)), "new",
                     is_text ? json_text(showing->new) : json_integer(strtoll(showing->new, NULL, 10)));
}

static json_t *describe(const Reproducer *reproducer, const Change *change, const Showing *reduced)
{
    static const char *const stages[] = {
        [ROUTE_PTX] = "ptxas", [ROUTE_EMBEDDED] = "embedded", [ROUTE_SOURCE] = "front-end"};
    static const char *const kept[] = {"suite", "case", "params", "flags", "arch", "metric", "old", "new"};
    const Script *script = &reproducer->script;
    json_t *figures = json_object();

    for (size_t i = 0; i < COUNT_OF(kept); i++)
        json_object_set(figures, kept[i], json_object_get(change->json, kept[i]));
    json_set_text(figures, "stage", stages[script->new.route]);
    json_set_text(figures, "old_toolchain", script->old.toolchain.offer.version);
    json_set_text(figures, "new_toolchain", script->new.toolchain.offer.version);
    json_set_text(figures, "input", script->input);
    json_set_text(figures, "script", "check.sh");
    json_object_set_new(figures, "original", describe_showing(&reproducer->original, script->metric));
    json_object_set_new(figures, "reduced", describe_showing(reduced, script->metric));
    return figures;
}

static json_t *write_figures(const Reproducer *reproducer, const Change *change, bool is_finished, Error *err)
{
    const char *folder = reproducer->script.folder;
    Showing reduced;

    if (!reproducer_show(reproducer, &reduced, err))
        return NULL;
    if (!reduced.shows) {
        error_system(err, "the reduced input no longer shows the change; a toolchain does not repeat itself");
        return NULL;
    }
    json_t *figures = describe(reproducer, change, &reduced);
    json_set_bool(figures, "finished", is_finished);
    if (json_dump_file(figures, path_join(reproducer->arena, folder, "figures.json"), JSON_INDENT(2)) == 0)
        return figures;
    error_system(err, "cannot write figures.json in %s", folder);
    json_decref(figures);
    return NULL;
}

json_t *reduce_change(const ReduceRequest *request, const char **variant, Error *err)
{
    RunRequest compiling = request->run;
    Oracle oracle = {.jobs = compiling.workers ? compiling.workers : process_core_count(),
                     .deadline = clock_seconds() + request->seconds};
    Lineup lineup = {0};
    Reproducer reproducer;
    json_t *figures = NULL;

    compiling.on = ON_NONE;
    bool ok = check_request(request, err) && lineup_open(&lineup, &compiling, request->metric, err);
    const Change *change = ok ? find_change(&lineup, err) : NULL;
    if (change && folder_make(request->folder, err) &&
        reproducer_start(&reproducer, &lineup, change, path_real(compiling.arena, request->folder), err) &&
        shrink(&reproducer, &oracle, err)) {
        figures = write_figures(&reproducer, change, !oracle_is_over(&oracle), err);
        *variant = change_variant(compiling.arena, change->json);
    }
    lineup_close(&lineup);
    return figures;
}
