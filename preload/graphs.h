/* Kernels in graphs. The program's graph is never changed. A winner goes into an instance alone, so whatever the
 * program reads back is its own, and whatever it sets, seen by the library or not, takes the winner out again. */
#ifndef PRELOAD_GRAPHS_H
#define PRELOAD_GRAPHS_H

#include "preload/driver.h"

/* `handle` is an instance, and `changed` a node. Each of these follows the driver's call, if that succeeded. */
void graphs_add(void *handle, void *graph, uint64_t flags);
void graphs_set_node(void *handle, void *changed, const NodeParams *params);
void graphs_enable_node(void *handle, void *changed, bool is_enabled);
void graphs_note_change(void *handle, void *changed, bool takes_all_nodes);

void graphs_remove(void *handle);

int graphs_launch(void *handle, void *stream);

#endif
