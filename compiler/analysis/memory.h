/* Which objects each memory instruction may touch, and whose addresses escape.
 * It takes one thing on trust: that an address computed from an object's stays within that object. */
#ifndef COMPILER_ANALYSIS_MEMORY_H
#define COMPILER_ANALYSIS_MEMORY_H

#include "compiler/analysis/ranges.h"

enum { MAX_OBJECTS = 63 };

/* A bit for each object, and ELSEWHERE for all other memory. */
typedef uint64_t ObjectSet;
#define ELSEWHERE (UINT64_C(1) << MAX_OBJECTS)

/* A variable, or a buffer that is known to be distinct. All names for dynamic shared memory are one object. */
typedef struct {
    PtxVariable *variable; /* for a buffer, its parameter */
    PtxSpace space;
    ObjectSet bit;
    IrInstrs accesses;      /* through an address that was computed from this object's */
    const IrInstr *escape;  /* where its address gets out of sight; NULL if it does not */
    const IrInstr *unclear; /* the first access that may be to something else instead */
} Object;

typedef struct {
    const IrFunction *fn;
    VEC(Object) objects;
    ObjectSet escaped; /* what an address of unknown origin may reach; includes ELSEWHERE */
    struct PointerOrigin *origins;
    unsigned value_count; /* a value made since may point anywhere */
} MemoryMap;

MemoryMap memory_find(Arena *arena, const IrFunction *fn);

Object *memory_object(const MemoryMap *memory, const PtxVariable *variable);

/* The object that the value certainly points into, or NULL. */
Object *memory_target(const MemoryMap *memory, const IrValue *pointer);

/* What the instruction may read or write, going by its addresses. reach.h knows which global objects may be one. */
ObjectSet memory_touched(const MemoryMap *memory, const IrInstr *instr);

/* The first access that is not a plain load or store of this object alone; NULL if there is none. */
const IrInstr *memory_find_special_access(const Object *object);

/* Whether this is the array that the slow path of sin and cos works in, which almost never runs. */
bool memory_is_trig_scratch(const MemoryMap *memory, const Object *object);

/* Whether the address of any object of that space escapes. */
bool memory_has_escape(const IrFunction *fn, PtxSpace space);

#endif
