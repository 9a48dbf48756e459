/* A suite file, checked and parsed but not yet expanded. docs/suites.md describes the format. */
#ifndef COORDINATOR_SUITE_SUITE_H
#define COORDINATOR_SUITE_SUITE_H

#include "common/variant.h"
#include "coordinator/suite/formula.h"

enum { MAX_AXES = 128, MAX_SIZES = 128, MAX_ARGS = 1024 };

/* Which of a case's two sets of sizes and files. */
typedef enum { SIZES_GPU, SIZES_SIM, SIZES_COUNT } SizeSet;
extern const char *const size_set_names[SIZES_COUNT + 1];

/* One value on an axis. A backend's or a pass mode's `value` is its enum. */
typedef struct {
    const char *text;
    Value value;
} Choice;

/* In the order in which they stand in a case; the first two kinds have names that expressions can use. */
typedef enum { AXIS_PARAM, AXIS_VAR, AXIS_FLAGS, AXIS_BACKEND, AXIS_PASS } AxisKind;

typedef struct {
    AxisKind kind;
    const char *name;
    const Yaml *node;
    VEC(Choice) choices;
    const Choice *baseline; /* the one that `baseline:` names, or NULL */
    bool sets_type;         /* it stands in an argument's type, so its variants cannot be compared */
} Axis;

typedef struct {
    const char *name;
    Formula formula[SIZES_COUNT];
} Size;

typedef struct {
    const Yaml *node, *type, *fill, *file[SIZES_COUNT], *expect[SIZES_COUNT];
    const char *name;
    Formula count, value;
    FillKind fill_kind;
    ExprList fill_args;
    Tolerance tolerance;
    bool is_null, output, frozen;
} ArgSpec;

typedef VEC(ArgSpec) ArgSpecs;
typedef VEC(Formula) Formulas;

/* A case's own kernel, or its reference. */
typedef struct {
    const Yaml *source, *entry;
    Formulas grid, block;
    Formula shared_bytes;
} KernelSpec;

typedef struct {
    const char *figure;
    Formula most;
} LimitSpec;

typedef struct Suite Suite;

typedef struct {
    const Suite *suite;
    const Yaml *node;
    const char *name;
    KernelSpec kernel;
    const KernelSpec *reference; /* or NULL */
    Strings reference_flags, include_dirs;
    VEC(Size) sizes;
    VEC(Axis) axes;
    size_t named_axes;
    Strings names; /* for expressions: the sizes, then the named axes */
    Formulas constraints;
    ArgSpecs args, globals;
    VEC(LimitSpec) limits;
    bool cold_l2;
    bool auto_flags; /* `tune` adds the built-in flag space */
} Case;

struct Suite {
    const char *path, *folder, *name;
    VEC(Case) cases;
};

Suite *suite_load(Arena *arena, const char *path, Error *err);

/* Reads one value for both sets, or {gpu: ..., sim: ...}, where either may be missing. */
bool suite_by_target(const Yaml *node, const char *what, const Yaml *values[SIZES_COUNT], Error *err);

/* Like yaml_check_keys, but a key from `planned` is refused as one that this version lacks. */
bool suite_check_keys(const Yaml *node, const char *what, const char *const *known, const char *const *planned,
                      Error *err);

#endif
