/* Runs ptxas for the embedded backend: once for each text, and side by side where the backend can say what it will
 * ask next. */
#ifndef COMPILER_TOOLCHAIN_ASSEMBLER_H
#define COMPILER_TOOLCHAIN_ASSEMBLER_H

#include "common/base/hash.h"
#include "compiler/toolchain/ptxas.h"

typedef struct {
    bool ok;
    Text cubin;
    const char *log;
    Error err;
} Assembly;

typedef struct Assembler Assembler;

Assembler *assembler_new(const Ptxas *ptxas);

/* Waits for what is under way. It accepts NULL. */
void assembler_free(Assembler *assembler);

/* Starts on `ptx` and returns. */
void assembler_begin(Assembler *assembler, const char *ptx);

/* The answer lasts until the assembler is next used. */
const Assembly *assembler_run(Assembler *assembler, const char *ptx);

/* What a recent run made of this text; NULL if there was none, or it failed. */
const Assembly *assembler_recall(Assembler *assembler, const char *ptx);

/* One kernel's figures, and the hash of its machine code. False, with the reason in `err`, if there are none. */
bool assembler_measure(Assembler *assembler, const char *ptx, const char *symbol, Resources *resources, Error *err);
bool assembler_identify(Assembler *assembler, const char *ptx, const char *symbol, Hash *code, Error *err);

#endif
