/* `kfarm tune` on a case of several shapes: a search for each in turn, whose warm start is what the earlier ones found.
 */
#ifndef CLI_TUNE_SHAPES_H
#define CLI_TUNE_SHAPES_H

#include "cli/options.h"

/* The names of the cases that the options select, if they are several shapes of one case; else none. */
Strings tune_shapes_selected(const Options *options);

/* Gives the exit status. */
int tune_shapes(const Options *options, Strings names, Error *err);

#endif
