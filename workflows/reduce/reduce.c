/* From a change between two toolchains, or between the two backends, to a small input that still shows it. */
#include "cli/command.h"
#include "cli/tables/output.h"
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

#define DEFAULT_SECONDS 540.0
#define LEAST_PATIENCE 10.0
#define PATIENCE_FACTOR 10.0

static bool check_options(const Options *options, Error *err)
{
    const char *folder = option_text(options, OPTION_OUTPUT);
    Metric metric = METRIC_REGISTERS;

    if (!folder)
        return error_input(err, "name the folder to write with -o DIR");
    if (file_exists(folder) || path_glob(options->arena, folder, "*").count)
        return error_input(err, "%s is not an empty folder; name a new one, so that nothing is overwritten", folder);
    if (client_farm_url(options))
        return error_input(err, "reduce runs the toolchains of this machine; unset KFARM_FARM for it");
    if (options->values[OPTION_TOOLCHAIN].count < 1 || options->values[OPTION_TOOLCHAIN].count > 2)
        return error_input(
            err,
            "reduce needs two --toolchain, the old and the new; or one, to set its ptxas against the embedded backend");
    return option_choice(options, OPTION_METRIC, metric_names, &metric, err) &&
           (script_can_show(metric) ||
            error_input(err,
                        "reduce keeps what ptxas prints: status, registers, spill_stores, spill_loads, stack_bytes or "
                        "shared_bytes; not %s",
                        metric_names[metric]));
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

static bool hand_over(const Options *options, const Reproducer *reproducer, const Change *change, bool is_finished,
                      Error *err)
{
    Arena *arena = options->arena;
    const Showing *original = &reproducer->original;
    Showing reduced;

    if (!reproducer_show(reproducer, &reduced, err))
        return false;
    if (!reduced.shows)
        return error_system(err, "the reduced input no longer shows the change; a toolchain does not repeat itself");
    json_t *figures = describe(reproducer, change, &reduced);
    json_set_bool(figures, "finished", is_finished);
    bool ok =
        json_dump_file(figures, path_join(arena, reproducer->script.folder, "figures.json"), JSON_INDENT(2)) == 0 ||
        error_system(err, "cannot write figures.json in %s", reproducer->script.folder);
    if (ok && option_text(options, OPTION_JSON))
        output_json(figures);
    else if (ok)
        output_safely(
            stdout,
            arena_printf(arena,
                         "%s, %s:\n  original: %zu lines, from %s to %s\n  reduced:  %zu lines, from %s to %s%s\n"
                         "See it with %s/check.sh\n",
                         change_variant(arena, change->json), metric_names[change->metric], original->lines,
                         original->old, original->new, reduced.lines, reduced.old, reduced.new,
                         is_finished ? "" : " (stopped early; more --time may get further)",
                         option_text(options, OPTION_OUTPUT)));
    json_decref(figures);
    return ok;
}

static int reduce(const Options *options, Error *err)
{
    const char *folder = option_text(options, OPTION_OUTPUT);
    Oracle oracle = {.jobs = process_core_count(), .deadline = DEFAULT_SECONDS};
    Options compiling = *options;
    Lineup lineup = {0};
    Reproducer reproducer;

    VEC_PUSH(options->arena, compiling.values[OPTION_ON], "none");
    bool ok = check_options(options, err) && option_seconds(options, OPTION_TIME, &oracle.deadline, err);
    oracle.deadline += clock_seconds();
    ok = ok && lineup_open(&lineup, &compiling, err) &&
         option_count(options, OPTION_JOBS, 1, UINT16_MAX, &oracle.jobs, err);
    const Change *change = ok ? find_change(&lineup, err) : NULL;
    ok = change && folder_make(folder, err) &&
         reproducer_start(&reproducer, &lineup, change, path_real(options->arena, folder), err) &&
         shrink(&reproducer, &oracle, err) && hand_over(options, &reproducer, change, !oracle_is_over(&oracle), err);
    lineup_close(&lineup);
    return ok ? EXIT_FINE : EXIT_WITH_ERROR;
}

const Command command_reduce = {
    .name = "reduce",
    .operands = "SUITE",
    .summary =
        "Shrink a kernel for as long as a change between two toolchains stays, and write a folder for a bug report.",
    .example = "kfarm reduce suite.yaml --case gemm --toolchain cuda-12.6 --toolchain cuda-12.9 -o report",
    .options = "metric toolchain config case set arch output time jobs timeout json",
    .fewest_operands = 1,
    .most_operands = 1,
    .run = reduce,
};
