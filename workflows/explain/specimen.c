#include "workflows/explain/specimen.h"

#include "agent/triton_launch.h"
#include "agent/worker/interface.h"
#include "common/base/file.h"
#include "common/base/path.h"
#include "common/net/blobs.h"
#include "compiler/toolchain/cubin_kernels.h"
#include "plan/suite/recall.h"
#include "results/judge/provenance.h"
#include "workflows/runs/restore.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

static void read_sources(Arena *arena, const char *folder, Strings paths, Specimen *specimen)
{
    VEC_FOR_EACH (path, paths) {
        StoredSource source = {.path = *path};
        Text text = {0};
        Error unused;
        file_read(path_join(arena, folder, *path), MAX_SOURCE_BYTES, &text, &unused);
        for (char *rest = text_finish(&text, arena), *line; (line = strsep(&rest, "\n"));)
            VEC_PUSH(arena, source.lines, line);
        VEC_PUSH(arena, specimen->sources, source);
    }
}

/* Compilers put a folder of their own before the path that they were given. The longest match counts. */
static const StoredSource *match_source(const Specimen *specimen, const char *compiled_path)
{
    Arena *arena = arena_new();
    const char *path = arena_printf(arena, "/%s", path_normalize(arena, compiled_path));
    const StoredSource *found = NULL;
    size_t longest = 0;

    VEC_FOR_EACH (source, specimen->sources) {
        const char *own = path_normalize(arena, source->path);
        own += strlen("../") * path_climb(own);
        if (strlen(own) > longest && text_ends_with(path, arena_printf(arena, "/%s", own))) {
            found = source;
            longest = strlen(own);
        }
    }
    arena_free(arena);
    return found;
}

const StoredSource *specimen_find_source(const Specimen *specimen, const char *compiled_path)
{
    if (!compiled_path)
        return NULL;
    if (!json_object_get(specimen->found_sources, compiled_path)) {
        const StoredSource *source = match_source(specimen, compiled_path);
        json_object_set_new_nocheck(specimen->found_sources, compiled_path,
                                    json_integer(source ? source - specimen->sources.items : -1));
    }
    int64_t index = json_get_int(specimen->found_sources, compiled_path);
    return index < 0 ? NULL : &specimen->sources.items[index];
}

SourceLine specimen_find_line(const Specimen *specimen, const char *compiled_path, unsigned line)
{
    const StoredSource *source = specimen_find_source(specimen, compiled_path);

    return source && line && line <= source->lines.count ? (SourceLine){source, line} : (SourceLine){0};
}

SourceLine specimen_line_of(const Specimen *specimen, const PtxInstr *instr)
{
    const Result *result = &specimen->result;
    SourceLine at = {0};

    if (text_equal(result->ptx_hash, result->source_hash))
        return specimen_find_line(specimen, result->source, instr->line);
    for (const PtxLoc *loc = instr->loc; loc && !at.line; loc = loc->inlined_at)
        at = specimen_find_line(specimen, ptx_file_path(specimen->module, loc->file), loc->line);
    return at;
}

static void drop_labels(json_t *json)
{
    static const char *const labels[] = {"name", "line", "tolerance", "output", "check", "bytes", "flops"};
    const char *key;
    json_t *member;

    for (size_t i = 0; i < COUNT_OF(labels); i++)
        json_object_del(json, labels[i]);
    json_object_foreach (json, key, member)
        drop_labels(member);
    JSON_FOR_EACH (item, json)
        drop_labels(item);
}

bool specimens_share_launch(const Specimen *a, const Specimen *b)
{
    json_t *first = record_encode(&launch_record, &a->order.variant.launch);
    json_t *second = record_encode(&launch_record, &b->order.variant.launch);

    drop_labels(first);
    drop_labels(second);
    bool same = json_equal(first, second);
    json_decref(first);
    json_decref(second);
    return same;
}

static void look_for_data_beside(const Lab *lab, Suite *suite, Strings suites)
{
    Arena *arena = lab->arena;
    bool goes_to_farm = lab->request && lab->request->place.farm;

    VEC_FOR_EACH (path, suites) {
        if (text_equal(path_name(*path), path_name(suite->path)) && file_exists(*path)) {
            suite->folder = path_folder(arena, *path);
            suite->project = project_find(arena, *path, &(FilePolicy){.stays_local = !goes_to_farm});
            return;
        }
    }
}

/* The simulator wants the arrays in one folder, under their hashes. */
static bool gather_data(Lab *lab, const Plan *plan, Error *err)
{
    const char *hash;
    json_t *path;

    json_object_foreach (inputs_paths(plan->inputs), hash, path) {
        const char *real = path_real(lab->arena, json_string_value(path));
        if (real && !blobs_has(lab->folder, hash) && symlink(real, blobs_path(lab->folder, hash).text) != 0)
            return error_system(err, "cannot link %s: %s", real, strerror(errno));
    }
    return true;
}

static bool is_specialised(const Result *result)
{
    return text_equal(result->backend, backend_names[BACKEND_EMBEDDED]) &&
           passes_in_effect(passes_named_by(json_object_get(result->json, "passes"))).mode[PASS_SPECIALIZE] != PASS_OFF;
}

static bool find_launch(Lab *lab, const Plan *plan, Specimen *specimen, Launch *launch, Error *err)
{
    const Result *result = &specimen->result;
    LaunchWish wish = {.own = result_ran_on_simulator(result) ? SIZES_SIM : SIZES_GPU, .wanted = SIZES_GPU};

    if (wish.own == SIZES_SIM && is_specialised(result)) {
        wish.wanted = SIZES_SIM;
        VEC_PUSH(lab->arena, specimen->caveats,
                 "The code is specialised for the sim sizes, so it was simulated at those.");
    }
    if (!recall_launch(lab->arena, plan, result->json, wish, launch, err)) {
        wish.skips_files = true;
        if (!recall_launch(lab->arena, plan, result->json, wish, launch, err))
            return false;
        VEC_PUSH(lab->arena, specimen->caveats,
                 "The suite's data files were not found from this folder, so fills or zeros stood in for them.");
    }
    lab_add_files(lab, plan);
    return dim3_count(launch->grid) ? gather_data(lab, plan, err) : error_input(err, "the case has no launch");
}

static unsigned known(double figure)
{
    return (unsigned)fmax(figure, 0);
}

/* Of several kernels a result has only the largest figures. The cubin has each one's, but for the spills. */
static Resources resources_of(const Specimen *specimen, const CubinKernels *listed, const char *symbol)
{
    const Result *result = &specimen->result;
    Resources resources = {.registers = known(result->registers),
                           .spill_stores = known(result->spill_stores),
                           .spill_loads = known(result->spill_loads),
                           .stack_bytes = known(result->stack_bytes),
                           .shared_bytes = known(result->shared_bytes),
                           .lacks_stack = isnan(result->stack_bytes),
                           .serialises_products = specimen_serialising_note(specimen) != NULL};

    VEC_FOR_EACH (kernel, listed->kernels) {
        if (!text_equal(kernel->symbol, symbol))
            continue;
        resources.registers = known(kernel->registers);
        resources.stack_bytes = known(kernel->stack_bytes);
        resources.shared_bytes = known(kernel->shared_bytes);
        if (!resources.stack_bytes)
            resources.spill_stores = resources.spill_loads = 0;
    }
    return resources;
}

static bool read_build(Arena *arena, Specimen *specimen, Error *err)
{
    Order *order = &specimen->order;
    Strings symbols = variant_entries(arena, &order->variant);
    Facts facts = facts_read(arena, text_string(&specimen->ptx));
    CubinKernels listed = {0};
    const char *missing;
    Error unused;

    symbols.items[0] = specimen->result.symbol ?: symbols.items[0];
    if (!interface_read(arena, specimen->module, &order->variant, symbols, &order->build, &missing, err))
        return false;
    if (symbols.count > 1)
        cubin_list_kernels(arena, &specimen->cubin, &listed, &unused);
    VEC_FOR_EACH (kernel, order->build.kernels) {
        kernel->relaunch = facts_relaunch(&facts, kernel->symbol);
        kernel->resources = resources_of(specimen, &listed, kernel->symbol);
    }
    order->build.contract = true;
    return true;
}

static bool make_order(Lab *lab, Strings suites, Specimen *specimen, Error *err)
{
    const Result *result = &specimen->result;
    Variant *variant = &specimen->order.variant;
    Strings paths = {0};
    Plan plan;

    if (!result->ptx_hash)
        return error_input(err, "its code was not stored");
    specimen->is_withheld = !client_artefact(lab->archive, result->ptx_hash, &specimen->ptx, err);
    if (specimen->is_withheld)
        return error_input(err, "its code was pruned or cannot be fetched: %s", err->text);
    if (result->cubin_hash)
        client_artefact(lab->archive, result->cubin_hash, &specimen->cubin, err);
    if (!(specimen->module = ptx_parse(lab->arena, "the stored PTX", text_string(&specimen->ptx), err)) ||
        !restore_plan(lab, result->json, &plan, &paths, err))
        return false;
    read_sources(lab->arena, plan.suites.items[0]->folder, paths, specimen);
    look_for_data_beside(lab, plan.suites.items[0], suites);
    specimen->order = (Order){.variant.entry = result->entry ?: "",
                              .arch = result->arch ?: "",
                              .data_folder = lab->folder,
                              .options = lab->plan.options,
                              .threads = 1};
    VEC_PUSH(lab->arena, variant->files, (SourceFile){.path = result->source ?: ""});
    if (text_ends_with(variant->files.items[0].path, ".cubin"))
        return error_input(err, "the simulator runs PTX, and a cubin has none");
    if (!find_launch(lab, &plan, specimen, &variant->launch, err) ||
        !triton_shape_launches(lab->arena, &specimen->ptx, variant, err) || !read_build(lab->arena, specimen, err))
        return false;
    variant->full = variant->launch;
    return true;
}

void specimen_open(Lab *lab, const json_t *result, Strings suites, Specimen *specimen)
{
    Error err;

    *specimen = (Specimen){.result = result_from_json(result), .found_sources = json_object()};
    if (!make_order(lab, suites, specimen, &err))
        specimen->lack = arena_strdup(lab->arena, err.text);
}

void specimen_close(Specimen *specimen)
{
    json_decref(specimen->found_sources);
    text_free(&specimen->ptx);
    text_free(&specimen->cubin);
}

const char *specimen_serialising_note(const Specimen *specimen)
{
    JSON_FOR_EACH (note, json_object_get(specimen->result.json, "ptxas_notes"))
        if (json_is_string(note) && strstr(json_string_value(note), "wgmma") &&
            strstr(json_string_value(note), "serializ"))
            return json_string_value(note);
    return NULL;
}
