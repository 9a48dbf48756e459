#include "workflows/explain/unlaunched.h"

#include "workflows/explain/spills.h"

#include <math.h>

/* Code grows by less than this for many harmless reasons. */
#define LONGER_CODE 1.25
#define LOW_OCCUPANCY 0.5
enum { INSTRUCTION_BYTES = 16 };

typedef struct {
    double figures[CAUSE_COUNT];
    SourceLine first[CAUSE_COUNT];
} Reading;

static void count(Reading *reading, CauseKind kind, SourceLine at)
{
    reading->figures[kind]++;
    reading->first[kind] = reading->first[kind].line ? reading->first[kind] : at;
}

static void read_kernel(const Specimen *specimen, const PtxFunction *kernel, Reading *reading)
{
    VEC_FOR_EACH (instr, kernel->instrs) {
        CauseKind kind = instr->form->op == OP_ATOM || instr->form->op == OP_RED ? CAUSE_ATOMICS
                         : instr->form->space == SPACE_LOCAL                     ? CAUSE_LOCAL
                         : ledger_is_product(instr)                              ? CAUSE_SERIALISED
                         : ledger_is_double(instr)                               ? CAUSE_FP64
                                                                                 : CAUSE_COUNT;
        if (kind != CAUSE_COUNT)
            count(reading, kind, specimen_line_of(specimen, instr));
    }
}

static Reading read_specimen(const Specimen *specimen)
{
    const Result *result = &specimen->result;
    const PtxModule *module = specimen->module;
    const PtxFunction *kernel = module && result->symbol ? ptx_find_function(module, result->symbol) : NULL;
    Reading reading = {0};

    if (kernel)
        read_kernel(specimen, kernel, &reading);
    else
        reading.figures[CAUSE_FP64] = reading.figures[CAUSE_ATOMICS] = NAN;
    reading.figures[CAUSE_SERIALISED] =
        specimen_serialising_note(specimen) ? fmax(reading.figures[CAUSE_SERIALISED], 1) : 0;
    reading.figures[CAUSE_SPILLS] = result->spill_stores + result->spill_loads;
    /* Spills lie on the stack too. */
    reading.figures[CAUSE_LOCAL] =
        reading.figures[CAUSE_LOCAL] || !(result->spill_stores > 0) ? result->stack_bytes : 0;
    reading.figures[CAUSE_OCCUPANCY] = result->occupancy;
    reading.figures[CAUSE_INSTRUCTIONS] = result->code_bytes / INSTRUCTION_BYTES;
    return reading;
}

static bool is_worse(CauseKind kind, double old, double new, bool has_old)
{
    if (kind == CAUSE_OCCUPANCY)
        return new < (has_old ? old : LOW_OCCUPANCY);
    if (kind == CAUSE_INSTRUCTIONS)
        return new > LONGER_CODE *old;
    return new > (has_old ? old : 0);
}

Causes unlaunched_causes(Arena *arena, const Specimen *old, const Specimen *new)
{
    static const char *const units[CAUSE_COUNT] = {[CAUSE_LOCAL] = "bytes of stack in local memory",
                                                   [CAUSE_ATOMICS] = "atomic instructions in the code",
                                                   [CAUSE_FP64] = "double-precision instructions in the code",
                                                   [CAUSE_INSTRUCTIONS] = "instructions in the code"};
    Reading before = old ? read_specimen(old) : (Reading){0}, after = read_specimen(new);
    Causes causes = {0};

    for (CauseKind kind = 0; kind < CAUSE_COUNT; kind++) {
        Cause cause = {
            kind,         after.first[kind],  .old = old ? before.figures[kind] : NAN, .new = after.figures[kind],
            .share = NAN, .unit = units[kind]};
        if (!is_worse(kind, cause.old, cause.new, old != NULL))
            continue;
        /* Which of its lines is the new one is not known. */
        if (cause.old > 0)
            cause.at = (SourceLine){0};
        if (kind == CAUSE_SPILLS)
            cause.at = spills_find_line(arena, new, NULL, &cause.is_spread);
        if (kind == CAUSE_SERIALISED)
            cause.detail = arena_printf(arena, "ptxas: %s", specimen_serialising_note(new));
        VEC_PUSH(arena, causes, cause);
    }
    return causes;
}
