/* An input is hidden by mixing it with a zero from the constant bank, which ptxas cannot know. What ptxas can know was
 * read off the machine code of 12.6 and 13.0: it unrolls loops, and peels the first trip even of one marked nounroll.
 * It inlines calls, and turns a local array into registers unless it is long and an index comes from data. It forwards
 * nothing through other memory. */
#include "compiler/transform/approximations.h"

#include "compiler/ir/copy.h"
#include "compiler/transform/pool.h"
#include "compiler/transform/simplify.h"

enum { FEWEST_ELEMENTS_THAT_STAY = 16 };

/* How little ptxas can know of a value, in rising order. */
typedef enum {
    SIGHT_PERHAPS, /* it may find a constant, on some trip or path */
    SIGHT_NONE,
} Sight;

typedef struct {
    Sight sight;
    bool is_constant; /* made of constants alone */
    bool may_be_reciprocal;
} View;

typedef struct {
    const IrFunction *fn;
    View *views; /* by value id */
    bool has_stack, stack_stays;
    View stack; /* of all that is stored there */
    bool callees_approximate;
} Seer;

typedef enum { INPUT_HIDDEN, INPUT_FOLDED, INPUT_CANNOT_TELL } Input;

/* ptxas leaves the seeds of a double's reciprocal and root to the hardware, constant or not. */
static bool is_foldable(const PtxForm *form)
{
    return (ptx_has(form, MOD_APPROX) || ptx_has(form, MOD_FULL)) &&
           !(form->types[0] == TYPE_F64 && ptx_has(form, MOD_FTZ));
}

static bool is_reciprocal(const IrInstr *instr)
{
    return ir_is_ptx(instr, OP_RCP) && is_foldable(instr->form) && ptx_has(instr->form, MOD_FTZ);
}

static View view_of(const Seer *s, const IrValue *value)
{
    return value->def ? s->views[value->id] : (View){SIGHT_PERHAPS, ir_is_constant(value), false};
}

static bool may_touch_stack(const Seer *s, const IrInstr *access)
{
    return access->form->space == SPACE_LOCAL || (access->form->space == SPACE_GENERIC && s->has_stack);
}

/* A callee's own parameters count as hidden, since approximations_note asks that of each call. */
static Sight sight_of_load(const Seer *s, const IrInstr *load)
{
    const PtxVariable *variable = load->arg_count ? load->args[0]->variable : NULL;

    if (load->form->space == SPACE_PARAM && variable)
        return ir_lists_variable(&s->fn->source->params, variable) ? SIGHT_NONE : SIGHT_PERHAPS;
    return may_touch_stack(s, load) && !s->stack_stays ? s->stack.sight : SIGHT_NONE;
}

/* The declared block tells ptxas the block's size, and the index along an axis of one thread. */
static Sight sight_of_special(const Seer *s, PtxSpecial special)
{
    Dim3 block = s->fn->assumed.block.x ? s->fn->assumed.block : s->fn->source->maxntid;
    const unsigned sizes[] = {block.x, block.y, block.z};

    if (special >= SREG_TID_X && special <= SREG_TID_Z)
        return sizes[special - SREG_TID_X] == 1 ? SIGHT_PERHAPS : SIGHT_NONE;
    return special >= SREG_NTID_X && special <= SREG_NTID_Z && s->fn->assumed.block.x ? SIGHT_PERHAPS : SIGHT_NONE;
}

/* A phi or a select is as open as its most open side, unless ptxas cannot know which side it takes. */
static Sight sight_of_choice(const Seer *s, const IrInstr *instr)
{
    const IrBlock *block = instr->block;
    const IrInstr *decider = instr->op == IR_SELECT ? instr : block->dominator->last;
    Sight least = SIGHT_NONE;

    for (unsigned i = instr->op == IR_SELECT; i < instr->arg_count; i++)
        least = MIN(least, view_of(s, instr->args[i]).sight);
    if (instr->op == IR_PHI && block->loop && block->loop->header == block)
        return least;
    return decider->arg_count && !s->fn->irreducible ? MAX(least, view_of(s, decider->args[0]).sight) : least;
}

/* One hidden argument hides a float or a sum. An integer product, mask or shift may be 0 whatever that argument is. */
static Sight sight_of_result(const Seer *s, const IrInstr *instr)
{
    bool one_is_enough = instr->op == IR_ADD || instr->op == IR_SUB || instr->op == IR_XOR ||
                         (instr->op == IR_PTX && ptx_type_class(instr->form->types[0]) == CLASS_FLOAT);
    unsigned count = ir_is_ptx(instr, OP_SHFL) ? MIN(instr->arg_count, 1) : instr->arg_count;
    Sight most = SIGHT_PERHAPS, least = SIGHT_NONE;

    for (unsigned i = 0; i < count; i++) {
        Sight sight = view_of(s, instr->args[i]).sight;

        most = MAX(most, sight);
        least = ir_is_constant(instr->args[i]) ? least : MIN(least, sight);
    }
    return one_is_enough ? most : MIN(most, least);
}

static View find_view(const Seer *s, const IrInstr *instr)
{
    bool chooses = instr->op == IR_PHI || instr->op == IR_SELECT;
    View view = {.is_constant = instr->op != IR_PHI && !instr->effects, .may_be_reciprocal = is_reciprocal(instr)};

    if (instr->op == IR_SPECIAL)
        return (View){.sight = sight_of_special(s, instr->index)};
    if (ir_is_ptx(instr, OP_CALL))
        return (View){.sight = SIGHT_PERHAPS};
    if (instr->op == IR_LOAD || (instr->op == IR_PTX && instr->form->properties & PTX_READS))
        return (View){sight_of_load(s, instr), false,
                      may_touch_stack(s, instr) && !s->stack_stays && s->stack.may_be_reciprocal};
    for (unsigned i = 0; i < instr->arg_count; i++) {
        view.is_constant &= view_of(s, instr->args[i]).is_constant;
        view.may_be_reciprocal |= chooses && view_of(s, instr->args[i]).may_be_reciprocal;
    }
    view.sight = chooses ? sight_of_choice(s, instr) : sight_of_result(s, instr);
    return view;
}

/* Whether it tells something new. */
static bool note_stack_write(Seer *s, const IrInstr *instr)
{
    View before = s->stack;

    if (!(instr->effects & PTX_WRITES) || !may_touch_stack(s, instr))
        return false;
    if (instr->op != IR_STORE)
        s->stack = (View){SIGHT_PERHAPS, false, true};
    for (unsigned i = 1; i < instr->arg_count; i++) {
        s->stack.sight = view_of(s, instr->args[i]).sight == SIGHT_NONE ? s->stack.sight : SIGHT_PERHAPS;
        s->stack.may_be_reciprocal |= view_of(s, instr->args[i]).may_be_reciprocal;
    }
    return before.sight != s->stack.sight || before.may_be_reciprocal != s->stack.may_be_reciprocal;
}

/* Starts from "all is hidden", so that a value that goes round a loop can be. */
static void find_views(Seer *s)
{
    s->stack = (View){.sight = SIGHT_NONE};
    for (unsigned id = 0; id < s->fn->value_count; id++)
        s->views[id] = (View){.sight = SIGHT_NONE};
    for (bool changed = true; changed;) {
        changed = false;
        FOR_ALL_INSTRS (instr, s->fn) {
            View view = instr->result_count ? find_view(s, instr) : (View){0};

            for (unsigned i = 0; i < instr->result_count; i++) {
                View *old = &s->views[instr->results[i]->id];

                changed |= view.sight != old->sight || view.may_be_reciprocal != old->may_be_reciprocal;
                *old = view;
            }
            changed |= note_stack_write(s, instr);
        }
    }
}

static bool callees_approximate(const PtxModule *module)
{
    VEC_FOR_EACH (function, module->functions)
        for (size_t i = 0; !(*function)->is_entry && i < (*function)->instrs.count; i++)
            if (is_foldable((*function)->instrs.items[i].form))
                return true;
    return false;
}

/* The first argument that matters, or arg_count if none does. ptxas may inline a callee, so what goes to one matters.
 */
static unsigned first_input(const Seer *s, const IrInstr *instr)
{
    if (instr->op == IR_PTX && is_foldable(instr->form))
        return 0;
    if (instr->op == IR_STORE && instr->form->space == SPACE_PARAM && s->callees_approximate &&
        !ir_lists_variable(&s->fn->source->results, instr->args[0]->variable))
        return 1;
    return instr->arg_count;
}

/* The views are NULL if nothing matters. */
static Seer seer_new(const IrFunction *fn)
{
    Seer s = {.fn = fn, .callees_approximate = callees_approximate(fn->unit->module)};
    const PtxVariable *array = NULL;
    bool matters = false, has_one_array = true;

    FOR_ALL_INSTRS (instr, fn) {
        matters |= first_input(&s, instr) < instr->arg_count;
        for (unsigned i = 0; i < instr->arg_count; i++) {
            const PtxVariable *variable = instr->args[i]->variable;

            if (variable && variable->space == SPACE_LOCAL) {
                has_one_array &= !array || array == variable;
                array = variable;
            }
        }
    }
    if (!matters)
        return s;
    s.has_stack = array;
    s.views = memory_new(fn->value_count, sizeof(View));
    find_views(&s);
    FOR_ALL_INSTRS (instr, fn)
        s.stack_stays |= array && has_one_array && ir_is_access(instr) && instr->form->space == SPACE_LOCAL &&
                         view_of(&s, instr->args[0]).sight == SIGHT_NONE && instr->form->vector == 1 &&
                         array->size >= (uint64_t)FEWEST_ELEMENTS_THAT_STAY * ir_access_bytes(instr);
    if (s.stack_stays)
        find_views(&s);
    return s;
}

static Input classify(const Seer *s, const IrInstr *instr, unsigned index)
{
    const IrValue *value = instr->args[index];
    View view = view_of(s, value);
    bool is_passed = instr->op == IR_STORE;
    bool is_inverted = is_passed || ir_is_ptx(instr, OP_RCP) || (ir_is_ptx(instr, OP_DIV) && index == 1);

    if (!is_passed && (view.is_constant || (is_inverted && is_reciprocal(value->def))))
        return INPUT_FOLDED;
    if (view.sight == SIGHT_PERHAPS || (is_inverted && view.may_be_reciprocal))
        return INPUT_CANNOT_TELL;
    return INPUT_HIDDEN;
}

/* A quotient is a product with the divisor's reciprocal, so the dividend counts only if ptxas may know the divisor. */
static bool is_idle_dividend(const Seer *s, const IrInstr *instr, unsigned index)
{
    return ir_is_ptx(instr, OP_DIV) && instr->arg_count == 2 && index == 0 && classify(s, instr, 1) == INPUT_HIDDEN;
}

static const IrInstr *note_inputs(const Seer *s, const IrFunction *fn)
{
    FOR_ALL_INSTRS (instr, fn) {
        for (unsigned i = first_input(s, instr); i < MIN(instr->arg_count, 8); i++) {
            Input input = classify(s, instr, i);

            if (is_idle_dividend(s, instr, i))
                continue;
            if (input == INPUT_CANNOT_TELL)
                return instr;
            instr->hidden_inputs |= (input == INPUT_HIDDEN) << i;
            instr->folded_inputs |= (input == INPUT_FOLDED) << i;
        }
    }
    return NULL;
}

/* What the clean-up works out with no fact of the launch, such as x & 0, ptxas may work out too. 0 if there is none. */
static unsigned find_line_that_clean_up_opens(const IrFunction *fn)
{
    IrFunction *cleaned = ir_clone(fn);
    unsigned line = 0;

    simplify(cleaned);

    Seer s = seer_new(cleaned);
    FOR_ALL_INSTRS (instr, cleaned)
        for (unsigned i = 0; s.views && !line && instr->hidden_inputs >> i; i++)
            if (instr->hidden_inputs >> i & 1 && classify(&s, instr, i) != INPUT_HIDDEN)
                line = instr->line;
    free(s.views);
    ir_free(cleaned);
    return line;
}

const IrInstr *approximations_note(IrFunction *fn)
{
    Seer s = seer_new(fn);
    const IrInstr *doubt = s.views ? note_inputs(&s, fn) : NULL;
    unsigned line = s.views && !doubt ? find_line_that_clean_up_opens(fn) : 0;

    FOR_ALL_INSTRS (instr, fn)
        if (line && instr->line == line && instr->hidden_inputs)
            doubt = instr;
    free(s.views);
    return doubt;
}

typedef struct {
    IrInstr *instr;
    unsigned index;
} Exposed;

static void hide(IrFunction *fn, Pool *pool, Exposed exposed)
{
    IrValue **input = &exposed.instr->args[exposed.index];
    Builder b = build_before(fn, exposed.instr);

    *input = build_binary(&b, IR_XOR, false, *input, pool_load(pool, &b, ir_constant(fn, (*input)->bits, 0)));
}

bool approximations_keep(IrFunction *fn)
{
    Seer s = seer_new(fn);
    VEC(Exposed) exposed = {0};
    Pool pool = {0};
    bool still_folds = true;

    if (!s.views)
        return true;
    FOR_ALL_INSTRS (instr, fn) {
        for (unsigned i = 0; (instr->hidden_inputs | instr->folded_inputs) >> i; i++) {
            Input input = classify(&s, instr, i);

            still_folds &= !(instr->folded_inputs >> i & 1) || input == INPUT_FOLDED;
            if (instr->hidden_inputs >> i & 1 && input != INPUT_HIDDEN)
                VEC_PUSH(NULL, exposed, (Exposed){instr, i});
        }
    }
    VEC_FOR_EACH (item, exposed)
        hide(fn, &pool, *item);
    VEC_FREE(exposed);
    free(s.views);
    cfg_refresh(fn);
    return still_folds;
}
