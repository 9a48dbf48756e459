#include "preload/memory.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { ALLOCATION_ALIGN = 256, PADDING_BYTES = 16, PAGE_SHIFT = 21, PAGE_SLOTS = 1 << 20 };
enum { POINTER_MEMORY_TYPE = 2, POINTER_RANGE_START = 11, POINTER_RANGE_SIZE = 12, MEMORY_DEVICE = 2 };

/* Asking the driver about every word would be slow. For each slot, this has a bit for the higher parts of the pages
 * that were ever allocated there. */
static _Atomic uint8_t pages[PAGE_SLOTS];
static _Atomic uint64_t lowest = UINT64_MAX, highest;
static _Atomic bool has_mappings;

size_t memory_padded(size_t bytes)
{
    return bytes && bytes % ALLOCATION_ALIGN == 0 ? bytes + PADDING_BYTES : bytes;
}

static uint8_t page_bit(uint64_t page)
{
    return (uint8_t)(1 << page / PAGE_SLOTS % 8);
}

void memory_note(uint64_t address, size_t bytes)
{
    for (uint64_t page = address >> PAGE_SHIFT; page <= (address + bytes) >> PAGE_SHIFT; page++)
        pages[page % PAGE_SLOTS] |= page_bit(page);
    for (uint64_t old = lowest; address < old && !atomic_compare_exchange_weak(&lowest, &old, address);)
        continue;
    for (uint64_t old = highest;
         address + bytes > old && !atomic_compare_exchange_weak(&highest, &old, address + bytes);)
        continue;
}

void memory_note_mapping(uint64_t address, size_t bytes)
{
    has_mappings = true;
    memory_note(address, bytes);
}

bool memory_has_mappings(void)
{
    return has_mappings;
}

bool memory_is_distinct(const uint64_t *pointers, size_t count)
{
    static const int asked[] = {POINTER_MEMORY_TYPE, POINTER_RANGE_START, POINTER_RANGE_SIZE};

    for (size_t i = 0; count > 1 && i < count; i++) {
        unsigned type = 0;
        uint64_t start = 0, bytes = 0;
        void *answers[] = {&type, &start, &bytes};
        if (has_mappings || driver()->cuPointerGetAttributes(3, asked, answers, pointers[i]) || type != MEMORY_DEVICE ||
            pointers[i] - start >= bytes)
            return false;
        for (size_t j = 0; j < count; j++)
            if (j != i && pointers[j] - start <= bytes)
                return false;
    }
    return true;
}

static Reason add_region(Reach *reach, Region region, const char *name)
{
    reach->bytes += region.bytes;
    if (reach->count == MAX_REGIONS || reach->bytes > (uint64_t)MAX_SNAPSHOT_MB << 20)
        return REASON_TOO_LARGE;
    reach->names[reach->count] = name;
    reach->regions[reach->count++] = region;
    return REASON_NONE;
}

static bool may_be_address(uint64_t word)
{
    uint64_t page = word >> PAGE_SHIFT;

    return word >= lowest && word <= highest && pages[page % PAGE_SLOTS] & page_bit(page);
}

/* Arguments are few, and may lead to kinds of memory that the library does not see being allocated. */
static Reason follow(Reach *reach, const uint8_t *bytes, size_t size, Region *within)
{
    Reason reason = REASON_NONE;

    for (size_t at = 0; !reason && at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, bytes + at, sizeof word);
        if (within ? !may_be_address(word) : word <= UINT32_MAX)
            continue;
        const Region *known = region_holding(reach->regions, reach->count, word);
        Region found = {0};
        if ((!known || word == known->address + known->bytes) &&
            (!driver()->cuMemGetAddressRange_v2(&found.address, &found.bytes, word) ||
             (!known && !driver()->cuMemGetAddressRange_v2(&found.address, &found.bytes, word - 1)))) {
            memory_note(found.address, found.bytes);
            reason = add_region(reach, found, NULL);
        }
        if (within && (known || found.bytes))
            within->has_pointers = true;
    }
    return reason;
}

static Reason find_reach(Reach *reach, const Kernel *kernel, const Call *call, const char *name, size_t name_count)
{
    Reason reason = REASON_NONE;

    if (!kernel_pack(kernel, call, reach->arguments, kernel->argument_bytes))
        return REASON_ARGUMENTS;
    if (!driver_await(call->stream))
        return REASON_BUSY;
    for (; !reason && name_count; name_count--, name += strlen(name) + 1) {
        Region variable = {.is_variable = true};
        if (!driver()->cuModuleGetGlobal_v2(&variable.address, &variable.bytes, kernel->module, name) && variable.bytes)
            reason = add_region(reach, variable, name);
    }
    if (!reason)
        reason = follow(reach, reach->arguments, kernel->argument_bytes, NULL);
    for (size_t i = 0; !reason && i < reach->count; i++) {
        Region *region = &reach->regions[i];
        if (!(reach->contents[i] = malloc(region->bytes)) ||
            !driver_read(reach->contents[i], region->address, region->bytes, call->stream))
            return REASON_NOT_SAVED;
        reason = follow(reach, reach->contents[i], region->bytes, region);
    }
    return reason;
}

Reach *reach_read(const Kernel *kernel, const Call *call, const char *names, size_t name_count, Reason *reason)
{
    Reach *reach = calloc(1, sizeof *reach);

    *reason = reach ? find_reach(reach, kernel, call, names, name_count) : REASON_NOT_SAVED;
    if (!*reason)
        return reach;
    reach_free(reach);
    return NULL;
}

void reach_free(Reach *reach)
{
    for (size_t i = 0; reach && i < reach->count; i++)
        free(reach->contents[i]);
    free(reach);
}

bool reach_is_pointed_into(const Reach *reach, const uint8_t *bytes, size_t size)
{
    for (size_t at = 0; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, bytes + at, sizeof word);
        if (may_be_address(word) && region_holding(reach->regions, reach->count, word))
            return true;
    }
    return false;
}
