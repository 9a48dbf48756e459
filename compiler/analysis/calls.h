/* What a function may come to run, and what that code names. This reads the PTX as it came. */
#ifndef COMPILER_ANALYSIS_CALLS_H
#define COMPILER_ANALYSIS_CALLS_H

#include "compiler/ptx/ptx.h"

/* printf, assert, malloc and free: the driver supplies them, and they wait for no thread and name no variable. */
bool calls_is_runtime(const PtxFunction *function);

/* Each is true if `function`, or one that it may call, does so. All but the `have` ones are also true if it may call
 * code that is out of sight: through a pointer, or in another module. */

bool calls_may_call(const PtxModule *module, const PtxFunction *function, const PtxFunction *callee);

/* With NULL, any shared variable. All names for dynamic shared memory count as one. */
bool calls_may_name(const PtxModule *module, const PtxFunction *function, const PtxVariable *variable);

/* A special register whose name contains `part`. */
bool calls_may_read_special(const PtxModule *module, const PtxFunction *function, const char *part);

bool calls_have_opcode(const PtxModule *module, const PtxFunction *function, PtxOpcode op);

/* With `callees_only`, the function's own body does not count. */
bool calls_have_pragma(const PtxModule *module, const PtxFunction *function, const char *pragma, bool callees_only);

/* Whether any code or initialiser of the module has the kernel's address, with which device code can launch it. */
bool calls_may_launch(const PtxModule *module, const PtxFunction *kernel);

static inline bool is_dynamic_shared(const PtxVariable *variable)
{
    return variable->space == SPACE_SHARED && variable->size == 0;
}

#endif
