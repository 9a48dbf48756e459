/* A PTX module as parsed: plain data in one arena, with every name resolved. The simulator runs it as it stands,
 * and the optimiser builds its IR from it. The parser checks syntax and names, not that operands suit their opcode. */
#ifndef COMPILER_PTX_PTX_H
#define COMPILER_PTX_PTX_H

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/base/vec.h"
#include "common/data/dim3.h"
#include "compiler/ptx/isa.h"

typedef struct PtxVariable PtxVariable;
typedef struct PtxFunction PtxFunction;
typedef struct PtxTargets PtxTargets;

/* One .loc directive. */
typedef struct PtxLoc {
    unsigned file, line, column;
    const struct PtxLoc *inlined_at; /* the call that this code was inlined into, and so on outwards; or NULL */
    const char *function_name;       /* a label in .debug_str, with its offset; NULL unless inlined */
} PtxLoc;

typedef struct {
    unsigned number;
    const char *path;
    const char *directive; /* as written */
} PtxFile;

/* A vector register is declared as its elements, and each use is a vector operand or one element. */
typedef struct {
    const char *name; /* as declared: registers of different scopes may share one */
    PtxType type;
} PtxRegister;

typedef struct {
    const char *name;
    size_t instr; /* index of the instruction that follows; instrs.count at the end of the body */
} PtxLabel;

typedef enum {
    OPERAND_NONE,     /* no guard; no base in an absolute address */
    OPERAND_REGISTER, /* reg; `negated` for !p and -r; `text` is a selector such as "b0" or "h10", or NULL */
    OPERAND_SINK,     /* _ */
    OPERAND_INTEGER,  /* bits, sign-extended */
    OPERAND_F32,      /* bits, from 0f... */
    OPERAND_F64,      /* bits, from 0d... or a decimal literal, whatever the instruction's type */
    OPERAND_SPECIAL,  /* special, and its name in `text` */
    OPERAND_VARIABLE, /* the address of `variable` in its own space, plus `offset` */
    OPERAND_FUNCTION,
    OPERAND_LABEL,
    OPERAND_TARGETS,
    OPERAND_ADDRESS, /* [items[0] + offset]; the base is a register, a variable or none */
    OPERAND_TEXTURE, /* [items[0], items[1], ...] */
    OPERAND_VECTOR,  /* {items} */
    OPERAND_PAIR,    /* items[0]|items[1] */
    OPERAND_LIST,    /* (items): a call's results or arguments */
} PtxOperandKind;

typedef struct PtxOperand {
    PtxOperandKind kind;
    bool negated;
    uint16_t count; /* of the items; it is narrow because operands are most of a module's memory */
    union {
        unsigned reg; /* index into the function's registers */
        uint64_t bits;
        PtxSpecial special;
        PtxVariable *variable;
        PtxFunction *function;
        PtxLabel *label;
        PtxTargets *targets;
        struct PtxOperand *items;
    };
    int64_t offset;
    const char *text;
} PtxOperand;

/* A call's operands stand as written: [results] callee [arguments] [targets]. */
typedef struct {
    const PtxForm *form; /* shared by the instructions of one spelling */
    PtxOperand guard;    /* a register, or none */
    PtxOperand *operands;
    unsigned operand_count;
    unsigned line;      /* in the PTX */
    const PtxLoc *loc;  /* in the source; NULL if unknown */
    const char *pragma; /* the strings of the .pragma directives just before it, quotes included; or NULL */
} PtxInstr;

/* An address within an initialiser. `bytes` holds zeros in its place. */
typedef struct {
    uint64_t at;       /* offset in the variable */
    unsigned size;     /* bytes to fill */
    unsigned shift;    /* a masked address, 0xFF00(x), is shifted right by this many bits */
    bool generic;      /* generic(x) */
    PtxOperand target; /* a variable with its offset, or a function */
} PtxRelocation;

typedef enum { LINK_INTERNAL, LINK_VISIBLE, LINK_EXTERN, LINK_WEAK, LINK_COMMON } PtxLinkage;

struct PtxVariable {
    const char *name;
    PtxSpace space;
    PtxType type;
    PtxLinkage linkage;
    unsigned vector;        /* 1, or the N of .vN */
    unsigned align;         /* as declared, else the element's size */
    bool is_array;          /* of any rank */
    uint64_t size;          /* in bytes; 0 for an extern array with no bound, such as dynamic shared memory */
    const char *attributes; /* ".attribute(.managed)" or ".ptr .global .align 16", or NULL */
    uint8_t *bytes;         /* the first `initialised` bytes, the rest being zeros; NULL with no initialiser */
    uint64_t initialised;
    VEC(PtxRelocation) relocations;
    PtxFunction *owner; /* NULL at module scope */
    unsigned id;        /* unique in the module, below variable_count */
    unsigned reg;       /* a SPACE_REG parameter's register */
    unsigned line;
};

typedef VEC(PtxVariable *) PtxVariables;

/* A labelled .branchtargets, .calltargets or .callprototype. */
struct PtxTargets {
    enum { TARGETS_BRANCH, TARGETS_CALL, TARGETS_PROTOTYPE } kind;
    const char *name;
    VEC(PtxOperand) items;        /* labels or functions */
    PtxVariables results, params; /* of a prototype */
    bool no_return;
};

struct PtxFunction {
    const char *name;
    bool is_entry, has_body;
    bool declared_early; /* a declaration came before the definition */
    PtxLinkage linkage;
    unsigned id; /* its index in the module */
    unsigned line;
    PtxVariables results, params;

    Dim3 maxntid, reqntid; /* zero where not given, like the next two */
    unsigned maxnreg, minnctapersm;
    Strings directives; /* any others before the body, as written: .pragma, .noreturn, .explicitcluster... */

    VEC(PtxRegister) registers; /* those that are used, from all scopes */
    PtxVariables variables;     /* declared in the body, in any scope: .local, .shared and the .param of calls */
    VEC(PtxLabel *) labels;     /* in order */
    VEC(PtxTargets *) targets;
    VEC(PtxInstr) instrs;
};

typedef struct {
    const char *name; /* ".debug_info" */
    const char *body; /* between the braces, as written */
} PtxSection;

typedef struct {
    const char *path;
    unsigned version;   /* 84 for .version 8.4 */
    const char *target; /* "sm_90, debug" */
    unsigned sm;
    bool debug;
    unsigned address_bits;
    Strings directives;     /* .pragma and .alias at module scope, as written */
    PtxVariables variables; /* at module scope */
    VEC(PtxFunction *) functions;
    VEC(PtxFile) files;
    VEC(PtxSection) sections;
    unsigned variable_count; /* of every scope, parameters included */
} PtxModule;

/* `path` names the text in messages, which begin PATH:LINE:. The module lives in `arena`. */
PtxModule *ptx_parse(Arena *arena, const char *path, const char *text, Error *err);

/* Appends PTX that means the same. */
void ptx_print(const PtxModule *module, Text *out);

/* NULL if there is none. */
PtxFunction *ptx_find_function(const PtxModule *module, const char *name);
PtxVariable *ptx_find_variable(const PtxModule *module, const char *name);
const char *ptx_file_path(const PtxModule *module, unsigned number);

/* ".visible"; empty for LINK_INTERNAL. */
const char *ptx_linkage_name(PtxLinkage linkage);

/* For a call, whether the first operand lists results. Not meaningful for PTX_OPAQUE opcodes. */
bool ptx_writes_first_operand(const PtxInstr *instr);

/* An immediate's bits as an instruction of `type` reads them: float literals are converted between widths. */
uint64_t ptx_immediate_bits(const PtxOperand *operand, PtxType type);

#endif
