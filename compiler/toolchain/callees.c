#include "compiler/toolchain/callees.h"

#include "compiler/toolchain/slice.h"
#include "compiler/toolchain/source_text.h"

#include <string.h>

typedef enum { UNSEEN, ON_PATH, DONE } Mark;

typedef struct {
    const SliceSpan *span;
    VEC(uint32_t) calls;
    bool calls_pointer, is_pointed_at;
    Mark mark;
} Node;

typedef struct {
    Arena *arena;
    const char *code;
    VEC(Node) nodes;
    json_t *by_name; /* its index, or null if it is only declared, as vprintf and malloc are */
} Graph;

/* A call is direct if it names a function. Any other mention of one takes its address. */
static void read_statement(Graph *graph, Node *owner, const char *at, const char *end)
{
    bool is_call = false, is_direct = false;

    for (size_t length; at < end; at += MAX(length, 1)) {
        length = source_name_length(at);
        const json_t *index = length ? json_get_by_part(graph->by_name, at, length) : NULL;
        is_call |= owner && length == strlen("call") && text_starts_with(at, "call");
        size_t named = json_is_integer(index) ? (size_t)json_integer_value(index) : graph->nodes.count;
        if (named < graph->nodes.count && is_call)
            VEC_PUSH(graph->arena, owner->calls, (uint32_t)named);
        else if (named < graph->nodes.count)
            graph->nodes.items[named].is_pointed_at = true;
        is_direct |= index != NULL;
    }
    if (is_call && !is_direct)
        owner->calls_pointer = true;
}

static void read_text(Graph *graph, Node *owner, size_t start, size_t end)
{
    for (const char *at = graph->code + start, *stop = graph->code + end, *next; at < stop; at = next + 1) {
        next = memchr(at, ';', (size_t)(stop - at));
        next = next ? next : stop;
        read_statement(graph, owner, at, next);
    }
}

static void read_graph(Graph *graph, SliceSpans spans)
{
    const char *debug = strstr(graph->code, ".section");
    size_t from = 0, end = debug ? (size_t)(debug - graph->code) : strlen(graph->code);

    VEC_FOR_EACH (span, spans) {
        if (!json_object_get(graph->by_name, span->symbol))
            json_object_set_new_nocheck(graph->by_name, span->symbol, json_null());
        if (!span->body)
            continue;
        json_object_set_new_nocheck(graph->by_name, span->symbol, json_integer((json_int_t)graph->nodes.count));
        VEC_PUSH(graph->arena, graph->nodes, (Node){.span = span});
    }
    Node *node = graph->nodes.items;
    VEC_FOR_EACH (span, spans) {
        read_text(graph, NULL, from, MIN(span->start, end));
        if (span->body)
            read_text(graph, node++, span->body, span->end);
        from = span->end;
    }
    read_text(graph, NULL, from, end);
}

/* Gives whether it met a circle. */
static bool walk(Graph *graph, Node *node)
{
    bool recurses = node->mark == ON_PATH;

    if (node->mark != UNSEEN)
        return recurses;
    node->mark = ON_PATH;
    VEC_FOR_EACH (call, node->calls)
        recurses |= walk(graph, &graph->nodes.items[*call]);
    node->mark = DONE;
    return recurses;
}

Callees callees_of(Arena *arena, const char *ptx, const char *symbol)
{
    Graph graph = {.arena = arena, .code = source_code_only(arena, ptx), .by_name = json_object()};
    Callees callees = {0};
    bool calls_pointer = false;

    read_graph(&graph, slice_functions(arena, graph.code));
    VEC_FOR_EACH (node, graph.nodes)
        callees.recurses |= text_equal(node->span->symbol, symbol) && walk(&graph, node);
    VEC_FOR_EACH (node, graph.nodes)
        calls_pointer |= node->mark == DONE && node->calls_pointer;
    VEC_FOR_EACH (node, graph.nodes)
        callees.recurses |= calls_pointer && node->is_pointed_at && !node->span->is_kernel && walk(&graph, node);
    VEC_FOR_EACH (node, graph.nodes) {
        Strings *list = node->mark == DONE ? &callees.reached : &callees.others;
        callees.may_recurse |= node->mark == DONE && node->calls_pointer && !node->span->is_kernel;
        if (!text_equal(node->span->symbol, symbol))
            VEC_PUSH(arena, *list, node->span->symbol);
    }
    json_decref(graph.by_name);
    return callees;
}
