/* The block and the dynamic shared memory are always guarded, whether the code relies on them or not: it was timed with
 * no others. */
#include "workflows/capture/guards.h"

#include <assert.h>

static_assert((int)PLAN_BUFFER_ALIGN == (int)BUFFER_ALIGN,
              "the library must check the alignment that the backend takes");

static Shape shape_of(Dim3 grid, Dim3 block, uint32_t shared_bytes, bool cooperative)
{
    return (Shape){{grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, shared_bytes, cooperative};
}

static bool guard_argument(Planned *planned, uint64_t index, Guard guard)
{
    if (index < planned->head.param_count)
        planned->guards[index] = guard;
    return index < planned->head.param_count;
}

static bool guard_relaunch(const Relaunch *relaunch, Planned *planned)
{
    const LaunchShape *source = &relaunch->source, *made = &relaunch->made;
    bool cooperative = planned->head.source.cooperative;
    Shape relied_on = shape_of(source->grid, source->block, source->shared_bytes, cooperative);

    planned->head.made = shape_of(made->grid, made->block, made->shared_bytes, cooperative);
    planned->head.takes_any_grid = false;
    return memcmp(&relied_on, &planned->head.source, sizeof relied_on) == 0;
}

static bool guard_fact(const Fact *fact, Planned *planned)
{
    switch (fact->kind) {
    case RELIES_ON_BLOCK:
    case RELIES_ON_THREADS:
    case RELIES_ON_SHARED_BYTES:
        return true;
    case RELIES_ON_GRID:
        planned->head.takes_any_grid = false;
        return true;
    case RELIES_ON_RELAUNCH:
        return guard_relaunch(&fact->relaunch, planned);
    case RELIES_ON_ARGUMENT:
        return guard_argument(planned, fact->argument, (Guard){GUARD_VALUE, (uint64_t)fact->value});
    case RELIES_ON_BUFFERS:
        VEC_FOR_EACH (index, fact->buffers)
            if (!guard_argument(planned, *index, (Guard){.kind = GUARD_BUFFER}))
                return false;
        return true;
    default:
        return false;
    }
}

bool guards_make(Arena *arena, const Facts *facts, const Launch *launch, Planned *planned, Error *err)
{
    PlanWinner *head = &planned->head;

    head->source = head->made = shape_of(launch->grid, launch->block, launch->shared_bytes, launch->cooperative);
    head->takes_any_grid = !launch->cooperative;
    head->param_count = (uint32_t)launch->args.count;
    planned->guards = ARENA_ARRAY(arena, Guard, launch->args.count);
    VEC_FOR_EACH (fact, *facts)
        if (text_equal(fact->kernel, planned->symbol) && !guard_fact(fact, planned))
            return error_input(err, "it relies on a fact that cannot be checked at each launch");
    return true;
}

bool guards_are_general(const Planned *planned)
{
    for (size_t i = 0; i < planned->head.param_count; i++)
        if (planned->guards[i].kind != GUARD_NONE)
            return false;
    return planned->head.takes_any_grid;
}
