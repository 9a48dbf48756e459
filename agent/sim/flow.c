/* Compilers move cold blocks to the end of a function. Lanes reconverge by running the lowest op first, so the
 * blocks are put back in an order in which a join comes after both its arms. */
#include "agent/sim/flow.h"

#include "compiler/ptx/leaders.h"

typedef struct {
    Arena *arena; /* scratch */
    Flow *flow;
    uint32_t *entered, *left; /* the times of a depth-first search; 0 where it never came */
} Search;

static void add_edge(Arena *arena, Flow *flow, uint32_t from, size_t instr)
{
    uint32_t to = flow->block_of[instr];

    VEC_PUSH(arena, flow->blocks.items[from].successors, to);
    VEC_PUSH(arena, flow->blocks.items[to].predecessors, from);
}

static void add_edges(Arena *arena, Flow *flow, uint32_t from, const PtxInstr *last)
{
    for (const PtxOperand *operand = last->operands; operand < last->operands + last->operand_count; operand++) {
        if (last->form->op == OP_BRA && operand->kind == OPERAND_LABEL)
            add_edge(arena, flow, from, operand->label->instr);
        if (last->form->op == OP_BRX && operand->kind == OPERAND_TARGETS)
            VEC_FOR_EACH (target, operand->targets->items)
                if (target->kind == OPERAND_LABEL)
                    add_edge(arena, flow, from, target->label->instr);
    }
    if (!(last->form->properties & PTX_CONTROL) || last->guard.kind != OPERAND_NONE)
        add_edge(arena, flow, from, flow->blocks.items[from].end);
}

static void find_blocks(Arena *arena, Flow *flow, const PtxFunction *function)
{
    size_t count = function->instrs.count;
    const bool *leads = ptx_find_leaders(arena, function);

    flow->block_of = ARENA_ARRAY(arena, uint32_t, count + 1);
    for (uint32_t i = 0; i <= count; i++) {
        if (leads[i])
            VEC_PUSH(arena, flow->blocks, (FlowBlock){.begin = i, .position = UINT32_MAX});
        flow->block_of[i] = (uint32_t)flow->blocks.count - 1;
        flow->blocks.items[flow->block_of[i]].end = MIN(i + 1, count);
    }
    for (uint32_t b = 0; b + 1 < flow->blocks.count; b++)
        add_edges(arena, flow, b, &function->instrs.items[flow->blocks.items[b].end - 1]);
}

static void search_depth_first(Search *search)
{
    uint32_t *tried = ARENA_ARRAY(search->arena, uint32_t, search->flow->blocks.count), time = 0;
    Indices path = {0};

    VEC_PUSH(search->arena, path, 0);
    search->entered[0] = ++time;
    while (path.count) {
        uint32_t b = path.items[path.count - 1];
        const Indices *successors = &search->flow->blocks.items[b].successors;
        if (tried[b] == successors->count) {
            search->left[b] = ++time;
            path.count--;
        } else if (!search->entered[successors->items[tried[b]++]]) {
            VEC_PUSH(search->arena, path, successors->items[tried[b] - 1]);
            search->entered[successors->items[tried[b] - 1]] = ++time;
        }
    }
}

/* An edge to an ancestor is a back edge. */
static bool is_ancestor(const Search *search, uint32_t ancestor, uint32_t block)
{
    return search->entered[ancestor] <= search->entered[block] && search->left[block] <= search->left[ancestor];
}

/* A loop is its header and whatever reaches one of its back edges without passing the header. */
static void measure_loops(Search *search)
{
    FlowBlock *blocks = search->flow->blocks.items;
    uint32_t *seen_for = ARENA_ARRAY(search->arena, uint32_t, search->flow->blocks.count);
    Indices work = {0};

    for (uint32_t header = 0; header < search->flow->blocks.count; header++) {
        VEC_FOR_EACH (from, blocks[header].predecessors)
            if (search->entered[*from] && is_ancestor(search, header, *from))
                VEC_PUSH(search->arena, work, *from);
        while (work.count) {
            uint32_t b = work.items[--work.count];
            if (seen_for[b] == header + 1 || !search->entered[b] || !is_ancestor(search, header, b))
                continue;
            seen_for[b] = header + 1;
            blocks[b].loop_depth++;
            for (size_t i = 0; b != header && i < blocks[b].predecessors.count; i++)
                VEC_PUSH(search->arena, work, blocks[b].predecessors.items[i]);
        }
    }
}

/* Stays in the innermost loop while it can, and otherwise keeps to the text's order. */
static uint32_t take_best(const FlowBlock *blocks, Indices *ready)
{
    uint32_t *best = ready->items;

    VEC_FOR_EACH (b, *ready)
        if (blocks[*b].loop_depth != blocks[*best].loop_depth ? blocks[*b].loop_depth > blocks[*best].loop_depth
                                                              : *b < *best)
            best = b;
    uint32_t taken = *best;
    *best = ready->items[--ready->count];
    return taken;
}

static void order_blocks(Arena *arena, Search *search)
{
    Flow *flow = search->flow;
    FlowBlock *blocks = flow->blocks.items;
    uint32_t *awaited = ARENA_ARRAY(search->arena, uint32_t, flow->blocks.count);
    Indices ready = {0};

    for (uint32_t b = 0; b < flow->blocks.count; b++)
        VEC_FOR_EACH (to, blocks[b].successors)
            awaited[*to] += search->entered[b] && !is_ancestor(search, *to, b);
    VEC_PUSH(search->arena, ready, 0);
    while (ready.count) {
        uint32_t b = take_best(blocks, &ready);
        blocks[b].position = (uint32_t)flow->order.count;
        VEC_PUSH(arena, flow->order, b);
        VEC_FOR_EACH (to, blocks[b].successors)
            if (!is_ancestor(search, *to, b) && --awaited[*to] == 0)
                VEC_PUSH(search->arena, ready, *to);
    }
}

Flow *sim_flow_new(Arena *arena, const PtxFunction *function)
{
    Flow *flow = ARENA_NEW(arena, Flow);
    Search search = {.arena = arena_new(), .flow = flow};

    find_blocks(arena, flow, function);
    search.entered = ARENA_ARRAY(search.arena, uint32_t, flow->blocks.count);
    search.left = ARENA_ARRAY(search.arena, uint32_t, flow->blocks.count);
    search_depth_first(&search);
    measure_loops(&search);
    order_blocks(arena, &search);
    arena_free(search.arena);
    return flow;
}
