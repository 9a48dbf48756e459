#include "common/data/occupancy.h"

#include "common/base/memory.h"
#include "common/base/text.h"

#include <ctype.h>

/* The register file is split between four schedulers, and a warp's share comes from one of them. */
enum { PARTITIONS = 4, PARTITION_REGISTERS = 16384, REGISTER_UNIT = 256, KIB = 1024 };

static const ArchLimits limits[] = {
    {70, 64, 32, 96 * KIB, 0, 256},     {72, 64, 32, 96 * KIB, 0, 256},     {75, 32, 16, 64 * KIB, 0, 256},
    {80, 64, 32, 164 * KIB, KIB, 128},  {86, 48, 16, 100 * KIB, KIB, 128},  {87, 48, 16, 164 * KIB, KIB, 128},
    {89, 48, 24, 100 * KIB, KIB, 128},  {90, 64, 32, 228 * KIB, KIB, 128},  {100, 64, 32, 228 * KIB, KIB, 128},
    {103, 64, 32, 228 * KIB, KIB, 128}, {120, 48, 24, 100 * KIB, KIB, 128}, {121, 48, 24, 100 * KIB, KIB, 128},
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
    unsigned warps = MIN(arch->warps, (unsigned)(PARTITION_REGISTERS / warp_registers) * PARTITIONS);
    unsigned blocks = MIN(arch->blocks, warps / warps_of(threads));
    uint64_t block_bytes = round_up(shared_bytes + arch->reserved_shared_bytes, arch->shared_unit_bytes);

    return block_bytes ? MIN(blocks, (unsigned)(arch->shared_bytes / block_bytes)) : blocks;
}

double occupancy_fraction(const ArchLimits *arch, unsigned threads, unsigned registers, uint64_t shared_bytes)
{
    return (double)(occupancy_blocks(arch, threads, registers, shared_bytes) * warps_of(threads)) / arch->warps;
}
