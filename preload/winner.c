#include "preload/winner.h"

#include "preload/folder.h"
#include "preload/memory.h"

enum { MOST_BUFFERS = 256, STREAM_NON_BLOCKING = 1 };

const char *winner_part(uint64_t offset)
{
    return (const char *)folder_plan() + offset;
}

bool winners_need_distinct_buffers(void)
{
    const PlanHead *plan = folder_plan();

    for (size_t i = 0; plan && i < plan->winner_count; i++) {
        const PlanWinner *winner = (const PlanWinner *)(plan + 1) + i;
        const Guard *guards = (const Guard *)winner_part(winner->guards);
        unsigned buffers = 0;
        for (uint32_t j = 0; j < winner->guard_count; j++)
            buffers += guards[j].kind == GUARD_DISTINCT;
        if (buffers > 1)
            return true;
    }
    return false;
}

static Reason check_arguments(const PlanWinner *winner, const Kernel *kernel, const Call *call, bool is_node)
{
    const Guard *guards = (const Guard *)winner_part(winner->guards);
    uint64_t buffers[MOST_BUFFERS];
    size_t count = 0;

    for (const Guard *guard = guards; guard < guards + winner->guard_count; guard++) {
        const char *argument = kernel_argument(kernel, call, guard->argument);
        uint64_t value = 0;
        if (!argument || guard->offset + guard->bytes > kernel->params[guard->argument].bytes || count == MOST_BUFFERS)
            return REASON_ARGUMENTS;
        memcpy(&value, argument + guard->offset, guard->bytes);
        if (guard->kind == GUARD_VALUE && memcmp(&value, &guard->value, guard->bytes) != 0)
            return REASON_SCALAR;
        if (guard->kind == GUARD_ALIGNED && value % PLAN_BUFFER_ALIGN)
            return REASON_ALIGNMENT;
        if (guard->kind == GUARD_DISTINCT)
            buffers[count++] = value;
    }
    return (is_node && count > 1) || !memory_is_distinct(buffers, count) ? REASON_OVERLAP : REASON_NONE;
}

Reason winner_check(const PlanWinner *winner, const Kernel *kernel, const Call *call, bool is_node)
{
    const Shape *tuned = &winner->source, *shape = &call->shape;

    if (call->has_attributes || shape->cooperative != tuned->cooperative)
        return REASON_ATTRIBUTES;
    if (memcmp(shape->block, tuned->block, sizeof shape->block) != 0)
        return REASON_BLOCK;
    if (shape->shared_bytes != tuned->shared_bytes)
        return REASON_SHARED_BYTES;
    if (!winner->takes_any_grid && memcmp(shape->grid, tuned->grid, sizeof shape->grid) != 0)
        return REASON_GRID;
    return check_arguments(winner, kernel, call, is_node);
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
