/* Blocks are sampled in clusters spread evenly over the grid. A cluster is a block's lower neighbour along each axis,
 * then the block itself, so that what it shares with them in the L2 cache can be seen. */
#include "agent/sim/model/profile.h"

#include <math.h>

enum { ENOUGH_EFFORT = 3000000, MULTIPLY_ADDS_PER_EFFORT = 8, MAX_CLUSTERS = 24, CLUSTER_MEMBERS = 4 };

/* Steps of irrational size from the middle of the grid never fall into line with a pattern of the kernel's. */
static uint64_t cluster_member(Dim3 grid, unsigned cluster, unsigned member)
{
    static const double steps[3] = {0.8191725134, 0.6710436067, 0.5497004779};
    uint64_t extents[3] = {grid.x, grid.y, grid.z}, number = 0;

    for (unsigned axis = 3; axis-- > 0;) {
        uint64_t at = (uint64_t)(fmod(0.5 + cluster * steps[axis], 1) * (double)extents[axis]);
        number = number * extents[axis] + at - (at > 0 && member + axis == 2);
    }
    return number;
}

static bool is_sampled(const Profile *profile, uint64_t number)
{
    VEC_FOR_EACH (sampled, profile->sample)
        if (*sampled == number)
            return true;
    return false;
}

static uint64_t effort(const Profile *profile)
{
    return profile->warp_instructions + profile->extra_effort + traffic_effort(profile->traffic);
}

static uint64_t choose_block(Profile *profile, bool *follows_neighbours)
{
    uint64_t count = profile->sample.count, blocks = dim3_count(profile->grid);

    *follows_neighbours = false;
    if (count && effort(profile) + effort(profile) / count > ENOUGH_EFFORT)
        return UINT64_MAX;
    if (blocks <= MAX_CLUSTERS)
        return count < blocks ? count : UINT64_MAX;
    while (profile->cluster < MAX_CLUSTERS) {
        uint64_t centre = cluster_member(profile->grid, profile->cluster, CLUSTER_MEMBERS - 1);
        uint64_t number = cluster_member(profile->grid, profile->cluster, profile->member);
        *follows_neighbours = ++profile->member == CLUSTER_MEMBERS;
        if (*follows_neighbours) {
            profile->member = 0;
            profile->cluster++;
        }
        if ((number != centre || *follows_neighbours) && !is_sampled(profile, number))
            return number;
    }
    return UINT64_MAX;
}

static uint64_t next_block(Watcher *watcher)
{
    Profile *profile = (Profile *)watcher;
    bool follows_neighbours;
    uint64_t number = choose_block(profile, &follows_neighbours);

    if (number != UINT64_MAX) {
        VEC_PUSH(NULL, profile->sample, number);
        VEC_PUSH(NULL, profile->paths, (Path){0});
        traffic_begin_block(profile->traffic, follows_neighbours);
    }
    return number;
}

bool profile_is_spent(const Profile *profile)
{
    return effort(profile) > PROFILE_BUDGET;
}

static bool is_spent(const Watcher *watcher)
{
    return profile_is_spent((const Profile *)watcher);
}

static void note_access(Watcher *watcher, const Warp *warp, const Op *op, const Access *access, bool writes)
{
    traffic_note(((Profile *)watcher)->traffic, warp, op, access, writes);
}

static void note_run(Watcher *watcher, const Warp *warp, const Op *first, const Op *last)
{
    Profile *profile = (Profile *)watcher;
    uint32_t entered = profile->code->block_at_op[warp_op_index(warp, first)];

    profile->warp_instructions += last->run_length;
    profile->thread_instructions += (uint64_t)last->run_length * lane_count(warp->active);
    if (entered != NO_BLOCK) {
        profile->entries[entered]++;
        profile->extra_effort += profile->efforts[entered];
        VEC_PUSH(NULL, profile->paths.items[profile->paths.count - 1].warps[warp->index], entered);
    }
}

Profile *profile_new(const Code *code, Traffic *traffic, Dim3 grid)
{
    Profile *profile = memory_new(1, sizeof *profile);

    profile->watcher = (Watcher){next_block, is_spent, note_run, note_access};
    profile->code = code;
    profile->traffic = traffic;
    profile->grid = grid;
    profile->entries = memory_new(code->blocks.count, sizeof(uint64_t));
    profile->efforts = memory_new(code->blocks.count, sizeof(uint64_t));
    for (size_t b = 0; b < code->blocks.count; b++)
        VEC_FOR_EACH (step, code->blocks.items[b])
            profile->efforts[b] +=
                step->cost.unit == UNIT_TENSOR ? (uint64_t)step->cost.load / MULTIPLY_ADDS_PER_EFFORT : 0;
    return profile;
}

void profile_free(Profile *profile)
{
    VEC_FOR_EACH (path, profile->paths)
        for (unsigned w = 0; w < MAX_WARPS; w++)
            VEC_FREE(path->warps[w]);
    VEC_FREE(profile->paths);
    VEC_FREE(profile->sample);
    traffic_free(profile->traffic);
    free(profile->entries);
    free(profile->efforts);
    free(profile);
}
