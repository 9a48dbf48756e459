/* Turns a GPU's run of suites/calibrate into a device for the time model. */
#ifndef WORKFLOWS_CALIBRATE_CALIBRATE_H
#define WORKFLOWS_CALIBRATE_CALIBRATE_H

#include "common/data/device.h"
#include "workflows/runs/request.h"

/* Fills in the device's name, architecture and measured figures from the run with this id, label or commit. */
bool calibrate_device(Arena *arena, Place place, const char *name, DeviceFile *device, Error *err);

#endif
