/* The code that an exported launcher falls back to: the winner's source and params, as the vendor builds them. */
#ifndef WORKFLOWS_TUNE_WINNER_ORIGINAL_H
#define WORKFLOWS_TUNE_WINNER_ORIGINAL_H

#include "common/data/facts.h"
#include "workflows/tune/tuner.h"

typedef struct {
    json_t *result;
    Text ptx, cubin; /* the cubin is empty where there is no ptxas */
} ExportedCode;

/* Takes the result, and reads its code. */
bool exported_code_fetch(Client *client, json_t *result, ExportedCode *code, Error *err);
void exported_code_free(ExportedCode *code);

/* `variant` and `winner` are those of the embedded backend. `both` is the winner's module with each kernel of the
 * original added, under its symbol and ORIGINAL_SUFFIX. */
bool original_build(const Tuner *tuner, const Variant *variant, const ExportedCode *winner, ExportedCode *original,
                    ExportedCode *both, Error *err);

#endif
