/* Every reader of outside data, behind one signature. libFuzzer explores them (tests/fuzz/run), and test_findings.c
 * repeats what it found. A reader may refuse its input; a crash, a leak or a broken promise aborts. */
#ifndef TESTS_FUZZ_READERS_H
#define TESTS_FUZZ_READERS_H

#include "common/base/text.h"

#define FUZZ_READERS(X) X(suite) X(expression) X(ptx) X(npy) X(cubin) X(log)

typedef struct {
    Arena *arena;
    const char *folder; /* a scratch one */
    Text bytes;         /* with a NUL behind them */
} FuzzInput;

/* Each gives whether the input was accepted. */
#define X(name) bool fuzz_##name(FuzzInput *input);
FUZZ_READERS(X)
#undef X

/* Aborts if there is no such reader. */
bool fuzz_feed(const char *reader, const char *folder, const void *bytes, size_t size);

/* For a reader that takes a path. */
const char *fuzz_as_file(const FuzzInput *input, const char *name);

#endif
