/* A stored result's machine code by source line, alone or against another's. */
#ifndef WORKFLOWS_MACHINE_CODE_MACHINE_CODE_H
#define WORKFLOWS_MACHINE_CODE_MACHINE_CODE_H

#include "workflows/runs/client.h"

/* [{"file", "line", "source", "instructions": [{"offset", "text", "spill"}]}] for each line that has code, in the order
 * of the files. With an `old` result it has only the lines whose instructions differ by more than their order and their
 * registers, and each has "old_count", "new_count", "removed" and "added" in place of "instructions". */
json_t *machine_code_by_line(Client *client, const json_t *old, const json_t *new, Error *err);

#endif
