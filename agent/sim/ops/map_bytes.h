/* The 128 bytes of a tensor map. NVIDIA does not document them. This is the layout of an H100, as ptxas's code for
 * tensormap.replace and the driver's maps show it, so that a captured launch can bring its own maps. */
#ifndef AGENT_SIM_OPS_MAP_BYTES_H
#define AGENT_SIM_OPS_MAP_BYTES_H

#include "agent/sim/ops/decoder.h"

typedef struct {
    uint64_t address;
    TensorMap map;
    PtxType type; /* of an element */
} PlacedMap;

/* Fails unless the bytes are a map that a driver would make. */
bool map_bytes_read(const uint8_t *bytes, PlacedMap *placed, Error *err);

/* tensormap.replace and tensormap.cp_fenceproxy. */
void map_bytes_decode(Decoder *d);

#endif
