/* A suite file, checked and parsed but not yet expanded. docs/reference/suites.md describes the format. */
#ifndef PLAN_SUITE_SUITE_H
#define PLAN_SUITE_SUITE_H

#include "common/data/variant.h"
#include "plan/suite/formula.h"
#include "plan/suite/project.h"
#include "plan/suite/sources.h"

enum { MAX_OWN_AXES = 120, MAX_AXES = MAX_OWN_AXES + 1 + PASS_COUNT }; /* a case's own, the backend and the passes */
enum { MAX_SIZES = 128, MAX_ARGS = 1024, MAX_LOOPS = 16, MAX_RIVALS = 256 };

/* How the name of a file begins that holds elements alone, with no header: raw(PATH). */
#define RAW_FILE "raw("

/* Of an H100, for a run that has neither a GPU nor a device file. */
enum { DEFAULT_SM_COUNT = 132 };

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
    bool is_of_device; /* sm_count, unless --set pins it */
} Size;

typedef struct TextureSpec TextureSpec;
typedef struct TensorMapSpec TensorMapSpec;
typedef struct ArgSpec ArgSpec;
typedef VEC(ArgSpec) ArgSpecs;

struct ArgSpec {
    const Yaml *node, *type, *fill, *same_as, *file[SIZES_COUNT], *expect[SIZES_COUNT];
    const char *name;
    Formula offset, saved_at;
    Formula count, value, length, expected[SIZES_COUNT]; /* the last where `expect` is a number */
    Formula fill_formula, expect_formula[SIZES_COUNT];   /* formula(...): over the case's names, and then i */
    FillKind fill_kind;
    ExprList fill_args;
    CheckKind check;
    Tolerance tolerance;
    ArgSpecs fields;
    unsigned align;
    const TextureSpec *texture;
    const TensorMapSpec *tensor_map;
    const ArgSpec *owner; /* whose buffer `same_as` leads to */
    size_t pointee;       /* 1 + the place of its buffer among the case's pointees, if it is a pointer to one */
    uint32_t loops;       /* a bit for each loop that its value, or a field's, depends on */
    bool is_null, untyped, output, frozen, is_free, relocates;
    Assume assume;
};

typedef struct {
    const Yaml *node, *entry;
    Formulas grid, block, cluster;
    Formula shared_bytes;
    Numbers args; /* places in the case's args, and behind those in the kernel's own_args */
    bool setup, cooperative, early;
} StepSpec;

typedef struct {
    size_t slot;    /* in the case's names_and_loops */
    Formulas range; /* as Python's: first, end and perhaps step */
} LoopSpec;

/* Its loops run its items or, if it has none, its step. */
typedef struct LaunchItem {
    const Yaml *node;
    VEC(LoopSpec) loops;
    VEC(struct LaunchItem) items;
    size_t step;
} LaunchItem;

/* What a case launches, or its reference. */
typedef struct {
    const Yaml *source;
    const Yaml *entry; /* this and the grid are those of the first step that is timed */
    Formulas grid;
    VEC(StepSpec) steps;
    LaunchItem launches;
    ArgSpecs own_args; /* scalars that a step spells out */
    bool is_plain;     /* one step, on all the case's args */
} KernelSpec;

typedef struct {
    Xfail xfail;
    Backend backend; /* BACKEND_COUNT for both */
    Formula when;
} XfailSpec;

typedef struct {
    const char *figure;
    Formula most;
} LimitSpec;

typedef struct Suite Suite;
typedef struct Case Case;

typedef struct {
    Case *items;
    size_t count;
} Rivals;

/* Each of a case's `variants` is a Case too, and points belong to those. The one in the suite is a copy of the first.
 */
struct Case {
    const Suite *suite;
    const Yaml *node;
    const char *name, *written_name; /* they differ for a long template; ids come from the second */
    const char *rival;               /* its name under `variants`, or NULL */
    Rivals rivals;                   /* all of those, itself included; see case_rivals */
    bool is_left_out;                /* a rival that the command line does not want */
    bool is_no_baseline;             /* a rival that `baseline` does not fit */
    KernelSpec kernel;
    const KernelSpec *reference; /* or NULL */
    Strings reference_flags, include_dirs;
    VEC(Size) sizes;
    VEC(Axis) axes;
    size_t named_axes;
    Strings names; /* for expressions: the sizes, then the named axes */
    Strings names_and_loops;
    Formulas constraints;
    Formulas defines; /* each one's key is its macro's name */
    ArgSpecs args, globals, pointees;
    Strings archs;
    VEC(XfailSpec) xfails;
    VEC(LimitSpec) limits;
    Formula bytes, flops;
    FrontEnd front_end;
    Strings kernel_globs; /* with the entry "*": what the command line wants of its kernels; none for all */
    bool cold_l2;
    unsigned samples;
    bool auto_flags; /* `tune` adds the built-in flag space */
};

static inline bool case_has_every_kernel(const Case *c)
{
    return text_equal(c->kernel.entry->text, EVERY_KERNEL);
}

struct Suite {
    const char *path, *folder, *name;
    const Project *project;
    VEC(Case) cases;
    unsigned sm_count; /* of the device that is being planned for; 0 if that is unknown */
};

/* `settings` are for a path that is a kernel and no suite. */
Suite *suite_load(Arena *arena, const char *path, const KernelSettings *settings, const FilePolicy *policy, Error *err);

/* Reads one value for both sets, or {gpu: ..., sim: ...}, where either may be missing. */
bool suite_by_target(const Yaml *node, const char *what, const Yaml *values[SIZES_COUNT], Error *err);

/* Whether a value that could be a number or a path is a path. */
bool suite_names_file(Arena *arena, const Suite *suite, const char *text);

/* Fails unless the name is one printable line. */
bool suite_check_name(const Yaml *place, const char *name, Error *err);

/* Its rivals, or else itself alone. */
static inline Rivals case_rivals(const Case *c)
{
    return c->rivals.count ? c->rivals : (Rivals){(Case *)c, 1};
}

/* A bit for each loop whose name the formula reads. It must have been parsed with names_and_loops. */
uint32_t case_loops_read_by(const Case *c, const Formula *formula);

static inline bool arg_spec_is_buffer(const ArgSpec *arg)
{
    return arg->count.node || arg->file[SIZES_GPU] || arg->file[SIZES_SIM] || arg->same_as || arg->texture ||
           arg->tensor_map;
}

#endif
