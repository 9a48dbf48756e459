/* Machine code by source line, for the terminal. */
#ifndef CLI_TABLES_MACHINE_CODE_H
#define CLI_TABLES_MACHINE_CODE_H

#include "common/base/json.h"

/* `lines` is what machine_code_by_line gave. */
void machine_code_print(const json_t *lines, bool is_comparison);

#endif
