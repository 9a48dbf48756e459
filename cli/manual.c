/* `kfarm manual`: the man page, in roff. */
#include "cli/help.h"
#include "common/net/protocol.h"

#include <string.h>

typedef struct {
    const char *term, *meaning;
} Entry;

static const Entry statuses[] = {
    {"0", "All is well."},
    {"1", "A variant failed, or a metric regressed."},
    {"2", "Bad input or usage."},
    {"3", "The farm or the machine failed, or the run is incomplete."},
    {0},
};

static const Entry variables[] = {
    {"KFARM_DB", "The default of --db."},
    {"KFARM_FARM", "The default of --farm."},
    {"KFARM_TOKEN", "The farm's token."},
    {"KFARM_CA_FILE", "The certificate to trust a farm by, if the system does not."},
    {"KFARM_TOOLCHAIN", "The default of --toolchain."},
    {"KFARM_NCU", "The Nsight Compute that --counters runs, in place of the one that kfarm finds."},
    {"KFARM_NVDISASM", "The nvdisasm that reads machine code, in place of the one that kfarm finds."},
    {"KFARM_ALLOW_FILES", "Files and folders outside the project that a suite may name, parted by colons."},
    {"KFARM_CACHE", "The compile cache (default: ~/.cache/kfarm)."},
    {"NO_COLOR", "Turns colour off, unless it is empty."},
    {0},
};

/* roff would make typographic dashes and quotes of what users must be able to paste. */
static void print_line(const char *before, const char *text, const char *after)
{
    static const char special[] = "\\-'`\"~^";
    static const char *const escapes[] = {"\\e", "\\-", "\\(aq", "\\(ga", "\\(dq", "\\(ti", "\\(ha"};

    printf("%s%s", before, *text == '.' ? "\\&" : "");
    for (; *text; text++) {
        const char *found = strchr(special, *text);
        if (found)
            fputs(escapes[found - special], stdout);
        else
            putchar(*text);
    }
    puts(after);
}

static void print_entry(const char *term, const char *meaning)
{
    print_line(".TP\n\\fB", term, "\\fR");
    print_line("", meaning, "");
}

static void print_section(const char *title, const Entry *entries)
{
    printf(".SH %s\n", title);
    for (; entries->term; entries++)
        print_entry(entries->term, entries->meaning);
}

static void print_command(Arena *arena, const Command *command)
{
    OptionInfos options = options_listed(arena, command->options);

    print_line(".SS ", help_usage(arena, command), "");
    print_line("", command->summary, "");
    VEC_FOR_EACH (option, options)
        print_entry(arena_printf(arena, "%s--%s%s%s", option->id == OPTION_OUTPUT ? "-o, " : "", option->name,
                                 option->value ? " " : "", option->value ? option->value : ""),
                    option->help);
    print_line(".PP\nExample: \\fB", command->example, "\\fR");
}

static int print_manual(const Options *options, Error *err)
{
    (void)err;
    puts(".TH KFARM 1 \"\" \"kfarm " KFARM_VERSION "\" \"User Commands\"\n.nh\n.ad l\n"
         ".SH NAME\nkfarm \\- " HELP_PURPOSE "\n"
         ".SH SYNOPSIS\n.B kfarm\n.I COMMAND\n.RI [ OPTION ...]\n.br\n.B kfarm \\-\\-version\n"
         ".SH DESCRIPTION\n"
         "A suite is a YAML file that names kernels, the variants to build of each, how to launch them and what is "
         "right.\n"
         "kfarm runs it on a GPU or on its own simulator, and keeps every result in an SQLite file.\n"
         "\\fBkfarm init\\fR writes a suite to start from.\n"
         "A RUN is named by its id, label or commit, or is \\fBlatest\\fR.\n"
         ".SH COMMANDS");
    for (const Command *const *command = commands; *command; command++)
        print_command(options->arena, *command);
    print_section("EXIT STATUS", statuses);
    print_section("ENVIRONMENT", variables);
    puts(".SH SEE ALSO\nThe full manual, example suites, commented configs and their JSON Schemas are in\n"
         ".I share/kfarm\nunder the prefix that kfarm was installed in.");
    return EXIT_FINE;
}

const Command command_manual = {
    .name = "manual",
    .operands = "",
    .summary = "Print the man page.",
    .example = "kfarm manual > kfarm.1",
    .options = "",
    .run = print_manual,
};
