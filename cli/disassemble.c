/* `kfarm disassemble CUBIN SYMBOL`, which the dashboard's server runs: the coordinator itself parses no cubin. */
#include "cli/command.h"
#include "common/base/file.h"
#include "compiler/toolchain/sass.h"

#include <stdio.h>
#include <unistd.h>

/* The server waits for it, so it must end soon. */
enum { MOST_SECONDS = 8, MAX_CUBIN_BYTES = 256 << 20 };

static int print_machine_code(const Options *options, Error *err)
{
    Text cubin = {0}, printed = {0};
    Sass sass;

    alarm(MOST_SECONDS);
    bool ok = file_read(options->operands.items[0], MAX_CUBIN_BYTES, &cubin, err) &&
              sass_read(options->arena, &cubin, options->operands.items[1], &sass, err);
    alarm(0);
    if (ok) {
        json_t *answer = sass_to_json(options->arena, sass);
        json_write(&printed, answer);
        puts(printed.data);
        json_decref(answer);
    }
    text_free(&cubin);
    text_free(&printed);
    return ok ? EXIT_FINE : EXIT_WITH_ERROR;
}

const Command command_disassemble = {
    .name = "disassemble",
    .operands = "FILE.cubin SYMBOL",
    .summary = "Print a kernel's machine code with the source line and PTX line of each instruction, as JSON.",
    .example = "kfarm disassemble kernel.cubin saxpy",
    .options = "",
    .fewest_operands = 2,
    .most_operands = 2,
    .run = print_machine_code,
};
