#include "workflows/explain/unrolling.h"

#include "compiler/toolchain/sass.h"

#include <math.h>
#include <string.h>

#define SAME_WORK 0.02
#define FURTHER 2.0

/* What a turn of a loop costs by itself: to count, compare, branch and step two pointers. */
#define TURN_INSTRUCTIONS 5

/* Part of the name of the one machine instruction that it becomes; NULL if it may become several. */
static const char *mnemonic_of(const PtxInstr *instr)
{
    if (instr->form->op == OP_FMA)
        return "FMA";
    if (instr->form->op != OP_LD)
        return NULL;
    return instr->form->space == SPACE_GLOBAL ? "LDG" : instr->form->space == SPACE_SHARED ? "LDS" : NULL;
}

/* How many copies the machine code has of the average such instruction that ran; NAN if that is unknown. */
static double count_copies(Arena *arena, const Ledger *ledger)
{
    const Specimen *specimen = ledger->specimen;
    const char *symbol = specimen->order.build.symbol;
    const char **mnemonics = ARENA_ARRAY(arena, const char *, ledger->runs.count);
    bool *is_seen = ARENA_ARRAY(arena, bool, ledger->runs.count);
    double copies = 0, runs = 0;
    Sass sass = {0};
    Error unused;

    if (!specimen->cubin.length || !sass_read(arena, &specimen->cubin, symbol, &sass, &unused))
        return NAN;
    VEC_FOR_EACH (instr, ptx_find_function(specimen->module, symbol)->instrs)
        if (instr->line < ledger->runs.count)
            mnemonics[instr->line] = mnemonic_of(instr);
    VEC_FOR_EACH (instr, sass) {
        size_t line = instr->ptx_line;
        if (line >= ledger->runs.count || !mnemonics[line] || !strstr(instr->text, mnemonics[line]))
            continue;
        copies += ledger->runs.items[line];
        runs += is_seen[line] ? 0 : ledger->runs.items[line];
        is_seen[line] = true;
    }
    return runs > 0 ? copies / runs : NAN;
}

static bool are_alike(double a, double b)
{
    return fabs(a - b) <= SAME_WORK * fmax(a, b);
}

bool unrolling_makes_up(Arena *arena, const Ledger *fast, const Ledger *slow)
{
    double extra = slow->figures[CAUSE_INSTRUCTIONS] - fast->figures[CAUSE_INSTRUCTIONS], turns = 0;

    VEC_FOR_EACH (runs, slow->runs)
        turns = fmax(turns, *runs);
    if (!are_alike(fast->flops, slow->flops) || !are_alike(fast->requests, slow->requests) ||
        extra > TURN_INSTRUCTIONS * turns)
        return false;
    double copies = count_copies(arena, slow);
    return copies >= FURTHER && copies >= FURTHER * count_copies(arena, fast);
}
