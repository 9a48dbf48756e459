// Eight whole programs for bench/programs_gpu.py, and a ninth for bench/launch_cost.py. Usage: programs NAME.
// Each prints its result, and on standard error the time of its steps.
#include "whole/common.cuh"

#include "whole/clusters.cuh"
#include "whole/hashes.cuh"
#include "whole/images.cuh"
#include "whole/launches.cuh"
#include "whole/particles.cuh"
#include "whole/paths.cuh"
#include "whole/prices.cuh"
#include "whole/solver.cuh"
#include "whole/training.cuh"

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
