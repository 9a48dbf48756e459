#include "common/data/cluster.h"

#include "common/base/memory.h"

bool cluster_check(Dim3 given, Dim3 required, Dim3 grid, unsigned sm, Error *err)
{
    Dim3 cluster = given.x ? given : required;

    if (!cluster.x)
        return true;
    if (sm < FIRST_SM_WITH_CLUSTERS)
        return error_input(err, "clusters need sm_%d or later, not sm_%u; drop 'cluster', or give the case 'archs'",
                           FIRST_SM_WITH_CLUSTERS, sm);
    if (required.x && !dim3_equal(cluster, required))
        return error_input(err, "the cluster is %u x %u x %u, but the kernel requires %u x %u x %u", cluster.x,
                           cluster.y, cluster.z, required.x, required.y, required.z);
    if (MAX(cluster.x, MAX(cluster.y, cluster.z)) > MAX_CLUSTER_BLOCKS || !dim3_count(cluster) ||
        dim3_count(cluster) > MAX_CLUSTER_BLOCKS)
        return error_input(err,
                           "a cluster of %u x %u x %u is over the limit of %d blocks; exclude it with a constraint",
                           cluster.x, cluster.y, cluster.z, MAX_CLUSTER_BLOCKS);
    return !(grid.x % cluster.x || grid.y % cluster.y || grid.z % cluster.z) ||
           error_input(err, "a grid of %u x %u x %u is not made of whole clusters of %u x %u x %u; round the grid up",
                       grid.x, grid.y, grid.z, cluster.x, cluster.y, cluster.z);
}
