#include "cli/command.h"
#include "cli/output.h"
#include "common/embed.h"
#include "common/file.h"
#include "common/path.h"

#include <string.h>

EMBED_FILE(starter_suite, "suites/starter/suite.yaml");
EMBED_FILE(starter_kernel, "suites/starter/saxpy.cu");

static bool write_starter(Arena *arena, const char *suite, const char *kernel, Error *err)
{
    if (text_ends_with(path_folder(arena, suite), ".cu"))
        return error_input(err,
                           "init takes a folder, not a kernel; run `kfarm init`, then name your kernel in suite.yaml");
    if (path_real(arena, suite) || path_real(arena, kernel))
        return error_input(err, "%s exists already; give init another folder",
                           path_real(arena, suite) ? suite : kernel);
    return folder_make(path_folder(arena, suite), err) &&
           file_write(kernel, starter_kernel, strlen(starter_kernel), FILE_PLAIN, err) &&
           file_write(suite, starter_suite, strlen(starter_suite), FILE_PLAIN, err);
}

static int init(const Options *options, Error *err)
{
    Arena *arena = options->arena;
    const char *place = options->operands.count ? options->operands.items[0] : ".";
    const char *suite =
        text_ends_with(place, ".yaml") || text_ends_with(place, ".yml") ? place : path_join(arena, place, "suite.yaml");
    const char *kernel = path_join(arena, path_folder(arena, suite), "saxpy.cu");

    if (!write_starter(arena, suite, kernel, err))
        return EXIT_WITH_ERROR;
    json_t *answer = json_pack("{soso}", "suite", json_text(suite), "source", json_text(kernel));
    if (option_text(options, OPTION_JSON))
        output_json(answer);
    else
        printf("Wrote %s and %s. Next: kfarm run %s\n", suite, kernel, suite);
    json_decref(answer);
    return EXIT_FINE;
}

const Command command_init = {
    .name = "init",
    .operands = "[DIR]",
    .summary = "Write a starter suite and its kernel.",
    .example = "kfarm init my-kernels",
    .options = "json",
    .most_operands = 1,
    .run = init,
};
