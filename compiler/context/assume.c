#include "compiler/context/assume.h"

#include "compiler/analysis/calls.h"
#include "compiler/regalloc/allocate.h"

struct Known {
    const LaunchFacts *launch;
    Strings frozen, rewritten;
    Names const_answers;
    Relaunch relaunch; /* that a pass has made of it */
};

Known *known_new(Arena *arena, const LaunchFacts *launch, Strings frozen, Strings rewritten)
{
    return arena_copy(arena, &(Known){.launch = launch, .frozen = frozen, .rewritten = rewritten}, sizeof(Known));
}

static ArgFactKind what_is_left(ArgFactKind known, WithheldKind withheld)
{
    if (withheld == WITHHOLD_VALUE)
        return known == FACT_SCALAR ? FACT_UNKNOWN : known;
    if (known == FACT_BUFFER)
        return withheld == WITHHOLD_ALIGNMENT ? FACT_DISTINCT : FACT_ALIGNED;
    return known == (withheld == WITHHOLD_ALIGNMENT ? FACT_ALIGNED : FACT_DISTINCT) ? FACT_UNKNOWN : known;
}

Known *known_without(const PassContext *ctx, Withheld fact)
{
    Arena *arena = ctx->current.fn->unit->arena;
    Known *known = arena_copy(arena, ctx->known, sizeof *known);
    LaunchFacts *launch = arena_copy(arena, known->launch, sizeof *launch);

    launch->args = (__typeof__(launch->args)){0};
    launch->members = (MemberFacts){0};
    VEC_FOR_EACH (arg, known->launch->args)
        VEC_PUSH(arena, launch->args, *arg);
    if (fact.argument < launch->args.count)
        launch->args.items[fact.argument].kind = what_is_left(launch->args.items[fact.argument].kind, fact.kind);
    VEC_FOR_EACH (member, known->launch->members)
        if (fact.kind != WITHHOLD_VALUE || member->variable || member->argument != fact.argument)
            VEC_PUSH(arena, launch->members, *member);
    known->launch = launch;
    return known;
}

static void record(IrFunction *fn, Fact fact)
{
    fact.kernel = fn->source->name;
    facts_add(fn->unit->arena, &fn->assumed.facts, fact);
}

bool assume_block(const PassContext *ctx, IrFunction *fn)
{
    Dim3 block = hint_block(ctx);

    if (!block.x || fn->assumed.block.x)
        return block.x;

    /* .reqntid switches --maxrregcount off, and may stand for fewer threads than .maxntid did. */
    unsigned limit = context_register_limit(ctx, fn);
    fn->assumed.block = block;
    if (context_register_limit(ctx, fn) > limit)
        fn->register_cap = limit;
    record(fn, (Fact){.kind = RELIES_ON_BLOCK, .extent = block});
    return true;
}

void assume_grid(const PassContext *ctx, IrFunction *fn)
{
    Dim3 grid = ctx->known->launch->grid;

    if (dim3_count(grid)) {
        fn->assumed.grid = grid;
        record(fn, (Fact){.kind = RELIES_ON_GRID, .extent = grid});
    }
}

static ArgFact known_argument(const PassContext *ctx, const IrFunction *fn, size_t index)
{
    const LaunchFacts *launch = ctx->known->launch;

    return launch->args.count == fn->source->params.count ? launch->args.items[index] : (ArgFact){0};
}

bool assume_argument(const PassContext *ctx, IrFunction *fn, unsigned index, uint64_t *bits)
{
    const PtxVariable *param = fn->source->params.items[index];
    ArgFact known = known_argument(ctx, fn, index);

    if (known.kind != FACT_SCALAR || param->size > 8)
        return false;
    *bits = known.bits;
    record(fn, (Fact){.kind = RELIES_ON_ARGUMENT,
                      .argument = index,
                      .value = sign_extend(known.bits, 8 * (unsigned)param->size)});
    return true;
}

static bool lies_within(const MemberFact *member, unsigned index, uint64_t offset, unsigned bytes)
{
    return !member->variable && member->argument == index && member->offset >= offset &&
           member->offset + member->bytes <= offset + bytes;
}

bool assume_struct_bytes(const PassContext *ctx, IrFunction *fn, unsigned index, uint64_t offset, unsigned bytes,
                         uint64_t *bits)
{
    const LaunchFacts *launch = ctx->known->launch;
    unsigned covered = 0;

    VEC_FOR_EACH (member, launch->members)
        covered += lies_within(member, index, offset, bytes) ? member->bytes : 0;
    if (covered != bytes || launch->args.count != fn->source->params.count)
        return false;
    *bits = 0;
    VEC_FOR_EACH (member, launch->members) {
        if (lies_within(member, index, offset, bytes)) {
            *bits |= member->bits << 8 * (member->offset - offset);
            record(fn, (Fact){.kind = RELIES_ON_MEMBER, .member = *member});
        }
    }
    return true;
}

void assume_members(const PassContext *ctx, IrFunction *fn, const PtxVariable *variable)
{
    VEC_FOR_EACH (member, ctx->known->launch->members) {
        if (text_equal(member->variable, variable->name) && member->offset + member->bytes <= variable->size) {
            VEC_PUSH(fn->unit->arena, fn->assumed.members, *member);
            record(fn, (Fact){.kind = RELIES_ON_MEMBER, .member = *member});
        }
    }
}

void assume_buffers(const PassContext *ctx, IrFunction *fn)
{
    Arena *arena = fn->unit->arena;
    Fact distinct = {.kind = RELIES_ON_DISTINCT}, aligned = {.kind = RELIES_ON_ALIGNED};
    bool are_alike = true;

    for (size_t i = 0; i < fn->source->params.count; i++) {
        PtxVariable *param = fn->source->params.items[i];
        ArgFactKind kind = param->size == 8 ? known_argument(ctx, fn, i).kind : FACT_UNKNOWN;

        if (kind == FACT_BUFFER || kind == FACT_DISTINCT) {
            VEC_PUSH(arena, fn->assumed.buffers, param);
            VEC_PUSH(arena, distinct.buffers, i);
        }
        if (kind == FACT_BUFFER || kind == FACT_ALIGNED) {
            VEC_PUSH(arena, fn->assumed.aligned, param);
            VEC_PUSH(arena, aligned.buffers, i);
        }
        are_alike &= kind != FACT_ALIGNED && kind != FACT_DISTINCT;
    }
    distinct.kind = are_alike ? RELIES_ON_BUFFERS : RELIES_ON_DISTINCT;
    if (distinct.buffers.count)
        record(fn, distinct);
    if (aligned.buffers.count && !are_alike)
        record(fn, aligned);
}

static bool uses_dynamic_shared(const IrFunction *fn)
{
    const PtxModule *module = fn->unit->module;

    VEC_FOR_EACH (variable, module->variables)
        if (is_dynamic_shared(*variable))
            return calls_may_name(module, fn->source, *variable);
    return false;
}

void assume_dynamic_shared(const PassContext *ctx, IrFunction *fn)
{
    if (hint_dynamic_shared_bytes(ctx) || uses_dynamic_shared(fn))
        record(fn, (Fact){.kind = RELIES_ON_SHARED_BYTES, .value = hint_dynamic_shared_bytes(ctx)});
}

static bool is_of_shape(FactKind kind)
{
    return kind == RELIES_ON_BLOCK || kind == RELIES_ON_GRID || kind == RELIES_ON_THREADS ||
           kind == RELIES_ON_SHARED_BYTES || kind == RELIES_ON_RELAUNCH;
}

Known *assume_relaunch(const PassContext *ctx, IrFunction *fn, uint32_t dynamic_shared_bytes)
{
    Arena *arena = fn->unit->arena;
    Known *known = arena_copy(arena, ctx->known, sizeof *known);
    LaunchFacts *launch = arena_copy(arena, known->launch, sizeof *launch);
    Facts old = fn->assumed.facts;

    if (!known->relaunch.source.grid.x)
        known->relaunch.source = (LaunchShape){launch->grid, launch->block, launch->dynamic_shared_bytes};
    known->relaunch.made = (LaunchShape){fn->assumed.grid, fn->assumed.block, dynamic_shared_bytes};
    launch->grid = fn->assumed.grid;
    launch->block = fn->assumed.block;
    launch->dynamic_shared_bytes = dynamic_shared_bytes;
    known->launch = launch;
    known->const_answers = (Names){0};

    fn->assumed.facts = (Facts){0};
    record(fn, (Fact){.kind = RELIES_ON_RELAUNCH, .relaunch = known->relaunch});
    record(fn, (Fact){.kind = RELIES_ON_BLOCK, .extent = launch->block});
    record(fn, (Fact){.kind = RELIES_ON_GRID, .extent = launch->grid});
    VEC_FOR_EACH (fact, old)
        if (!is_of_shape(fact->kind))
            record(fn, *fact);

    /* A smaller block must not loosen the user's cap. */
    if (ctx->max_registers && context_register_limit(ctx, fn) > ctx->max_registers)
        fn->register_cap = ctx->max_registers;
    return known;
}

void assume_threads(IrFunction *fn, unsigned most)
{
    record(fn, (Fact){.kind = RELIES_ON_THREADS, .value = most});
}

void assume_table(const PassContext *ctx, IrFunction *fn, PtxVariable *table)
{
    if (!ir_lists_variable(&fn->assumed.tables, table))
        VEC_PUSH(fn->unit->arena, fn->assumed.tables, table);
    if (strings_have(ctx->known->frozen, table->name))
        record(fn, (Fact){.kind = RELIES_ON_TABLE, .table = table->name});
}

bool hint_knows_launch(const PassContext *ctx)
{
    const LaunchFacts *launch = ctx->known->launch;

    return launch->block.x || launch->grid.x || launch->args.count;
}

bool hint_may_relaunch(const PassContext *ctx)
{
    const LaunchFacts *launch = ctx->known->launch;

    return dim3_count(launch->grid) && launch->block.x && dim3_equal(hint_block(ctx), launch->block) &&
           !launch->dynamic_shared_unknown && !launch->is_relaunched;
}

Dim3 hint_block(const PassContext *ctx)
{
    const PtxFunction *source = ctx->current.fn->source;
    Dim3 block = ctx->known->launch->block;

    if (ctx->known->relaunch.made.block.x)
        return block;
    /* A launch that breaks the kernel's bounds must go on failing. */
    if (source->reqntid.x || dim3_count(block) > (source->maxntid.x ? dim3_count(source->maxntid) : MAX_BLOCK_THREADS))
        return source->reqntid;
    return dim3_count(block) ? block : (Dim3){0};
}

unsigned hint_threads(const PassContext *ctx)
{
    uint64_t threads = dim3_count(hint_block(ctx).x ? hint_block(ctx) : ctx->current.fn->source->maxntid);

    return threads <= MAX_BLOCK_THREADS ? (unsigned)threads : 0;
}

unsigned hint_dynamic_shared_bytes(const PassContext *ctx)
{
    return ctx->known->launch->dynamic_shared_bytes;
}

unsigned hint_shared_room(const PassContext *ctx, const IrFunction *fn)
{
    const LaunchFacts *launch = ctx->known->launch;
    unsigned declared = regalloc_static_bytes(fn, SPACE_SHARED);
    /* Only ptxas knows how much its own spilling takes. */
    unsigned measured = fn->vendor_spilling && fn == ctx->current.fn ? ctx->current.resources.shared_bytes : 0;
    uint64_t used = (uint64_t)MAX(declared, measured) + launch->dynamic_shared_bytes;

    if ((!launch->block.x || launch->dynamic_shared_unknown) && uses_dynamic_shared(fn))
        return 0;
    VEC_FOR_EACH (variable, fn->unit->module->variables)
        used += is_dynamic_shared(*variable) ? (*variable)->align : 0;
    return used < MAX_STATIC_SHARED_BYTES ? MAX_STATIC_SHARED_BYTES - (unsigned)used : 0;
}

bool hint_is_const(const PassContext *ctx, const PtxVariable *variable)
{
    static const bool answers[] = {false, true};
    const Vendor *vendor = &ctx->vendor;
    const bool *answer = names_get(&ctx->known->const_answers, variable->name);

    if (!answer) {
        answer = &answers[vendor->is_const && vendor->is_const(vendor->context, variable->name)];
        names_put(ctx->current.fn->unit->arena, &ctx->known->const_answers, variable->name, (void *)answer);
    }
    return *answer;
}

bool hint_is_rewritten(const PassContext *ctx, const PtxVariable *variable)
{
    return strings_have(ctx->known->rewritten, variable->name);
}

bool hint_host_keeps(const PassContext *ctx, const PtxVariable *variable)
{
    return !hint_is_rewritten(ctx, variable) &&
           (strings_have(ctx->known->frozen, variable->name) || hint_is_const(ctx, variable));
}
