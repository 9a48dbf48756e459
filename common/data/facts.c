#include "common/data/facts.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#define OPENING "// kfarm: "
#define MIDDLE " relies on: "

enum { SHAPE_NUMBERS = 7 };

bool relaunch_covers(const Relaunch *relaunch, Dim3 grid, Dim3 block)
{
    return grid.x && ((dim3_equal(relaunch->source.grid, grid) && dim3_equal(relaunch->source.block, block)) ||
                      (dim3_equal(relaunch->made.grid, grid) && dim3_equal(relaunch->made.block, block)));
}

static void print_shape(const char *opening, LaunchShape shape, Text *text)
{
    text_printf(text, "%s <<<(%u, %u, %u), (%u, %u, %u), %u>>>", opening, shape.grid.x, shape.grid.y, shape.grid.z,
                shape.block.x, shape.block.y, shape.block.z, shape.shared_bytes);
}

static LaunchShape read_shape(const uint64_t *n)
{
    return (LaunchShape){{(uint32_t)n[0], (uint32_t)n[1], (uint32_t)n[2]},
                         {(uint32_t)n[3], (uint32_t)n[4], (uint32_t)n[5]},
                         (uint32_t)n[6]};
}

static void print_fact(const Fact *fact, Text *text)
{
    text_printf(text, OPENING "%s" MIDDLE, fact->kernel);
    switch (fact->kind) {
    case RELIES_ON_BLOCK:
    case RELIES_ON_GRID:
        text_printf(text, "%s = %u, %u, %u", fact->kind == RELIES_ON_GRID ? "grid" : "block", fact->extent.x,
                    fact->extent.y, fact->extent.z);
        break;
    case RELIES_ON_ARGUMENT:
        text_printf(text, "argument %u = %" PRId64, fact->argument, fact->value);
        break;
    case RELIES_ON_MEMBER:
        if (fact->member.variable)
            text_printf(text, "'%s'", fact->member.variable);
        else
            text_printf(text, "argument %u", fact->member.argument);
        text_printf(text, " has %u bytes at %u = %" PRIu64, fact->member.bytes, fact->member.offset, fact->member.bits);
        break;
    case RELIES_ON_BUFFERS:
    case RELIES_ON_DISTINCT:
    case RELIES_ON_ALIGNED:
        for (size_t i = 0; i < fact->buffers.count; i++)
            text_printf(text, "%s%" PRIu64, i ? ", " : "arguments ", fact->buffers.items[i]);
        text_add(text, fact->kind == RELIES_ON_ALIGNED ? " are" : " are distinct buffers");
        if (fact->kind != RELIES_ON_DISTINCT)
            text_printf(text, "%s aligned to %d bytes", fact->kind == RELIES_ON_BUFFERS ? "," : "", BUFFER_ALIGN);
        break;
    case RELIES_ON_SHARED_BYTES:
        text_printf(text, "at most %" PRId64 " bytes of dynamic shared memory", fact->value);
        break;
    case RELIES_ON_RELAUNCH:
        print_shape("the launch", fact->relaunch.made, text);
        print_shape(" in place of", fact->relaunch.source, text);
        break;
    case RELIES_ON_THREADS:
        text_printf(text, "at most %" PRId64 " threads in a block", fact->value);
        break;
    default:
        text_printf(text, "'%s' keeps its initialiser", fact->table);
    }
}

void facts_print(const Facts *facts, Text *header)
{
    VEC_FOR_EACH (fact, *facts) {
        print_fact(fact, header);
        text_add(header, "\n");
    }
}

static bool prints_as(const Fact *fact, const char *line)
{
    Text text = {0};

    print_fact(fact, &text);

    bool is_same = text_equal(text_string(&text), line);
    text_free(&text);
    return is_same;
}

void facts_add(Arena *arena, Facts *facts, Fact fact)
{
    Text line = {0};
    bool is_there = false;

    print_fact(&fact, &line);
    VEC_FOR_EACH (known, *facts)
        is_there = is_there || prints_as(known, text_string(&line));
    if (!is_there)
        VEC_PUSH(arena, *facts, fact);
    text_free(&line);
}

const Fact *facts_find(const Facts *facts, const char *kernel, FactKind kind)
{
    VEC_FOR_EACH (fact, *facts)
        if (fact->kind == kind && text_equal(fact->kernel, kernel))
            return fact;
    return NULL;
}

Relaunch facts_relaunch(const Facts *facts, const char *kernel)
{
    const Fact *fact = facts_find(facts, kernel, RELIES_ON_RELAUNCH);

    return fact ? fact->relaunch : (Relaunch){0};
}

static Numbers numbers_in(Arena *arena, const char *sentence)
{
    Numbers numbers = {0};

    for (const char *at = sentence; *at;) {
        char *end = NULL;

        if (isdigit((unsigned char)at[*at == '-']))
            VEC_PUSH(arena, numbers, strtoull(at, &end, 10));
        at = end ? end : at + 1;
    }
    return numbers;
}

static MemberFact read_member(Arena *arena, const char *sentence)
{
    size_t name = *sentence == '\'' ? strcspn(++sentence, "'") : 0;
    Numbers numbers = numbers_in(arena, sentence + name);

    if (numbers.count != (name ? 3 : 4))
        return (MemberFact){0};

    const uint64_t *n = numbers.items + !name;
    return (MemberFact){name ? arena_copy(arena, sentence, name) : NULL, name ? 0 : (unsigned)numbers.items[0],
                        (unsigned)n[1], (unsigned)n[0], n[2]};
}

/* The fact of this kind that the sentence would state. */
static Fact fill_in(Arena *arena, Fact fact, const char *sentence)
{
    Numbers numbers = numbers_in(arena, sentence);
    const uint64_t *n = numbers.items;

    if ((fact.kind == RELIES_ON_BLOCK || fact.kind == RELIES_ON_GRID) && numbers.count == 3) {
        fact.extent = (Dim3){(uint32_t)n[0], (uint32_t)n[1], (uint32_t)n[2]};
    } else if (fact.kind == RELIES_ON_RELAUNCH && numbers.count == 2 * SHAPE_NUMBERS) {
        fact.relaunch = (Relaunch){read_shape(n + SHAPE_NUMBERS), read_shape(n)};
    } else if (fact.kind == RELIES_ON_MEMBER) {
        fact.member = read_member(arena, sentence);
    } else if (fact.kind == RELIES_ON_TABLE) {
        sentence += *sentence == '\'';
        fact.table = arena_copy(arena, sentence, strcspn(sentence, "'"));
    } else if (fact.kind == RELIES_ON_DISTINCT) {
        fact.buffers = numbers;
    } else if ((fact.kind == RELIES_ON_BUFFERS || fact.kind == RELIES_ON_ALIGNED) && numbers.count) {
        fact.buffers = (Numbers){numbers.items, numbers.count - 1, numbers.count - 1};
    } else if (numbers.count) {
        fact.argument = fact.kind == RELIES_ON_ARGUMENT ? (unsigned)n[0] : 0;
        fact.value = (int64_t)n[numbers.count - 1];
    }
    return fact;
}

/* A line is read by finding the fact that prints as it, so each sentence is spelt once. */
static void read_line(Arena *arena, const char *line, Facts *facts)
{
    const char *name = line + strlen(OPENING), *middle = strstr(name, MIDDLE);

    for (FactKind kind = 0; middle && kind < RELIES_ON_COUNT; kind++) {
        Fact fact = {.kernel = arena_copy(arena, name, (size_t)(middle - name)), .kind = kind};

        fact = fill_in(arena, fact, middle + strlen(MIDDLE));
        if (prints_as(&fact, line))
            VEC_PUSH(arena, *facts, fact);
    }
}

Facts facts_read(Arena *arena, const char *ptx)
{
    Facts facts = {0};

    for (const char *at = ptx; text_starts_with(at, OPENING); at += strspn(at, "\r\n")) {
        size_t length = strcspn(at, "\r\n");

        read_line(arena, arena_copy(arena, at, length), &facts);
        at += length;
    }
    return facts;
}
