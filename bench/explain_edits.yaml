# Edits of kernels of suites/, for bench/explain_edits.py.
#   case    SUITE:CASE. Each param and var takes its first value, or the one under `set`, as sizes do.
#   edit    pairs of old and new text; the old is looked for from the kernel's name on, and else from the file's start
#   before  likewise, for the version that it is compared with
#   keys    what the edit changes in the case
#   kind    the right first cause; an edit without one is harmless
#   paid    text of the new line where the cost is paid; without it no line is, and the right answer is null
unpadded_tile:
  case: ordinary/ordinary.yaml:transpose_tiled
  edit: [["tile[32][33]", "tile[32][32]"]]
  kind: bank-conflicts
  paid: "= tile[threadIdx.x]"
transposed_operand:
  case: ordinary/ordinary.yaml:matmul_tiled
  edit: [["bs[ty][tx] =", "bs[tx][ty] ="], ["bs[j][tx]", "bs[tx][j]"]]
  kind: bank-conflicts
  paid: "sum += as"
swapped_axes:
  case: ordinary/ordinary.yaml:jacobi
  edit: [["threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y", "threadIdx.y, y = blockIdx.y * blockDim.y + threadIdx.x"]]
  kind: uncoalesced
  paid: "next[i] = 0.25f"
blocked_items:
  case: tuning/reduce.yaml:row_sums
  set: {BLOCK: 256, ITEMS: 16, STRIPED: 1}
  edit: [["start + (STRIPED ? item * BLOCK + threadIdx.x : threadIdx.x * ITEMS + item)", "threadIdx.x * 32 + start / BLOCK + item"]]
  kind: uncoalesced
  paid: "row[column]"
lanes_in_turn:
  case: ordinary/ordinary.yaml:matmul_tiled
  edit:
    - - "        for (int j = 0; j < 16; j++) sum += as[ty][j] * bs[j][tx];"
      - |2-
                for (int turn = 0; turn < 4; turn++)
                    if ((tx + t / 16 + n) % 4 == turn) {
                        for (int j = 0; j < 16; j++) sum += as[ty][j] * bs[j][tx];
                        asm volatile("" ::: "memory");
                    }
  kind: divergence
  paid: "sum += as"
uneven_rounds:
  case: seeds/seeds.yaml:horner_iter
  edit: [["    for (int r = 0; r < rounds; r++) {", "    const int own = i % 2 ? rounds / 4 : 2 * rounds - rounds / 4;\n    for (int r = 0; r < own; r++) {"]]
  kind: divergence
  paid: "sum = fma("
double_literals:
  case: ordinary/ordinary.yaml:bias_gelu
  edit: [["0.5f * x * (1.f + tanhf(0.7978845608f * (x + 0.044715f", "0.5 * x * (1. + tanh(0.7978845608 * (x + 0.044715"]]
  kind: fp64
  paid: "tanh("
double_softening:
  case: timing/nbody.yaml:nbody
  edit: [["rsqrtf(fmaf(x, x, fmaf(y, y, fmaf(z, z, 0.01f))))", "rsqrtf(x * x + y * y + z * z + 0.01)"]]
  kind: fp64
  paid: "rsqrtf("
four_blocks:
  case: ordinary/ordinary.yaml:matmul_registers
  edit: [["__launch_bounds__(256, 2)", "__launch_bounds__(256, 4)"]]
  kind: spills
  paid: "sum[i][j] +="
capped_registers:
  case: seeds/seeds.yaml:spill_wide
  edit: [["__launch_bounds__(THREADS, 6)", "__launch_bounds__(THREADS, 8)"]]
  before: [["__launch_bounds__(THREADS, 6)", "__launch_bounds__(THREADS)"]]
  kind: spills
  paid: "level[b] = fmaf"
rolled_exponentials:
  case: ordinary/ordinary.yaml:softmax_warp
  edit: [["#pragma unroll\n    for (int j = 0; j < 16; j++) sum +=", "#pragma unroll 1\n    for (int j = 0; j < 16; j++) sum +="]]
  kind: local-memory
  paid: "__expf(v[j]"
rolled_rows:
  case: ordinary/ordinary.yaml:matmul_registers
  edit: [["#pragma unroll\n            for (int i = 0; i < 8;", "#pragma unroll 1\n            for (int i = 0; i < 8;"]]
  kind: local-memory
  paid: "sum[i][j] +="
idle_shared:
  case: ordinary/ordinary.yaml:heat
  keys: {shared_bytes: 100000}
  kind: occupancy
large_array:
  case: ordinary/ordinary.yaml:block_scan
  edit: [["sums[256]", "sums[12000]"]]
  kind: occupancy
global_bins:
  case: host-code/host-code.yaml:histogram
  edit: [["atomicAdd(&own[bytes[i]], 1u)", "atomicAdd(&bins[bytes[i]], 1u)"]]
  kind: atomics
  paid: "bins[bytes[i]]"
one_shared_sum:
  case: ordinary/ordinary.yaml:rms_norm
  edit:
    - ["partial[threadIdx.x] = sum;", "partial[threadIdx.x] = 0;"]
    - ["    for (int half = blockDim.x / 2; half > 0; half /= 2) {\n        if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];\n        __syncthreads();\n    }", "    atomicAdd(partial, sum);\n    __syncthreads();"]
  kind: atomics
  paid: "atomicAdd(partial"
gamma_curve:
  case: ordinary/ordinary.yaml:grey
  edit: [["        out[y * width + x] = (unsigned char)(0.299f * pixel[0] + 0.587f * pixel[1] + 0.114f * pixel[2]);", "        float level = 0.299f * pixel[0] + 0.587f * pixel[1] + 0.114f * pixel[2];\n        level = 255 * powf(level / 255, 0.45f);\n        out[y * width + x] = (unsigned char)level;"]]
  kind: instructions
  paid: "powf("
remainder_each_byte:
  case: ordinary/ordinary.yaml:fnv_hash
  edit: [["* 16777619u;", "* 16777619ull % (buckets * 4001ull);"]]
  kind: instructions
  paid: "16777619ull"
scaled_in_flight:
  case: timing/tma_gemm.yaml:tma_gemm
  set: {GROUPS: 1, BN: 128, STAGES: 4, OVERLAP: 1, n: 1024}
  edit: [["            products_wait<OVERLAP>();", "            d[0] = fminf(d[0], 60000.f);\n            products_wait<OVERLAP>();"]]
  kind: serialised-wgmma
  paid: "PRODUCT(128"
assert_in_flight:
  case: timing/tma_gemm.yaml:tma_gemm
  set: {GROUPS: 1, BN: 64, STAGES: 4, OVERLAP: 1, n: 512}
  edit:
    - ["#include <cuda_fp16.h>", "#include <assert.h>\n#include <cuda_fp16.h>"]
    - ["            products_wait<OVERLAP>();", "            assert(tile % 1024 == 0 && k * BK + slot < n + 4);\n            products_wait<OVERLAP>();"]
  kind: serialised-wgmma
  paid: "PRODUCT(64"

comments:
  case: ordinary/ordinary.yaml:sobel
  edit: [["    __syncthreads();", "\n    // The tile is whole from here on.\n    __syncthreads();\n"]]
renamed:
  case: ordinary/ordinary.yaml:block_scan
  edit: [["int before =", "int earlier ="], ["+= before", "+= earlier"]]
wider_padding:
  case: ordinary/ordinary.yaml:transpose_tiled
  edit: [["tile[32][33]", "tile[32][35]"]]
other_constant:
  case: ordinary/ordinary.yaml:jacobi
  edit: [["0.25f", "0.2499f"]]
reordered_sum:
  case: ordinary/ordinary.yaml:heat
  edit: [["west + east + south + north + below + above", "(below + above) + (south + north) + (west + east)"]]
own_function:
  case: ordinary/ordinary.yaml:bias_gelu
  edit:
    - ["0.5f * x * (1.f + tanhf(0.7978845608f * (x + 0.044715f * x * x * x)));", "gelu(x);"]
    - ["#include <cuda_fp16.h>\n", "#include <cuda_fp16.h>\n\n__device__ float gelu(float x) {\n    float inner = x * (1.f + 0.044715f * x * x);\n    return 0.5f * x * (1.f + tanhf(0.7978845608f * inner));\n}\n"]
unsigned_index:
  case: ordinary/ordinary.yaml:momentum4
  edit: [["int i = blockIdx.x", "unsigned i = blockIdx.x"]]
swapped_loads:
  case: ordinary/ordinary.yaml:matmul_tiled
  edit:
    - ["        as[ty][tx] = row < m && t + tx < k ? a[row * k + t + tx] : 0;\n", ""]
    - ["        __syncthreads();", "        as[ty][tx] = row < m && t + tx < k ? a[row * k + t + tx] : 0;\n        __syncthreads();"]
clamped_output:
  case: ordinary/ordinary.yaml:axpy4
  edit: [["a * u.x + v.x,", "fminf(a * u.x + v.x, 1e30f),"]]
double_once:
  case: timing/nbody.yaml:nbody
  edit: [["        forces[first + b * BLOCK] = sums[b];", "        forces[first + b * BLOCK] = {float(sums[b].x * 0.1), sums[b].y, sums[b].z, 0};"]]
