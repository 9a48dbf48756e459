/* Turns a GPU's run of suites/calibrate into a device file for the time model. */
#include "cli/command.h"
#include "cli/request.h"
#include "cli/tables/output.h"
#include "common/data/device.h"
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
            device->arch = arena_strdup(arena, json_get_string(result, "arch"));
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

static bool describe_card(const Options *options, DeviceFile *device, Error *err)
{
    if (!option_count(options, OPTION_SM_COUNT, 1, MAX_DEVICE_COUNT, &device->sm_count, err) ||
        !option_count(options, OPTION_L2_MB, 1, MAX_DEVICE_COUNT, &device->l2_mb, err))
        return false;
    if (!device->sm_count || !device->l2_mb)
        return error_input(err, "give the card's --sm-count and --l2-mb, as its data sheet has them");

    json_t *run =
        follow_named_run(request_place(options), options->operands.count ? options->operands.items[0] : "latest", err);
    if (!run)
        return false;
    read_figures(options->arena, json_object_get(run, "results"), device);
    json_decref(run);
    return device->launch_ns > 0 || error_input(err, "that is not a run of suites/calibrate on a GPU");
}

static int calibrate(const Options *options, Error *err)
{
    DeviceFile device = {0};
    Text file = {0};
    bool written = describe_card(options, &device, err) && device_print(&device, &file, err) &&
                   output_document(option_text(options, OPTION_OUTPUT), &file, err);

    text_free(&file);
    return written ? EXIT_FINE : EXIT_WITH_ERROR;
}

const Command command_calibrate = {
    .name = "calibrate",
    .operands = "[RUN]",
    .summary = "Write a device file for the time model, from a GPU's run of suites/calibrate.",
    .example = "kfarm calibrate --sm-count 108 --l2-mb 40 -o a100.yaml",
    .options = "sm-count l2-mb output db farm",
    .most_operands = 1,
    .run = calibrate,
};
