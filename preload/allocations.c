#include "preload/allocations.h"

#include <stdatomic.h>

enum { ALLOCATION_ALIGN = 256, PADDING_BUDGET_BYTES = 32 << 20 };
enum { PAGE_SHIFT = 21, PAGE_SLOTS = 1 << 20, KNOWN_STARTS = 256 };
enum { POINTER_MEMORY_TYPE = 2, POINTER_RANGE_START = 11, POINTER_RANGE_SIZE = 12, MEMORY_DEVICE = 2 };

typedef struct {
    uint64_t address, bytes, changes;
} Start;

/* Asking the driver about every word would be slow. For each slot, this has a bit for the higher parts of the pages
 * that were ever allocated there. */
static _Atomic uint8_t pages[PAGE_SLOTS];
static _Atomic uint64_t lowest = UINT64_MAX, highest, changes, padding_cost;
static _Atomic bool has_mappings;

/* The driver's answers, each good until the next change. This model of storage needs nothing of the loader's. */
static _Thread_local __attribute__((tls_model("initial-exec"))) Start starts[KNOWN_STARTS];

/* The driver rounds up to a power of two of at most a page, so padding costs no more than the largest such one that
 * divides the size. What is too large to be saved needs none. */
size_t allocations_padded(size_t bytes)
{
    size_t cost = bytes % (1 << PAGE_SHIFT) ? bytes & -bytes : 1 << PAGE_SHIFT;

    if (!bytes || bytes % ALLOCATION_ALIGN || bytes >= (size_t)MAX_SNAPSHOT_MB << 20 ||
        padding_cost + cost > PADDING_BUDGET_BYTES)
        return bytes;
    padding_cost += cost;
    return bytes + PADDING_BYTES;
}

static uint8_t page_bit(uint64_t page)
{
    return (uint8_t)(1 << page / PAGE_SLOTS % 8);
}

void allocations_note(uint64_t address, size_t bytes)
{
    for (uint64_t page = address >> PAGE_SHIFT; page <= (address + bytes) >> PAGE_SHIFT; page++)
        pages[page % PAGE_SLOTS] |= page_bit(page);
    for (uint64_t old = lowest; address < old && !atomic_compare_exchange_weak(&lowest, &old, address);)
        continue;
    for (uint64_t old = highest;
         address + bytes > old && !atomic_compare_exchange_weak(&highest, &old, address + bytes);)
        continue;
}

void allocations_note_change(void)
{
    changes++;
}

void allocations_note_mapping(uint64_t address, size_t bytes)
{
    has_mappings = true;
    allocations_note(address, bytes);
}

bool allocations_may_hold(uint64_t word)
{
    uint64_t page = word >> PAGE_SHIFT;

    return word >= lowest && word <= highest && pages[page % PAGE_SLOTS] & page_bit(page);
}

static uint64_t ask_size_at(uint64_t address)
{
    static const int asked[] = {POINTER_MEMORY_TYPE, POINTER_RANGE_START, POINTER_RANGE_SIZE};
    unsigned type = 0;
    uint64_t start = 0, bytes = 0;
    void *answers[] = {&type, &start, &bytes};

    return !driver()->cuPointerGetAttributes(3, asked, answers, address) && type == MEMORY_DEVICE && start == address
               ? bytes
               : 0;
}

uint64_t allocations_size_at(uint64_t address)
{
    Start *known = &starts[digest_mix(address) % KNOWN_STARTS];
    uint64_t now = changes;

    if (has_mappings)
        return 0;
    if (known->address != address || known->changes != now)
        *known = (Start){address, ask_size_at(address), now};
    return known->bytes;
}
