#include "workflows/explain/spills.h"

#include "compiler/toolchain/sass.h"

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
        SourceLine at = line_of(specimen, instr);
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
