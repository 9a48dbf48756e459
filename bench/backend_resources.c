/* For every kernel in the given PTX files: ptxas's figures, the allocator's estimate, and ptxas's figures after the
 * default passes. The exit status is 1 if the passes added a spill to any.
 *
 *   backend_resources FILE.ptx... */
#include "common/base/file.h"
#include "common/base/statistics.h"
#include "compiler/backend.h"
#include "compiler/ptx/ptx.h"
#include "compiler/toolchain/assembler.h"
#include "compiler/toolchain/toolchain.h"

#include <math.h>
#include <stdio.h>

enum { SM = 90, MAX_PTX_BYTES = 1 << 28 };

typedef struct {
    Arena *arena;
    Ptxas ptxas;
    VEC(double) errors;
    unsigned changed, more_spills, more_registers;
} Survey;

static bool identify(void *context, const char *ptx, const char *entry, Hash *code)
{
    Survey *survey = context;

    Assembler *assembler = assembler_new(&survey->ptxas);
    bool ok = assembler_identify(assembler, ptx, entry, code, &(Error){0});

    assembler_free(assembler);
    return ok;
}

static bool assemble(void *context, const char *ptx, const char *entry, Resources *resources)
{
    Survey *survey = context;
    Text cubin = {0};
    const char *log;
    Error err;
    bool ok = ptxas_assemble(survey->arena, &survey->ptxas, ptx, &cubin, &log, &err);

    text_free(&cubin);
    return ok && ptxas_read_figures(log, ptx, entry, resources, &err);
}

static bool survey_kernel(Survey *survey, const BackendRequest *request, const char *log, Error *err)
{
    Resources vendor, estimate, embedded;
    BackendOutput output;

    if (!ptxas_read_figures(log, request->ptx, request->entry, &vendor, err) ||
        !backend_estimate(request, &estimate, err) || !backend_compile(survey->arena, request, &output, err))
        return false;

    bool changed = !text_equal(output.ptx, request->ptx);
    embedded = vendor;
    if (changed && !assemble(survey, output.ptx, request->entry, &embedded))
        return error_system(err, "ptxas refuses the backend's %s", request->entry);
    printf("%-40.40s %5u %8u %6u %8u", request->entry, vendor.registers, estimate.registers, vendor.spill_stores,
           estimate.spill_stores);
    printf(changed ? " %6u registers, %u spill bytes\n" : "   unchanged\n", embedded.registers, embedded.spill_stores);
    VEC_PUSH(survey->arena, survey->errors, fabs((double)estimate.registers - vendor.registers) / vendor.registers);
    survey->changed += changed;
    survey->more_spills += embedded.spill_stores > vendor.spill_stores;
    survey->more_registers += embedded.registers > vendor.registers;
    return true;
}

static bool survey_file(Survey *survey, const char *path, Error *err)
{
    Text text = {0}, cubin = {0};
    const char *log;
    bool ok = file_read(path, MAX_PTX_BYTES, &text, err);
    BackendRequest request = {.path = path,
                              .ptx = text_finish(&text, survey->arena),
                              .sm = SM,
                              .passes = pass_defaults(),
                              .contract = true,
                              .vendor = {survey, assemble, .identify = identify}};
    const PtxModule *module = ok ? ptx_parse(survey->arena, path, request.ptx, err) : NULL;

    ok = module && ptxas_assemble(survey->arena, &survey->ptxas, request.ptx, &cubin, &log, err);
    text_free(&cubin);
    for (size_t i = 0; ok && i < module->functions.count; i++) {
        request.entry = module->functions.items[i]->name;
        ok = !module->functions.items[i]->is_entry || survey_kernel(survey, &request, log, err);
    }
    return ok;
}

int main(int argc, char **argv)
{
    Survey survey = {.arena = arena_new()};
    Toolchain toolchain = {0};
    Error err;
    const char *scratch = folder_make_temporary(survey.arena, &err);
    bool ok = scratch && (argc > 1 || error_input(&err, "usage: backend_resources FILE.ptx...")) &&
              toolchain_open(survey.arena, NULL, NULL, &toolchain, &err) &&
              (toolchain.ptxas || error_system(&err, "this benchmark needs ptxas"));

    survey.ptxas = (Ptxas){.ptxas = toolchain.ptxas, .arch = "sm_90", .scratch = scratch};
    printf("%-40s %5s %8s %6s %8s   %s\n", "kernel", "regs", "estimate", "spills", "estimate", "after the passes");
    for (int i = 1; ok && i < argc; i++)
        ok = survey_file(&survey, argv[i], &err);
    if (!ok)
        fprintf(stderr, "%s\n", err.text);
    else if (survey.errors.count)
        printf("%zu kernels; median error of the register estimate %.1f%%; %u changed, %u with more registers, %u with "
               "more spills\n",
               survey.errors.count, 100 * statistics_quantile(survey.errors.items, survey.errors.count, 0.5),
               survey.changed, survey.more_registers, survey.more_spills);
    if (scratch)
        folder_remove(scratch);
    arena_free(survey.arena);
    return ok ? survey.more_spills > 0 : (int)err.kind;
}
