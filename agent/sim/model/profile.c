/* The grid is sampled in patches spread evenly over it. A patch is a cluster's lower neighbour along each axis, then
 * the cluster itself, so that what it shares with them in the L2 cache can be seen. Most clusters are one block. */
#include "agent/sim/model/profile.h"

#include <math.h>

enum { ENOUGH_EFFORT = 3000000, MAX_PATCHES = 24, PATCH_MEMBERS = 4, MAX_STALLS = 256 };

/* Steps of irrational size from the middle of the grid never fall into line with a pattern of the kernel's. */
static uint64_t patch_member(Dim3 grid, unsigned patch, unsigned member)
{
    static const double steps[3] = {0.8191725134, 0.6710436067, 0.5497004779};
    uint64_t extents[3] = {grid.x, grid.y, grid.z}, number = 0;

    for (unsigned axis = 3; axis-- > 0;) {
        uint64_t at = (uint64_t)(fmod(0.5 + patch * steps[axis], 1) * (double)extents[axis]);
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
    return profile->warp_instructions + traffic_effort(profile->traffic);
}

/* Copies share their lines with a neighbour's, which halves their cost. So their first patch is worth more effort: one
 * block of a persistent kernel takes all the usual. */
static uint64_t effort_limit(const Profile *profile)
{
    return profile->has_copies && !profile->patch && dim3_count(profile->grid) > MAX_PATCHES ? PROFILE_BUDGET / 2
                                                                                             : ENOUGH_EFFORT;
}

static uint64_t choose_cluster(Profile *profile, bool *follows_neighbours)
{
    uint64_t count = profile->sample.count, clusters = dim3_count(profile->grid);

    *follows_neighbours = false;
    if (count && effort(profile) + effort(profile) / count > effort_limit(profile))
        return UINT64_MAX;
    if (clusters <= MAX_PATCHES || profile->from_start)
        return count < MIN(clusters, MAX_PATCHES) ? count : UINT64_MAX;
    while (profile->patch < MAX_PATCHES) {
        uint64_t centre = patch_member(profile->grid, profile->patch, PATCH_MEMBERS - 1);
        uint64_t number = patch_member(profile->grid, profile->patch, profile->member);
        *follows_neighbours = ++profile->member == PATCH_MEMBERS;
        if (*follows_neighbours) {
            profile->member = 0;
            profile->patch++;
        }
        if ((number != centre || *follows_neighbours) && !is_sampled(profile, number))
            return number;
    }
    return UINT64_MAX;
}

static uint64_t next_cluster(Watcher *watcher)
{
    Profile *profile = (Profile *)watcher;
    bool follows_neighbours;
    uint64_t number = choose_cluster(profile, &follows_neighbours);

    if (number != UINT64_MAX) {
        profile->stalls = 0;
        VEC_PUSH(NULL, profile->sample, number);
        for (unsigned rank = 0; rank < profile->cluster_blocks; rank++)
            VEC_PUSH(NULL, profile->paths, (Path){0});
        traffic_begin_cluster(profile->traffic, follows_neighbours);
    }
    return number;
}

bool profile_is_spent(const Profile *profile)
{
    return effort(profile) > PROFILE_BUDGET;
}

bool profile_is_stalled(const Profile *profile)
{
    return profile->stalls > MAX_STALLS;
}

static bool is_spent(const Watcher *watcher)
{
    return profile_is_spent((const Profile *)watcher) || profile_is_stalled((const Profile *)watcher);
}

static void note_stall(Watcher *watcher)
{
    ((Profile *)watcher)->stalls++;
}

static Path *path_of(const Profile *profile, const Warp *warp)
{
    return &profile->paths.items[profile->paths.count - profile->cluster_blocks + warp->block->rank];
}

static uint32_t instr_of(const Profile *profile, const Warp *warp, const Op *op)
{
    return profile->code->instr_of_op[warp_op_index(warp, op)];
}

static void note_run(Watcher *watcher, const Warp *warp, const Op *first)
{
    Profile *profile = (Profile *)watcher;
    uint32_t op = warp_op_index(warp, first), lanes = lane_count(warp->active);
    const Entrance *entrance = &profile->code->entrances[op];

    profile->warp_instructions += entrance->run_length;
    profile->thread_instructions += (uint64_t)entrance->run_length * lanes;
    profile->tallies[op].runs++;
    profile->tallies[op].lanes += lanes;
    if (entrance->stretch)
        path_enter(path_of(profile, warp), warp->index, entrance->stretch - 1);
    if (entrance->arm)
        path_enter_arm(path_of(profile, warp), warp->index, entrance->arm);
}

static void note_access(Watcher *watcher, const Warp *warp, const Op *op, const Access *access, bool writes)
{
    traffic_note(((Profile *)watcher)->traffic, warp, op, access, writes);
}

static void note_meeting(Watcher *watcher, const Warp *warp, const Op *op, Meeting meeting)
{
    const Profile *profile = (Profile *)watcher;

    path_meet(path_of(profile, warp), warp->index, profile->code, instr_of(profile, warp, op), meeting);
}

static void note_transfer(Watcher *watcher, const Warp *warp, const Op *op, const Transfer *transfer)
{
    Profile *profile = (Profile *)watcher;

    profile->has_copies = true;
    traffic_note_transfer(profile->traffic, warp, op, transfer);
    path_copy(path_of(profile, warp), warp->index, profile->code, instr_of(profile, warp, op));
}

Profile *profile_new(const Code *code, Traffic *traffic, Dim3 grid, Dim3 cluster)
{
    Profile *profile = memory_new(1, sizeof *profile);

    profile->watcher =
        (Watcher){next_cluster, is_spent, note_stall, note_run, note_access, note_meeting, note_transfer};
    profile->code = code;
    profile->traffic = traffic;
    profile->grid = (Dim3){grid.x / cluster.x, grid.y / cluster.y, grid.z / cluster.z};
    profile->cluster_blocks = (unsigned)dim3_count(cluster);
    profile->tallies = memory_new(code->op_count, sizeof(Tally));
    profile->visits = memory_new(code->stretches.count, sizeof(uint64_t));
    return profile;
}

void profile_finish(Profile *profile)
{
    VEC_FOR_EACH (path, profile->paths)
        for (unsigned w = 0; w < MAX_WARPS; w++)
            VEC_FOR_EACH (visit, path->warps[w].visits)
                profile->visits[visit->stretch]++;
}

Tally profile_tally(const Profile *profile, uint32_t instr)
{
    uint32_t op = profile->code->instrs[instr].block_op;

    return op == NO_OP ? (Tally){0} : profile->tallies[op];
}

void profile_free(Profile *profile)
{
    VEC_FOR_EACH (path, profile->paths)
        path_free(path);
    VEC_FREE(profile->paths);
    VEC_FREE(profile->sample);
    traffic_free(profile->traffic);
    free(profile->tallies);
    free(profile->visits);
    free(profile);
}
