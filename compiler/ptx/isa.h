/* The words of PTX, each listed once: opcodes, types, state spaces, modifiers and special registers. */
#ifndef COMPILER_PTX_ISA_H
#define COMPILER_PTX_ISA_H

#include "common/base/arena.h"

#include <stdbool.h>
#include <stdint.h>

/* What an opcode may do besides computing its result. One with PTX_DEST alone is a pure function of its operands. */
enum {
    PTX_DEST = 1 << 0,       /* the first operand is written; see ptx_writes_first_operand */
    PTX_READS = 1 << 1,      /* reads memory */
    PTX_WRITES = 1 << 2,     /* writes memory */
    PTX_ORDERS = 1 << 3,     /* a fence or barrier: no access may cross it */
    PTX_CONVERGENT = 1 << 4, /* depends on which other threads execute it */
    PTX_CONTROL = 1 << 5,    /* may not fall through */
    PTX_EFFECT = 1 << 6,     /* some other effect or hidden input */
    PTX_ASYNC = 1 << 7,      /* its accesses outlast it */
    PTX_OPAQUE = 1 << 8,     /* which registers it reads and writes, or when, is not modelled */
    PTX_MEMORY = PTX_READS | PTX_WRITES,
    PTX_ANYTHING = PTX_MEMORY | PTX_ORDERS | PTX_CONVERGENT | PTX_EFFECT,
};

/* clang-format off */
/* The opcode is the first word of an instruction: cp.async.wait_all is CP with two modifiers. */
#define PTX_OPCODES(X) \
    X(UNKNOWN, "", PTX_ANYTHING | PTX_ASYNC | PTX_OPAQUE) \
    X(ABS, "abs", PTX_DEST) \
    X(ACTIVEMASK, "activemask", PTX_DEST | PTX_CONVERGENT) \
    X(ADD, "add", PTX_DEST) \
    X(ADDC, "addc", PTX_DEST | PTX_EFFECT) \
    X(ALLOCA, "alloca", PTX_DEST | PTX_EFFECT) \
    X(AND, "and", PTX_DEST) \
    X(APPLYPRIORITY, "applypriority", PTX_EFFECT) \
    X(ATOM, "atom", PTX_DEST | PTX_MEMORY) \
    X(BAR, "bar", PTX_ORDERS | PTX_CONVERGENT) \
    X(BARRIER, "barrier", PTX_ORDERS | PTX_CONVERGENT) \
    X(BFE, "bfe", PTX_DEST) \
    X(BFI, "bfi", PTX_DEST) \
    X(BFIND, "bfind", PTX_DEST) \
    X(BMSK, "bmsk", PTX_DEST) \
    X(BRA, "bra", PTX_CONTROL) \
    X(BREV, "brev", PTX_DEST) \
    X(BRKPT, "brkpt", PTX_EFFECT) \
    X(BRX, "brx", PTX_CONTROL) \
    X(CALL, "call", PTX_ANYTHING) \
    X(CLUSTERLAUNCHCONTROL, "clusterlaunchcontrol", PTX_ANYTHING | PTX_ASYNC | PTX_OPAQUE) \
    X(CLZ, "clz", PTX_DEST) \
    X(CNOT, "cnot", PTX_DEST) \
    X(COPYSIGN, "copysign", PTX_DEST) \
    X(COS, "cos", PTX_DEST) \
    X(CP, "cp", PTX_MEMORY | PTX_ASYNC) \
    X(CREATEPOLICY, "createpolicy", PTX_DEST | PTX_EFFECT) \
    X(CVT, "cvt", PTX_DEST) \
    X(CVTA, "cvta", PTX_DEST) \
    X(DISCARD, "discard", PTX_WRITES) \
    X(DIV, "div", PTX_DEST) \
    X(DP2A, "dp2a", PTX_DEST) \
    X(DP4A, "dp4a", PTX_DEST) \
    X(ELECT, "elect", PTX_DEST | PTX_CONVERGENT) \
    X(EX2, "ex2", PTX_DEST) \
    X(EXIT, "exit", PTX_CONTROL) \
    X(FENCE, "fence", PTX_ORDERS) \
    X(FMA, "fma", PTX_DEST) \
    X(FNS, "fns", PTX_DEST) \
    X(GETCTARANK, "getctarank", PTX_DEST | PTX_EFFECT) \
    X(GRIDDEPCONTROL, "griddepcontrol", PTX_ORDERS | PTX_EFFECT) \
    X(ISSPACEP, "isspacep", PTX_DEST) \
    X(ISTYPEP, "istypep", PTX_DEST) \
    X(LD, "ld", PTX_DEST | PTX_READS) \
    X(LDMATRIX, "ldmatrix", PTX_DEST | PTX_READS | PTX_CONVERGENT) \
    X(LDU, "ldu", PTX_DEST | PTX_READS) \
    X(LG2, "lg2", PTX_DEST) \
    X(LOP3, "lop3", PTX_DEST) \
    X(MAD, "mad", PTX_DEST) \
    X(MAD24, "mad24", PTX_DEST) \
    X(MADC, "madc", PTX_DEST | PTX_EFFECT) \
    X(MAPA, "mapa", PTX_DEST | PTX_EFFECT) \
    X(MATCH, "match", PTX_DEST | PTX_CONVERGENT) \
    X(MAX, "max", PTX_DEST) \
    X(MBARRIER, "mbarrier", PTX_DEST | PTX_ANYTHING | PTX_ASYNC) \
    X(MEMBAR, "membar", PTX_ORDERS) \
    X(MIN, "min", PTX_DEST) \
    X(MMA, "mma", PTX_DEST | PTX_CONVERGENT) \
    X(MOV, "mov", PTX_DEST) \
    X(MOVMATRIX, "movmatrix", PTX_DEST | PTX_CONVERGENT) \
    X(MUL, "mul", PTX_DEST) \
    X(MUL24, "mul24", PTX_DEST) \
    X(MULTIMEM, "multimem", PTX_DEST | PTX_ANYTHING) \
    X(NANOSLEEP, "nanosleep", PTX_EFFECT) \
    X(NEG, "neg", PTX_DEST) \
    X(NOT, "not", PTX_DEST) \
    X(OR, "or", PTX_DEST) \
    X(PMEVENT, "pmevent", PTX_EFFECT) \
    X(POPC, "popc", PTX_DEST) \
    X(PREFETCH, "prefetch", PTX_EFFECT) \
    X(PREFETCHU, "prefetchu", PTX_EFFECT) \
    X(PRMT, "prmt", PTX_DEST) \
    X(RCP, "rcp", PTX_DEST) \
    X(RED, "red", PTX_MEMORY) \
    X(REDUX, "redux", PTX_DEST | PTX_CONVERGENT) \
    X(REM, "rem", PTX_DEST) \
    X(RET, "ret", PTX_CONTROL) \
    X(RSQRT, "rsqrt", PTX_DEST) \
    X(SAD, "sad", PTX_DEST) \
    X(SELP, "selp", PTX_DEST) \
    X(SET, "set", PTX_DEST) \
    X(SETMAXNREG, "setmaxnreg", PTX_ANYTHING) \
    X(SETP, "setp", PTX_DEST) \
    X(SHF, "shf", PTX_DEST) \
    X(SHFL, "shfl", PTX_DEST | PTX_CONVERGENT) \
    X(SHL, "shl", PTX_DEST) \
    X(SHR, "shr", PTX_DEST) \
    X(SIN, "sin", PTX_DEST) \
    X(SLCT, "slct", PTX_DEST) \
    X(SQRT, "sqrt", PTX_DEST) \
    X(ST, "st", PTX_WRITES) \
    X(STACKRESTORE, "stackrestore", PTX_EFFECT) \
    X(STACKSAVE, "stacksave", PTX_DEST | PTX_EFFECT) \
    X(STMATRIX, "stmatrix", PTX_WRITES | PTX_CONVERGENT) \
    X(SUB, "sub", PTX_DEST) \
    X(SUBC, "subc", PTX_DEST | PTX_EFFECT) \
    X(SULD, "suld", PTX_DEST | PTX_READS) \
    X(SUQ, "suq", PTX_DEST | PTX_READS) \
    X(SURED, "sured", PTX_MEMORY) \
    X(SUST, "sust", PTX_WRITES) \
    X(SZEXT, "szext", PTX_DEST) \
    X(TANH, "tanh", PTX_DEST) \
    X(TCGEN05, "tcgen05", PTX_ANYTHING | PTX_ASYNC | PTX_OPAQUE) \
    X(TENSORMAP, "tensormap", PTX_ANYTHING) \
    X(TESTP, "testp", PTX_DEST) \
    X(TEX, "tex", PTX_DEST | PTX_READS) \
    X(TLD4, "tld4", PTX_DEST | PTX_READS) \
    X(TRAP, "trap", PTX_CONTROL | PTX_EFFECT) \
    X(TXQ, "txq", PTX_DEST | PTX_READS) \
    X(VABSDIFF, "vabsdiff", PTX_DEST) \
    X(VABSDIFF2, "vabsdiff2", PTX_DEST) \
    X(VABSDIFF4, "vabsdiff4", PTX_DEST) \
    X(VADD, "vadd", PTX_DEST) \
    X(VADD2, "vadd2", PTX_DEST) \
    X(VADD4, "vadd4", PTX_DEST) \
    X(VAVRG2, "vavrg2", PTX_DEST) \
    X(VAVRG4, "vavrg4", PTX_DEST) \
    X(VMAD, "vmad", PTX_DEST) \
    X(VMAX, "vmax", PTX_DEST) \
    X(VMAX2, "vmax2", PTX_DEST) \
    X(VMAX4, "vmax4", PTX_DEST) \
    X(VMIN, "vmin", PTX_DEST) \
    X(VMIN2, "vmin2", PTX_DEST) \
    X(VMIN4, "vmin4", PTX_DEST) \
    X(VOTE, "vote", PTX_DEST | PTX_CONVERGENT) \
    X(VSET, "vset", PTX_DEST) \
    X(VSET2, "vset2", PTX_DEST) \
    X(VSET4, "vset4", PTX_DEST) \
    X(VSHL, "vshl", PTX_DEST) \
    X(VSHR, "vshr", PTX_DEST) \
    X(VSUB, "vsub", PTX_DEST) \
    X(VSUB2, "vsub2", PTX_DEST) \
    X(VSUB4, "vsub4", PTX_DEST) \
    X(WGMMA, "wgmma", PTX_ANYTHING | PTX_ASYNC) \
    X(WMMA, "wmma", PTX_DEST | PTX_MEMORY | PTX_CONVERGENT) \
    X(XOR, "xor", PTX_DEST)

typedef enum { CLASS_NONE, CLASS_PRED, CLASS_BITS, CLASS_UNSIGNED, CLASS_SIGNED, CLASS_FLOAT, CLASS_HANDLE } PtxTypeClass;

/* id, name, bits, class */
#define PTX_TYPES(X) \
    X(NONE, "", 0, NONE) X(PRED, "pred", 1, PRED) \
    X(B1, "b1", 1, BITS) X(B8, "b8", 8, BITS) X(B16, "b16", 16, BITS) X(B32, "b32", 32, BITS) \
    X(B64, "b64", 64, BITS) X(B128, "b128", 128, BITS) \
    X(U2, "u2", 2, UNSIGNED) X(U4, "u4", 4, UNSIGNED) X(U8, "u8", 8, UNSIGNED) X(U16, "u16", 16, UNSIGNED) \
    X(U32, "u32", 32, UNSIGNED) X(U64, "u64", 64, UNSIGNED) X(U16X2, "u16x2", 32, NONE) \
    X(S2, "s2", 2, SIGNED) X(S4, "s4", 4, SIGNED) X(S8, "s8", 8, SIGNED) X(S16, "s16", 16, SIGNED) \
    X(S32, "s32", 32, SIGNED) X(S64, "s64", 64, SIGNED) X(S16X2, "s16x2", 32, NONE) \
    X(F16, "f16", 16, FLOAT) X(F16X2, "f16x2", 32, FLOAT) X(BF16, "bf16", 16, FLOAT) X(BF16X2, "bf16x2", 32, FLOAT) \
    X(TF32, "tf32", 32, FLOAT) X(F32, "f32", 32, FLOAT) X(F32X2, "f32x2", 64, FLOAT) X(F64, "f64", 64, FLOAT) \
    X(E4M3, "e4m3", 8, FLOAT) X(E5M2, "e5m2", 8, FLOAT) X(E4M3X2, "e4m3x2", 16, FLOAT) X(E5M2X2, "e5m2x2", 16, FLOAT) \
    X(TEXREF, "texref", 64, HANDLE) X(SAMPLERREF, "samplerref", 64, HANDLE) X(SURFREF, "surfref", 64, HANDLE)

#define PTX_SPACES(X) \
    X(GENERIC, "") X(REG, "reg") X(PARAM, "param") X(CONST, "const") X(GLOBAL, "global") X(LOCAL, "local") \
    X(SHARED, "shared") X(SHARED_CLUSTER, "shared::cluster") X(TEX, "tex")

/* MOD_CACHE_HINT stands for every word that begins L1:: or L2::, and MOD_SHAPE for those like m16n8k16. */
#define PTX_MODIFIERS(X) \
    X(UNKNOWN, "") X(CACHE_HINT, "") X(SHAPE, "") \
    X(RN, "rn") X(RZ, "rz") X(RM, "rm") X(RP, "rp") X(RNA, "rna") X(RNI, "rni") X(RZI, "rzi") X(RMI, "rmi") \
    X(RPI, "rpi") X(FTZ, "ftz") X(NOFTZ, "noftz") X(SAT, "sat") X(SATFINITE, "satfinite") X(RELU, "relu") \
    X(APPROX, "approx") X(FULL, "full") X(NAN_RESULT, "NaN") X(XORSIGN, "xorsign") X(ABS, "abs") \
    X(LO, "lo") X(HI, "hi") X(WIDE, "wide") X(CC, "cc") X(SHIFTAMT, "shiftamt") X(PACK, "pack") X(OOB, "oob") \
    X(EQ, "eq") X(NE, "ne") X(LT, "lt") X(LE, "le") X(GT, "gt") X(GE, "ge") X(LS, "ls") X(HS, "hs") \
    X(EQU, "equ") X(NEU, "neu") X(LTU, "ltu") X(LEU, "leu") X(GTU, "gtu") X(GEU, "geu") X(NUM, "num") X(NAN, "nan") \
    X(AND, "and") X(OR, "or") X(XOR, "xor") X(ADD, "add") X(INC, "inc") X(DEC, "dec") X(MIN, "min") X(MAX, "max") \
    X(CAS, "cas") X(EXCH, "exch") X(POPC, "popc") \
    X(L, "l") X(R, "r") X(WRAP, "wrap") X(CLAMP, "clamp") \
    X(F4E, "f4e") X(B4E, "b4e") X(RC8, "rc8") X(ECL, "ecl") X(ECR, "ecr") X(RC16, "rc16") \
    X(FINITE, "finite") X(INFINITE, "infinite") X(NUMBER, "number") X(NOTANUMBER, "notanumber") \
    X(NORMAL, "normal") X(SUBNORMAL, "subnormal") \
    X(TO, "to") X(UNI, "uni") X(IDX, "idx") X(UP, "up") X(DOWN, "down") X(BFLY, "bfly") \
    X(ALL, "all") X(ANY, "any") X(BALLOT, "ballot") \
    X(SYNC, "sync") X(ALIGNED, "aligned") X(ARRIVE, "arrive") X(WAIT, "wait") X(RED, "red") X(WARP, "warp") \
    X(WEAK, "weak") X(VOLATILE, "volatile") X(MMIO, "mmio") X(RELAXED, "relaxed") X(ACQUIRE, "acquire") \
    X(RELEASE, "release") X(ACQ_REL, "acq_rel") X(SC, "sc") X(PROXY, "proxy") \
    X(CTA, "cta") X(CLUSTER, "cluster") X(GPU, "gpu") X(GL, "gl") X(SYS, "sys") \
    X(NC, "nc") X(CA, "ca") X(CG, "cg") X(CS, "cs") X(LU, "lu") X(CV, "cv") X(WB, "wb") X(WT, "wt") \
    X(L1, "L1") X(L2, "L2") \
    X(ASYNC, "async") X(BULK, "bulk") X(TENSOR, "tensor") X(MBARRIER, "mbarrier") X(COMMIT_GROUP, "commit_group") \
    X(WAIT_GROUP, "wait_group") X(WAIT_ALL, "wait_all") X(NOINC, "noinc") \
    X(INIT, "init") X(INVAL, "inval") X(ARRIVE_DROP, "arrive_drop") X(TEST_WAIT, "test_wait") \
    X(TRY_WAIT, "try_wait") X(PARITY, "parity") X(NO_COMPLETE, "noComplete") X(EXPECT_TX, "expect_tx") \
    X(COMPLETE_TX, "complete_tx") X(PENDING_COUNT, "pending_count") \
    X(LOAD, "load") X(STORE, "store") X(MMA, "mma") X(A, "a") X(B, "b") X(C, "c") X(D, "d") X(ROW, "row") \
    X(COL, "col") X(TRANS, "trans") X(SP, "sp") X(X1, "x1") X(X2, "x2") X(X4, "x4") \
    X(1D, "1d") X(2D, "2d") X(3D, "3d") X(A1D, "a1d") X(A2D, "a2d") X(CUBE, "cube") X(ACUBE, "acube") \
    X(BASE, "base") X(LEVEL, "level") X(GRAD, "grad") X(TRAP, "trap") X(ZERO, "zero")

/* Those of one family stand in x, y, z order. */
#define PTX_SPECIALS(X) \
    X(OTHER, "") \
    X(TID_X, "%tid.x") X(TID_Y, "%tid.y") X(TID_Z, "%tid.z") \
    X(NTID_X, "%ntid.x") X(NTID_Y, "%ntid.y") X(NTID_Z, "%ntid.z") \
    X(CTAID_X, "%ctaid.x") X(CTAID_Y, "%ctaid.y") X(CTAID_Z, "%ctaid.z") \
    X(NCTAID_X, "%nctaid.x") X(NCTAID_Y, "%nctaid.y") X(NCTAID_Z, "%nctaid.z") \
    X(LANEID, "%laneid") X(LANEMASK_EQ, "%lanemask_eq") X(LANEMASK_LE, "%lanemask_le") \
    X(LANEMASK_LT, "%lanemask_lt") X(LANEMASK_GE, "%lanemask_ge") X(LANEMASK_GT, "%lanemask_gt") \
    X(WARPID, "%warpid") X(NWARPID, "%nwarpid") X(SMID, "%smid") X(NSMID, "%nsmid") X(GRIDID, "%gridid") \
    X(CLOCK, "%clock") X(CLOCK_HI, "%clock_hi") X(CLOCK64, "%clock64") X(GLOBALTIMER, "%globaltimer") \
    X(GLOBALTIMER_LO, "%globaltimer_lo") X(GLOBALTIMER_HI, "%globaltimer_hi") \
    X(TOTAL_SMEM_SIZE, "%total_smem_size") X(DYNAMIC_SMEM_SIZE, "%dynamic_smem_size") \
    X(ENVREG1, "%envreg1") X(ENVREG2, "%envreg2")

#define X(id, ...) OP_##id,
typedef enum { PTX_OPCODES(X) OP_COUNT } PtxOpcode;
#undef X
#define X(id, ...) TYPE_##id,
typedef enum { PTX_TYPES(X) TYPE_COUNT } PtxType;
#undef X
#define X(id, ...) SPACE_##id,
typedef enum { PTX_SPACES(X) SPACE_COUNT } PtxSpace;
#undef X
#define X(id, ...) MOD_##id,
typedef enum { PTX_MODIFIERS(X) MOD_COUNT } PtxModifier;
#undef X
#define X(id, ...) SREG_##id,
typedef enum { PTX_SPECIALS(X) SREG_COUNT } PtxSpecial;
#undef X
/* clang-format on */

enum { PTX_MAX_MODIFIERS = 16, PTX_MAX_TYPES = 6 };

/* An instruction's spelling, taken apart. Each word after the opcode is a type, a space, a vector size or a modifier.
 * A word that the tables lack, or one too many of its kind, is a MOD_UNKNOWN. */
typedef struct {
    const char *spelling; /* "ld.global.nc.v4.f32" */
    PtxOpcode op;
    unsigned properties;
    PtxType types[PTX_MAX_TYPES]; /* in order; TYPE_NONE past the last */
    unsigned type_count;
    PtxSpace space, second_space; /* SPACE_GENERIC where none is named */
    unsigned vector;              /* 1, or the N of .vN */
    PtxModifier modifiers[PTX_MAX_MODIFIERS];
    const char *words[PTX_MAX_MODIFIERS]; /* each modifier as written, with no dot */
    unsigned modifier_count;
    uint64_t modifier_set[(MOD_COUNT + 63) / 64];
} PtxForm;

const PtxForm *ptx_form_new(Arena *arena, const char *spelling);

static inline bool ptx_has(const PtxForm *form, PtxModifier modifier)
{
    return form->modifier_set[modifier / 64] >> (modifier % 64) & 1;
}

/* Names carry no leading dot. A lookup that fails gives the table's first row. */
const char *ptx_type_name(PtxType type);
PtxType ptx_type_named(const char *name);
unsigned ptx_type_bits(PtxType type);
PtxTypeClass ptx_type_class(PtxType type);
const char *ptx_space_name(PtxSpace space);
PtxSpace ptx_space_named(const char *name);
const char *ptx_special_name(PtxSpecial special);
PtxSpecial ptx_special_named(const char *name);

#endif
