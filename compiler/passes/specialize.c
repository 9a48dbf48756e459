/* specialize: builds the kernel for one launch. Integer arguments and the launch's dimensions become constants, and
 * buffers are known to be distinct and aligned. Float arguments stay: they are free operands as they are.
 *
 * The constants bound indices and trip counts, which the simplifier and the unroller then use. Unrolling and reusing
 * loads cost registers, so there are three levels, and the boldest that ptxas can hold is taken. */
#include "compiler/passes/passes.h"
#include "compiler/transform/buffers.h"
#include "compiler/transform/simplify.h"
#include "compiler/transform/unroll.h"

enum { MAX_NESTING = 4, REMAINDER_TRIPS = 3 };

typedef enum { LEVEL_CONSTANTS, LEVEL_BUFFERS, LEVEL_LOOPS } Level;

static const UnrollLimits limits = {.trips = 32, .size = 800, .total = 12000};

typedef struct {
    unsigned loops;
    BufferGains buffers;
} Gains;

static bool is_float(const PtxVariable *param)
{
    return ptx_type_class(param->type) == CLASS_FLOAT;
}

static void replace_scalar(IrFunction *fn, const PtxVariable *param, uint64_t bits)
{
    FOR_ALL_INSTRS (load, fn) {
        if (load->op != IR_LOAD || load->args[0]->variable != param || load->result_count != 1 || load->offset < 0 ||
            (uint64_t)load->offset + ir_access_bytes(load) > param->size ||
            ptx_type_class(load->form->types[0]) == CLASS_FLOAT)
            continue;

        unsigned length = 8 * ir_element_bytes(load);
        uint64_t value = bits >> 8 * load->offset & low_mask(length);
        ir_replace(load, ir_constant(fn, load->results[0]->bits,
                                     load->is_signed ? (uint64_t)sign_extend(value, length) : value));
    }
}

static void use_launch(const PassContext *ctx, IrFunction *fn)
{
    assume_block(ctx, fn);
    assume_grid(ctx, fn);
    for (unsigned i = 0; i < fn->source->params.count; i++) {
        const PtxVariable *param = fn->source->params.items[i];
        uint64_t bits;

        if (!is_float(param) && assume_argument(ctx, fn, i, &bits))
            replace_scalar(fn, param, bits);
    }
    assume_buffers(ctx, fn);
    simplify(fn);
}

/* nvcc marks the remainder of a loop that it has unrolled as the user marks one with `#pragma unroll 1`. */
static unsigned unroll_innermost(IrFunction *fn)
{
    Arena *arena = arena_new();
    Ranges *ranges = ranges_find(arena, fn);
    bool *wanted = ARENA_ARRAY(arena, bool, fn->loops.count);

    VEC_FOR_EACH (item, fn->loops) {
        const IrLoop *loop = *item;
        uint64_t trips = ranges_trips(ranges, loop);

        wanted[loop->id] = loop->is_innermost && (!loop->header->no_unroll || (trips && trips <= REMAINDER_TRIPS));
    }

    unsigned count = unroll_loops(fn, ranges, wanted, limits);
    arena_free(arena);
    return count;
}

static Gains optimise(IrFunction *fn, Level level)
{
    Gains gains = {0};

    for (unsigned depth = 0, count = level == LEVEL_LOOPS; count && depth < MAX_NESTING; depth++) {
        count = unroll_innermost(fn);
        gains.loops += count;
    }
    if (level == LEVEL_CONSTANTS)
        return gains;
    gains.buffers = buffers_optimise(fn);
    return gains;
}

/* The kernel as it came has unknown trip counts, so its cost says nothing; each level is held to the plainest. */
static const char *find_objection(PassContext *ctx, const Version *version, const IrFunction *plainest)
{
    const Resources *before = &context_current(ctx)->resources, *after = &version->resources;
    const char *objection = context_objection(ctx, version);

    if (objection)
        return objection;
    if (after->spill_stores + after->spill_loads > before->spill_stores + before->spill_loads)
        return "it would spill more";
    if (context_resident_warps(ctx, after) < context_resident_warps(ctx, before) &&
        version->time > cost_time(ctx, plainest, before))
        return "it would cost more occupancy than it saves work";
    return NULL;
}

void pass_specialize(PassContext *ctx)
{
    static const char *const level_names[] = {"use the launch's constants", "use the buffers' facts", "unroll loops"};

    if (!hint_knows_launch(ctx)) {
        context_remark(ctx, NULL, "nothing to do: nothing is known of the launch");
        return;
    }

    /* Measuring makes copies of its own, so it comes before these. */
    context_current(ctx);

    IrFunction *plainest = ir_clone(ctx->current.fn);
    use_launch(ctx, plainest);
    for (int level = LEVEL_LOOPS; level >= LEVEL_CONSTANTS; level--) {
        IrFunction *fn = ir_clone(plainest);
        Gains gains = optimise(fn, level);
        Version version = context_measure(ctx, fn);
        const char *objection = find_objection(ctx, &version, plainest);

        level -= level == LEVEL_LOOPS && !gains.loops;
        if (objection && !(level == LEVEL_CONSTANTS && context_is_forced(ctx) && !context_objection(ctx, &version))) {
            context_remark(ctx, NULL, "declined to %s: %s", level_names[level], objection);
            ir_free(fn);
            continue;
        }
        context_adopt(ctx, version);
        context_remark(
            ctx, NULL,
            "%u loops unrolled, %u loads read-only, %u accesses saved, %u joined into wider ones; the code is "
            "right for this launch only",
            gains.loops, gains.buffers.read_only, gains.buffers.saved, gains.buffers.joined);
        return;
    }
}
