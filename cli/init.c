#include "cli/command.h"
#include "cli/tables/output.h"
#include "common/base/embed.h"
#include "common/base/file.h"
#include "common/base/path.h"
#include "plan/suite/sources.h"
#include "workflows/init/kernel.h"

#include <ctype.h>
#include <string.h>

EMBED_FILE(starter_suite, "suites/starter/suite.yaml");
EMBED_FILE(starter_kernel, "suites/starter/saxpy.cu");

static bool write_starter(Arena *arena, const char *suite, const char *kernel, Error *err)
{
    if (path_real(arena, suite) || path_real(arena, kernel))
        return error_input(err, "%s exists already; give init another folder",
                           path_real(arena, suite) ? suite : kernel);
    return folder_make(path_folder(arena, suite), err) &&
           file_write(kernel, starter_kernel, strlen(starter_kernel), FILE_PLAIN, err) &&
           file_write(suite, starter_suite, strlen(starter_suite), FILE_PLAIN, err);
}

static bool write_for_kernel(const Options *options, const char *suite, const char *kernel, Error *err)
{
    if (path_real(options->arena, suite))
        return error_input(err, "%s exists already; name another file with -o", suite);
    if (!file_exists(kernel))
        return error_input(err, "there is no file %s", kernel);
    return init_write_suite(&(InitRequest){options->arena, kernel, suite, options->values[OPTION_FLAGS],
                                           option_text(options, OPTION_TOOLCHAIN)},
                            err);
}

static const char *suite_for(const Options *options, const char *place, bool is_kernel)
{
    if (option_text(options, OPTION_OUTPUT))
        return option_text(options, OPTION_OUTPUT);
    if (is_kernel)
        return arena_printf(options->arena, "%.*s.yaml", (int)(strrchr(place, '.') - place), place);
    return text_ends_with(place, ".yaml") || text_ends_with(place, ".yml")
               ? place
               : path_join(options->arena, place, "suite.yaml");
}

/* Otherwise a file of the wrong kind would be taken for a folder, or be passed over for -o. */
static bool check_folder_is_meant(const Options *options, const char *place, Error *err)
{
    const char *ending = strrchr(path_name(place), '.');
    bool is_suite = text_equal(ending, ".yaml") || text_equal(ending, ".yml");

    if (!is_suite && !folder_exists(place) &&
        (path_real(options->arena, place) ||
         (ending && ending > path_name(place) && isalpha((unsigned char)ending[1]))))
        return error_input(err,
                           "init cannot use %s: it takes a kernel that ends in .cu, .cuh or .ptx, or a folder, such as "
                           "new/. A T1 file needs no suite: give it to `kfarm run`",
                           place);
    if (options->operands.count && option_text(options, OPTION_OUTPUT))
        return error_input(err, "%s is no kernel, so both it and -o say where the starter suite goes; keep one", place);
    return true;
}

static int init(const Options *options, Error *err)
{
    Arena *arena = options->arena;
    const char *place = options->operands.count ? options->operands.items[0] : ".";
    bool is_kernel = sources_is_kernel(place);
    const char *suite = suite_for(options, place, is_kernel);
    const char *kernel = is_kernel ? place : path_join(arena, path_folder(arena, suite), "saxpy.cu");

    if (!(is_kernel ? write_for_kernel(options, suite, kernel, err)
                    : check_folder_is_meant(options, place, err) && write_starter(arena, suite, kernel, err)))
        return EXIT_WITH_ERROR;
    json_t *answer = json_pack("{soso}", "suite", json_text(suite), "source", json_text(kernel));
    if (option_text(options, OPTION_JSON))
        output_json(answer);
    else if (is_kernel)
        printf("Wrote %s; check the lines that are marked as guesses. Next: kfarm run %s\n", suite, suite);
    else
        printf("Wrote %s and %s. Next: kfarm run %s\n", suite, kernel, suite);
    json_decref(answer);
    return EXIT_FINE;
}

const Command command_init = {
    .name = "init",
    .operands = "[KERNEL.cu | DIR]",
    .summary = "Write a suite, the file that says how to launch and check kernels: for your source, or as an example.",
    .example = "kfarm init kernel.cu",
    .options = "output flags toolchain json",
    .most_operands = 1,
    .run = init,
};
