/* What a new version of a kernel must keep of ptxas's treatment of wgmma and setmaxnreg. */
#ifndef COMPILER_CONTEXT_WARPGROUPS_H
#define COMPILER_CONTEXT_WARPGROUPS_H

#include "compiler/context/context.h"

/* Why the version cannot stand for the current one, which must be measured; NULL if it can. */
const char *warpgroups_objection(const PassContext *ctx, const Version *version);

#endif
