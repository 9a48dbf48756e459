/* The wording of faults, and the jump out of the op that met one. */
#include "agent/sim/stop.h"

#include <stdarg.h>
#include <stdio.h>

Phrase sim_name_thread(const SimRun *launch, unsigned thread)
{
    const Row *ids = launch->thread_ids[thread / LANES];
    unsigned lane = thread % LANES;
    Phrase phrase;

    snprintf(phrase.text, sizeof phrase.text, "thread (%u,%u,%u)", ids[0].lane[lane], ids[1].lane[lane],
             ids[2].lane[lane]);
    return phrase;
}

Phrase sim_name_block(const SimBlock *block)
{
    Phrase phrase;

    snprintf(phrase.text, sizeof phrase.text, "block (%u,%u,%u)", block->id[0], block->id[1], block->id[2]);
    return phrase;
}

/* Kernels wrap Hopper's asynchronous instructions in small functions, whose own line says little. Gives the outermost
 * line of the same file that such an op was inlined into, or 0. */
static unsigned calling_line(const Op *op)
{
    const PtxLoc *own = op->instr ? op->instr->loc : NULL;
    unsigned line = 0;

    if (op->form->op != OP_MBARRIER && op->form->op != OP_WGMMA && !ptx_has(op->form, MOD_BULK))
        return 0;
    while (own && own->line != op->line)
        own = own->inlined_at;
    for (const PtxLoc *loc = own; loc; loc = loc->inlined_at)
        line = loc->file == own->file ? loc->line : line;
    return line == op->line ? 0 : line;
}

static Phrase name_own_line(const Op *op)
{
    Phrase phrase;

    if (op->line)
        snprintf(phrase.text, sizeof phrase.text, "line %u", op->line);
    else
        snprintf(phrase.text, sizeof phrase.text, "line %u of the PTX", op->instr ? op->instr->line : 0);
    return phrase;
}

Phrase sim_name_line(const Op *op)
{
    Phrase phrase = name_own_line(op);

    if (calling_line(op))
        snprintf(phrase.text, sizeof phrase.text, "line %u (called from line %u)", op->line, calling_line(op));
    return phrase;
}

/* A function from a header has no line in the user's source, but the call that led to it has. */
static const Op *nearest_with_line(const Warp *warp, const Op *op)
{
    const Op *near = op;

    for (const Frame *frame = warp->frame; !near->line && frame->caller; frame = frame->caller)
        near = frame->call;
    return near->line ? near : op;
}

static void describe(SimReport *report, const Warp *warp, const Op *op, unsigned lane, const char *format, va_list args)
{
    const SimBlock *block = warp->block;
    const char *what = report->status == STATUS_FAULT ? fault_kind_name(report->fault) : status_name(report->status);

    op = nearest_with_line(warp, op);
    report->line = op->line;
    size_t length =
        (size_t)snprintf(report->message, sizeof report->message, "%s at %s, %s of %s: ", what, name_own_line(op).text,
                         sim_name_thread(block->launch, warp_thread(warp, lane)).text, sim_name_block(block).text);
    length += (size_t)vsnprintf(report->message + length, sizeof report->message - length, format, args);
    if (calling_line(op) && length < sizeof report->message)
        snprintf(report->message + length, sizeof report->message - length, ". Line %u is called from line %u here",
                 op->line, calling_line(op));
}

void sim_suspect(const Warp *warp, const Op *op, unsigned lane, const char *format, ...)
{
    SimReport *suspicion = &warp->block->suspicion;
    va_list args;

    if (suspicion->status != STATUS_PASS)
        return;
    suspicion->status = STATUS_FAULT;
    suspicion->fault = FAULT_UNINITIALIZED;
    va_start(args, format);
    describe(suspicion, warp, op, lane, format, args);
    va_end(args);
}

void sim_confirm(SimBlock *block)
{
    if (block->suspicion.status == STATUS_PASS)
        return;
    *block->report = block->suspicion;
    longjmp(*block->escape, 1);
}

void sim_fault(const Warp *warp, const Op *op, unsigned lane, FaultKind kind, const char *format, ...)
{
    SimBlock *block = warp->block;
    va_list args;

    if (kind != FAULT_RACE)
        sim_confirm(block);
    block->report->status = STATUS_FAULT;
    block->report->fault = kind;
    va_start(args, format);
    describe(block->report, warp, op, lane, format, args);
    va_end(args);
    longjmp(*block->escape, 1);
}

uint32_t sim_defer(const Warp *warp, const Op *op, unsigned lane, const char *format, ...)
{
    SimBlock *block = warp->block;
    SimReport report = {.status = STATUS_FAULT, .fault = FAULT_RACE};
    va_list args;

    va_start(args, format);
    describe(&report, warp, op, lane, format, args);
    va_end(args);
    VEC_PUSH(NULL, block->deferred, report);
    return (uint32_t)block->deferred.count - 1;
}

void sim_raise(SimBlock *block, uint32_t deferred)
{
    *block->report = block->deferred.items[deferred];
    longjmp(*block->escape, 1);
}

void sim_abandon(const Warp *warp)
{
    warp->block->launch->abandoned = true;
    longjmp(*warp->block->escape, 1);
}

void sim_stop(const Warp *warp, const Op *op, Status status, const char *format, ...)
{
    SimBlock *block = warp->block;
    va_list args;

    sim_confirm(block);
    block->report->status = status;
    va_start(args, format);
    describe(block->report, warp, op, first_lane(warp->active ? warp->active : warp->live), format, args);
    va_end(args);
    longjmp(*block->escape, 1);
}
