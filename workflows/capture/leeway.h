/* A kernel with atomics may give other bits each time, since its threads come in any order. Each array of its case is
 * checked as closely as that allows: bit for bit, within a tolerance, whatever the order of its words, or not at all.
 */
#ifndef WORKFLOWS_CAPTURE_LEEWAY_H
#define WORKFLOWS_CAPTURE_LEEWAY_H

#include "common/data/launch.h"
#include "workflows/capture/code.h"
#include "workflows/capture/records.h"

typedef enum { LEEWAY_NONE, LEEWAY_ROUNDING, LEEWAY_ORDER, LEEWAY_ANY } LeewayKind;

typedef struct {
    LeewayKind kind;
    DType type; /* of the elements, for the middle two kinds */
    Tolerance tolerance;
} Leeway;

typedef struct {
    Arena *arena;
    const char *data; /* the folder, which has the launch's arrays */
    const CapturedCode *code;
    const SavedLaunch *launch;
    Leeway *regions;
} Leeways;

/* Gives a tolerance to the arrays that the code is seen to add floats to: a replay could match those by chance. */
bool leeways_start(Leeways *leeways, Error *err);

/* For a region that a replay got wrong. `is_wider` gets false if the order of atomics cannot explain that. */
bool leeways_widen(const Leeways *leeways, size_t region, bool *is_wider, Error *err);

/* The widest kind among them. */
LeewayKind leeways_widest(const Leeways *leeways);

#endif
