/* The compile cache's keys. A stale hit is a silent wrong result, so each has all that its step can depend on. */
#ifndef AGENT_KEYS_H
#define AGENT_KEYS_H

#include "agent/work.h"
#include "compiler/toolchain/flags.h"

/* Sets the task's keys. `vendor_key` is that of the last stage if the PTX stays as the front end gave it, and under
 * `answers_key` is what the embedded backend has learnt of that PTX. `own_build` is the hash of kfarm itself. */
void keys_compute(Task *task, const StageFlags *flags, const Hash *own_build);

/* Sets the last stage's key from the embedded backend's reply, so that launches which give one PTX share its cubin. */
void keys_follow_optimised(Task *task);

/* Whether two variants that differ only in their launches get the same code. */
bool keys_share_build(const Variant *a, const Variant *b);

/* Equal for two judges that give the same outputs. */
Hash keys_of_yardstick(const Task *yardstick);

#endif
