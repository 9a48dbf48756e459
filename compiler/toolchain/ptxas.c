#include "compiler/toolchain/ptxas.h"

#include "common/base/file.h"
#include "common/base/path.h"
#include "compiler/toolchain/advice.h"
#include "compiler/toolchain/callees.h"
#include "compiler/toolchain/tool.h"

#include <math.h>
#include <string.h>

/* The temporary file's name means nothing to the user. */
static void hide_path(Error *err, const char *path)
{
    for (char *at; (at = strstr(err->text, path));) {
        error_format(err, err->kind, NULL, 0, "%.*sPTX%s", (int)(at - err->text), err->text, at + strlen(path));
    }
}

bool ptxas_assemble(Arena *arena, const Ptxas *ptxas, const char *ptx, Text *cubin, const char **log, Error *err)
{
    const char *input = path_join(arena, ptxas->scratch, "kernel.ptx");
    const char *product = path_join(arena, ptxas->scratch, "kernel.cubin");
    const char *fixed[] = {ptxas->ptxas, "-v", "-arch", ptxas->arch, input, "-o", product};
    Strings argv = {0};

    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        VEC_PUSH(arena, argv, fixed[i]);
    VEC_FOR_EACH (option, ptxas->options)
        VEC_PUSH(arena, argv, *option);
    if (!file_write(input, ptx, strlen(ptx), FILE_PLAIN, err))
        return false;
    bool ok = tool_run(arena, argv, product, cubin, log, err);
    if (!ok)
        hide_path(err, input);
    if (!ok && err->kind == ERROR_INPUT)
        advice_add(arena, NULL, err);
    return ok;
}

#define PROPERTIES "Function properties for "

/* The line with the frame of the first function of this name from `from` on, or NULL. */
static const char *find_frame(Arena *arena, const char *from, const char *symbol)
{
    const char *heading = arena_printf(arena, PROPERTIES "%s\n", symbol), *at = strstr(from, heading);

    return at ? at + strlen(heading) : NULL;
}

/* The line "Used N registers" of the kernel, which comes before any other function's heading; or NULL. */
static const char *find_used(Arena *arena, const char *log, const char *symbol)
{
    const char *frame = find_frame(arena, log, symbol);
    const char *from = frame ? frame : strstr(log, arena_printf(arena, "Compiling entry function '%s'", symbol));
    const char *used = from ? strstr(from, ": Used ") : NULL, *next = from ? strstr(from, PROPERTIES) : NULL;

    return next && used > next ? NULL : used;
}

/* ptxas compiles a function anew behind each kernel that calls it, unless it inlines it there; under -G it compiles
 * each once, anywhere. A kernel with no room on its stack for another's copy has inlined the function. */
static void add_callees(Arena *arena, const char *log, const char *used, Callees callees, CallTree *tree)
{
    const char *next = strstr(used, "Compiling entry function");

    VEC_FOR_EACH (callee, callees.reached) {
        const char *behind = find_frame(arena, used, *callee), *first = find_frame(arena, log, *callee);
        double room = tree->is_unbounded ? INFINITY : tree->cumulative_bytes - tree->own.stack_bytes;
        if (behind && (!next || behind < next))
            VEC_PUSH(arena, tree->callees, statement_frame(behind));
        else if (first && statement_frame(first).stack_bytes > 0 && statement_frame(first).stack_bytes <= room)
            VEC_PUSH(arena, tree->callees, statement_frame(first));
    }
}

/* The text of a large module is read only if the log has a function that is no kernel. */
static bool has_functions(const char *log)
{
    long balance = 0;

    for (const char *at = log; (at = strstr(at, PROPERTIES)); at++)
        balance++;
    for (const char *at = log; (at = strstr(at, ": Used ")); at++)
        balance--;
    return balance > 0;
}

static unsigned or_zero(double figure)
{
    return isnan(figure) ? 0 : (unsigned)figure;
}

static Resources read_figures(Arena *arena, const char *log, const char *used, const char *ptx, const char *symbol)
{
    const char *frame = find_frame(arena, log, symbol);
    Callees callees = has_functions(log) ? callees_of(arena, ptx, symbol) : (Callees){0};
    CallTree tree = {.own = statement_frame(frame ? frame : ""),
                     .cumulative_bytes = statement_figure(used, " bytes cumulative stack size"),
                     .is_unbounded = callees.recurses,
                     .is_bounded = !callees.may_recurse};

    add_callees(arena, log, used, callees, &tree);
    Frame total = statement_total(&tree);
    return (Resources){.registers = or_zero(statement_figure(used, " registers")),
                       .shared_bytes = or_zero(statement_figure(used, " bytes smem")),
                       .barriers = or_zero(statement_figure(used, " barriers")),
                       .stack_bytes = or_zero(total.stack_bytes),
                       .spill_stores = or_zero(total.spill_stores),
                       .spill_loads = or_zero(total.spill_loads),
                       .lacks_stack = isnan(total.stack_bytes),
                       .lacks_spills = isnan(total.spill_stores)};
}

static void add_notes(PtxasNotes notes, Resources *resources)
{
    VEC_FOR_EACH (note, notes) {
        resources->product_stalls += strstr(note->text, " is injected ") != NULL;
        resources->serialises_products |= strstr(note->text, "mma_async instructions are serialized") != NULL;
        resources->ignores_setmaxnreg |= strstr(note->text, "'setmaxnreg' ignored") != NULL;
    }
}

bool ptxas_read_figures(const char *log, const char *ptx, const char *symbol, Resources *resources, Error *err)
{
    Arena *arena = arena_new();
    const char *used = find_used(arena, log, symbol);

    if (used) {
        *resources = read_figures(arena, log, used, ptx, symbol);
        add_notes(ptxas_read_notes(arena, log, ptx, symbol), resources);
    }
    arena_free(arena);
    return used || error_input(err, "ptxas printed no figures for %s: %.500s", symbol, log);
}

PtxasNotes ptxas_read_notes(Arena *arena, const char *log, const char *ptx, const char *symbol)
{
    PtxasNotes notes = {0};
    Callees callees = {0};
    bool has_callees = false;

    for (const char *line = log; *line; line += *line == '\n') {
        PtxasNote note;
        bool is_note = statement_note(arena, line, &note);
        if (is_note && note.symbol && !text_equal(note.symbol, symbol) && !has_callees) {
            callees = callees_of(arena, ptx, symbol);
            has_callees = true;
        }
        if (is_note && !(note.symbol && strings_have(callees.others, note.symbol)))
            VEC_PUSH(arena, notes, note);
        line = strchrnul(line, '\n');
    }
    return notes;
}
