#include "workflows/calibrate/calibrate.h"

#include "common/data/occupancy.h"
#include "workflows/runs/follow.h"

static double time_ns(const json_t *result)
{
    return text_equal(json_get_text(result, "time_from"), "gpu") ? 1000 * json_get_figure(result, "time_us") : 0;
}

/* Each case is named for its figure, and its `work` says how many of the measured things one launch does. */
static void read_figures(Arena *arena, const json_t *results, DeviceFile *device)
{
    JSON_FOR_EACH (result, results) {
        if (text_equal(json_get_text(result, "case"), "launch_ns")) {
            device->launch_ns = time_ns(result);
            device->name = arena_strdup(arena, json_get_string(result, "device"));
            device->arch = arena_printf(arena, "sm_%u", arch_number(json_get_string(result, "arch")));
        }
    }
    JSON_FOR_EACH (result, results) {
        const char *key = json_get_string(result, "case");
        double *figure = device_figure(device, key), ns = time_ns(result) - device->launch_ns;
        double work = json_get_figure(json_object_get(result, "sizes"), "work");
        if (figure && ns > 0)
            *figure = text_ends_with(key, "_per_ns") ? work / ns : ns / work;
    }
}

bool calibrate_device(Arena *arena, Place place, const char *name, DeviceFile *device, Error *err)
{
    json_t *run = follow_named_run(place, name, err);

    if (!run)
        return false;
    read_figures(arena, json_object_get(run, "results"), device);
    json_decref(run);
    return device->launch_ns > 0 || error_input(err, "that is not a run of suites/calibrate on a GPU");
}
