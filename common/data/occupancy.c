#include "common/data/occupancy.h"

#include "common/base/memory.h"
#include "common/base/text.h"

#include <ctype.h>

enum { SM_REGISTERS = 65536, REGISTER_UNIT = 256, KIB = 1024 };

/* From cuda_occupancy.h and the programming guide. sm_101 is what CUDA 12 calls sm_110. The header of CUDA 13.5 gives
 * sm_103 half the barriers that earlier ones do; the larger count never refuses a launch that fits. */
static const ArchLimits limits[] = {
    /* sm, warps, blocks, shared bytes, reserved, unit, schedulers, barriers */
    {50, 64, 32, 64 * KIB, 0, 256, 4, 0},      {52, 64, 32, 96 * KIB, 0, 256, 4, 0},
    {53, 64, 32, 64 * KIB, 0, 256, 4, 0},      {60, 64, 32, 64 * KIB, 0, 256, 2, 0},
    {61, 64, 32, 96 * KIB, 0, 256, 4, 0},      {62, 64, 32, 64 * KIB, 0, 256, 4, 0},
    {70, 64, 32, 96 * KIB, 0, 256, 4, 0},      {72, 64, 32, 96 * KIB, 0, 256, 4, 0},
    {75, 32, 16, 64 * KIB, 0, 256, 4, 0},      {80, 64, 32, 164 * KIB, KIB, 128, 4, 0},
    {86, 48, 16, 100 * KIB, KIB, 128, 4, 0},   {87, 48, 16, 164 * KIB, KIB, 128, 4, 0},
    {88, 48, 16, 100 * KIB, KIB, 128, 4, 0},   {89, 48, 24, 100 * KIB, KIB, 128, 4, 0},
    {90, 64, 32, 228 * KIB, KIB, 128, 4, 64},  {100, 64, 32, 228 * KIB, KIB, 128, 4, 64},
    {101, 48, 24, 228 * KIB, KIB, 128, 4, 24}, {103, 64, 32, 228 * KIB, KIB, 128, 4, 64},
    {107, 32, 16, 228 * KIB, KIB, 128, 4, 16}, {110, 48, 24, 228 * KIB, KIB, 128, 4, 24},
    {120, 48, 24, 100 * KIB, KIB, 128, 4, 24}, {121, 48, 24, 100 * KIB, KIB, 128, 4, 24},
};

unsigned arch_number(const char *arch)
{
    char *end;

    if (!arch || !text_starts_with(arch, "sm_") || !isdigit((unsigned char)arch[3]))
        return 0;
    unsigned long sm = strtoul(arch + 3, &end, 10);
    end += *end == 'a' || *end == 'f';
    return *end || sm < 10 || sm > 999 ? 0 : (unsigned)sm;
}

const ArchLimits *arch_limits(unsigned sm)
{
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (limits[i].sm == sm)
            return &limits[i];
    return NULL;
}

/* Each of NVIDIA's systems on a chip has machine code of its own. */
static bool is_embedded(unsigned sm)
{
    return sm == 53 || sm == 62 || sm == 72 || sm == 87 || sm == 88 || sm == 101 || sm == 110;
}

bool arch_runs_on(const char *code_arch, const char *gpu_arch)
{
    unsigned code = arch_number(code_arch), gpu = arch_number(gpu_arch);

    if (!code || code == gpu)
        return code != 0;
    return code / 10 == gpu / 10 && code < gpu && !text_ends_with(code_arch, "a") && !is_embedded(code) &&
           !is_embedded(gpu);
}

ArchLimits arch_with_barriers(const ArchLimits *arch, unsigned barriers)
{
    ArchLimits limited = *arch;

    if (arch->barriers && barriers)
        limited.blocks = MIN(arch->blocks, arch->barriers / barriers);
    return limited;
}

static uint64_t round_up(uint64_t value, unsigned unit)
{
    return (value + unit - 1) / unit * unit;
}

static unsigned warps_of(unsigned threads)
{
    return (threads + WARP_THREADS - 1) / WARP_THREADS;
}

unsigned occupancy_blocks(const ArchLimits *arch, unsigned threads, unsigned registers, uint64_t shared_bytes)
{
    if (threads == 0 || threads > MAX_BLOCK_THREADS || registers > MAX_THREAD_REGISTERS)
        return 0;
    uint64_t warp_registers = round_up((uint64_t)MAX(registers, 1) * WARP_THREADS, REGISTER_UNIT);
    unsigned warps = MIN(arch->warps, (unsigned)(SM_REGISTERS / arch->schedulers / warp_registers) * arch->schedulers);
    unsigned blocks = MIN(arch->blocks, warps / warps_of(threads));
    uint64_t block_bytes = round_up(shared_bytes + arch->reserved_shared_bytes, arch->shared_unit_bytes);

    return block_bytes ? MIN(blocks, (unsigned)(arch->shared_bytes / block_bytes)) : blocks;
}

double occupancy_fraction(const ArchLimits *arch, unsigned threads, unsigned registers, uint64_t shared_bytes)
{
    return (double)(occupancy_blocks(arch, threads, registers, shared_bytes) * warps_of(threads)) / arch->warps;
}
