/* Wraps a trial's body in a kernel. */
#include "tests/sim/trial.h"

#include "common/base/text.h"
#include "tests/unit.h"

#include <stdio.h>

Sim *trial_open(Trial *trial, uint64_t *address, void **args)
{
    Text ptx = {0};
    Error err;

    text_printf(&ptx,
                ".version 8.4 .target sm_90 .address_size 64\n%s\n"
                ".entry trial(.param .u64 out) { .reg .b32 %%r<10>, %%t; .reg .b64 %%rd<10>, %%base, %%own; "
                ".reg .f32 %%f<10>; .reg .pred %%p<10>;\n"
                "ld.param.u64 %%base, [out]; mov.u32 %%r0, %%ctaid.x; mov.u32 %%r1, %%ntid.x; mov.u32 %%t, %%tid.x; "
                "mad.lo.u32 %%t, %%r0, %%r1, %%t; mad.wide.u32 %%own, %%t, 4, %%base;\n%s\nret; }\n",
                trial->module ? trial->module : "", trial->body);
    trial->options.sm = 90;
    Sim *sim = sim_new("trial.ptx", text_string(&ptx), &trial->options, &err);
    text_free(&ptx);
    if (!sim)
        fail_msg("%s", err.text);

    *address = sim_map(sim, "out", trial->out, sizeof trial->out);
    args[0] = address;
    trial->launch.args = args;
    trial->launch.entry = trial->launch.entry ? trial->launch.entry : "trial";
    trial->launch.grid = trial->launch.grid.x ? trial->launch.grid : (Dim3){1, 1, 1};
    trial->launch.block = trial->launch.block.x ? trial->launch.block : (Dim3){32, 1, 1};
    return sim;
}

Status trial_run(Trial *trial)
{
    uint64_t address;
    void *args[1];
    Sim *sim = trial_open(trial, &address, args);

    sim_launch(sim, &trial->launch, &trial->report);
    snprintf(trial->printed, sizeof trial->printed, "%s", trial->report.printed ? trial->report.printed : "");
    trial->launch.args = NULL;
    sim_free(sim);
    return trial->report.status;
}
