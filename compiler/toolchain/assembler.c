#include "compiler/toolchain/assembler.h"

#include "common/base/background.h"
#include "common/base/file.h"
#include "compiler/toolchain/cubin.h"

#include <string.h>

/* More than one pass tries, so the version that it adopts is still there at the end. */
enum { KEPT_RUNS = 16 };

typedef struct {
    Arena *arena; /* NULL in a place that is free */
    Ptxas ptxas;
    const char *ptx;
    Background work;
    Assembly made;
} Run;

struct Assembler {
    Ptxas ptxas;
    Run runs[KEPT_RUNS];
    size_t count;
};

Assembler *assembler_new(const Ptxas *ptxas)
{
    Assembler *assembler = memory_new(1, sizeof *assembler);

    assembler->ptxas = *ptxas;
    return assembler;
}

static const Assembly *await(Run *run)
{
    background_wait(&run->work);
    return &run->made;
}

static void clear(Run *run)
{
    await(run);
    text_free(&run->made.cubin);
    arena_free(run->arena);
    *run = (Run){0};
}

void assembler_free(Assembler *assembler)
{
    for (size_t i = 0; assembler && i < KEPT_RUNS; i++)
        clear(&assembler->runs[i]);
    free(assembler);
}

static void *assemble(void *context)
{
    Run *run = context;
    Assembly *made = &run->made;

    made->ok = folder_make(run->ptxas.scratch, &made->err) &&
               ptxas_assemble(run->arena, &run->ptxas, run->ptx, &made->cubin, &made->log, &made->err);
    return NULL;
}

static Run *find(Assembler *assembler, const char *ptx)
{
    for (Run *run = assembler->runs; run < assembler->runs + KEPT_RUNS; run++)
        if (run->arena && strcmp(run->ptx, ptx) == 0)
            return run;
    return NULL;
}

static Run *add(Assembler *assembler, const char *ptx)
{
    size_t place = assembler->count++ % KEPT_RUNS;
    Run *run = &assembler->runs[place];

    clear(run);
    run->arena = arena_new();
    run->ptx = arena_strdup(run->arena, ptx);
    run->ptxas = assembler->ptxas;
    run->ptxas.scratch = arena_printf(run->arena, "%s/ptxas-%zu", assembler->ptxas.scratch, place);
    return run;
}

void assembler_begin(Assembler *assembler, const char *ptx)
{
    Run *run = find(assembler, ptx) ? NULL : add(assembler, ptx);

    if (run)
        background_start(&run->work, assemble, run);
}

const Assembly *assembler_run(Assembler *assembler, const char *ptx)
{
    Run *run = find(assembler, ptx);

    if (!run)
        assemble(run = add(assembler, ptx));
    return await(run);
}

const Assembly *assembler_recall(Assembler *assembler, const char *ptx)
{
    Run *run = find(assembler, ptx);

    return run && await(run)->ok ? &run->made : NULL;
}

static const Assembly *run_or_fail(Assembler *assembler, const char *ptx, Error *err)
{
    const Assembly *made = assembler_run(assembler, ptx);

    if (!made->ok)
        *err = made->err;
    return made->ok ? made : NULL;
}

bool assembler_measure(Assembler *assembler, const char *ptx, const char *symbol, Resources *resources, Error *err)
{
    const Assembly *made = run_or_fail(assembler, ptx, err);

    return made && ptxas_read_figures(made->log, ptx, symbol, resources, err);
}

bool assembler_identify(Assembler *assembler, const char *ptx, const char *symbol, Hash *code, Error *err)
{
    const Assembly *made = run_or_fail(assembler, ptx, err);
    KernelCode read = {0};
    bool ok = made && cubin_read_code(&made->cubin, symbol, &read, err);

    *code = read.hash;
    return ok;
}
