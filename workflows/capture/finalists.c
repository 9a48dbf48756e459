#include "workflows/capture/finalists.h"

#include "common/base/file.h"
#include "common/base/path.h"
#include "common/base/words.h"
#include "common/data/occupancy.h"
#include "compiler/ptx/cluster.h"
#include "plan/suite/auto_flags.h"
#include "plan/suite/resolve.h"
#include "results/formats/export.h"
#include "workflows/capture/atomics.h"
#include "workflows/capture/guards.h"
#include "workflows/capture/races.h"
#include "workflows/capture/variables.h"
#include "workflows/runs/lab.h"
#include "workflows/tune/winner_original.h"

#include <math.h>

/* A smaller gain may be noise. */
#define LEAST_SPEEDUP 1.02
enum { FINALISTS_OF_A_KIND = 3, MOST_EXAMINED = 24 };

typedef struct {
    const Contender *contender;
    Planned planned;
    Variant variant; /* in its final form */
} Finalist;

typedef struct {
    const Tuner *tuner;
    Arena *arena;
    TunedCase *tuned;
    Lab lab;
    Variant baseline;
    const char *ptx; /* this and the next four are of the original */
    Dim3 required_cluster;
    const Addressing *addressing;
    Atomics atomics;
    Strings variables;
    bool needs_vendor; /* the embedded backend's assumptions are not known to hold */
    VEC(Finalist) finalists;
    Error *err;
} Chooser;

static bool resolve(const Chooser *chooser, const Point *point, Variant *variant)
{
    const Tuner *tuner = chooser->tuner;
    Resolver resolver = {
        .inputs = tuner->plan.inputs, .launches = true, .for_time_model = tuner->plan.targets.items->on == TARGET_SIM};

    return resolve_variant(chooser->arena, &resolver, point, variant, chooser->err);
}

static bool is_tuning_flag(const char *flag)
{
    return text_starts_with(flag, "--maxrregcount=") || text_equal(flag, "-Xptxas") ||
           text_equal(flag, OVERRIDE_BOUNDS) || text_starts_with(flag, "-dlcm=") || text_starts_with(flag, "-dscm=");
}

static bool adds_only_tuning_flags(Strings flags, Strings others)
{
    VEC_FOR_EACH (flag, flags)
        if (!strings_have(others, *flag) && !is_tuning_flag(*flag))
            return false;
    return true;
}

static bool flags_agree(Strings a, Strings b)
{
    return adds_only_tuning_flags(a, b) && adds_only_tuning_flags(b, a);
}

/* The plan names the program's image, so the case must still have that image's code and one plain launch. */
static bool read_original(Chooser *chooser, Error *why)
{
    const Variant *baseline = &chooser->baseline;
    const Suite *suite = chooser->tuner->plan.suites.items[0];
    Text source = {0};

    if (!text_equal(baseline->files.items->hash, chooser->tuned->code) || baseline->launch.steps.count)
        return error_input(why, "its code is not what was captured; capture the program again");
    if (!flags_agree(baseline->flags, words_unjoin(chooser->arena, chooser->tuned->flags)))
        return error_input(why, "its flags are not those that the program was built with, and may give other bits");
    bool ok = file_read(path_join(chooser->arena, suite->folder, baseline->files.items->path), MAX_SOURCE_BYTES,
                        &source, why);
    chooser->ptx = text_finish(&source, chooser->arena);
    PtxModule *module = ok ? ptx_parse(chooser->arena, "its PTX", chooser->ptx, why) : NULL;
    const PtxFunction *kernel = module ? ptx_find_function(module, baseline->entry) : NULL;
    if (!kernel)
        return module && error_input(why, "its entry is not the one that was captured");
    chooser->required_cluster = ptx_required_cluster(kernel);
    chooser->addressing = addressing_find(chooser->arena, module, kernel);
    chooser->atomics = atomics_find(module);
    return variables_reached(chooser->arena, module, kernel, &chooser->variables, why);
}

static bool look_for_races(Chooser *chooser)
{
    const char *doubt;

    if (!races_look(&chooser->lab, chooser->tuner->plan.targets.items, &chooser->baseline, chooser->ptx,
                    chooser->required_cluster, &doubt, chooser->err))
        return false;
    chooser->needs_vendor = doubt != NULL;
    if (doubt)
        chooser->tuned->note = arena_printf(chooser->arena, "it gets none of the backend's passes, since %s", doubt);
    return true;
}

/* Equal outputs on one input do not show that other flags, or another source, keep the bits. */
static bool keeps_bits(const Variant *baseline, const Variant *variant)
{
    return flags_agree(variant->flags, baseline->flags) &&
           text_equal(variant->files.items->hash, baseline->files.items->hash) &&
           text_equal(variant->entry, baseline->entry) && !variant->launch.steps.count &&
           dim3_equal(variant->launch.grid, baseline->launch.grid) &&
           dim3_equal(variant->launch.block, baseline->launch.block) &&
           dim3_equal(variant->launch.cluster, baseline->launch.cluster) &&
           variant->launch.shared_bytes == baseline->launch.shared_bytes;
}

static bool keeps_sums(const Chooser *chooser, const Variant *variant)
{
    for (PassId pass = 0; chooser->atomics.float_types && pass < PASS_COUNT; pass++)
        if (variant->backend != BACKEND_VENDOR && atomics_are_reordered_by(pass) &&
            variant->passes.mode[pass] != PASS_OFF)
            return false;
    return true;
}

/* Each variable becomes a pointer to a buffer with its contents. */
static bool pass_variables_by_address(const Chooser *chooser, Launch *launch, Error *why)
{
    Args globals = {0}, pointees = {0};

    VEC_FOR_EACH (pointee, launch->pointees)
        VEC_PUSH(chooser->arena, pointees, *pointee);
    VEC_FOR_EACH (global, launch->globals) {
        Arg field = {.name = global->name, .type = DTYPE_U64, .count = 1};
        Arg pointer = {.name = global->name, .type = DTYPE_U8, .count = 1, .struct_bytes = POINTER_BYTES};
        if (!strings_have(chooser->variables, global->name) || global->keeps_initialiser)
            return error_input(why, "its globals are not those that were captured");
        VEC_PUSH(chooser->arena, pointees, *global);
        field.same_as = (unsigned)(launch->args.count + launch->globals.count + pointees.count);
        VEC_PUSH(chooser->arena, pointer.fields, field);
        VEC_PUSH(chooser->arena, globals, pointer);
    }
    launch->globals = globals;
    launch->pointees = pointees;
    return globals.count == chooser->variables.count || error_input(why, "not all of its variables were captured");
}

static bool give_final_form(Chooser *chooser, const char *ptx, Finalist *finalist, Error *why)
{
    Arena *arena = chooser->arena;
    Variant *variant = &finalist->variant;
    Facts facts = facts_read(arena, ptx);
    SourceFile *file = ARENA_NEW(arena, SourceFile);
    PtxModule *module = ptx_parse(arena, "the winner's PTX", ptx, why);
    Text text = {0};

    finalist->planned =
        (Planned){.head.image = chooser->tuned->image, .symbol = variant->entry, .variables = chooser->variables};
    if (!module ||
        !guards_make(arena, &facts, &chooser->baseline.launch, chooser->addressing, &finalist->planned, why) ||
        !variables_make_indirect(arena, module, chooser->variables, why) ||
        !pass_variables_by_address(chooser, &variant->launch, why) ||
        (dim3_count(variant->full.grid) && !pass_variables_by_address(chooser, &variant->full, why)))
        return false;
    facts_print(&facts, &text);
    ptx_print(module, &text);
    bool ok = lab_file(&chooser->lab, "winner.ptx",
                       chooser->variables.count ? &text : &(Text){(char *)ptx, strlen(ptx), 0}, file, why);
    text_free(&text);
    variant->files = (SourceFiles){file, 1, 1};
    variant->backend = BACKEND_VENDOR;
    return ok;
}

static bool has_room_for(const Chooser *chooser, bool is_general)
{
    size_t count = 0;

    VEC_FOR_EACH (finalist, chooser->finalists)
        count += guards_are_general(&finalist->planned) == is_general;
    return count < FINALISTS_OF_A_KIND;
}

static bool nominate(Chooser *chooser, const Contender *contender)
{
    Point point = contender_point(chooser->tuner, contender);
    const char *hash = json_get_text(contender->result, "ptx_hash");
    Finalist finalist = {.contender = contender};
    Text ptx = {0};
    Error why;

    if (!resolve(chooser, &point, &finalist.variant))
        return false;
    if (!hash || !keeps_bits(&chooser->baseline, &finalist.variant) || !keeps_sums(chooser, &finalist.variant) ||
        (chooser->needs_vendor && finalist.variant.backend != BACKEND_VENDOR))
        return true;
    bool ok = client_artefact(chooser->tuner->client, hash, &ptx, chooser->err);
    if (ok && !give_final_form(chooser, text_string(&ptx), &finalist, &why))
        chooser->tuned->note = arena_printf(chooser->arena, "a faster variant was left out: %s", why.text);
    else if (ok && has_room_for(chooser, guards_are_general(&finalist.planned)))
        VEC_PUSH(chooser->arena, chooser->finalists, finalist);
    text_free(&ptx);
    return ok;
}

/* A GPU checked the cubin. The simulator checked the PTX, but the driver would not know the flags that it needs. */
static bool take_code(const Chooser *chooser, json_t *result, Planned *planned)
{
    bool on_gpu = chooser->tuner->plan.targets.items->on == TARGET_GPU;
    ExportedCode code;
    bool ok = exported_code_fetch(chooser->tuner->client, json_incref(result), &code, chooser->err);
    const Text *chosen = chooser->baseline.flags.count || (on_gpu && code.cubin.length) ? &code.cubin : &code.ptx;

    planned->code = (Text){arena_copy(chooser->arena, text_string(chosen), chosen->length), chosen->length, 0};
    planned->head.sm = arch_number(chooser->tuner->plan.targets.items->arch);
    snprintf(planned->head.gpu, sizeof planned->head.gpu, "%s", on_gpu ? json_get_string(result, "device") : "");
    exported_code_free(&code);
    return ok;
}

/* The baseline's result comes first. 0 for a finalist that failed. */
static double speedup_at(const json_t *results, size_t finalist)
{
    const json_t *result = json_array_get(results, finalist + 1);
    double speedup = json_get_figure(json_array_get(results, 0), "time_us") / json_get_figure(result, "time_us");

    return text_equal(json_get_string(result, "status"), "pass") && isfinite(speedup) ? speedup : 0;
}

static Finalist *fastest(const Chooser *chooser, const json_t *results, bool only_general)
{
    Finalist *best = NULL;
    double record = LEAST_SPEEDUP;

    for (size_t i = 0; i < chooser->finalists.count; i++) {
        if (speedup_at(results, i) > record &&
            (!only_general || guards_are_general(&chooser->finalists.items[i].planned))) {
            best = &chooser->finalists.items[i];
            record = speedup_at(results, i);
        }
    }
    return best;
}

static bool add_winner(const Chooser *chooser, const json_t *results, Finalist *winner, PlannedList *winners)
{
    size_t place = (size_t)(winner - chooser->finalists.items);
    Text name = {0};

    if (!take_code(chooser, json_array_get(results, place + 1), &winner->planned))
        return false;
    if (!winner->planned.code.length)
        return true;
    VEC_PUSH(chooser->arena, *winners, winner->planned);
    if (!chooser->tuned->variant) {
        export_variant_name(winner->contender->result, &name);
        chooser->tuned->variant = text_finish(&name, chooser->arena);
        chooser->tuned->speedup = speedup_at(results, place);
    }
    return true;
}

static bool hold_finals(Chooser *chooser, PlannedList *winners)
{
    VEC(Variant) variants = {0};

    VEC_PUSH(chooser->arena, variants, chooser->baseline);
    VEC_FOR_EACH (finalist, chooser->finalists)
        VEC_PUSH(chooser->arena, variants, finalist->variant);
    lab_add(&chooser->lab, chooser->tuner->plan.targets.items, (Yardsticks){0}, variants.items, variants.count);

    json_t *results = lab_run(&chooser->lab, chooser->err);
    Finalist *best = fastest(chooser, results, false), *general = fastest(chooser, results, true);
    bool ok = results && (!best || add_winner(chooser, results, best, winners)) &&
              (!general || general == best || add_winner(chooser, results, general, winners));
    const char *message = json_get_text(json_array_get(results, 1), "message");

    if (!best && message)
        chooser->tuned->note = arena_printf(chooser->arena, "the search's best failed in its final form: %s", message);
    json_decref(results);
    return ok;
}

static bool choose(Chooser *chooser, const Ranking *ranking, PlannedList *winners)
{
    double baseline_us = json_get_figure(tuner_baseline_result(chooser->tuner), "time_us");
    bool has_looked = false;
    Error why;

    if (!resolve(chooser, &chooser->tuner->variants.baseline, &chooser->baseline))
        return false;
    chooser->tuned->block = chooser->baseline.launch.block;
    if (!read_original(chooser, &why)) {
        chooser->tuned->note = arena_strdup(chooser->arena, why.text);
        return true;
    }
    for (size_t i = 0; i < MIN(ranking->contenders.count, MOST_EXAMINED); i++) {
        const Contender *contender = &ranking->contenders.items[i];
        if (!(baseline_us / json_get_figure(contender->result, "time_us") > LEAST_SPEEDUP))
            continue;
        if ((!has_looked && !look_for_races(chooser)) || !nominate(chooser, contender))
            return false;
        has_looked = true;
    }
    return !chooser->finalists.count || hold_finals(chooser, winners);
}

bool finalists_choose(const Tuner *tuner, const Ranking *ranking, TunedCase *tuned, PlannedList *winners, Error *err)
{
    Chooser chooser = {tuner, tuner->arena, tuned, .err = err};

    lab_open(&chooser.lab, tuner->client, tuner->request, &tuner->plan);
    chooser.lab.plan.options.drops_code = chooser.lab.plan.options.stops_early = false;
    bool ok = choose(&chooser, ranking, winners);
    lab_close(&chooser.lab);
    return ok;
}
