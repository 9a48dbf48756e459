/* What the library knows of the program's allocations. */
#ifndef PRELOAD_ALLOCATIONS_H
#define PRELOAD_ALLOCATIONS_H

#include "preload/driver.h"

/* While recording, a pointer one past its buffer should not be the start of the next, or it would be laid to the wrong
 * one. So an allocation that could touch its neighbour is given a few bytes more, until that has cost too much. */
size_t allocations_padded(size_t bytes);

/* Memory that lies at this address, whether or not it is new. */
void allocations_note(uint64_t address, size_t bytes);

/* Something was allocated or freed, so an address may now belong to another allocation. */
void allocations_note_change(void);

/* The program maps memory itself, so two addresses may be one place. */
void allocations_note_mapping(uint64_t address, size_t bytes);

/* A quick test, which is true of every address in or at the end of noted memory, and of few other words. */
bool allocations_may_hold(uint64_t word);

/* The size of the device's allocation that starts at this address, and has no other address; or 0. */
uint64_t allocations_size_at(uint64_t address);

#endif
