#include "compiler/context/contraction.h"

#include "compiler/analysis/calls.h"
#include "compiler/context/context.h"

/* A function with sums, and what it was before they were written out. */
typedef struct {
    PtxFunction *function, before;
    size_t *label_places;
    const FusionChoice *choices;
} Pinned;

struct Contraction {
    Arena *arena, *scratch; /* the second holds the choices, which are needed only while pinning */
    const Vendor *vendor;
    const PtxModule *module;
    VEC(Pinned) pinned;
    const char *original;
};

static bool may_run(const Contraction *c, const PtxFunction *kernel, const PtxFunction *function)
{
    return function == kernel || (!function->is_entry && calls_may_call(c->module, kernel, function));
}

static void find_choices(Contraction *c, const PtxFunction *kernel)
{
    VEC_FOR_EACH (item, c->module->functions) {
        PtxFunction *function = *item;

        if (!fusion_has_sums(function) || !may_run(c, kernel, function))
            continue;

        Pinned pinned = {function, *function, .choices = fusion_find(c->scratch, function)};
        pinned.label_places = ARENA_ARRAY(c->arena, size_t, function->labels.count);
        for (size_t i = 0; i < function->labels.count; i++)
            pinned.label_places[i] = function->labels.items[i]->instr;
        VEC_PUSH(c->arena, c->pinned, pinned);
    }
}

static const PtxInstr *first_doubt(const Contraction *c)
{
    VEC_FOR_EACH (pinned, c->pinned)
        for (size_t i = 0; i < pinned->before.instrs.count; i++)
            if (pinned->choices[i].cannot_tell)
                return pinned->choices[i].instr;
    return NULL;
}

static void write_out(Arena *arena, Contraction *c, bool only_doubts)
{
    VEC_FOR_EACH (pinned, c->pinned)
        fusion_write_out(arena, pinned->function, pinned->choices, only_doubts);
}

void contraction_undo(Contraction *contraction)
{
    for (size_t at = 0; contraction && at < contraction->pinned.count; at++) {
        const Pinned *pinned = &contraction->pinned.items[at];

        *pinned->function = pinned->before;
        for (size_t i = 0; i < pinned->function->labels.count; i++)
            pinned->function->labels.items[i]->instr = pinned->label_places[i];
    }
}

static const char *print_kernel(Arena *arena, const Contraction *c, const PtxFunction *kernel)
{
    Text text = {0};

    context_print(c->module, ARENA_ARRAY(arena, IrFunction *, c->module->functions.count), kernel, &text);
    return text_finish(&text, arena);
}

/* Whether writing out the choices leaves the machine code of `kernel` as it is. */
static bool changes_no_code(Contraction *c, const PtxFunction *kernel, bool only_doubts)
{
    const Vendor *vendor = c->vendor;
    Arena *arena = arena_new();
    const char *plain = print_kernel(arena, c, kernel);
    Hash before, after;

    write_out(arena, c, only_doubts);
    const char *written = print_kernel(arena, c, kernel);
    contraction_undo(c);
    if (vendor->identify && vendor->announce)
        vendor->announce(vendor->context, written, kernel->name, true);

    bool is_assembled = vendor->identify && vendor->identify(vendor->context, plain, kernel->name, &before) &&
                        vendor->identify(vendor->context, written, kernel->name, &after);
    arena_free(arena);
    return is_assembled && text_equal(before.hex, after.hex);
}

static bool reaches_pinned(const Contraction *c, const PtxFunction *kernel)
{
    VEC_FOR_EACH (pinned, c->pinned)
        if (may_run(c, kernel, pinned->function))
            return true;
    return false;
}

/* A callee that is pinned for one kernel is so for all that call it, and they must keep their bits too. */
static const PtxInstr *find_doubt_in_other_kernels(Contraction *c, const PtxFunction *kernel)
{
    VEC_FOR_EACH (other, c->module->functions) {
        Contraction theirs = {c->arena, c->scratch, .module = c->module};

        if (*other == kernel || !(*other)->is_entry || !reaches_pinned(c, *other))
            continue;
        find_choices(&theirs, *other);
        if (first_doubt(&theirs) && !changes_no_code(c, *other, false))
            return first_doubt(&theirs);
    }
    return NULL;
}

Contraction *contraction_pin(Arena *arena, const Vendor *vendor, const PtxModule *module, const PtxFunction *kernel,
                             const PtxInstr **doubt)
{
    Contraction *c = ARENA_NEW(arena, Contraction);

    *c = (Contraction){arena, arena_new(), vendor, .module = module};
    find_choices(c, kernel);
    *doubt = first_doubt(c);
    if (!*doubt || changes_no_code(c, kernel, true))
        *doubt = find_doubt_in_other_kernels(c, kernel);
    if (!*doubt) {
        c->original = c->pinned.count ? print_kernel(arena, c, kernel) : NULL;
        write_out(arena, c, false);
    }
    arena_free(c->scratch);
    return *doubt ? NULL : c;
}

const char *contraction_original(const Contraction *contraction)
{
    return contraction ? contraction->original : NULL;
}
