#include "compiler/ptx/cluster.h"

#include <stdlib.h>
#include <string.h>

Dim3 ptx_required_cluster(const PtxFunction *kernel)
{
    const char *name = ".reqnctapercluster";

    VEC_FOR_EACH (directive, kernel->directives) {
        if (!text_starts_with(*directive, name))
            continue;
        uint32_t sizes[3] = {1, 1, 1};
        char *rest = (char *)*directive + strlen(name);
        for (unsigned axis = 0; axis < 3 && *rest; axis++, rest += strspn(rest, ", \t\r\n"))
            sizes[axis] = (uint32_t)strtoul(rest, &rest, 0);
        return (Dim3){sizes[0], sizes[1], sizes[2]};
    }
    return (Dim3){0};
}
