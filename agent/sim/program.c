#include "agent/sim/program.h"

void program_free(Program *program)
{
    if (!program)
        return;
    VEC_FREE(program->ops);
    free(program->constants);
    arena_free(program->arena);
}
