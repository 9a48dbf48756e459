/* Which family each opcode belongs to. An opcode that is not here is unsupported. */
#include "agent/sim/ops/families.h"

#include "agent/sim/ops/barrier.h"
#include "agent/sim/ops/bulk.h"
#include "agent/sim/ops/cluster.h"
#include "agent/sim/ops/collective.h"
#include "agent/sim/ops/control.h"
#include "agent/sim/ops/map_bytes.h"
#include "agent/sim/ops/special.h"

static void arithmetic_decode(Decoder *d)
{
    PtxType type = d->form->types[0];

    if (type == TYPE_F32 || type == TYPE_F64)
        float_decode(d);
    else if (ptx_type_class(type) == CLASS_FLOAT)
        half_decode(d);
    else if (ptx_has(d->form, MOD_CC))
        carry_decode(d);
    else
        integer_decode(d);
}

/* These only tune caches, profilers or register counts. */
static void hint_decode(Decoder *d)
{
    d->taken = (uint32_t)low_bits(d->form->modifier_count);
    if (d->form->op == OP_CREATEPOLICY)
        decode_move(d, decode_result(d, decode_operand(d, 0), TYPE_B64), decode_constant(d, 0, 64));
}

/* clang-format off */
static const struct {
    Decode decode;
    PtxOpcode opcodes[24]; /* up to OP_UNKNOWN */
} families[] = {
    {arithmetic_decode, {OP_ADD, OP_SUB, OP_MUL, OP_MAD, OP_FMA, OP_DIV, OP_ABS, OP_NEG, OP_MIN, OP_MAX, OP_RCP,
                         OP_SQRT, OP_RSQRT, OP_SIN, OP_COS, OP_LG2, OP_EX2, OP_TANH, OP_COPYSIGN, OP_TESTP}},
    {bitwise_decode, {OP_AND, OP_OR, OP_XOR, OP_NOT, OP_CNOT, OP_LOP3, OP_SHL, OP_SHR, OP_SHF, OP_PRMT, OP_POPC, OP_CLZ,
                      OP_BFIND, OP_FNS, OP_BREV, OP_BFE, OP_BFI, OP_SZEXT, OP_BMSK}},
    {move_decode, {OP_MOV}},
    {load_decode, {OP_LD, OP_LDU}},
    {store_decode, {OP_ST}},
    {compare_decode, {OP_SET, OP_SETP}},
    {select_decode, {OP_SELP, OP_SLCT}},
    {convert_decode, {OP_CVT}},
    {control_decode, {OP_BRA, OP_BRX, OP_CALL, OP_RET, OP_EXIT, OP_TRAP, OP_BRKPT}},
    {integer_decode, {OP_REM, OP_MUL24, OP_MAD24, OP_SAD, OP_DP2A, OP_DP4A}},
    {carry_decode, {OP_ADDC, OP_SUBC, OP_MADC}},
    {video_decode, {OP_VADD, OP_VSUB, OP_VABSDIFF, OP_VMIN, OP_VMAX, OP_VSHL, OP_VSHR, OP_VSET, OP_VADD2, OP_VSUB2,
                    OP_VAVRG2, OP_VABSDIFF2, OP_VMIN2, OP_VMAX2, OP_VSET2, OP_VADD4, OP_VSUB4, OP_VAVRG4, OP_VABSDIFF4,
                    OP_VMIN4, OP_VMAX4, OP_VSET4}},
    {address_decode, {OP_CVTA, OP_ISSPACEP}},
    {atomic_decode, {OP_ATOM, OP_RED}},
    {fence_decode, {OP_FENCE, OP_MEMBAR}},
    {copy_decode, {OP_CP}},
    {barrier_decode, {OP_BAR, OP_BARRIER}},
    {mbarrier_decode, {OP_MBARRIER}},
    {collective_decode, {OP_SHFL, OP_VOTE, OP_MATCH, OP_REDUX, OP_ELECT, OP_ACTIVEMASK}},
    {mma_decode, {OP_MMA}},
    {wmma_decode, {OP_WMMA}},
    {ldmatrix_decode, {OP_LDMATRIX, OP_STMATRIX, OP_MOVMATRIX}},
    {wgmma_decode, {OP_WGMMA}},
    {map_bytes_decode, {OP_TENSORMAP}},
    {cluster_decode_address, {OP_MAPA, OP_GETCTARANK}},
    {dependency_decode, {OP_GRIDDEPCONTROL}},
    {texture_decode, {OP_TEX}},
    {special_decode_sleep, {OP_NANOSLEEP}},
    {hint_decode, {OP_PREFETCH, OP_PREFETCHU, OP_APPLYPRIORITY, OP_DISCARD, OP_CREATEPOLICY, OP_PMEVENT,
                   OP_SETMAXNREG}},
};
/* clang-format on */

void families_decode(Decoder *d)
{
    if ((d->form->op == OP_ST || d->form->op == OP_RED) && ptx_has(d->form, MOD_ASYNC)) {
        bulk_decode_value(d);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (const PtxOpcode *opcode = families[i].opcodes; *opcode != OP_UNKNOWN; opcode++) {
            if (*opcode == d->form->op) {
                families[i].decode(d);
                return;
            }
        }
    }
    d->refused = true;
}
