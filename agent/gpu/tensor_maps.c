/* Has the driver encode a tensor map. */
#include "agent/gpu/state.h"

#include <string.h>

/* CUtensorMapDataType. The copy engine knows narrow integers and 8-bit floats only by their size. */
static unsigned element_code(const TensorMap *map)
{
    enum { F32_FTZ = 10, TF32, TF32_FTZ };
    static const unsigned codes[DTYPE_COUNT] = {
        [DTYPE_I16] = 1, [DTYPE_U16] = 1, [DTYPE_U32] = 2, [DTYPE_I32] = 3, [DTYPE_U64] = 4,
        [DTYPE_I64] = 5, [DTYPE_F16] = 6, [DTYPE_F32] = 7, [DTYPE_F64] = 8, [DTYPE_BF16] = 9};

    if (map->is_tf32)
        return map->flushes ? TF32_FTZ : TF32;
    return map->flushes ? F32_FTZ : codes[map->type];
}

bool gpu_encode_tensor_map(Device *device, const Arg *arg, Passed *passed, json_t *outcome)
{
    Gpu *gpu = (Gpu *)device;
    const TensorMap *map = &arg->tensor_map;
    _Alignas(TENSOR_MAP_BYTES) uint64_t words[TENSOR_MAP_WORDS] = {0};
    uint64_t dims[MAX_TENSOR_RANK] = {0}, strides[MAX_TENSOR_RANK] = {0};
    uint32_t box[MAX_TENSOR_RANK] = {0}, steps[MAX_TENSOR_RANK] = {0};
    int lower[MAX_TENSOR_RANK] = {0}, upper[MAX_TENSOR_RANK] = {0};
    unsigned interleave = tensor_map_code(map->interleave, 16), swizzle = tensor_map_code(map->swizzle, 32),
             promotion = tensor_map_code(map->l2_promotion, 64);

    if (map->pixels ? !gpu->cuda.cuTensorMapEncodeIm2col : !gpu->cuda.cuTensorMapEncodeTiled)
        return outcome_set(outcome, STATUS_NOT_RUN, "this host's driver has no tensor maps; they need that of CUDA 12");
    for (unsigned i = 0; i < map->rank; i++) {
        dims[i] = map->axes[i].size;
        strides[i] = map->axes[i].stride;
        box[i] = map->axes[i].box;
        steps[i] = map->axes[i].step;
        lower[i] = map->axes[i].lower;
        upper[i] = map->axes[i].upper;
    }
    int code =
        map->pixels
            ? gpu->cuda.cuTensorMapEncodeIm2col(words, element_code(map), map->rank, passed->words[0], dims,
                                                strides + 1, lower + 1, upper + 1, box[0], map->pixels, steps,
                                                interleave, swizzle, promotion, map->fills_nan)
            : gpu->cuda.cuTensorMapEncodeTiled(words, element_code(map), map->rank, passed->words[0], dims, strides + 1,
                                               box, steps, interleave, swizzle, promotion, map->fills_nan);
    memcpy(passed->words, words, sizeof words);
    return code == CUDA_SUCCESS ||
           outcome_set(outcome, STATUS_LAUNCH_ERROR, "the driver refuses the tensor map '%s': %s", arg->name,
                       driver_error(&gpu->cuda, code));
}
