/* Lists of columns for SELECT, made from the list of a result's fields. Each ends with a comma. */
#ifndef RESULTS_STORE_COLUMNS_H
#define RESULTS_STORE_COLUMNS_H

#include "common/data/result.h"

#define IF_RESOURCE_IDENTITY(text)
#define IF_RESOURCE_RESOURCE(text) text
#define IF_RESOURCE_OUTCOME(text)
#define IF_RESOURCE_STAMP(text)
#define RESOURCE_COLUMN(id, name, type, role, ...) IF_RESOURCE_##role("result." #name ", ")

/* "result.registers, result.spill_stores, ..." */
#define RESOURCE_COLUMNS RESULT_FIELDS(RESOURCE_COLUMN)

#endif
