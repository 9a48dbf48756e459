/* Which shared arrays can be in use at the same time.
 *
 * Threads are in step only at barriers, so time is told in intervals: all the code that can run between one barrier
 * (or the start) and the next. An array occupies an interval if it is touched there, if it holds data from before that
 * is read later, or if an asynchronous copy into it is under way. */
#ifndef COMPILER_ANALYSIS_LIFETIMES_H
#define COMPILER_ANALYSIS_LIFETIMES_H

#include "compiler/analysis/memory.h"

typedef struct {
    const MemoryMap *memory;
    const bool *agreed; /* by block id: its full barriers divide intervals */
    ObjectSet *refills; /* by position: the arrays that the block of threads starts to overwrite whole; or NULL */
} Lifetimes;

/* Sets, for each object, those that it shares an interval with. */
void lifetimes_find_conflicts(const Lifetimes *lifetimes, ObjectSet conflicts[MAX_OBJECTS]);

/* `certain` is from uniformity_find_certain. */
ObjectSet *lifetimes_find_refills(Arena *arena, const MemoryMap *memory, const bool *certain, Dim3 block);

#endif
