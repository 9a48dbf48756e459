/* The backend's passes assume that a kernel has no race, and stays within its arrays. The simulator looks. */
#ifndef WORKFLOWS_CAPTURE_RACES_H
#define WORKFLOWS_CAPTURE_RACES_H

#include "workflows/runs/lab.h"

/* Runs a few blocks of the variant, whose source is `ptx`. `doubt` gets NULL if they ended with no fault, and else what
 * was found or why nothing could be. */
bool races_look(Lab *lab, const Needs *target, const Variant *original, const char *ptx, Dim3 required_cluster,
                const char **doubt, Error *err);

#endif
