#include "workflows/calibrate/calibrate.h"
#include "cli/command.h"
#include "cli/request.h"
#include "cli/tables/output.h"

static bool describe_card(const Options *options, DeviceFile *device, Error *err)
{
    if (!option_count(options, OPTION_SM_COUNT, 1, MAX_DEVICE_COUNT, &device->sm_count, err) ||
        !option_count(options, OPTION_L2_MB, 1, MAX_DEVICE_COUNT, &device->l2_mb, err))
        return false;
    if (!device->sm_count || !device->l2_mb)
        return error_input(err, "give the card's --sm-count and --l2-mb, as its data sheet has them");
    return calibrate_device(options->arena, request_place(options),
                            options->operands.count ? options->operands.items[0] : "latest", device, err);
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
