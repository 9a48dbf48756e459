#include "preload/verify.h"

#include "preload/allocations.h"
#include "preload/memory.h"
#include "preload/winner.h"

#include <stdlib.h>

enum { ALLOCATION_ALIGN = 256, NEAR_BYTES = 4096 };

/* A pointer to an array that counts from 1 lies just before it. It would not be led to the array's copy, and the winner
 * would write to the program's own memory. */
static bool may_lie_before_array(const Reach *reach, uint64_t word)
{
    const Region *holder = region_holding(reach->regions, reach->count, word);

    if (word <= UINT32_MAX || (holder && holder->address == word))
        return false;
    for (uint64_t ahead = ALLOCATION_ALIGN - word % ALLOCATION_ALIGN; ahead <= NEAR_BYTES; ahead += ALLOCATION_ALIGN) {
        Region next = {0};
        if (!driver()->cuMemGetAddressRange_v2(&next.address, &next.bytes, word + ahead) && next.address > word)
            return true;
    }
    return !holder && allocations_may_hold(word);
}

static bool can_run_on_copies(const Kernel *kernel, const Reach *reach)
{
    for (size_t at = 0; at + sizeof(uint64_t) <= kernel->argument_bytes; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, reach->arguments + at, sizeof word);
        if (may_lie_before_array(reach, word))
            return false;
    }
    return true;
}

/* Rewrites each word that points into one of `from`, to point into the same of `to`. */
static void move_pointers(uint8_t *bytes, size_t size, const Region *from, const Region *to, size_t count)
{
    for (size_t at = 0; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, bytes + at, sizeof word);
        const Region *region = region_holding(from, count, word);
        if (region)
            word += to[region - from].address - region->address;
        memcpy(bytes + at, &word, sizeof word);
    }
}

static bool make_copies(Reach *reach, Region *copies, void *stream)
{
    for (size_t i = 0; i < reach->count; i++) {
        Region copy = reach->regions[i];
        /* With a byte more, its end is not the start of the next. */
        if (driver()->cuMemAlloc_v2(&copy.address, copy.bytes + 1))
            return false;
        copies[i] = copy;
    }
    for (size_t i = 0; i < reach->count; i++) {
        if (copies[i].has_pointers)
            move_pointers(reach->contents[i], copies[i].bytes, reach->regions, copies, reach->count);
        if (!driver_write(copies[i].address, reach->contents[i], copies[i].bytes, stream))
            return false;
    }
    return true;
}

static bool launch_on_copies(const PlanWinner *winner, const Kernel *kernel, const Call *call, Reach *reach,
                             const Region *copies)
{
    uint64_t variables[MAX_REGIONS];
    void **params = calloc((size_t)kernel->param_count + 1, sizeof *params), *module;
    uint32_t found = 0;

    for (; found < reach->count && copies[found].is_variable; found++)
        variables[found] = copies[found].address;
    void *function = params && found == winner->variable_count ? winner_load(winner, variables, &module) : NULL;
    Call replaced = winner_call(winner, function, call);

    move_pointers(reach->arguments, kernel->argument_bytes, reach->regions, copies, reach->count);
    for (uint32_t i = 0; params && i < kernel->param_count; i++)
        params[i] = reach->arguments + kernel->params[i].offset;
    replaced.params = params;
    replaced.extra = NULL;
    bool ok = function && !driver_launch(&replaced) && !driver()->cuStreamSynchronize(call->stream);
    if (function)
        driver()->cuModuleUnload(module);
    free(params);
    return ok;
}

/* Two words agree if they are equal, or point to the same place of an allocation and of its copy. */
static bool words_agree(const uint8_t *own, const uint8_t *copied, size_t size, const Reach *reach,
                        const Region *copies)
{
    size_t at = 0;

    for (; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
        uint8_t word[sizeof(uint64_t)];
        if (!memcmp(own + at, copied + at, sizeof word))
            continue;
        memcpy(word, own + at, sizeof word);
        move_pointers(word, sizeof word, reach->regions, copies, reach->count);
        if (memcmp(word, copied + at, sizeof word) != 0)
            return false;
    }
    return !memcmp(own + at, copied + at, size - at);
}

static Agreement compare(const Reach *reach, const Region *copies, void *stream)
{
    Agreement agreement = SAME;

    for (size_t i = 0; agreement == SAME && i < reach->count; i++) {
        size_t size = copies[i].bytes;
        uint8_t *copied = malloc(size + 1);
        if (!copied || !driver_read(copied, copies[i].address, size, stream) ||
            !driver_read(reach->contents[i], reach->regions[i].address, size, stream))
            agreement = NOT_COMPARED;
        else if (!words_agree(reach->contents[i], copied, size, reach, copies))
            agreement = DIFFERENT;
        free(copied);
    }
    return agreement;
}

int verify_launch(const PlanWinner *winner, const Kernel *kernel, const Call *call, Agreement *agreement)
{
    int mode = driver_relax();
    Reason unused;
    Reach *reach = reach_read(kernel, call, winner_part(winner->variables), winner->variable_count, &unused);
    Region *copies = reach && can_run_on_copies(kernel, reach) ? calloc(reach->count + 1, sizeof *copies) : NULL;
    bool ran =
        copies && make_copies(reach, copies, call->stream) && launch_on_copies(winner, kernel, call, reach, copies);
    int status = driver_launch(call);

    *agreement = ran && !status ? compare(reach, copies, call->stream) : NOT_COMPARED;
    for (size_t i = 0; copies && copies[i].address; i++)
        driver()->cuMemFree_v2(copies[i].address);
    free(copies);
    reach_free(reach);
    driver_restore(mode);
    return status;
}
