// Eight whole programs for bench/programs_gpu.py, and a ninth for bench/launch_cost.py. Usage: programs NAME.
// Each prints its result, and on standard error the time of its steps.
#include "programs/common.cuh"

#include "programs/clusters.cuh"
#include "programs/hashes.cuh"
#include "programs/images.cuh"
#include "programs/launches.cuh"
#include "programs/particles.cuh"
#include "programs/paths.cuh"
#include "programs/prices.cuh"
#include "programs/solver.cuh"
#include "programs/training.cuh"

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)();
    } programs[] = {{"solver", solver::main},     {"hashes", hashes::main},       {"training", training::main},
                    {"images", images::main},     {"particles", particles::main}, {"paths", paths::main},
                    {"clusters", clusters::main}, {"prices", prices::main},       {"launches", launches::main}};

    for (auto &program : programs)
        if (argc == 2 && !strcmp(argv[1], program.name))
            return program.run();
    fprintf(stderr, "usage: programs NAME, which is one of:");
    for (auto &program : programs)
        fprintf(stderr, " %s", program.name);
    fprintf(stderr, "\n");
    return 2;
}
