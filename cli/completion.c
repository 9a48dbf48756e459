/* `kfarm completion`: a script for bash or zsh. What completes a value follows from what the help calls it. */
#include "cli/command.h"
#include "common/base/text.h"

#include <stdio.h>
#include <string.h>

typedef enum { COMPLETES_NOTHING, COMPLETES_FILE, COMPLETES_FOLDER, COMPLETES_CHOICE } Completes;

static Completes completes(const char *value, bool is_operand)
{
    if (strstr(value, "FILE") || strstr(value, "CONFIG") || (is_operand && strstr(value, "SUITE")))
        return COMPLETES_FILE;
    return strstr(value, "DIR") ? COMPLETES_FOLDER : strchr(value, '|') ? COMPLETES_CHOICE : COMPLETES_NOTHING;
}

static const char *choices_of(Arena *arena, const char *value)
{
    char *words = arena_strdup(arena, value);

    for (char *bar; (bar = strchr(words, '|'));)
        *bar = ' ';
    return words;
}

/* The arguments of _kfarm_offer. */
static const char *bash_offer(Arena *arena, const char *value, bool is_operand)
{
    static const char *const offers[] = {"-W ''", "-f", "-d"};
    Completes kind = completes(value, is_operand);

    return kind == COMPLETES_CHOICE ? arena_printf(arena, "-W '%s'", choices_of(arena, value)) : offers[kind];
}

static void print_bash_command(Arena *arena, const Command *command)
{
    OptionInfos options = options_listed(arena, command->options);

    printf("    %s)\n        case $option:$word in\n", command->name);
    VEC_FOR_EACH (option, options)
        if (option->value)
            printf("        %s--%s:*) _kfarm_offer %s ;;\n", option->id == OPTION_OUTPUT ? "-o:* | " : "", option->name,
                   bash_offer(arena, option->value, false));
    fputs("        *:-*) _kfarm_offer -W '--help", stdout);
    VEC_FOR_EACH (option, options)
        printf(" --%s", option->name);
    printf("' ;;\n        *) _kfarm_offer %s ;;\n        esac\n        ;;\n",
           bash_offer(arena, command->operands, true));
}

static void print_bash(Arena *arena)
{
    fputs("# Completes kfarm's command line in bash.\n"
          "_kfarm_offer() {\n"
          "    [[ $1 == -W ]] || compopt -o filenames 2>/dev/null\n"
          "    mapfile -t COMPREPLY < <(compgen \"$@\" -- \"$word\")\n"
          "}\n\n"
          "_kfarm() {\n"
          "    local word=$2 option=$3\n"
          "    # bash splits --name=value into three words.\n"
          "    [[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}\n"
          "    [[ $word == = ]] && word=\n"
          "    if ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then\n"
          "        _kfarm_offer -W '--help --version",
          stdout);
    for (const Command *const *command = commands; *command; command++)
        printf(" %s", (*command)->name);
    puts("'\n        return\n    fi\n    case ${COMP_WORDS[1]} in");
    for (const Command *const *command = commands; *command; command++)
        print_bash_command(arena, *command);
    puts("    esac\n}\n\ncomplete -F _kfarm kfarm");
}

/* For use between single quotes, with a backslash before each of the `special` characters. */
static const char *zsh_escaped(Arena *arena, const char *text, const char *special)
{
    Text escaped = {0};

    for (; *text; text++)
        if (*text == '\'')
            text_add(&escaped, "'\\''");
        else
            text_printf(&escaped, "%s%c", strchr(special, *text) ? "\\" : "", *text);
    return text_finish(&escaped, arena);
}

/* ":MESSAGE:ACTION", as _arguments takes it. */
static const char *zsh_value(Arena *arena, const char *value, bool is_operand)
{
    static const char *const actions[] = {" ", "_files", "_files -/"};
    Completes kind = completes(value, is_operand);

    return arena_printf(arena, ":%s:%s", zsh_escaped(arena, value, ":"),
                        kind == COMPLETES_CHOICE ? arena_printf(arena, "(%s)", choices_of(arena, value))
                                                 : actions[kind]);
}

static void print_zsh_command(Arena *arena, const Command *command)
{
    OptionInfos options = options_listed(arena, command->options);

    printf("%s)\n    _arguments '--help[list the options, with an example]'", command->name);
    VEC_FOR_EACH (option, options) {
        const char *rest = arena_printf(arena, "[%s]%s", zsh_escaped(arena, option->help, "\\[]"),
                                        option->value ? zsh_value(arena, option->value, false) : "");
        printf(" \\\n        '%s--%s%s%s'", strstr(option->help, "repeatable") ? "*" : "", option->name,
               option->value ? "=" : "", rest);
        if (option->id == OPTION_OUTPUT)
            printf(" \\\n        '-o+%s'", rest);
    }
    if (*command->operands)
        printf(" \\\n        '%s%s'", command->most_operands > 1 ? "*" : "1",
               zsh_value(arena, command->operands, true));
    puts("\n    ;;");
}

static void print_zsh(Arena *arena)
{
    puts("#compdef kfarm\n# Completes kfarm's command line in zsh. Save it as _kfarm in a folder of $fpath.\n"
         "local -a subcommands=(");
    for (const Command *const *command = commands; *command; command++)
        printf("    '%s:%s'\n", (*command)->name, zsh_escaped(arena, (*command)->summary, "\\"));
    puts(")\nif ((CURRENT == 2)) || [[ $words[2] == help ]]; then\n    _describe command subcommands\n    return\nfi\n"
         "shift words\n((CURRENT--))\ncase $words[1] in");
    for (const Command *const *command = commands; *command; command++)
        print_zsh_command(arena, *command);
    puts("esac");
}

static int print_completion(const Options *options, Error *err)
{
    const char *shell = options->operands.items[0];

    if (!text_equal(shell, "bash") && !text_equal(shell, "zsh")) {
        error_input(err, "there is completion for bash and zsh, not for '%s'", shell);
        return EXIT_WITH_ERROR;
    }
    (text_equal(shell, "bash") ? print_bash : print_zsh)(options->arena);
    return EXIT_FINE;
}

const Command command_completion = {
    .name = "completion",
    .operands = "bash|zsh",
    .summary = "Print the script that completes kfarm's command line in a shell.",
    .example = "kfarm completion bash > kfarm.bash",
    .options = "",
    .fewest_operands = 1,
    .most_operands = 1,
    .run = print_completion,
};
