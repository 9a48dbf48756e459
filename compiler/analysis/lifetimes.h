/* Which shared arrays can be in use at the same time.
 *
 * Threads are in step only at some barriers, so time is told in intervals: all the code that can run between one such
 * (or the start) and the next. An array occupies an interval if it is touched there, if it holds data from before that
 * is read later, or if an asynchronous copy into it is under way. */
#ifndef COMPILER_ANALYSIS_LIFETIMES_H
#define COMPILER_ANALYSIS_LIFETIMES_H

#include "compiler/analysis/memory.h"
#include "compiler/analysis/waits.h"

typedef struct {
    const MemoryMap *memory;
    const Waits *waits;
    ObjectSet *refills; /* by position: the arrays that the block of threads starts to overwrite whole; or NULL */
} Lifetimes;

/* Sets, for each object, those that it shares an interval with. */
void lifetimes_find_conflicts(const Lifetimes *lifetimes, ObjectSet conflicts[MAX_OBJECTS]);

/* The function must have an assumed block. */
ObjectSet *lifetimes_find_refills(Arena *arena, const MemoryMap *memory, const Waits *waits);

#endif
