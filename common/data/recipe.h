/* How to put a toolchain together, as a config says it. It is followed anew for each run, on each agent. */
#ifndef COMMON_DATA_RECIPE_H
#define COMMON_DATA_RECIPE_H

#include "common/base/record.h"
#include "common/base/yaml.h"

/* Each part is a path or the name of a toolchain that the agent has; any may be NULL. */
typedef struct {
    const char *name;    /* what its series follow; NULL for one made of its versions */
    const char *toolkit; /* as for --toolchain */
    const char *clang;   /* replaces the toolkit's front end */
    const char *ptxas;   /* replaces its ptxas: the program, or a prefix */
    const char *triton;  /* replaces its Triton: a folder that has one */
    Strings flags;       /* one word each, ahead of every variant's own */
    const Yaml *node;    /* where a config says so; it does not travel */
} Recipe;

typedef VEC(Recipe) Recipes;

extern const Record recipe_record;

/* Reads a config's `toolchains`: a list of toolkits, or a map of names to recipes. A part that is another entry's name
 * is taken from there, and one that exists beside the config becomes an absolute path. */
bool recipes_read(Arena *arena, const Yaml *config, Recipes *recipes, Error *err);

/* The recipe with this name, or else one for this toolkit alone. */
Recipe recipes_choose(Recipes recipes, const char *spec);

/* Its name, or else what it is made of. */
const char *recipe_title(const Recipe *recipe);

#endif
