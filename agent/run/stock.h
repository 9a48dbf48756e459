/* Device memory that outlasts a variant. The variants of a case share their inputs and expected outputs,
 * so these are made once; what the last two variants did not use is freed. */
#ifndef AGENT_RUN_STOCK_H
#define AGENT_RUN_STOCK_H

#include "agent/run/device.h"

typedef struct Stock Stock;

Stock *stock_new(Device *device);
void stock_free(Stock *stock);

/* Starts the next variant. */
void stock_next(Stock *stock);

/* Memory with any contents, distinct for each `purpose` and `index`. */
bool stock_scratch(Stock *stock, const char *purpose, size_t index, uint64_t bytes, Memory *memory, json_t *outcome);

/* Memory that holds the argument's files from `folder` or its fills. It is not to be written. */
bool stock_contents(Stock *stock, const Arg *arg, const char *folder, Memory *memory, json_t *outcome);

/* Keeps a copy of a yardstick's output, until stock_forget_wanted. */
bool stock_keep_wanted(Stock *stock, const Arg *arg, bool is_variable, Memory output, json_t *outcome);
void stock_forget_wanted(Stock *stock);

/* The yardstick's output of this name, if it has this type and, unless only its sum counts, this count. */
bool stock_wanted(Stock *stock, const Arg *arg, bool is_variable, Memory *memory);

/* Where to keep how many words of that output the yardstick writes; 0 until it is set. NULL if it has no such output.
 * The pointer is good until the next call. */
uint64_t *stock_wanted_words(Stock *stock, const Arg *arg, bool is_variable);

/* False if a stray store of an earlier kernel has changed something that was not to be written. */
bool stock_is_intact(Stock *stock);

#endif
