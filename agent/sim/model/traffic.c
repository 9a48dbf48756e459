/* The simulator runs one warp at a time, where a GPU runs them all abreast. So the L1 cache is modelled for each
 * warp: a sector is still there if fewer were fetched since than the warp's share of the cache holds. Warps of a block
 * are taken to be equally far along, which lets one hit on what another fetched.
 *
 * DRAM is modelled for each buffer. All that is touched of it moves once, unless everything fits in L2. What a block
 * does not share with its neighbours moves again, as far as the buffer exceeds L2. So does what a block reads a
 * second time, as far as all resident warps have fetched more in between than L2 holds. */
#include "agent/sim/model/traffic.h"

#include "agent/sim/model/atomics.h"
#include "agent/sim/ops/tensor_map.h"

#include <math.h>

enum { BANKS = 32, NEAR_SECTORS = 8 };

/* L1 joins a store to the one before it in the same sectors about half the time, if each has at most so many lines. */
enum { JOINED_LINES = 4 };

/* What following memory costs the host, in warp instructions. A new line may have to be filled. */
enum { EFFORT_PER_REQUEST = 8, EFFORT_PER_LINE = 1, EFFORT_PER_NEW_LINE = 16 };

/* Data that every multiprocessor reads is held twice in the two halves of a large L2. A sweep over the first share
 * of an H100's stays there, and one over the second is all lost. */
#define USABLE_L2 0.64
#define OVERFLOWN_L2 0.83
#define RESIDENT_SHARE 0.8 /* of L1 */

typedef struct {
    uint64_t key; /* zero if the slot is free */
    uint32_t stamp;
    uint16_t cluster;
    uint16_t moment;    /* the block's clock when it was last touched */
    uint8_t cached;     /* the sectors in L1 */
    uint8_t touched[2]; /* those that this cluster has read, and written */
    uint8_t seen[2];    /* those that any has */
    uint16_t fetcher;   /* the warp, numbered through its cluster */
    uint8_t before[2];  /* those that the cluster before this one has */
} Line;

/* Sectors, read and written. */
typedef struct {
    double touched[2], fresh[2], in_l2[2];
    double evicted; /* read again by a cluster after L2 has lost them */
    double split;   /* those read of a line whose other half the warp read some time before */
    /* Of clusters that follow their neighbours: the lines that they touch, those of which they touch only half, and
     * those whose other half the one before touched. */
    double lines[2], halves[2], paired_halves[2];
    bool written;
} Footprint;

struct Traffic {
    const Code *code;
    const Sim *sim;
    Demand *demands;
    Footprint *footprints; /* by region */
    Line *lines;
    size_t capacity, used;
    uint64_t effort;
    Caches caches;
    double sectors_per_warp;
    uint32_t fetched[MAX_CLUSTER_BLOCKS * MAX_WARPS];
    uint16_t clusters, followers;
    bool follows_neighbours;
    Atomics *atomics;
    struct {
        uint64_t address;           /* of the last one */
        uint16_t cluster, clusters; /* that made it; that made any */
        unsigned words;
    } handovers;
};

Traffic *traffic_new(const Code *code, const Sim *sim, Caches caches)
{
    Traffic *traffic = memory_new(1, sizeof *traffic);

    traffic->code = code;
    traffic->sim = sim;
    traffic->demands = memory_new(code->instr_count + 1, sizeof(Demand));
    traffic->footprints = memory_new(sim->regions.count, sizeof(Footprint));
    traffic->capacity = 1 << 12;
    traffic->lines = memory_new(traffic->capacity, sizeof(Line));
    traffic->caches = caches;
    traffic->atomics = atomics_new();
    traffic->sectors_per_warp = caches.l1_bytes / SECTOR_BYTES / caches.resident_warps;
    return traffic;
}

void traffic_free(Traffic *traffic)
{
    atomics_free(traffic->atomics);
    free(traffic->demands);
    free(traffic->footprints);
    free(traffic->lines);
    free(traffic);
}

void traffic_begin_cluster(Traffic *traffic, bool follows_neighbours)
{
    atomics_begin_cluster(traffic->atomics);
    traffic->clusters++;
    traffic->followers += follows_neighbours;
    traffic->follows_neighbours = follows_neighbours;
    memset(traffic->fetched, 0, sizeof traffic->fetched);
}

uint64_t traffic_effort(const Traffic *traffic)
{
    return traffic->effort + EFFORT_PER_NEW_LINE * traffic->used;
}

static size_t hash(uint64_t key)
{
    return key * 0x9e3779b97f4a7c15U >> 36;
}

static Line *find_slot(Line *lines, size_t capacity, uint64_t key)
{
    size_t at = hash(key) & (capacity - 1);

    while (lines[at].key && lines[at].key != key)
        at = (at + 1) & (capacity - 1);
    return &lines[at];
}

static Line *find_line(Traffic *traffic, uint64_t key)
{
    if (2 * traffic->used > traffic->capacity) {
        Line *old = traffic->lines;
        traffic->lines = memory_new(2 * traffic->capacity, sizeof(Line));
        for (size_t i = 0; i < traffic->capacity; i++)
            if (old[i].key)
                *find_slot(traffic->lines, 2 * traffic->capacity, old[i].key) = old[i];
        traffic->capacity *= 2;
        free(old);
    }

    Line *line = find_slot(traffic->lines, traffic->capacity, key);
    traffic->used += !line->key;
    if (line->cluster != traffic->clusters) {
        uint8_t kept = line->cluster + 1 == traffic->clusters ? UINT8_MAX : 0;
        *line = (Line){.key = key,
                       .cluster = traffic->clusters,
                       .seen = {line->seen[0], line->seen[1]},
                       .before = {line->touched[0] & kept, line->touched[1] & kept}};
    }
    return line;
}

/* The most distinct pieces of `width` bytes that these lanes want of one bank. */
static unsigned count_passes(const uint32_t *positions, Mask lanes, unsigned width)
{
    uint32_t pieces[BANKS][LANES];
    uint8_t counts[BANKS] = {0};
    unsigned shift = first_lane(width), most = 0;

    FOR_EACH_LANE (l, lanes) {
        uint32_t piece = positions[l] >> shift, bank = piece & ((LINE_BYTES >> shift) - 1), at = 0;
        while (at < counts[bank] && pieces[bank][at] != piece)
            at++;
        if (at == counts[bank]) {
            pieces[bank][counts[bank]++] = piece;
            most = MAX(most, counts[bank]);
        }
    }
    return most;
}

static bool pairs_agree(const Access *access, unsigned distance)
{
    FOR_EACH_LANE (l, access->lanes)
        if (access->lanes & lane_bit(l ^ distance) && access->positions.lane[l] != access->positions.lane[l ^ distance])
            return false;
    return true;
}

/* A wide access goes a half or a quarter of the warp at a time, or twice that if neighbours read the same. */
static unsigned count_wavefronts(const Access *access, unsigned width, bool writes, unsigned *least)
{
    unsigned together = LINE_BYTES / width, total = 0;

    if (width > 4 && !writes && (pairs_agree(access, 1) || pairs_agree(access, 2)))
        together *= 2;
    *least = 0;
    for (unsigned first = 0; first < LANES; first += together) {
        unsigned passes =
            count_passes(access->positions.lane, access->lanes & (Mask)low_bits(together) << first, width);
        total += passes;
        *least += passes > 0;
    }
    return total;
}

/* One request on its way through L1. */
typedef struct {
    Traffic *traffic;
    Demand *demand;
    unsigned warp;
    uint16_t moment;
    bool writes, bypasses, is_resident, may_join, waits, is_handed_over;
} Request;

/* The share of its data that L2 has lost by the time that so many other bytes have passed through it. */
static double lost_share(const Traffic *traffic, double bytes)
{
    return MIN(MAX((bytes / traffic->caches.l2_bytes - USABLE_L2) / (OVERFLOWN_L2 - USABLE_L2), 0), 1);
}

/* What a cluster has in common with the one to its left, which a GPU runs at the same time. */
static void compare_with_neighbour(const Request *request, const Line *line, uint8_t pairs, Footprint *footprint)
{
    unsigned writes = request->writes, had = lane_count(line->touched[writes]),
             has = lane_count(line->touched[writes] | pairs);

    footprint->fresh[writes] += lane_count(pairs & ~line->seen[writes]);
    footprint->halves[writes] += (has == 2) - (had == 2);
    if (had)
        return;
    footprint->lines[writes]++;
    footprint->paired_halves[writes] += has == 2 && line->before[writes] & ~pairs;
    request->demand->pairable++;
    request->demand->paired += (line->before[0] & pairs) != 0;
}

static void touch_line(Request *request, uint64_t key, uint8_t sectors)
{
    Traffic *traffic = request->traffic;
    Footprint *footprint = &traffic->footprints[request->demand->region];
    Line *line = find_line(traffic, key);
    uint32_t *fetched = &traffic->fetched[request->warp];
    /* DRAM moves sectors in pairs. */
    uint8_t pairs = (sectors & 3 ? 3 : 0) | (sectors & 12 ? 12 : 0), missing = sectors;
    double distance = fabs((double)*fetched - line->stamp);
    bool joins = request->may_join && line->fetcher == request->warp && line->moment == request->moment &&
                 line->touched[1] & sectors;
    double share = joins ? 0.5 : 1;

    if (distance > traffic->sectors_per_warp || line->fetcher / MAX_WARPS != request->warp / MAX_WARPS)
        line->cached = 0;
    if (!request->writes && !request->bypasses)
        missing = request->is_resident ? 0 : sectors & ~line->cached;
    *fetched += request->is_resident ? 0 : lane_count(sectors & ~line->cached);
    /* A warp that fetched it at the same stage is still waiting too. */
    request->waits |= missing || (!request->is_resident && line->fetcher != request->warp && distance <= NEAR_SECTORS);
    if (!request->writes && line->touched[0] && line->fetcher == request->warp && line->moment != request->moment)
        footprint->split += lane_count(pairs & ~line->touched[0]);
    /* Twice the warp's own traffic, since the others are at all stages, and write too. */
    if (!request->writes && missing & line->touched[0])
        footprint->evicted +=
            lane_count(missing & line->touched[0]) *
            lost_share(traffic, 2 * distance * SECTOR_BYTES * traffic->caches.resident_warps * traffic->caches.sharers);
    request->is_handed_over |= !request->writes && line->before[1] & sectors;
    line->cached |= sectors;
    line->stamp = *fetched;
    line->moment = request->moment;
    line->fetcher = (uint16_t)request->warp;

    footprint->touched[request->writes] += lane_count(pairs & ~line->touched[request->writes]);
    if (traffic->follows_neighbours)
        compare_with_neighbour(request, line, pairs, footprint);
    footprint->in_l2[request->writes] += share * lane_count(missing);
    footprint->written |= request->writes;
    line->touched[request->writes] |= pairs;
    line->seen[request->writes] |= pairs;
    request->demand->lines++;
    request->demand->sectors += lane_count(sectors);
    request->demand->l2_lines += missing ? share : 0;
    request->demand->l2_sectors += share * lane_count(missing);
}

static unsigned warp_number(const Warp *warp)
{
    return warp->block->rank * MAX_WARPS + warp->index;
}

static unsigned count_least_sectors(const Access *access)
{
    unsigned places = access->pattern == PATTERN_ROW ? lane_count(access->lanes) : 1;

    if (access->pattern == PATTERN_SCATTERED) {
        uint32_t seen[LANES], highest = 0;
        places = 0;
        FOR_EACH_LANE (l, access->lanes) {
            uint32_t position = access->positions.lane[l];
            unsigned at = position > highest ? 0 : places;
            while (at > 0 && seen[at - 1] != position)
                at--;
            seen[places] = position;
            places += !at;
            highest = MAX(highest, position);
        }
    }
    return (places * access->size + SECTOR_BYTES - 1) / SECTOR_BYTES;
}

/* A cluster polls what the one before it wrote. A flag that all of them poll is no chain. */
static void note_handover(Traffic *traffic, const Access *access)
{
    uint64_t address = region_address(access->window.region) + access_offset(access, first_lane(access->lanes));

    if (traffic->handovers.cluster == traffic->clusters || traffic->handovers.address == address)
        return;
    traffic->handovers.address = address;
    traffic->handovers.cluster = traffic->clusters;
    traffic->handovers.clusters++;
    traffic->handovers.words =
        MAX(traffic->handovers.words, access->pattern == PATTERN_UNIFORM ? 1 : lane_count(access->lanes));
}

unsigned traffic_handover_words(const Traffic *traffic)
{
    return 2 * traffic->handovers.clusters > traffic->clusters && traffic->handovers.clusters > 1
               ? traffic->handovers.words
               : 0;
}

static void note_far(Traffic *traffic, const Warp *warp, const Op *op, const Access *access, unsigned wavefronts,
                     Demand *demand)
{
    bool is_local = access->window.space == SPACE_LOCAL;
    uint64_t base = is_local ? region_address(REGION_LOCAL) + ((uint64_t)warp_number(warp) << 30)
                             : region_address(access->window.region) + access->window.skipped;
    Request request = {traffic, demand, warp_number(warp), (uint16_t)warp->block->clock, .writes = demand->writes};
    uint32_t lines[LANES];
    uint8_t sectors[LANES] = {0};
    unsigned count = 0;

    demand->region = is_local ? REGION_LOCAL : access->window.region;
    request.bypasses = op->memory.strength != ACCESS_PLAIN || ptx_has(op->form, MOD_CG);
    /* A small table stays in L1 from one block to the next. */
    request.is_resident = !is_local && !traffic->footprints[demand->region].written &&
                          (double)access->window.size < RESIDENT_SHARE * traffic->caches.l1_bytes;
    FOR_EACH_LANE (l, access->lanes) {
        uint32_t line = access->positions.lane[l] / LINE_BYTES, at = count;
        while (at > 0 && lines[at - 1] != line)
            at--;
        at = at ? at - 1 : count++;
        lines[at] = line;
        sectors[at] |= 1U << access->positions.lane[l] / SECTOR_BYTES % SECTORS_PER_LINE;
    }
    double sectors_before = demand->sectors;
    request.may_join = request.writes && !demand->is_atomic && count <= JOINED_LINES;
    for (unsigned i = 0; i < count * (is_local ? access_words(access) : 1); i++)
        touch_line(&request, base / LINE_BYTES + lines[i % count] + i / count, sectors[i % count]);
    traffic->effort += (uint64_t)EFFORT_PER_LINE * count;
    /* L1 serves four sectors in a pass. */
    if (!request.writes && !op->memory.is_async)
        demand->cache_passes += MAX((demand->sectors - sectors_before) / SECTORS_PER_LINE - wavefronts, 0);
    demand->least_sectors += count_least_sectors(access);
    if (request.is_handed_over && op->memory.strength != ACCESS_PLAIN)
        note_handover(traffic, access);
    demand->far_requests++;
    demand->missing_requests += request.waits;
}

void traffic_note(Traffic *traffic, const Warp *warp, const Op *op, const Access *access, bool writes)
{
    uint32_t instr = traffic->code->instr_of_op[warp_op_index(warp, op)];
    Demand *demand = &traffic->demands[instr];
    PtxSpace space = access->window.space;
    unsigned width = MAX(traffic->code->widths[instr], MAX(access->size, 4)), least = 0;
    bool is_atomic = op->form->op == OP_ATOM || op->form->op == OP_RED;

    if (traffic->code->widths[instr] == 1 || space == SPACE_PARAM || space == SPACE_CONST ||
        op->form->space == SPACE_PARAM || op->form->op == OP_MBARRIER)
        return;

    unsigned wavefronts = space == SPACE_LOCAL ? access_words(access) : count_wavefronts(access, width, writes, &least);
    traffic->effort += EFFORT_PER_REQUEST;
    demand->requests++;
    /* The data of a cp.async passes the banks only on its way in. */
    demand->wavefronts += op->memory.is_async && !writes ? 0 : wavefronts;
    demand->is_atomic = is_atomic;
    /* A cp.async counts as its load. */
    if (space != SPACE_SHARED || !demand->far_requests) {
        demand->space = space;
        demand->writes = writes;
    }
    if (is_atomic)
        atomics_note(traffic->atomics, warp, op, access, demand);
    if (space != SPACE_SHARED) {
        note_far(traffic, warp, op, access, wavefronts, demand);
        return;
    }
    demand->conflicts += wavefronts - least;
    demand->remote_requests += access->window.block && access->window.block != warp->block;
}

void traffic_note_transfer(Traffic *traffic, const Warp *warp, const Op *op, const Transfer *transfer)
{
    Demand *demand = &traffic->demands[traffic->code->instr_of_op[warp_op_index(warp, op)]];
    Request request = {traffic,          demand,          warp_number(warp), (uint16_t)warp->block->clock,
                       transfer->writes, .bypasses = true};
    double bytes = (double)transfer->count * op->memory.size;
    uint8_t sectors = 0;

    traffic->effort += transfer->count / SECTORS_PER_LINE;
    demand->requests++;
    demand->wavefronts += ceil(bytes / LINE_BYTES);
    demand->writes = transfer->writes;
    if (transfer->region == REGION_NULL)
        return;
    demand->space = SPACE_GLOBAL;
    demand->region = transfer->region;
    demand->far_requests++;
    demand->missing_requests++;
    demand->least_sectors += ceil(bytes / SECTOR_BYTES);
    for (const Piece *piece = transfer->pieces, *end = piece + transfer->count; piece < end; piece++) {
        sectors |= piece->valid ? 1U << piece->global / SECTOR_BYTES % SECTORS_PER_LINE : 0;
        if (sectors &&
            (piece + 1 == end || !piece[1].valid || piece[1].global / LINE_BYTES != piece->global / LINE_BYTES)) {
            touch_line(&request, piece->global / LINE_BYTES, sectors);
            sectors = 0;
        }
    }
}

static double bytes_touched(const Traffic *traffic, size_t region, unsigned writes, uint64_t clusters)
{
    double each = traffic->footprints[region].touched[writes] * SECTOR_BYTES / traffic->clusters;

    return MIN(each * (double)clusters, (double)traffic->sim->regions.items[region].size);
}

static double bytes_moved(const Traffic *traffic, size_t region, unsigned writes, uint64_t clusters, double l2_bytes)
{
    const Footprint *footprint = &traffic->footprints[region];
    double size = (double)traffic->sim->regions.items[region].size;
    double again =
        traffic->followers ? footprint->fresh[writes] * SECTOR_BYTES / traffic->followers * (double)clusters : 0;

    double each = (double)clusters / traffic->clusters * SECTOR_BYTES;
    /* What many clusters read, they keep in L2 for each other. */
    bool is_private = footprint->touched[0] * each < 2 * size;

    return (!writes && is_private ? footprint->evicted * each : 0) +
           MAX(bytes_touched(traffic, region, writes, clusters), size > l2_bytes ? again * (1 - l2_bytes / size) : 0);
}

/* For each half of a line that the left neighbour completes, there is one that the right neighbour does. */
static double split_share(const Footprint *footprint, bool writes)
{
    double alone = MAX(footprint->halves[writes] - 2 * footprint->paired_halves[writes], 0);
    double between = alone / MAX(2 * footprint->lines[writes] - footprint->halves[writes], 1);

    return MAX(between, writes ? 0 : 2 * footprint->split / footprint->touched[0]);
}

const Demand *traffic_settle(Traffic *traffic, const DeviceFile *device, uint64_t clusters, double stack_bytes)
{
    double total = 0, usable = USABLE_L2 * traffic->caches.l2_bytes;

    for (size_t region = 0; region < traffic->sim->regions.count; region++)
        total += MAX(bytes_touched(traffic, region, 0, clusters), bytes_touched(traffic, region, 1, clusters));

    /* Timed launches follow each other, so a small one finds its data in L2. */
    double cold = lost_share(traffic, total);
    for (Demand *demand = traffic->demands; demand < traffic->demands + traffic->code->instr_count; demand++) {
        const Footprint *footprint = &traffic->footprints[demand->region];
        double in_l2 = footprint->in_l2[demand->writes] / traffic->clusters * (double)clusters;
        double moved = bytes_moved(traffic, demand->region, demand->writes, clusters, usable);
        if (demand->region == REGION_LOCAL) {
            demand->dram_bytes =
                stack_bytes > usable ? (1 - usable / stack_bytes) * demand->l2_sectors * SECTOR_BYTES : 0;
        } else if (in_l2 > 0) {
            demand->dram_bytes =
                cold * moved * demand->l2_sectors / in_l2 * (demand->is_atomic ? 2 : 1); /* read, and written back */
            demand->dram_split = split_share(footprint, demand->writes);
        }
    }
    atomics_settle(traffic->atomics, device, clusters);
    return traffic->demands;
}

double traffic_bytes(const Traffic *traffic, uint64_t clusters)
{
    double total = 0;

    for (size_t region = FIXED_REGIONS; region < traffic->sim->regions.count; region++)
        total += bytes_touched(traffic, region, 0, clusters) + bytes_touched(traffic, region, 1, clusters);
    return total;
}
