#include "workflows/capture/exec.h"

#include "common/base/file.h"
#include "common/base/path.h"
#include "workflows/capture/plan_file.h"
#include "workflows/capture/program.h"

static void add_kernel(Arena *arena, const SeenKernel *kernel, Execution *execution)
{
    execution->launches += kernel->launches;
    VEC_FOR_EACH (tally, kernel->tallies) {
        execution->substituted += tally->launches[REASON_NONE];
        execution->verified += tally->verified;
        for (Reason reason = REASON_NONE + 1; reason < REASON_COUNT; reason++)
            if (tally->launches[reason])
                VEC_PUSH(arena, execution->declined, (Declined){kernel->name, reason, tally->launches[reason]});
    }
}

/* The library gets a copy of the plan, so that what was checked here is what every child process reads. */
bool exec_program(const ExecRequest *request, Execution *execution, Error *err)
{
    Arena *arena = request->arena;
    SeenKernels kernels = {0};
    Text plan = {0};

    *execution = (Execution){0};
    bool ok = plan_file_read(arena, request->plan, &plan, &execution->other_kfarm, err);
    const char *folder = ok ? folder_make_temporary(arena, err) : NULL;
    const char *real = folder ? path_real(arena, folder) : NULL;
    Program program = {request->program, real ? real : folder, .verify = request->verify};

    ok = folder && file_write(path_join(arena, folder, "plan"), plan.data, plan.length, FILE_PLAIN, err);
    text_free(&plan);
    ok = ok && program_run(arena, &program, &execution->status, err) &&
         records_read_kernels(arena, folder, &kernels, err);
    VEC_FOR_EACH (kernel, kernels)
        add_kernel(arena, kernel, execution);
    folder_remove(folder);
    return ok;
}
