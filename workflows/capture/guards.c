/* The block and the dynamic shared memory are always guarded, whether the code relies on them or not: it was timed with
 * no others.
 *
 * A pointer does not tell which array it stands for: it may lie before that one, and even at the start of another. So a
 * buffer is distinct only if the kernel reaches as far from its pointer as in the launch that was replayed, which
 * stayed within it. All that goes into its addresses is guarded too, and if that cannot be done, the fact is not used.
 */
#include "workflows/capture/guards.h"

#include <assert.h>

static_assert((int)PLAN_BUFFER_ALIGN == (int)BUFFER_ALIGN,
              "the library must check the alignment that the backend takes");

/* With the launch's attributes. */
static Shape shape_of(const Launch *launch, LaunchShape shape)
{
    return (Shape){{shape.grid.x, shape.grid.y, shape.grid.z},
                   {shape.block.x, shape.block.y, shape.block.z},
                   shape.shared_bytes,
                   launch->cooperative,
                   {launch->cluster.x, launch->cluster.y, launch->cluster.z}};
}

typedef struct {
    Arena *arena;
    const Launch *launch;
    const Addressing *addressing;
    Planned *planned;
} Maker;

/* With no `bytes`, it is on the whole argument. */
static bool add_guard(const Maker *maker, Guard guard)
{
    if (guard.argument >= maker->launch->args.count)
        return false;
    if (!guard.bytes)
        guard.bytes = (uint32_t)arg_passed_bytes(&maker->launch->args.items[guard.argument]);
    VEC_FOR_EACH (known, maker->planned->guards)
        if (known->kind == guard.kind && known->argument == guard.argument && known->offset == guard.offset &&
            known->bytes == guard.bytes)
            return true;
    VEC_PUSH(maker->arena, maker->planned->guards, guard);
    return guard.bytes <= sizeof guard.value;
}

static bool guard_alignment(const Maker *maker, const Fact *fact)
{
    VEC_FOR_EACH (index, fact->buffers)
        if (!add_guard(maker, (Guard){GUARD_ALIGNED, .argument = (uint32_t)*index}))
            return false;
    return true;
}

static bool guard_ingredient(const Maker *maker, const Ingredient *ingredient)
{
    const Arg *arg = &maker->launch->args.items[ingredient->argument];

    if (ingredient->variable || arg->count || arg->file || arg->is_free)
        return false;
    VEC_FOR_EACH (field, arg->fields) {
        uint32_t bytes = (uint32_t)(field->count * dtype_size(field->type));
        if (field->offset >= ingredient->offset + ingredient->bytes || field->offset + bytes <= ingredient->offset)
            continue;
        if (field->is_free || field->same_as || field->count != 1 || field->fill.kind != FILL_CONSTANT ||
            !add_guard(maker, (Guard){GUARD_VALUE, ingredient->argument, field->offset, bytes, field->fill.bits}))
            return false;
    }
    return arg->fields.count || add_guard(maker, (Guard){GUARD_VALUE, ingredient->argument, .value = arg->bits});
}

uint64_t guarded_bytes(uint64_t saved)
{
    return saved > PADDING_BYTES && saved % PLAN_BUFFER_ALIGN == PADDING_BYTES ? saved - PADDING_BYTES : saved;
}

static bool guard_buffer(const Maker *maker, uint32_t argument)
{
    Ingredients ingredients;

    if (argument >= maker->launch->args.count)
        return false;
    uint64_t bytes = guarded_bytes(arg_bytes(&maker->launch->args.items[argument]));
    if (!addressing_of_buffer(maker->arena, maker->addressing, argument, bytes, &ingredients))
        return false;
    VEC_FOR_EACH (ingredient, ingredients)
        if (!guard_ingredient(maker, ingredient))
            return false;
    return add_guard(maker, (Guard){GUARD_DISTINCT, argument, .value = bytes});
}

/* One buffer alone is distinct from nothing. */
static bool guard_distinctness(const Maker *maker, const Fact *fact)
{
    VEC_FOR_EACH (index, fact->buffers)
        if (fact->buffers.count > 1 && !guard_buffer(maker, (uint32_t)*index))
            return false;
    return true;
}

static bool guard_relaunch(const Maker *maker, const Relaunch *relaunch)
{
    Planned *planned = maker->planned;
    Shape relied_on = shape_of(maker->launch, relaunch->source);

    planned->head.made = shape_of(maker->launch, relaunch->made);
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
        return guard_relaunch(maker, &fact->relaunch);
    case RELIES_ON_ARGUMENT:
        return add_guard(maker, (Guard){GUARD_VALUE, fact->argument, .value = (uint64_t)fact->value});
    case RELIES_ON_MEMBER:
        /* A variable could only be read by waiting for the stream. */
        return !member->variable &&
               add_guard(maker, (Guard){GUARD_VALUE, member->argument, member->offset, member->bytes, member->bits});
    case RELIES_ON_BUFFERS:
        return guard_alignment(maker, fact) && guard_distinctness(maker, fact);
    case RELIES_ON_ALIGNED:
        return guard_alignment(maker, fact);
    case RELIES_ON_DISTINCT:
        return guard_distinctness(maker, fact);
    default:
        return false;
    }
}

bool guards_make(Arena *arena, const Facts *facts, const Launch *launch, const Addressing *addressing, Planned *planned,
                 Error *err)
{
    PlanWinner *head = &planned->head;

    head->source = head->made = shape_of(launch, (LaunchShape){launch->grid, launch->block, launch->shared_bytes});
    head->takes_any_grid = !launch->cooperative;
    head->param_count = (uint32_t)launch->args.count;
    VEC_FOR_EACH (fact, *facts)
        if (text_equal(fact->kernel, planned->symbol) &&
            !guard_fact(&(Maker){arena, launch, addressing, planned}, fact))
            return error_input(err, "it relies on a fact that cannot be checked at each launch");
    return true;
}

bool guards_are_general(const Planned *planned)
{
    return !planned->guards.count && planned->head.takes_any_grid;
}
