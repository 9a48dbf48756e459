/* A list scheduler for one stretch, with the aims of ptxas's own. It issues whichever step can go soonest, and
 * prefers loads and what leads to them, as long as the live values fit in the registers that ptxas used. */
#include "agent/sim/model/code.h"

/* Nominal cycles: only their proportions matter here. */
enum { COMPUTE_CYCLES = 4, NEAR_LOAD_CYCLES = 30, FAR_LOAD_CYCLES = 300, CYCLES_BETWEEN_LOADS = 4 };
enum { WINDOW = 384, UNSEEN_REGISTERS = 8 /* for values that only pass through the block */ };
enum { PREDICATE_REGISTERS = 7 };
enum { MEMORY_SHARED, MEMORY_FAR, MEMORY_KINDS };

typedef struct {
    Indices readers, followers; /* of its results; and steps that merely must come after it */
    Indices sources;            /* the steps whose results it reads */
    unsigned waiting, unread;   /* its predecessors and its readers that are not yet issued */
    unsigned earliest, latency;
    unsigned words; /* that it writes */
    bool is_predicate, leads_to_load, issued, is_ahead;
} Node;

/* A register, or a kind of memory. */
typedef struct {
    uint32_t writer; /* plus one */
    Indices readers;
} Resource;

typedef struct {
    Arena *arena;
    const SimStep *steps;
    Node *nodes;
    uint32_t count;
    Resource *registers, memories[MEMORY_KINDS];
    uint32_t first_register;
    unsigned inherited; /* registers that are read before the block writes them */
    uint32_t wall;      /* the last step that nothing may pass, plus one */
} Graph;

static void add_order(Graph *graph, uint32_t from, uint32_t to)
{
    if (from == to)
        return;
    VEC_PUSH(graph->arena, graph->nodes[from].followers, to);
    graph->nodes[to].waiting++;
}

static void note_read(Graph *graph, Resource *resource, uint32_t node, bool is_data)
{
    graph->inherited += is_data && !resource->writer && !resource->readers.count;
    VEC_PUSH(graph->arena, resource->readers, node);
    if (resource->writer && !is_data)
        add_order(graph, resource->writer - 1, node);
    if (resource->writer && is_data) {
        VEC_PUSH(graph->arena, graph->nodes[resource->writer - 1].readers, node);
        VEC_PUSH(graph->arena, graph->nodes[node].sources, resource->writer - 1);
        graph->nodes[resource->writer - 1].unread++;
        graph->nodes[node].waiting++;
    }
}

static void note_write(Graph *graph, Resource *resource, uint32_t node)
{
    VEC_FOR_EACH (reader, resource->readers)
        add_order(graph, *reader, node);
    if (resource->writer)
        add_order(graph, resource->writer - 1, node);
    resource->readers.count = 0;
    resource->writer = node + 1;
}

static void add_node(Graph *graph, uint32_t index, const PtxForm *form)
{
    const SimStep *step = &graph->steps[index];
    Node *node = &graph->nodes[index];
    StepKind kind = step->cost.kind;
    Resource *memory = &graph->memories[form->space == SPACE_SHARED ? MEMORY_SHARED : MEMORY_FAR];

    node->is_predicate = form->op == OP_SETP || form->types[0] == TYPE_PRED;
    VEC_FOR_EACH (reg, step->in)
        note_read(graph, &graph->registers[*reg - graph->first_register], index, true);
    VEC_FOR_EACH (reg, step->out) {
        Resource *written = &graph->registers[*reg - graph->first_register];
        /* A value that replaces another takes over its register. */
        if (!node->is_predicate && !written->writer && !written->readers.count)
            node->words += ptx_type_bits(form->types[0]) > 32 ? 2 : 1;
        note_write(graph, written, index);
    }
    node->latency = kind == STEP_SHUFFLE ? NEAR_LOAD_CYCLES : COMPUTE_CYCLES * step->cost.depth;
    if (kind == STEP_LOAD)
        node->latency = form->space == SPACE_SHARED ? NEAR_LOAD_CYCLES : FAR_LOAD_CYCLES;
    if (kind == STEP_STORE || (kind == STEP_LOAD && form->op == OP_ATOM))
        note_write(graph, memory, index);
    else if (kind == STEP_LOAD && !ptx_has(form, MOD_NC))
        note_read(graph, memory, index, false);
    for (unsigned i = 0; kind >= STEP_COPY && i < MEMORY_KINDS; i++)
        note_write(graph, &graph->memories[i], index);
    if (graph->wall)
        add_order(graph, graph->wall - 1, index);
    if (kind == STEP_BRANCH || (kind == STEP_AWAIT && step->cost.queue == QUEUE_PRODUCTS)) {
        for (uint32_t before = graph->wall; before < index; before++)
            add_order(graph, before, index);
        graph->wall = index + 1;
    }
}

typedef struct {
    unsigned clock, next_load;
    int spare_words, spare_predicates;
    int spare_ahead; /* ptxas finds room for this many loaded words ahead of their first use, whatever else is live */
    uint32_t oldest; /* the first step not yet issued */
} Progress;

static unsigned start_of(const Graph *graph, const Progress *progress, uint32_t index)
{
    unsigned start = MAX(graph->nodes[index].earliest, progress->clock);

    return graph->steps[index].cost.unit == UNIT_MEMORY ? MAX(start, progress->next_load) : start;
}

/* The oldest step is always ready, and may go whatever the registers say. */
static uint32_t choose(const Graph *graph, const Progress *progress)
{
    uint32_t best = progress->oldest;

    for (uint32_t i = best + 1; i < MIN(graph->count, progress->oldest + WINDOW); i++) {
        const Node *node = &graph->nodes[i];
        if (node->issued || node->waiting || (node->is_predicate && progress->spare_predicates <= 0) ||
            (node->leads_to_load && (int)node->words > MAX(progress->spare_words, progress->spare_ahead)))
            continue;

        unsigned start = start_of(graph, progress, i), best_start = start_of(graph, progress, best);
        if (start < best_start || (start == best_start && node->leads_to_load && !graph->nodes[best].leads_to_load))
            best = i;
    }
    return best;
}

static void issue(Graph *graph, Progress *progress, uint32_t index)
{
    Node *nodes = graph->nodes, *node = &nodes[index];
    unsigned start = start_of(graph, progress, index);

    node->issued = true;
    progress->clock = start + graph->steps[index].cost.issues;
    if (graph->steps[index].cost.unit == UNIT_MEMORY)
        progress->next_load = start + CYCLES_BETWEEN_LOADS;
    progress->spare_words -= node->unread ? (int)node->words : 0;
    progress->spare_predicates -= node->unread && node->is_predicate;
    node->is_ahead = node->unread && graph->steps[index].cost.kind == STEP_LOAD;
    progress->spare_ahead -= node->is_ahead ? (int)node->words : 0;
    VEC_FOR_EACH (source, node->sources) {
        progress->spare_words += --nodes[*source].unread ? 0 : (int)nodes[*source].words;
        progress->spare_predicates += !nodes[*source].unread && nodes[*source].is_predicate;
        progress->spare_ahead += nodes[*source].is_ahead ? (int)nodes[*source].words : 0;
        nodes[*source].is_ahead = false;
    }
    VEC_FOR_EACH (reader, node->readers) {
        nodes[*reader].waiting--;
        nodes[*reader].earliest = MAX(nodes[*reader].earliest, start + node->latency);
    }
    VEC_FOR_EACH (follower, node->followers)
        nodes[*follower].waiting--;
    while (progress->oldest < graph->count && nodes[progress->oldest].issued)
        progress->oldest++;
}

static void allocate_registers(Graph *graph)
{
    uint32_t lowest = UINT32_MAX, highest = 0;

    for (const SimStep *step = graph->steps; step < graph->steps + graph->count; step++) {
        for (size_t i = 0; i < step->in.count + step->out.count; i++) {
            uint32_t reg = i < step->in.count ? step->in.items[i] : step->out.items[i - step->in.count];
            lowest = MIN(lowest, reg);
            highest = MAX(highest, reg);
        }
    }
    graph->first_register = MIN(lowest, highest);
    graph->registers = ARENA_ARRAY(graph->arena, Resource, highest - graph->first_register + 1);
}

void code_schedule(Code *code, const PtxInstr *instrs, uint32_t first_instr, SimSteps *steps, unsigned registers)
{
    Graph graph = {.arena = arena_new(), .steps = steps->items, .count = (uint32_t)steps->count};
    Progress progress = {.spare_predicates = PREDICATE_REGISTERS};
    SimStep *ordered = ARENA_ARRAY(code->arena, SimStep, steps->count);

    graph.nodes = ARENA_ARRAY(graph.arena, Node, graph.count);
    allocate_registers(&graph);
    for (uint32_t i = 0; i < graph.count; i++)
        add_node(&graph, i, instrs[graph.steps[i].instr - first_instr].form);
    for (uint32_t i = graph.count; i-- > 0;) {
        graph.nodes[i].leads_to_load |= graph.steps[i].cost.kind == STEP_LOAD;
        VEC_FOR_EACH (source, graph.nodes[i].sources)
            graph.nodes[*source].leads_to_load |= graph.nodes[i].leads_to_load;
    }
    progress.spare_words = (int)registers - (int)graph.inherited - UNSEEN_REGISTERS;
    progress.spare_ahead = (int)registers / 3;
    for (uint32_t i = 0; i < graph.count; i++) {
        uint32_t chosen = choose(&graph, &progress);
        issue(&graph, &progress, chosen);
        ordered[i] = graph.steps[chosen];
    }
    steps->items = ordered;
    steps->capacity = steps->count;
    arena_free(graph.arena);
}
