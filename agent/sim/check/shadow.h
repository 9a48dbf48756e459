/* What the race checker remembers of global memory, in small pages that exist only where a launch has been.
 *
 * Most loads are from buffers that the launch never writes, so loads from a buffer are not remembered until something
 * writes it. If a write comes after such loads, the launch is undone and starts again, with that buffer followed from
 * the start. For this a page keeps the bytes that it had before its first write. */
#ifndef AGENT_SIM_CHECK_SHADOW_H
#define AGENT_SIM_CHECK_SHADOW_H

#include "agent/sim/check/knowledge.h"
#include "agent/sim/machine.h"

enum { SHADOW_PAGE_BYTES = 256 };

/* One access by one thread. */
typedef struct {
    uint32_t block;
    Time time; /* 0 for none */
    uint32_t op;
    uint16_t thread, marks;
} Stamp;

typedef enum { LAST_WRITE, OLDER_WRITE, LAST_READ, OLDER_READ, STAMP_KINDS } StampKind;

/* The last accesses to 32 words that each lane of a warp had one of. A stamp has the first lane's thread. */
typedef struct {
    Stamp write, read;
} RowStamps;

/* A page starts with `rows`, which is all that most ever need. At the first access that they cannot describe it gets
 * cells, as large as its narrowest access so far. */
typedef struct ShadowPage {
    Stamp *stamps[STAMP_KINDS]; /* by cell; each NULL until it is needed, like the next two */
    Knowledge **flags;          /* by word */
    uint8_t *original;
    RowStamps rows[SHADOW_PAGE_BYTES / sizeof(Row)];
    bool has_cells;
    uint8_t *bytes;
    uint16_t size;
    uint8_t cell_shift;
    atomic_flag lock;
    struct ShadowPage *next;
} ShadowPage;

Shadow *shadow_new(const Sim *sim);
void shadow_free(Shadow *shadow);

/* Undoes all writes, and forgets all accesses. With `follow_all`, no later attempt has to be abandoned. */
void shadow_rewind(Shadow *shadow, bool follow_all);

/* Whether to remember a plain load from a region. */
bool shadow_follows(Shadow *shadow, uint32_t region);

/* For any other access. False if loads have been missed, so that the launch must start again. */
bool shadow_follow(Shadow *shadow, uint32_t region);

/* The page of a byte in a followed region. The caller has it alone until it closes it. */
ShadowPage *shadow_open(Shadow *shadow, uint32_t region, uint64_t offset, bool writes);
void shadow_close(ShadowPage *page);

/* Gives it cells of at most `size` bytes. */
void shadow_make_cells(ShadowPage *page, unsigned size);

/* These make the array if the page has none. */
Stamp *shadow_make_stamps(ShadowPage *page, StampKind kind);
Knowledge **shadow_make_flags(ShadowPage *page);

#endif
