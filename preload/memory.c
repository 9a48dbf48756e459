#include "preload/memory.h"

#include "preload/allocations.h"

#include <stdlib.h>

static Reason add_region(Reach *reach, Region region, const char *name)
{
    reach->bytes += region.bytes;
    if (reach->count == MAX_REGIONS || reach->bytes > (uint64_t)MAX_SNAPSHOT_MB << 20)
        return REASON_TOO_LARGE;
    reach->names[reach->count] = name;
    reach->regions[reach->count++] = region;
    return REASON_NONE;
}

/* Arguments are few, and may lead to kinds of memory that the library does not see being allocated. */
static Reason follow(Reach *reach, const uint8_t *bytes, size_t size, Region *within)
{
    Reason reason = REASON_NONE;

    for (size_t at = 0; !reason && at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, bytes + at, sizeof word);
        if (within ? !allocations_may_hold(word) : word <= UINT32_MAX)
            continue;
        const Region *known = region_holding(reach->regions, reach->count, word);
        Region found = {0};
        if ((!known || word == known->address + known->bytes) &&
            (!driver()->cuMemGetAddressRange_v2(&found.address, &found.bytes, word) ||
             (!known && !driver()->cuMemGetAddressRange_v2(&found.address, &found.bytes, word - 1)))) {
            allocations_note(found.address, found.bytes);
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
        if (allocations_may_hold(word) && region_holding(reach->regions, reach->count, word))
            return true;
    }
    return false;
}
