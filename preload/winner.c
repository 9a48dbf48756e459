#include "preload/winner.h"

#include "preload/allocations.h"
#include "preload/folder.h"

enum { MOST_BUFFERS = 256, STREAM_NON_BLOCKING = 1 };

const char *winner_part(uint64_t offset)
{
    return (const char *)folder_plan() + offset;
}

static bool is_among(uint64_t pointer, const uint64_t *others, size_t count)
{
    while (count--)
        if (others[count] == pointer)
            return true;
    return false;
}

/* A copy of a fixed size is one instruction, and any other is a call. */
static uint64_t value_at(const char *place, uint32_t bytes)
{
    uint64_t value = 0;

    if (bytes == sizeof(uint64_t))
        memcpy(&value, place, sizeof(uint64_t));
    else if (bytes == sizeof(uint32_t))
        memcpy(&value, place, sizeof(uint32_t));
    else
        memcpy(&value, place, bytes);
    return value;
}

static Reason check_arguments(const PlanWinner *winner, const Kernel *kernel, const Call *call)
{
    const Guard *guards = (const Guard *)winner_part(winner->guards);
    uint64_t buffers[MOST_BUFFERS];
    size_t count = 0;

    for (const Guard *guard = guards; guard < guards + winner->guard_count; guard++) {
        const char *argument = kernel_argument(kernel, call, guard->argument);
        if (!argument || guard->offset + guard->bytes > kernel->params[guard->argument].bytes || count == MOST_BUFFERS)
            return REASON_ARGUMENTS;
        uint64_t value = value_at(argument + guard->offset, guard->bytes);
        if (guard->kind == GUARD_VALUE && value != value_at((const char *)&guard->value, guard->bytes))
            return REASON_SCALAR;
        if (guard->kind == GUARD_ALIGNED && value % PLAN_BUFFER_ALIGN)
            return REASON_ALIGNMENT;
        if (guard->kind != GUARD_DISTINCT)
            continue;
        if (allocations_size_at(value) < guard->value || is_among(value, buffers, count))
            return REASON_OVERLAP;
        buffers[count++] = value;
    }
    return REASON_NONE;
}

Reason winner_check(const PlanWinner *winner, const Kernel *kernel, const Call *call)
{
    const Shape *tuned = &winner->source, *shape = &call->shape;

    if (call->has_odd_attribute)
        return REASON_ATTRIBUTES;
    if (shape->cooperative != tuned->cooperative || memcmp(shape->cluster, tuned->cluster, sizeof shape->cluster) != 0)
        return REASON_CLUSTER;
    if (memcmp(shape->block, tuned->block, sizeof shape->block) != 0)
        return REASON_BLOCK;
    if (shape->shared_bytes != tuned->shared_bytes)
        return REASON_SHARED_BYTES;
    if (!winner->takes_any_grid && memcmp(shape->grid, tuned->grid, sizeof shape->grid) != 0)
        return REASON_GRID;
    return check_arguments(winner, kernel, call);
}

/* On a stream of its own, since the program's may be busy or recording a graph. */
static bool fill_addresses(const PlanWinner *winner, const uint64_t *addresses, void *module)
{
    const char *name = winner_part(winner->variables);
    void *stream;
    bool ok = true;

    if (driver()->cuStreamCreate(&stream, STREAM_NON_BLOCKING))
        return false;
    for (uint32_t i = 0; ok && i < winner->variable_count; i++, name += strlen(name) + 1) {
        uint64_t place;
        size_t bytes;
        ok = !driver()->cuModuleGetGlobal_v2(&place, &bytes, module, name) && bytes == sizeof *addresses &&
             driver_write(place, &addresses[i], bytes, stream);
    }
    driver()->cuStreamDestroy_v2(stream);
    return ok;
}

void *winner_load(const PlanWinner *winner, const uint64_t *addresses, void **module)
{
    const Driver *cuda = driver();
    int shared_bytes = (int)winner->made.shared_bytes;
    void *function;

    if (cuda->cuModuleLoadData(module, winner_part(winner->code)))
        return NULL;
    if (!cuda->cuModuleGetFunction(&function, *module, winner_part(winner->name)) &&
        (!shared_bytes || !cuda->cuFuncSetAttribute(function, CU_MAX_DYNAMIC_SHARED_BYTES, shared_bytes)) &&
        (!winner->made.cluster[0] || !cuda->cuFuncSetAttribute(function, CU_LARGE_CLUSTERS, true)) &&
        (!winner->variable_count || fill_addresses(winner, addresses, *module)))
        return function;
    cuda->cuModuleUnload(*module);
    return NULL;
}

Call winner_call(const PlanWinner *winner, void *function, const Call *call)
{
    Call replaced = *call;

    replaced.function = function;
    if (!winner->takes_any_grid)
        replaced.shape = winner->made;
    return replaced;
}
