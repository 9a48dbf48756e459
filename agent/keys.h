/* The compile cache's keys. A stale hit is a silent wrong result, so each has all that its step can depend on. */
#ifndef AGENT_KEYS_H
#define AGENT_KEYS_H

#include "agent/work.h"
#include "compiler/toolchain/flags.h"

/* Sets the task's front_key and back_key. `own_build` is the hash of kfarm itself. */
void keys_compute(Task *task, const StageFlags *flags, const Hash *own_build);

/* Equal for two judges that give the same outputs. */
Hash keys_of_judge(const Task *judge);

#endif
