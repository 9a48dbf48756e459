/* What a kernel's directives say of its clusters. */
#ifndef COMPILER_PTX_CLUSTER_H
#define COMPILER_PTX_CLUSTER_H

#include "compiler/ptx/ptx.h"

/* From .reqnctapercluster; zero if it has none. */
Dim3 ptx_required_cluster(const PtxFunction *kernel);

#endif
