/* A struct may hold addresses, so every buffer gets its place before any gets its contents. */
#include "agent/run/slots.h"

#include "agent/run/contents.h"

typedef struct {
    Arena *arena;
    Device *device;
    Stock *stock;
    const Order *order;
    const Launch *launch;
    json_t *outcome;
    Slot *listed;   /* for each launch_arg; one that has no memory stays zeroed */
    Passed *passed; /* likewise, as for contents_link */
    size_t count;
} Maker;

static bool may_be_read(const Maker *maker, size_t index)
{
    const Launch *launch = maker->launch;

    if (launch->steps.count || index >= launch->args.count || launch_is_shared(launch, index))
        return true;
    return maker->order->build.kernels.items[0].parameters.items[index].may_be_read;
}

/* A texture that no pointer reaches cannot change, so it needs no copy to be written to. */
static bool place_buffer(Maker *maker, size_t index, const Arg *arg)
{
    Slot *slot = &maker->listed[index];

    if (arg->texture.rank && !launch_is_shared(maker->launch, index))
        return stock_contents(maker->stock, arg, maker->order->data_folder, &slot->live, maker->outcome);
    *slot = (Slot){.arg = arg, .may_be_read = may_be_read(maker, index)};
    if (!stock_scratch(maker->stock, "argument", index, arg_bytes(arg), &slot->live, maker->outcome))
        return false;
    maker->passed[index].words[0] = maker->device->bind(maker->device, arg->name, slot->live);
    return true;
}

static bool place_buffers(Maker *maker)
{
    const Arg *arg;

    for (size_t i = 0; (arg = launch_arg(maker->launch, i)); i++)
        if (arg->count && !arg->same_as && !launch_is_variable(maker->launch, i) && !place_buffer(maker, i, arg))
            return false;
    for (size_t i = 0; (arg = launch_arg(maker->launch, i)); i++) {
        if (!arg->same_as)
            continue;
        maker->listed[i] = (Slot){.arg = arg, .live = maker->listed[arg->same_as - 1].live, .is_alias = true};
        maker->listed[i].live.bytes = arg_bytes(arg);
        maker->passed[i].words[0] = maker->passed[arg->same_as - 1].words[0] + arg->skip;
    }
    return true;
}

static bool make_descriptors(Maker *maker)
{
    const Arg *arg;

    for (size_t i = 0; (arg = launch_arg(maker->launch, i)); i++) {
        BoundTexture texture = {.name = arg->name,
                                .texture = build_settle_texture(&maker->order->build, arg->texture),
                                .type = arg->type,
                                .memory = maker->listed[i].live,
                                .may_change = launch_is_shared(maker->launch, i)};
        if (arg->texture.rank &&
            !maker->device->bind_texture(maker->device, &texture, maker->passed[i].words, maker->outcome))
            return false;
        if (arg->tensor_map.rank &&
            !maker->device->encode_tensor_map(maker->device, arg, &maker->passed[i], maker->outcome))
            return false;
    }
    return true;
}

static bool fill_slot(Maker *maker, Slot *slot)
{
    Arg linked = contents_link(maker->arena, slot->arg, maker->passed);

    linked.moves = slot->moves = contents_moves(maker->arena, maker->launch, slot->arg, maker->passed);
    return stock_contents(maker->stock, &linked, maker->order->data_folder, &slot->start, maker->outcome);
}

static bool fill_buffers(Maker *maker)
{
    for (Slot *slot = maker->listed; slot < maker->listed + maker->count; slot++)
        if (slot->arg && !slot->is_alias && !fill_slot(maker, slot))
            return false;
    for (Slot *slot = maker->listed; slot < maker->listed + maker->count; slot++) {
        if (slot->arg && slot->is_alias) {
            slot->start = maker->listed[slot->arg->same_as - 1].start;
            slot->start.bytes = slot->live.bytes;
        }
    }
    return true;
}

/* The slot starts from what the module was loaded with. */
static bool add_as_loaded(Maker *maker, Slot slot, Slots *slots)
{
    if (!stock_scratch(maker->stock, "variable", slots->count, slot.live.bytes, &slot.start, maker->outcome))
        return false;
    maker->device->copy(maker->device, slot.start, slot.live);
    VEC_PUSH(maker->arena, *slots, slot);
    return true;
}

/* A case may describe only the start of an array. The rest is reset too, as a slot of its own. */
static bool add_variable(Maker *maker, const ModuleVariable *variable, Slots *slots)
{
    Slot rest = {.is_variable = true, .may_be_read = true}, listed = rest;

    VEC_FOR_EACH (global, maker->launch->globals)
        if (global->count && text_equal(global->name, variable->name))
            listed.arg = global;
    if (!maker->device->find_variable(maker->device, variable->symbol, &listed.live))
        return !listed.arg ||
               outcome_set(maker->outcome, STATUS_LAUNCH_ERROR,
                           "the loaded module has no variable '%s'; was it optimised away?", listed.arg->name);
    rest.live = listed.live;
    listed.live.bytes = listed.arg ? MIN(arg_bytes(listed.arg), rest.live.bytes) : 0;
    rest.live.address += listed.live.bytes;
    rest.live.bytes -= listed.live.bytes;
    if (rest.live.bytes && !add_as_loaded(maker, rest, slots))
        return false;
    if (!listed.arg || listed.arg->keeps_initialiser)
        return !listed.arg || add_as_loaded(maker, listed, slots);
    if (!fill_slot(maker, &listed))
        return false;
    VEC_PUSH(maker->arena, *slots, listed);
    return true;
}

bool slots_make(Arena *arena, Device *device, Stock *stock, const Order *order, Slots *slots, ReadyCalls *calls,
                json_t *outcome)
{
    const Launch *launch = &order->variant.launch;
    size_t count = launch->args.count + launch->globals.count + launch->pointees.count;
    Maker maker = {arena,
                   device,
                   stock,
                   order,
                   launch,
                   outcome,
                   ARENA_ARRAY(arena, Slot, count),
                   ARENA_ARRAY(arena, Passed, count),
                   count};
    Error err;

    if (!place_buffers(&maker) || !make_descriptors(&maker) || !fill_buffers(&maker))
        return false;
    for (size_t i = 0; i < count; i++)
        if (maker.listed[i].arg)
            VEC_PUSH(arena, *slots, maker.listed[i]);
    VEC_FOR_EACH (variable, order->build.variables)
        if (!add_variable(&maker, variable, slots))
            return false;
    return calls_prepare(arena, order, launch, maker.passed, calls, &err) ||
           outcome_set(outcome, STATUS_NOT_RUN, "%s", err.text);
}

void slots_restore(Device *device, Slots slots)
{
    VEC_FOR_EACH (slot, slots)
        if (!slot->is_alias)
            device->copy(device, slot->live, slot->start);
}
