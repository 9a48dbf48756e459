#include "compiler/toolchain/ptxas.h"

#include "common/base/file.h"
#include "common/base/path.h"
#include "compiler/toolchain/advice.h"
#include "compiler/toolchain/tool.h"

#include <ctype.h>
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

/* The number before `label` on this line; 0 where ptxas leaves the figure out. */
static unsigned figure(const char *line, const char *label)
{
    const char *at = memmem(line, strcspn(line, "\n"), label, strlen(label));

    if (!at)
        return 0;
    while (at > line && isdigit((unsigned char)at[-1]))
        at--;
    return (unsigned)strtoul(at, NULL, 10);
}

/* A kernel's block starts with its properties and ends with "Used"; the functions that it calls have their own. */
bool ptxas_read_figures(const char *log, const char *symbol, Resources *resources, Error *err)
{
    Text heading = {0};

    text_printf(&heading, "Function properties for %s\n", symbol);
    const char *frame = strstr(log, heading.data);
    frame = frame ? frame + heading.length : NULL;
    text_free(&heading);
    const char *used = frame ? strstr(frame, ": Used ") : NULL;
    if (!used)
        return error_input(err, "ptxas printed no figures for %s: %.500s", symbol, log);
    *resources = (Resources){.registers = figure(used, " registers"),
                             .shared_bytes = figure(used, " bytes smem"),
                             .stack_bytes = figure(frame, " bytes stack frame"),
                             .spill_stores = figure(frame, " bytes spill stores"),
                             .spill_loads = figure(frame, " bytes spill loads")};
    return true;
}
