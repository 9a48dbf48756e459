/* The files that a run needs, each read and hashed once. They travel to the agents by these hashes. */
#ifndef PLAN_SUITE_INPUTS_H
#define PLAN_SUITE_INPUTS_H

#include "plan/suite/arrays.h"
#include "plan/suite/suite.h"

enum { MAX_SOURCE_FILES = 10000 };

typedef struct Inputs Inputs;

/* Sources from the web, and the arrays that are made here, are kept in the folder `downloads`. */
Inputs *inputs_new(const char *downloads);
void inputs_free(Inputs *inputs);

/* Where a compile looks for headers, beyond the including file's folder. All are relative to the suite. */
typedef struct {
    Strings folders;
    Strings forced;  /* --pre-include */
    Strings defines; /* their values: a computed #include may name one */
} HeaderSearch;

/* The source and every local header that it could read. The list lives as long as `inputs`. */
bool inputs_source(Inputs *inputs, const Suite *suite, const Yaml *source, const HeaderSearch *search,
                   SourceFiles *files, Error *err);

/* The array that `node` names, as a .npy file that suits the wish. */
bool inputs_data(Inputs *inputs, const Suite *suite, const Yaml *node, ArrayWish wish, const char **hash,
                 uint64_t *count, Error *err);

/* A .npy file of the formula's values. It was parsed with the names of the `known` first `values`, and then i. */
bool inputs_formula(Inputs *inputs, const Formula *formula, const Value *values, size_t known, DType type,
                    uint64_t count, const char **hash, Error *err);

/* Keeps the suite's own text among the run's sources. */
bool inputs_suite(Inputs *inputs, const Suite *suite, Error *err);

/* {hash: path on this machine} */
json_t *inputs_paths(const Inputs *inputs);

/* [{"suite", "path", "hash"}] for all but the data files. */
json_t *inputs_sources(const Inputs *inputs);

#endif
