/* Callees. Any statement can stand in one: it takes the state as arguments, and gives it back as a struct. */
#include "tests/compiler/random/generator.h"

/* What a callee may change comes first. */
static const Reg words[] = {"%v0", "%v1", "%v2", "%x0", "%y0", "%x1", "%x2", "%y1", "%n", "%k"};
static const Reg addresses[] = {"%out", "%in", "%in_row", "%row", "%total", "%pointers"};

enum { CALLEE_VARIABLES = 3, RESULTS = 5 };

static void write_callee(Generator *g, const char *name, Statement body)
{
    Text head = {0};

    text_printf(&head, ".func (.param .align 4 .b8 results[%d]) %s(", 4 * RESULTS, name);
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        text_printf(&head, ".param .b32 word%zu, ", i);
        line(g, "ld.param.b32 %s, [word%zu];", words[i], i);
    }
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        text_printf(&head, ".param .b64 address%zu%s", i, i + 1 < COUNT_OF(addresses) ? ", " : ")\n");
        line(g, "ld.param.b64 %s, [address%zu];", addresses[i], i);
    }
    start_routine(g);
    body(g);
    line(g, "done:");
    for (unsigned i = 0; i < RESULTS; i++)
        line(g, "st.param.b32 [results+%u], %s;", 4 * i, words[i]);
    line(g, "ret;");
    text_printf(&g->module, "%s%s", text_string(&head), finish_routine(g));
    text_free(&head);
}

static void write_call(Generator *g, const char *name)
{
    Text list = {0};

    line(g, "{ .param .align 4 .b8 back[%d];", 4 * RESULTS);
    for (size_t i = 0; i < COUNT_OF(words) + COUNT_OF(addresses); i++) {
        int bits = i < COUNT_OF(words) ? 32 : 64;

        line(g, ".param .b%d arg%zu; st.param.b%d [arg%zu], %s;", bits, i, bits, i,
             bits == 32 ? words[i] : addresses[i - COUNT_OF(words)]);
        text_printf(&list, "%sarg%zu", i ? ", " : "", i);
    }
    line(g, "call (back), %s, (%s);", name, text_string(&list));
    for (unsigned i = 0; i < RESULTS; i++)
        line(g, "ld.param.b32 %s, [back+%u];", words[i], 4 * i);
    line(g, "}");
    text_free(&list);
}

static void call_new(Generator *g, Statement body, unsigned times)
{
    const char *name = new_name(g, "callee");
    Routine caller = g->fn;
    unsigned variables = g->variables;
    bool repeats = g->repeats;

    g->repeats |= caller.loops || times > 1;
    g->fn = (Routine){0};
    g->variables = CALLEE_VARIABLES;
    write_callee(g, name, body);
    g->fn = caller;
    g->variables = variables;
    g->repeats = repeats;
    while (times--)
        write_call(g, name);
}

void in_callee(Generator *g, Statement body)
{
    call_new(g, body, 1);
}

static void any_body(Generator *g)
{
    if (pick(g, 3) == 0)
        declare_arrays(g);
    nested(g, g->team);
}

void call_statement(Generator *g)
{
    call_new(g, any_body, pick(g, 4) ? 1 : 2);
}
