/* A kernel's parameters and variables as the items of `args` and `globals`, with guessed values. */
#ifndef WORKFLOWS_INIT_ARGUMENTS_H
#define WORKFLOWS_INIT_ARGUMENTS_H

#include "common/base/text.h"
#include "workflows/init/examine.h"

typedef struct {
    Arena *arena;
    const Examined *examined;
    const ExaminedKernel *kernel;
    const char *count; /* of every buffer, as an expression */
} ArgumentGuess;

/* Each appends "{name: ...}", or gives false for a type that a suite cannot be guessed for. */
bool arguments_describe(const ArgumentGuess *guess, const Declaration *parameter, Text *out);
bool arguments_describe_variable(const ArgumentGuess *guess, const Declaration *variable, Text *out);

#endif
