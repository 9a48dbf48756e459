#include "agent/facts.h"

/* Among several launches, one could leave a buffer's address where the next finds it. */
static ArgFact fact_of_arg(const Launch *launch, size_t position, bool is_alone)
{
    const Arg *arg = &launch->args.items[position];

    if (arg->varies || arg->is_free || arg->texture.rank ||
        (arg->count ? !is_alone || launch_is_shared(launch, position) : arg->struct_bytes != 0))
        return (ArgFact){FACT_UNKNOWN, 0};
    return (ArgFact){arg->count ? FACT_BUFFER : FACT_SCALAR, arg->bits};
}

static void merge_args(Arena *arena, const Launch *launch, const Step *step, bool is_first, LaunchFacts *facts)
{
    for (size_t i = 0; i < step->args.count; i++) {
        ArgFact fact = fact_of_arg(launch, step->args.items[i], !launch->steps.count);
        if (is_first)
            VEC_PUSH(arena, facts->args, fact);
        else if (i < facts->args.count &&
                 (facts->args.items[i].kind != fact.kind || facts->args.items[i].bits != fact.bits))
            facts->args.items[i] = (ArgFact){FACT_UNKNOWN, 0};
    }
}

static void merge_shape(const KernelCall *call, bool is_first, LaunchFacts *facts)
{
    facts->block = is_first || dim3_equal(facts->block, call->block) ? call->block : (Dim3){0};
    facts->grid = is_first || dim3_equal(facts->grid, call->grid) ? call->grid : (Dim3){0};
    facts->dynamic_shared_unknown |= !is_first && facts->dynamic_shared_bytes != call->shared_bytes;
    facts->dynamic_shared_bytes = MAX(facts->dynamic_shared_bytes, call->shared_bytes);
}

LaunchFacts facts_of_entry(Arena *arena, const Variant *variant, const char *entry)
{
    const Launch *launch = &variant->launch;
    LaunchFacts facts = {0};
    size_t cursor = 0, calls = 0;

    for (KernelCall call; launch_next_call(launch, &cursor, &call);) {
        Step step = variant_step(arena, variant, launch, call.step);
        if (!text_equal(step.entry, entry))
            continue;
        merge_shape(&call, !calls, &facts);
        facts.cooperative |= step.cooperative;
        merge_args(arena, launch, &step, !calls++, &facts);
    }
    return facts;
}

LaunchFacts facts_in_use(Arena *arena, const Variant *variant, const char *entry)
{
    LaunchFacts facts = facts_of_entry(arena, variant, entry);

    if (passes_in_effect(variant->passes).mode[PASS_SPECIALIZE] == PASS_OFF) {
        facts.grid = (Dim3){0};
        facts.args.count = 0;
    }
    return facts;
}

bool facts_is_rewritten(const Launch *launch, const Arg *global)
{
    return !global->keeps_initialiser ||
           launch_is_shared(launch, launch->args.count + (size_t)(global - launch->globals.items));
}
