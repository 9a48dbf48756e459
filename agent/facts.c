#include "agent/facts.h"

enum { MAX_MEMBERS = 64 };

/* Among several launches, one could leave a buffer's address where the next finds it. */
static ArgFact fact_of_arg(const Launch *launch, size_t position, bool is_alone)
{
    const Arg *arg = &launch->args.items[position];

    static const ArgFactKind of_buffer[ASSUME_COUNT] = {FACT_BUFFER, FACT_ALIGNED, FACT_DISTINCT};

    if (arg->varies || arg->is_free || arg->texture.rank ||
        (arg->count ? !is_alone || launch_is_shared(launch, position) : arg->struct_bytes != 0))
        return (ArgFact){FACT_UNKNOWN, 0};
    return (ArgFact){arg->count ? of_buffer[arg->assume] : FACT_SCALAR, arg->bits};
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

/* `part` is a field, or the whole of a scalar variable. A variable's floats are left out, as they fix no index. */
static void add_member(Arena *arena, const Arg *part, MemberFact member, MemberFacts *members)
{
    member.offset = part->offset;
    member.bytes = (unsigned)dtype_size(part->type);
    member.bits = part->fill.bits;
    if (!part->is_free && !part->relocates && part->count == 1 && part->fill.kind == FILL_CONSTANT && !part->file &&
        !part->varies && !part->same_as && !part->texture.rank && members->count < MAX_MEMBERS &&
        !(member.variable && (dtype_is_float(part->type) || member.offset + member.bytes > MEMBER_SPAN_BYTES)))
        VEC_PUSH(arena, *members, member);
}

static MemberFacts find_members(Arena *arena, const Launch *launch, const Step *step)
{
    MemberFacts members = {0};

    for (unsigned i = 0; i < step->args.count; i++) {
        const Arg *arg = &launch->args.items[step->args.items[i]];

        for (size_t field = 0;
             !arg->count && !arg->file && !arg->is_free && !arg->relocates && field < arg->fields.count; field++)
            add_member(arena, &arg->fields.items[field], (MemberFact){.argument = i}, &members);
    }
    for (size_t i = 0; i < launch->globals.count; i++) {
        const Arg *global = &launch->globals.items[i];

        if (global->keeps_initialiser || global->is_free || global->relocates || global->file ||
            launch_is_shared(launch, launch->args.count + i))
            continue;
        if (!global->struct_bytes)
            add_member(arena, global, (MemberFact){.variable = global->name}, &members);
        VEC_FOR_EACH (field, global->fields)
            add_member(arena, field, (MemberFact){.variable = global->name}, &members);
    }
    return members;
}

/* Keeps those that every launch of the kernel has. */
static void merge_members(MemberFacts more, bool is_first, MemberFacts *members)
{
    size_t kept = 0;

    *members = is_first ? more : *members;
    VEC_FOR_EACH (a, *members) {
        bool is_there = false;

        VEC_FOR_EACH (b, more)
            is_there |= a->variable == b->variable && a->argument == b->argument && a->offset == b->offset &&
                        a->bytes == b->bytes && a->bits == b->bits;
        if (is_there)
            members->items[kept++] = *a;
    }
    members->count = kept;
}

static void merge_shape(const KernelCall *call, bool is_first, LaunchFacts *facts)
{
    facts->block = is_first || dim3_equal(facts->block, call->block) ? call->block : (Dim3){0};
    /* With no grid known, no pass changes it, and so the clusters stay whole. */
    facts->grid = (is_first || dim3_equal(facts->grid, call->grid)) && !call->cluster.x ? call->grid : (Dim3){0};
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
        merge_members(find_members(arena, launch, &step), !calls, &facts.members);
        merge_args(arena, launch, &step, !calls++, &facts);
    }
    return facts;
}

LaunchFacts facts_in_use(Arena *arena, const Variant *variant, const char *entry)
{
    LaunchFacts facts = facts_of_entry(arena, variant, entry);

    if (passes_in_effect(variant->passes).mode[PASS_SPECIALIZE] == PASS_OFF) {
        facts.grid = (Dim3){0};
        facts.args.count = facts.members.count = 0;
    }
    return facts;
}

bool facts_is_rewritten(const Launch *launch, const Arg *global)
{
    return !global->keeps_initialiser ||
           launch_is_shared(launch, launch->args.count + (size_t)(global - launch->globals.items));
}
