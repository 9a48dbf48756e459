/* Makes a reproducer's input smaller for as long as its script still shows the change. The file is rewritten at each
 * gain, so it is worth having whenever this is stopped. */
#ifndef WORKFLOWS_REDUCE_SHRINK_H
#define WORKFLOWS_REDUCE_SHRINK_H

#include "workflows/reduce/oracle.h"

bool shrink_ptx(Oracle *oracle, const char *path, Error *err);

/* By C-Vise, the program at `cvise`. */
bool shrink_source(Oracle *oracle, const char *cvise, const char *path, Error *err);

#endif
