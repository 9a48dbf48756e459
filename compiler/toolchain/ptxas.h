/* ptxas: PTX to a cubin, and the resource figures that it prints. Errors are of the kinds that front.h describes. */
#ifndef COMPILER_TOOLCHAIN_PTXAS_H
#define COMPILER_TOOLCHAIN_PTXAS_H

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/base/vec.h"
#include "common/data/occupancy.h"
#include "compiler/toolchain/statement.h"

typedef struct {
    const char *ptxas;
    const char *arch;    /* "sm_90" */
    Strings options;     /* StageFlags.ptxas */
    const char *scratch; /* a folder for temporary files */
} Ptxas;

/* `log` is what -v printed. */
bool ptxas_assemble(Arena *arena, const Ptxas *ptxas, const char *ptx, Text *cubin, const char **log, Error *err);

/* One kernel's figures, with those of the functions that it calls, out of the log of assembling `ptx`. */
bool ptxas_read_figures(const char *log, const char *ptx, const char *symbol, Resources *resources, Error *err);

typedef VEC(PtxasNote) PtxasNotes;

/* Those that name the kernel, a function that it calls, or none. */
PtxasNotes ptxas_read_notes(Arena *arena, const char *log, const char *ptx, const char *symbol);

#endif
