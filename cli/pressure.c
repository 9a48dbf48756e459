/* `kfarm pressure PTX SYMBOL`, which the dashboard's server runs: the coordinator itself parses no PTX. */
#include "cli/command.h"
#include "cli/tables/output.h"
#include "common/base/file.h"
#include "compiler/explain/lines.h"

#include <unistd.h>

/* The server waits for it, so it must end soon. */
enum { MOST_SECONDS = 3, MAX_PTX_BYTES = 16 << 20 };

static int print_pressure(const Options *options, Error *err)
{
    Text ptx = {0};

    alarm(MOST_SECONDS);
    json_t *pressure = file_read(options->operands.items[0], MAX_PTX_BYTES, &ptx, err)
                           ? lines_pressure(text_string(&ptx), options->operands.items[1], err)
                           : NULL;
    int status = pressure ? EXIT_FINE : EXIT_WITH_ERROR;

    if (pressure)
        output_json(pressure);
    json_decref(pressure);
    text_free(&ptx);
    return status;
}

const Command command_pressure = {
    .name = "pressure",
    .operands = "FILE.ptx SYMBOL",
    .summary = "Print an estimate of the registers that are live at each source line of a kernel, as JSON.",
    .example = "kfarm pressure kernel.ptx saxpy",
    .options = "",
    .fewest_operands = 2,
    .most_operands = 2,
    .run = print_pressure,
};
