#include "workflows/explain/spills.h"

#include "compiler/toolchain/sass.h"

#include <string.h>

typedef struct {
    SourceLine at;
    double runs;
} Spilling;

static SourceLine line_of(const Specimen *specimen, const SassInstr *instr)
{
    VEC_FOR_EACH (place, instr->places) {
        SourceLine at = specimen_find_line(specimen, place->file, place->line);
        if (at.line)
            return at;
    }
    return (SourceLine){0};
}

static bool only_keeps_house(const SassInstr *instr)
{
    static const char *const starts[] = {"BRA", "BSSY", "BSYNC", "IADD", "IMAD.MOV", "ISETP", "MOV", "U", "VIADD"};
    const char *opcode = *instr->text == '@' ? instr->text + strcspn(instr->text, " ") + 1 : instr->text;

    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_starts_with(opcode, starts[i]))
            return true;
    return instr->traffic == SASS_SPILL;
}

/* A spill has the line of whatever stands before it, often a loop's counter. The work that it serves is what follows a
 * load, and what came before a store. */
static const SassInstr *served_by(Sass sass, const SassInstr *spill)
{
    ptrdiff_t step = strstr(spill->text, "LDL") ? 1 : -1, at = spill - sass.items;

    while (at >= 0 && at < (ptrdiff_t)sass.count && only_keeps_house(&sass.items[at]))
        at += step;
    return at >= 0 && at < (ptrdiff_t)sass.count ? &sass.items[at] : spill;
}

/* The model folds some instructions into their neighbours, which run as often. */
static double runs_of(const Ledger *ledger, const SassInstr *instr)
{
    enum { NEARBY_LINES = 8 };

    for (size_t line = instr->ptx_line; ledger && line < MIN(instr->ptx_line + NEARBY_LINES, ledger->runs.count);
         line++)
        if (ledger->runs.items[line] > 0)
            return ledger->runs.items[line];
    return !ledger;
}

SourceLine spills_find_line(Arena *arena, const Specimen *specimen, const Ledger *ledger, bool *is_spread)
{
    VEC(Spilling) lines = {0};
    Spilling most = {0};
    Sass sass = {0};
    double total = 0;
    Error unused;

    if (!specimen->cubin.length || !sass_read(arena, &specimen->cubin, specimen->result.symbol ?: "", &sass, &unused))
        return most.at;
    VEC_FOR_EACH (instr, sass) {
        if (instr->traffic != SASS_SPILL)
            continue;
        SourceLine at = line_of(specimen, served_by(sass, instr));
        size_t i = 0;
        while (i < lines.count && !source_lines_equal(lines.items[i].at, at))
            i++;
        if (i == lines.count)
            VEC_PUSH(arena, lines, (Spilling){.at = at});
        lines.items[i].runs += runs_of(ledger, instr);
        total += runs_of(ledger, instr);
        most = lines.items[i].runs > most.runs ? lines.items[i] : most;
    }
    *is_spread = most.runs < total / 2;
    return most.at;
}
