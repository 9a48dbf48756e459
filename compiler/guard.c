#include "compiler/guard.h"

#include "common/data/facts.h"
#include "compiler/ptx/ptx.h"

typedef struct {
    Arena *arena;
    const PtxModule *module;
    PtxFunction *kernel; /* its instructions are the guard's so far */
    PtxOperand broken;   /* a predicate; none before the first test */
} Guard;

static PtxOperand number(int64_t value)
{
    return (PtxOperand){.kind = OPERAND_INTEGER, .bits = (uint64_t)value};
}

/* The first operand is filled in with a new register, which is returned. */
static PtxOperand compute(Guard *g, const char *spelling, PtxType type, unsigned count, PtxOperand *operands)
{
    operands[0] = (PtxOperand){.kind = OPERAND_REGISTER, .reg = (unsigned)g->kernel->registers.count};
    VEC_PUSH(g->arena, g->kernel->registers, (PtxRegister){"", type});
    VEC_PUSH(g->arena, g->kernel->instrs,
             (PtxInstr){.form = ptx_form_new(g->arena, spelling),
                        .operands = arena_copy(g->arena, operands, count * sizeof *operands),
                        .operand_count = count});
    return operands[0];
}

/* `test` is "eq" or "ne". */
static void forbid(Guard *g, PtxOperand left, const char *test, PtxOperand right)
{
    bool is_first = g->broken.kind == OPERAND_NONE;
    const char *type = ptx_type_name(g->kernel->registers.items[left.reg].type);

    g->broken = compute(g, arena_printf(g->arena, "setp.%s%s.%s", test, is_first ? "" : ".or", type), TYPE_PRED,
                        is_first ? 3 : 4, (PtxOperand[]){{0}, left, right, g->broken});
}

/* Sign-extended, as a fact gives it. */
static PtxOperand load_argument(Guard *g, uint64_t index)
{
    PtxOperand param = {.kind = OPERAND_VARIABLE, .variable = g->kernel->params.items[index]};
    PtxOperand address = {.kind = OPERAND_ADDRESS, .count = 1, .items = arena_copy(g->arena, &param, sizeof param)};

    return compute(g, arena_printf(g->arena, "ld.param.s%u", 8 * (unsigned)param.variable->size), TYPE_B64, 2,
                   (PtxOperand[]){{0}, address});
}

/* The header is text that anyone may have edited. */
static bool is_loadable(const Guard *g, uint64_t index)
{
    const PtxVariable *param = index < g->kernel->params.count ? g->kernel->params.items[index] : NULL;

    return param && param->size <= MIN(param->align, 8) && __builtin_popcountll(param->size) == 1;
}

static void check_grid(Guard *g, Dim3 grid)
{
    const uint32_t sizes[] = {grid.x, grid.y, grid.z};

    for (unsigned axis = 0; axis < COUNT_OF(sizes); axis++) {
        PtxSpecial special = SREG_NCTAID_X + axis;
        PtxOperand size = {.kind = OPERAND_SPECIAL, .special = special, .text = ptx_special_name(special)};

        forbid(g, compute(g, "mov.u32", TYPE_B32, 2, (PtxOperand[]){{0}, size}), "ne", number(sizes[axis]));
    }
}

static void check_buffers(Guard *g, const Fact *fact)
{
    VEC(PtxOperand) starts = {0};

    VEC_FOR_EACH (index, fact->buffers) {
        if (!is_loadable(g, *index))
            continue;

        PtxOperand start = load_argument(g, *index);
        if (fact->kind != RELIES_ON_DISTINCT)
            forbid(g, compute(g, "and.b64", TYPE_B64, 3, (PtxOperand[]){{0}, start, number(BUFFER_ALIGN - 1)}), "ne",
                   number(0));
        VEC_FOR_EACH (other, starts)
            forbid(g, start, "eq", *other);
        if (fact->kind != RELIES_ON_ALIGNED)
            VEC_PUSH(g->arena, starts, start);
    }
}

/* In as few loads as its alignment allows. */
static void check_member(Guard *g, const MemberFact *member)
{
    PtxVariable *holder = member->variable                             ? ptx_find_variable(g->module, member->variable)
                          : member->argument < g->kernel->params.count ? g->kernel->params.items[member->argument]
                                                                       : NULL;
    PtxOperand base = {.kind = OPERAND_VARIABLE, .variable = holder};

    if (!holder || member->bytes > 8 || (uint64_t)member->offset + member->bytes > holder->size)
        return;

    unsigned step = 1U << __builtin_ctz(member->bytes | member->offset | holder->align | 4);
    for (unsigned i = 0; i < member->bytes; i += step) {
        PtxOperand address = {.kind = OPERAND_ADDRESS,
                              .count = 1,
                              .items = arena_copy(g->arena, &base, sizeof base),
                              .offset = (int64_t)member->offset + i};
        const char *load = arena_printf(g->arena, "ld.%s.u%u", ptx_space_name(holder->space), 8 * step);

        forbid(g, compute(g, load, TYPE_B32, 2, (PtxOperand[]){{0}, address}), "ne",
               number((int64_t)((member->bits >> 8 * i) % (UINT64_C(1) << 8 * step))));
    }
}

static void check_fact(Guard *g, const Fact *fact)
{
    if (fact->kind == RELIES_ON_GRID)
        check_grid(g, fact->extent);
    else if (fact->kind == RELIES_ON_ARGUMENT && is_loadable(g, fact->argument))
        forbid(g, load_argument(g, fact->argument), "ne", number(fact->value));
    else if (fact->kind == RELIES_ON_MEMBER)
        check_member(g, &fact->member);
    else if (fact->buffers.count)
        check_buffers(g, fact);
}

/* Returns whether there was anything to check. */
static bool guard_kernel(Arena *arena, const PtxModule *module, PtxFunction *kernel, const Facts *facts)
{
    __typeof__(kernel->instrs) body = kernel->instrs;
    Guard g = {arena, module, kernel, {0}};

    kernel->instrs = (__typeof__(body)){0};
    VEC_FOR_EACH (fact, *facts)
        if (text_equal(fact->kernel, kernel->name))
            check_fact(&g, fact);
    if (g.broken.kind == OPERAND_NONE) {
        kernel->instrs = body;
        return false;
    }
    VEC_PUSH(arena, kernel->instrs, (PtxInstr){.form = ptx_form_new(arena, "trap"), .guard = g.broken});
    VEC_FOR_EACH (label, kernel->labels)
        (*label)->instr += kernel->instrs.count;
    VEC_FOR_EACH (instr, body)
        VEC_PUSH(arena, kernel->instrs, *instr);
    return true;
}

bool guard_kernels(Arena *arena, const char *ptx, const char **guarded, Error *err)
{
    Arena *scratch = arena_new();
    Facts facts = facts_read(scratch, ptx);
    PtxModule *module = facts.count ? ptx_parse(scratch, "the backend's PTX", ptx, err) : NULL;
    bool changed = false;
    Text text = {0};

    for (size_t id = 0; module && id < module->functions.count; id++)
        changed |= guard_kernel(scratch, module, module->functions.items[id], &facts);
    if (changed) {
        facts_print(&facts, &text);
        ptx_print(module, &text);
    }
    *guarded = changed ? text_finish(&text, arena) : ptx;
    arena_free(scratch);
    return module || !facts.count;
}
