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

typedef struct {
    Arena *arena;
    const Launch *launch;
    Planned *planned;
} Maker;

/* With no `bytes`, it is on the whole argument. */
static bool add_guard(const Maker *maker, Guard guard)
{
    if (guard.argument >= maker->launch->args.count)
        return false;
    if (!guard.bytes)
        guard.bytes = (uint32_t)arg_passed_bytes(&maker->launch->args.items[guard.argument]);
    VEC_PUSH(maker->arena, maker->planned->guards, guard);
    return guard.bytes <= sizeof guard.value;
}

static bool guard_buffers(const Maker *maker, const Fact *fact, GuardKind kind)
{
    VEC_FOR_EACH (index, fact->buffers)
        if (!add_guard(maker, (Guard){kind, .argument = (uint32_t)*index}))
            return false;
    return true;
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

static bool guard_fact(const Maker *maker, const Fact *fact)
{
    const MemberFact *member = &fact->member;
    Planned *planned = maker->planned;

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
        return add_guard(maker, (Guard){GUARD_VALUE, fact->argument, .value = (uint64_t)fact->value});
    case RELIES_ON_MEMBER:
        /* A variable could only be read by waiting for the stream. */
        return !member->variable &&
               add_guard(maker, (Guard){GUARD_VALUE, member->argument, member->offset, member->bytes, member->bits});
    case RELIES_ON_BUFFERS:
        return guard_buffers(maker, fact, GUARD_ALIGNED) && guard_buffers(maker, fact, GUARD_DISTINCT);
    case RELIES_ON_ALIGNED:
        return guard_buffers(maker, fact, GUARD_ALIGNED);
    case RELIES_ON_DISTINCT:
        return guard_buffers(maker, fact, GUARD_DISTINCT);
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
    VEC_FOR_EACH (fact, *facts)
        if (text_equal(fact->kernel, planned->symbol) && !guard_fact(&(Maker){arena, launch, planned}, fact))
            return error_input(err, "it relies on a fact that cannot be checked at each launch");
    return true;
}

bool guards_are_general(const Planned *planned)
{
    return !planned->guards.count && planned->head.takes_any_grid;
}
