/* A launch's attributes. A cluster and a cooperative launch are part of its shape. Most others only say when or where
 * the work runs, so a replay does without them, and a winner is given them as they came. */
#ifndef PRELOAD_ATTRIBUTES_H
#define PRELOAD_ATTRIBUTES_H

#include "preload/driver.h"

/* Each sets the call's cluster, whether it is cooperative, and whether it has an attribute that kfarm cannot follow. */
void attributes_of_config(const LaunchConfig *config, Call *call);
void attributes_of_node(void *node, Call *call);

/* The program may also give a function its cluster once, for all launches. */
void attributes_note_setting(int attribute);
bool attributes_have_hidden_cluster(void *function, const Call *call);

#endif
