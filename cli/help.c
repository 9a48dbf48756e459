#include "cli/help.h"

#include <string.h>

enum { HELP_COLUMN = 26 };

void help_print_overview(FILE *stream)
{
    fputs("kfarm " HELP_PURPOSE ".\n\nusage: kfarm COMMAND [OPTION...]\n\n", stream);
    for (const Command *const *command = commands; *command; command++)
        fprintf(stream, "  %-12s %s\n", (*command)->name, (*command)->summary);
    fputs("\n`kfarm COMMAND --help` says more. To begin: kfarm init && kfarm run suite.yaml\n", stream);
}

const char *help_usage(Arena *arena, const Command *command)
{
    const char *options = *command->options ? " [OPTION...]" : "";

    /* All that follows -- is the program's. */
    if (strstr(command->operands, "-- "))
        return arena_printf(arena, "kfarm %s%s %s", command->name, options, command->operands);
    return arena_printf(arena, "kfarm %s%s%s%s", command->name, *command->operands ? " " : "", command->operands,
                        options);
}

void help_print_command(Arena *arena, const Command *command)
{
    OptionInfos options = options_listed(arena, command->options);

    printf("usage: %s\n\n%s\n\n", help_usage(arena, command), command->summary);
    VEC_FOR_EACH (option, options) {
        int used = printf("  %s--%s %s", option->id == OPTION_OUTPUT ? "-o, " : "", option->name,
                          option->value ? option->value : "");
        if (used >= HELP_COLUMN)
            putchar('\n');
        printf("%*s%s\n", used >= HELP_COLUMN ? HELP_COLUMN : HELP_COLUMN - used, "", option->help);
    }
    printf("%sexample: %s\n", options.count ? "\n" : "", command->example);
}
