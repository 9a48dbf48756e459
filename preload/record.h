/* `kfarm capture`: counts every launch by its shape, times a few, and saves one of each shape. */
#ifndef PRELOAD_RECORD_H
#define PRELOAD_RECORD_H

#include "preload/kernels.h"

/* Asks kfarm about a new kernel. Gives why it cannot be saved. */
Reason record_prepare(Kernel *kernel);

int record_launch(Kernel *kernel, const Call *call);

/* For a graph's node: notes the arguments, and gives the tally in which to count its launches. */
Tally *record_note(Kernel *kernel, const Call *call);

/* Whether the user said to leave it alone. */
bool record_is_skipped(const Kernel *kernel);

#endif
