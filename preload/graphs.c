/* To save and time its kernels, an instance's first launches are made a node at a time, on a clone of the graph. */
#include "preload/graphs.h"

#include "preload/attributes.h"
#include "preload/folder.h"
#include "preload/record.h"
#include "preload/substitute.h"

#include <stdlib.h>

enum { NODE_KERNEL = 0, NODE_COPY = 1, NODE_MEMSET = 2, NODE_GRAPH = 4, NODE_EMPTY = 5, NODE_CONDITIONAL = 13 };
enum { INSTANTIATE_DEVICE_LAUNCH = 4, STEPPED_LAUNCHES = 2, MOST_STEPPED_NODES = 2000 };

typedef struct {
    void *handle, *twin; /* in the program's graph, and in the clone */
    int type;
    bool is_disabled;
    Call attributes; /* which an instance keeps, whatever else is set */
    Kernel *kernel;  /* NULL unless it launches something */
    Tally *tally;
    Reason reason; /* under a plan, why it runs as it came */
} Node;

typedef struct Instance {
    struct Instance *next;
    void *handle, *clone;
    uint64_t context;
    Reason unstepped;
    unsigned launches;
    size_t count;
    Node nodes[]; /* each after those that it waits for, if there is a clone */
} Instance;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Instance *instances;

static Instance *find(void *handle)
{
    pthread_mutex_lock(&lock);
    Instance *instance = instances;
    while (instance && instance->handle != handle)
        instance = instance->next;
    pthread_mutex_unlock(&lock);
    return instance;
}

void graphs_remove(void *handle)
{
    Instance **link = &instances, *instance;

    pthread_mutex_lock(&lock);
    while ((instance = *link) && instance->handle != handle)
        link = &instance->next;
    if (instance)
        *link = instance->next;
    pthread_mutex_unlock(&lock);
    if (instance && instance->clone)
        driver()->cuGraphDestroy(instance->clone);
    free(instance);
}

static void stop_stepping(Instance *instance, Reason reason)
{
    if (instance->clone)
        driver()->cuGraphDestroy(instance->clone);
    instance->clone = NULL;
    instance->unstepped = reason;
}

static Call call_of(const Node *node, const NodeParams *params)
{
    Call call = node->attributes;

    call.function = params->function ? params->function : params->kernel;
    call.shape.shared_bytes = params->shared_bytes;
    call.params = params->params;
    call.extra = params->extra;
    memcpy(call.shape.grid, params->grid, sizeof call.shape.grid);
    memcpy(call.shape.block, params->block, sizeof call.shape.block);
    return call;
}

/* On driver 580, a cooperative node that was switched off and on in a clone's instance failed when it ran. So no such
 * node is run after the library has changed it. */
static bool is_fragile(const Node *node)
{
    return node->attributes.shape.cooperative;
}

static Reason put_winner(const Instance *instance, const Node *node, const Call *call)
{
    Call replaced;
    Reason reason = is_fragile(node) ? REASON_COOPERATIVE_NODE : substitute_node(node->kernel, call, &replaced);

    if (reason)
        return reason;
    NodeParams params = {.function = replaced.function,
                         .shared_bytes = replaced.shape.shared_bytes,
                         .params = call->params,
                         .extra = call->extra};
    memcpy(params.grid, replaced.shape.grid, sizeof params.grid);
    memcpy(params.block, replaced.shape.block, sizeof params.block);
    return driver()->cuGraphExecKernelNodeSetParams_v2(instance->handle, node->handle, &params) ? REASON_NOT_LOADED
                                                                                                : REASON_NONE;
}

static void take_params(const Instance *instance, Node *node, const NodeParams *params)
{
    Call call = call_of(node, params);
    uint64_t context = instance->context;

    /* A node of another GPU would be looked up in the wrong context. */
    if (params->context)
        driver_context_id(params->context, &context);
    node->kernel = context == instance->context ? kernels_find(call.function) : kernels_unknown();
    call.has_odd_attribute |= attributes_have_hidden_cluster(node->kernel->function, &call);
    node->attributes.has_odd_attribute = call.has_odd_attribute;
    if (folder_mode() == MODE_RECORD) {
        node->tally = record_note(node->kernel, &call);
        return;
    }
    node->tally = node->kernel->tally;
    node->reason = put_winner(instance, node, &call);
}

static void read_node(Instance *instance, Node *node)
{
    NodeParams params = {0};
    bool is_known = !driver()->cuGraphNodeGetType(node->handle, &node->type);

    if (is_known && node->type == NODE_KERNEL &&
        (is_known = !driver()->cuGraphKernelNodeGetParams_v2(node->handle, &params))) {
        if (params.kernel)
            kernels_trace(params.kernel);
        attributes_of_node(node->handle, &node->attributes);
        take_params(instance, node, &params);
        /* A fragile node is stepped by a cooperative launch, which takes no cluster. */
        if (node->attributes.has_odd_attribute || (is_fragile(node) && node->attributes.shape.cluster[0]))
            instance->unstepped = REASON_ATTRIBUTES;
        else if (record_is_skipped(node->kernel))
            instance->unstepped = REASON_COMPLEX_GRAPH;
        return;
    }
    if (!is_known || (node->type != NODE_COPY && node->type != NODE_MEMSET && node->type != NODE_EMPTY))
        instance->unstepped = REASON_COMPLEX_GRAPH;
    if (!is_known || node->type == NODE_GRAPH || node->type == NODE_CONDITIONAL) {
        node->kernel = kernels_unknown();
        node->tally = node->kernel->tally;
        node->reason = REASON_UNKNOWN_GRAPH;
    }
}

/* Moves to the front, again and again, a node that waits for none of the rest. */
static bool put_in_order(Instance *instance, void **from, void **to, size_t edges)
{
    for (size_t done = 0; done < instance->count; done++) {
        size_t ready = done, edge = 0;
        while (ready < instance->count && edge < edges)
            edge = to[edge] == instance->nodes[ready].handle ? (ready++, 0) : edge + 1;
        if (ready == instance->count)
            return false;
        Node node = instance->nodes[ready];
        instance->nodes[ready] = instance->nodes[done];
        instance->nodes[done] = node;
        for (edge = 0; edge < edges; edge++)
            to[edge] = from[edge] == node.handle ? NULL : to[edge];
    }
    return true;
}

/* An edge that lets a kernel start early counts as any other: the steps wait for each other's ends. */
static bool order_by_edges(Instance *instance, void *graph)
{
    size_t edges = 0;

    if (driver()->cuGraphGetEdges_v2(graph, NULL, NULL, NULL, &edges))
        return false;
    void **ends = calloc(2 * edges + 1, sizeof *ends);
    uint64_t *kinds = calloc(edges + 1, sizeof *kinds);
    bool ok = ends && kinds && (!edges || !driver()->cuGraphGetEdges_v2(graph, ends, ends + edges, kinds, &edges)) &&
              put_in_order(instance, ends, ends + edges, edges);
    free(ends);
    free(kinds);
    return ok;
}

static void prepare_steps(Instance *instance, void *graph)
{
    bool ok = instance->count <= MOST_STEPPED_NODES && order_by_edges(instance, graph) &&
              !driver()->cuGraphClone(&instance->clone, graph);

    for (Node *node = instance->nodes; ok && node < instance->nodes + instance->count; node++)
        ok = !driver()->cuGraphNodeFindInClone(&node->twin, node->handle, instance->clone);
    if (!ok)
        stop_stepping(instance, REASON_COMPLEX_GRAPH);
}

static void read_graph(Instance *instance, void *graph, void **handles)
{
    for (size_t i = 0; i < instance->count; i++) {
        instance->nodes[i].handle = handles[i];
        read_node(instance, &instance->nodes[i]);
    }
    if (folder_mode() == MODE_RECORD && !instance->unstepped)
        prepare_steps(instance, graph);
}

void graphs_add(void *handle, void *graph, uint64_t flags)
{
    size_t count = 0;
    uint64_t context;

    graphs_remove(handle);
    if (flags & INSTANTIATE_DEVICE_LAUNCH || driver_context_id(NULL, &context) ||
        driver()->cuGraphGetNodes(graph, NULL, &count))
        return;
    Instance *instance = calloc(1, sizeof *instance + count * sizeof(Node));
    void **handles = calloc(count + 1, sizeof *handles);
    if (instance && handles && (!count || !driver()->cuGraphGetNodes(graph, handles, &count))) {
        *instance = (Instance){.handle = handle, .context = context, .count = count};
        read_graph(instance, graph, handles);
        pthread_mutex_lock(&lock);
        instance->next = instances;
        instances = instance;
        pthread_mutex_unlock(&lock);
    } else {
        free(instance);
    }
    free(handles);
}

static bool is_current(const Instance *instance)
{
    uint64_t context;

    return !driver_context_id(NULL, &context) && context == instance->context;
}

void graphs_set_node(void *handle, void *changed, const NodeParams *params)
{
    Instance *instance = find(handle);

    for (size_t i = 0; instance && i < instance->count; i++) {
        Node *node = &instance->nodes[i];
        if (node->handle != changed)
            continue;
        if (is_current(instance))
            take_params(instance, node, params);
        else
            node->reason = REASON_CHANGED_GRAPH;
        if (!instance->clone || !driver()->cuGraphKernelNodeSetParams_v2(node->twin, params))
            return;
    }
    if (instance)
        stop_stepping(instance, REASON_CHANGED_GRAPH);
}

void graphs_enable_node(void *handle, void *changed, bool is_enabled)
{
    Instance *instance = find(handle);

    if (!instance)
        return;
    stop_stepping(instance, REASON_CHANGED_GRAPH);
    for (size_t i = 0; i < instance->count; i++)
        if (instance->nodes[i].handle == changed)
            instance->nodes[i].is_disabled = !is_enabled;
}

void graphs_note_change(void *handle, void *changed, bool takes_all_nodes)
{
    Instance *instance = find(handle);

    if (!instance)
        return;
    stop_stepping(instance, REASON_CHANGED_GRAPH);
    for (size_t i = 0; i < instance->count; i++)
        if (takes_all_nodes || instance->nodes[i].handle == changed)
            instance->nodes[i].reason = REASON_CHANGED_GRAPH;
}

static int enable(void *steps, const Node *node, bool is_enabled)
{
    return node->type == NODE_EMPTY ? 0 : driver()->cuGraphNodeSetEnabled(steps, node->twin, is_enabled);
}

/* An instance of the clone with every node switched off; or NULL. */
static void *make_steps(const Instance *instance)
{
    void *steps = NULL;

    if (driver()->cuGraphInstantiateWithFlags(&steps, instance->clone, 0))
        return NULL;
    for (size_t i = 0; i < instance->count; i++) {
        if (enable(steps, &instance->nodes[i], false)) {
            driver()->cuGraphExecDestroy(steps);
            return NULL;
        }
    }
    return steps;
}

static int step_node(void *steps, const Node *node, void *stream)
{
    NodeParams params = {0};
    int status = node->kernel ? driver()->cuGraphKernelNodeGetParams_v2(node->twin, &params) : 0;

    if (status || !node->kernel)
        return status ? status : driver()->cuGraphLaunch(steps, stream);
    Call call = call_of(node, &params);
    call.stream = stream;
    call.instance = is_fragile(node) ? NULL : steps;
    return record_launch(node->kernel, &call);
}

static int step(void *steps, const Node *node, void *stream)
{
    if (is_fragile(node))
        return step_node(steps, node, stream);
    int status = enable(steps, node, true);
    if (!status)
        status = step_node(steps, node, stream);
    return status ? status : enable(steps, node, false);
}

static int launch_in_steps(const Instance *instance, void *steps, void *stream)
{
    int status = 0;

    for (const Node *node = instance->nodes; !status && node < instance->nodes + instance->count; node++)
        if (node->type != NODE_EMPTY)
            status = step(steps, node, stream);
    /* The driver runs an instance's launches in order, whatever their streams; it does not know that these are such. */
    driver_await(stream);
    driver()->cuGraphExecDestroy(steps);
    return status;
}

static void count_launch(Tally *tally, Reason reason, Reason unstepped)
{
    bool records = folder_mode() == MODE_RECORD;

    tally_count(tally, records ? REASON_NONE : reason);
    if (records && unstepped && tally->unsaved == REASON_MANY_SHAPES)
        tally->unsaved = unstepped;
}

int graphs_launch(void *handle, void *stream)
{
    Instance *instance = find(handle);
    int status;

    if (instance && instance->clone && is_current(instance) && driver_stream_runs(stream)) {
        int mode = driver_relax();
        void *steps = make_steps(instance);
        status = steps ? launch_in_steps(instance, steps, stream) : 0;
        if (!steps || ++instance->launches == STEPPED_LAUNCHES)
            stop_stepping(instance, steps ? REASON_NONE : REASON_COMPLEX_GRAPH);
        driver_restore(mode);
        if (steps)
            return status;
    } else if (instance && instance->clone) {
        stop_stepping(instance, REASON_COMPLEX_GRAPH);
    }
    if ((status = driver()->cuGraphLaunch(handle, stream)))
        return status;
    if (!instance)
        count_launch(kernels_unknown()->tally, REASON_UNKNOWN_GRAPH, REASON_NONE);
    for (size_t i = 0; instance && i < instance->count; i++)
        if (instance->nodes[i].kernel && !instance->nodes[i].is_disabled)
            count_launch(instance->nodes[i].tally, instance->nodes[i].reason, instance->unstepped);
    return 0;
}
