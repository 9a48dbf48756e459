/* What a variant launches, and on what: its arguments and variables, and the kernels in their order. */
#ifndef COMMON_DATA_LAUNCH_H
#define COMMON_DATA_LAUNCH_H

#include "common/base/record.h"
#include "common/data/fill.h"
#include "common/data/tensor_map.h"
#include "common/data/texture.h"

#define MAX_BUFFER_BYTES (UINT64_C(1) << 37)
enum { POINTER_BYTES = 8, MAX_STRUCT_BYTES = 1 << 20 };

/* Without `given`, bit for bit. */
typedef struct {
    bool given;
    double rtol, atol;
    double stol; /* adds so much of the wanted output's scale to atol */
} Tolerance;

typedef enum { CHECK_EACH, CHECK_SUM, CHECK_SORTED, CHECK_COUNT } CheckKind;

/* A buffer lay at `from` when the files were saved, and lies at `to` now. */
typedef struct {
    uint64_t from, to, bytes;
} AddressMove;

typedef VEC(AddressMove) AddressMoves;

/* Which facts about a buffer the backend may build into the code. */
typedef enum { ASSUME_ALL, ASSUME_ALIGNMENT, ASSUME_DISTINCTNESS, ASSUME_COUNT } Assume;

typedef struct Arg Arg;
typedef VEC(Arg) Args;

/* A kernel argument, a module variable that the case sets or checks, a buffer that one of those points to,
 * or a field of a struct. A field is the buffer of its values in all the structs, however they are spaced. */
struct Arg {
    const char *name;
    unsigned line;   /* in the suite */
    DType type;      /* bytes, for a struct */
    uint64_t count;  /* a buffer's elements; 0 for a scalar or a struct by value */
    uint64_t bits;   /* a scalar's value */
    bool varies;     /* a scalar or field whose value comes with each launch */
    bool untyped;    /* a whole number that suits any integer parameter */
    bool lacks_fill; /* the suite gives none, so it starts as zeros by default */
    bool is_free;    /* other launches have another value or buffer here, so no code may rely on this one */
    bool relocates;  /* its files hold such addresses */
    Fill fill;
    const char *file; /* the hash of a .npy file, or NULL */
    unsigned same_as; /* 1 + the launch_arg whose buffer it shares or, for a field, points to; else 0 */
    Assume assume;
    uint64_t skip;      /* the bytes from that buffer's start to where this one points */
    uint64_t saved_at;  /* its address when the files were saved, or 0 */
    AddressMoves moves; /* set by the agent, for one that relocates */
    Texture texture;
    TensorMap tensor_map; /* only a pointee has one, and the field that points to it holds the map */

    unsigned struct_bytes; /* 0 unless it has fields */
    unsigned spare_bytes;  /* padding at their end, which the kernel's parameter may lack */
    unsigned offset;       /* of a field */
    Args fields;           /* those of nested structs too */

    bool output;
    bool expects_number;
    CheckKind check;
    Tolerance tolerance;
    const char *expect;    /* the hash of a .npy file, or NULL */
    uint64_t expect_count; /* that file's elements, under CHECK_SUM */
    uint64_t expect_bits;  /* in its type, or under CHECK_SUM in sum_type of that */

    bool keeps_initialiser; /* a variable that the case does not set */
    bool frozen;            /* a variable that the host never rewrites */
};

/* One item of a case's `launches`, which a loop may launch many times. */
typedef struct {
    const char *entry;
    unsigned line;
    Numbers args; /* positions in the launch's `args` */
    bool setup, cooperative;
    bool early; /* it may start before the launch before it has ended */
} Step;

/* What the suite says that all the timed launches together move or compute. */
typedef struct {
    bool is_given;
    double amount;
} StatedWork;

/* With no grid, the variant is only compiled. With no steps, it is one launch of its entry on all the args. */
typedef struct {
    Dim3 grid, block, cluster; /* these five are of the first launch that is timed */
    unsigned shared_bytes;
    bool cooperative;
    unsigned sm_count; /* of a simulated device */
    Args args, globals;
    Args pointees; /* the buffers that only a field or a variable points to */
    VEC(Step) steps;
    StatedWork bytes, flops;
    Numbers calls; /* written by launch_add_call, and read by launch_next_call */
} Launch;

/* One launch of one step. */
typedef struct {
    unsigned step;
    Dim3 grid, block;
    Dim3 cluster; /* in blocks; zero unless the launch gives one */
    unsigned shared_bytes;
    Numbers values; /* of the step's arguments and fields that vary, in their order */
} KernelCall;

/* What a kernel gets for a buffer: its address or its texture object in the first word, or its tensor map. */
typedef struct {
    uint64_t words[TENSOR_MAP_WORDS];
} Passed;

extern const Record arg_record, launch_record, dim3_record;

/* Checks what an agent relies on: sizes are within the limits, and every position and offset is within its list. */
bool launch_check(const Launch *launch, Error *err);

/* The arguments, the variables and the pointees, as one sequence; NULL past its end. */
const Arg *launch_arg(const Launch *launch, size_t index);

/* Whether this launch_arg and another have one buffer. */
bool launch_is_shared(const Launch *launch, size_t index);

/* Whether some output has no `expect`, and so needs a reference or a baseline. */
bool launch_needs_yardstick(const Launch *launch);

void launch_add_call(Arena *arena, Launch *launch, const KernelCall *call);

/* `cursor` starts at 0. Gives false at the end. A launch without steps has one call. */
bool launch_next_call(const Launch *launch, size_t *cursor, KernelCall *call);

/* How many of a call's values belong to this argument. */
size_t arg_varying_values(const Arg *arg);

/* Whether it, or each field that is checked, has an `expect`. */
bool arg_is_expected(const Arg *arg);

/* What `expect` says, as a buffer with a file or a fill. */
Arg arg_expected(const Arg *arg);

/* The type in which elements of this one are added up. */
DType sum_type(DType type);

static inline bool launch_is_variable(const Launch *launch, size_t index)
{
    return index >= launch->args.count && index - launch->args.count < launch->globals.count;
}

static inline uint64_t arg_element_bytes(const Arg *arg)
{
    return arg->struct_bytes ? arg->struct_bytes : dtype_size(arg->type);
}

static inline uint64_t arg_bytes(const Arg *arg)
{
    return arg->count * arg_element_bytes(arg);
}

/* What it takes up among a kernel's parameters. */
static inline uint64_t arg_passed_bytes(const Arg *arg)
{
    return arg->count ? POINTER_BYTES : arg_element_bytes(arg);
}

static inline bool arg_has_expect(const Arg *arg)
{
    return arg->expect || arg->expects_number;
}

static inline bool arg_fits_parameter(const Arg *arg, unsigned bytes)
{
    return bytes == arg_passed_bytes(arg) || bytes == arg_passed_bytes(arg) - arg->spare_bytes;
}

/* For a struct by value, whose other fields that lead to a buffer have one word. */
static inline bool arg_holds_tensor_map(const Arg *arg)
{
    VEC_FOR_EACH (field, arg->fields)
        if (field->same_as && field->count == TENSOR_MAP_WORDS)
            return true;
    return false;
}

/* The elements that one struct has of this field. */
static inline uint64_t field_length(const Arg *owner, const Arg *field)
{
    return field->count / MAX(owner->count, 1);
}

#endif
