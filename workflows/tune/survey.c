#include "workflows/tune/survey.h"

#include "common/data/status.h"
#include "plan/suite/auto_flags.h"
#include "plan/suite/axes.h"
#include "workflows/runs/lab.h"
#include "workflows/tune/previews.h"

#include <string.h>

/* Nearly every kernel feels this cap, unless its launch bounds overrule it. */
#define TIGHT_CAP "--maxrregcount=24"

/* The compiles for one rival: one with each pass forced, and then these. */
enum { PROBE_CAPPED = PASS_COUNT, PROBE_OVERRIDDEN, PROBE_REORDERED, PROBES };

typedef struct {
    Case *c;
    bool may_specialise;
    Variant probes[PROBES];
    size_t first; /* position in the lab */
} Subject;

/* Choices of backend and passes do not count: they say little of what else to try. */
static bool has_own_axes(const Variants *variants)
{
    VEC_FOR_EACH (axis, variants->joined.axes)
        if (axis->kind < AXIS_BACKEND && axis->choices.count > 1)
            return true;
    return variants->joined.members.count > 1;
}

/* Whether the case leaves the axis open, or has a choice other than this. */
static bool allows_other_than(const Case *c, AxisKind kind, const char *name, unsigned value)
{
    VEC_FOR_EACH (axis, c->axes)
        if (axis->kind == kind && text_equal(axis->name, name))
            return axis->choices.count > 1 || axis->choices.items[0].value.integer != value;
    return true;
}

/* The simulator times a variant at the gpu sizes, which code that is built for other sizes cannot run. */
static bool times_its_own_launch(const Tuner *tuner, const Member *member)
{
    for (size_t i = 0; tuner->variants.size_sets > 1 && i < member->c->sizes.count; i++)
        if (value_real(member->at[0].values[i]) != value_real(member->at[1].values[i]))
            return false;
    return true;
}

static void make_probes(Arena *arena, Variant plain, Subject *subject)
{
    Variant *capped = &subject->probes[PROBE_CAPPED], *overridden = &subject->probes[PROBE_OVERRIDDEN];

    plain.limits.count = plain.xfails.count = 0;
    plain.flags.capacity = plain.flags.count;
    for (PassId pass = 0; pass < PASS_COUNT; pass++) {
        Variant *probe = &subject->probes[pass];

        *probe = plain;
        probe->backend = BACKEND_EMBEDDED;
        probe->passes = pass_defaults();
        probe->passes.mode[PASS_SPECIALIZE] = subject->may_specialise ? PASS_ON : PASS_OFF;
        probe->passes.mode[pass] = pass_can_list(pass) ? PASS_FIRST_WORD : PASS_ON;
        if (!subject->may_specialise && pass_specialises(pass))
            probe->passes.mode[pass] = PASS_OFF;
    }
    subject->probes[PROBE_REORDERED] = subject->probes[PASS_COARSEN];
    subject->probes[PROBE_REORDERED].passes.mode[PASS_REORDER_THREADS] = subject->may_specialise ? PASS_ON : PASS_OFF;
    *capped = *overridden = plain;
    VEC_PUSH(arena, capped->flags, TIGHT_CAP);
    VEC_PUSH(arena, overridden->flags, TIGHT_CAP);
    VEC_PUSH(arena, overridden->flags, "-Xptxas");
    VEC_PUSH(arena, overridden->flags, OVERRIDE_BOUNDS);
}

static bool make_subject(Tuner *tuner, const Member *member, Subject *subject, Error *err)
{
    Resolver resolver = {.inputs = tuner->plan.inputs, .launches = true};
    Point point;
    Variant plain;

    *subject =
        (Subject){.c = member->c,
                  .may_specialise = times_its_own_launch(tuner, member) &&
                                    allows_other_than(member->c, AXIS_PASS, pass_names[PASS_SPECIALIZE], PASS_OFF)};
    if (!space_own_baseline(&member->at[0], &point, err) ||
        !resolve_variant(tuner->arena, &resolver, &point, &plain, err))
        return false;
    make_probes(tuner->arena, plain, subject);
    return true;
}

/* What follows `opening` in each of the pass's remarks, word by word; `found` tells whether there was any. */
static Strings read_remarks(Arena *arena, const json_t *result, PassId pass, const char *opening, bool *found)
{
    const char *start = arena_printf(arena, "%s: %s", pass_names[pass], opening);
    Strings words = {0};

    *found = false;
    JSON_FOR_EACH (remark, json_object_get(result, "remarks")) {
        const char *at = json_is_string(remark) ? strstr(json_string_value(remark), start) : NULL;

        *found |= at != NULL;
        for (char *rest = at ? arena_strdup(arena, at + strlen(start)) : NULL, *word; (word = strsep(&rest, " "));)
            if (!strings_have(words, word))
                VEC_PUSH(arena, words, word);
    }
    return words;
}

/* Reordered threads lie along other axes, and so have other factors. Says whether there are any at all. */
static bool add_factors(Tuner *tuner, const json_t *reordered, Strings *words)
{
    bool found;

    tuner->factors[0] = *words;
    tuner->factors[1] = read_remarks(tuner->arena, reordered, PASS_COARSEN, PASS_LIST_OPENING, &found);
    VEC_FOR_EACH (word, tuner->factors[1])
        if (!strings_have(*words, *word))
            VEC_PUSH(tuner->arena, *words, *word);
    return words->count;
}

/* Other params than the baseline's may give a pass work that it has not here. */
static void add_passes(Tuner *tuner, const Subject *subject, const json_t *results, bool has_params)
{
    for (PassId pass = 0; pass < PASS_COUNT; pass++) {
        const json_t *result = json_array_get(results, subject->first + pass);
        bool lists = pass_can_list(pass), applies;
        Strings words = read_remarks(tuner->arena, result, pass, lists ? PASS_LIST_OPENING : "applied", &applies);

        if (pass == PASS_COARSEN)
            applies = add_factors(tuner, json_array_get(results, subject->first + PROBE_REORDERED), &words);
        if (applies || (has_params && !pass_specialises(pass)))
            auto_flags_add_pass(tuner->arena, subject->c, pass, lists ? words : (Strings){0});
    }
}

/* No flag or pass mends a mistake in the source, and each trial would only meet it again. */
static bool never_compiles(const Subject *subject, const json_t *results)
{
    for (size_t i = 0; i < PROBES; i++)
        if (!text_equal(json_get_text(json_array_get(results, subject->first + i), "status"),
                        status_name(STATUS_COMPILE_ERROR)))
            return false;
    return true;
}

static void add_axes(Tuner *tuner, const Subject *subject, const json_t *results, bool has_params)
{
    const char *capped = json_get_text(json_array_get(results, subject->first + PROBE_CAPPED), "code_hash");
    const char *overridden = json_get_text(json_array_get(results, subject->first + PROBE_OVERRIDDEN), "code_hash");

    if (!has_params && never_compiles(subject, results))
        return;
    auto_flags_add(tuner->arena, subject->c, capped && overridden && !text_equal(capped, overridden));
    if (allows_other_than(subject->c, AXIS_BACKEND, "backend", BACKEND_VENDOR))
        add_passes(tuner, subject, results, has_params);
}

/* Triton's own launch would not have the flags, so they are not offered unasked. */
static bool wants_axes(const Tuner *tuner, const Member *member)
{
    return member->c->auto_flags || tuner->settings.adds_flags ||
           (!has_own_axes(&tuner->variants) && !source_is_triton(member->c->kernel.source->text));
}

bool survey_is_wanted(const Tuner *tuner)
{
    VEC_FOR_EACH (member, tuner->variants.joined.members)
        if (wants_axes(tuner, member))
            return true;
    return false;
}

bool survey_add_axes(Tuner *tuner, Error *err)
{
    VEC(Subject) subjects = {0};
    bool has_own = has_own_axes(&tuner->variants);
    Needs needs = *tuner->plan.targets.items;
    Subject subject;
    Lab lab;

    VEC_FOR_EACH (member, tuner->variants.joined.members) {
        if (!wants_axes(tuner, member))
            continue;
        if (!make_subject(tuner, member, &subject, err))
            return false;
        VEC_PUSH(tuner->arena, subjects, subject);
    }
    tuner->has_only_built_in_axes = !has_own;
    needs.on = TARGET_NONE;
    lab_open(&lab, tuner->client, tuner->request, &tuner->plan);
    VEC_FOR_EACH (item, subjects)
        item->first = lab_add(&lab, &needs, (Yardsticks){0}, item->probes, PROBES);

    json_t *results = tuner->submission.run ? previews_run(tuner, lab.jobs, err) : lab_run(&lab, err);
    for (size_t i = 0; results && i < subjects.count; i++)
        add_axes(tuner, &subjects.items[i], results, has_own);
    json_decref(results);
    lab_close(&lab);
    return results;
}
