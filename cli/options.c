#include "cli/options.h"

#include "common/base/suggest.h"
#include "common/base/text.h"
#include "common/base/words.h"
#include "common/net/url.h"

#include <getopt.h>
#include <math.h>
#include <string.h>

enum { FIRST_LONG_CODE = 256 };

static const OptionInfo known[OPTION_COUNT] = {
#define X(id, name, value, help) {OPTION_##id, name, value, help},
    OPTIONS(X)
#undef X
};

static bool is_accepted(const char *accepted, OptionId id)
{
    size_t length = strlen(known[id].name);

    for (const char *at = accepted; (at = strstr(at, known[id].name)); at++)
        if ((at == accepted || at[-1] == ' ') && strchr(" ", at[length]))
            return true;
    return false;
}

OptionInfos options_listed(Arena *arena, const char *accepted)
{
    OptionInfos listed = {0};

    for (OptionId id = 0; id < OPTION_COUNT; id++)
        if (is_accepted(accepted, id) && known[id].help)
            VEC_PUSH(arena, listed, known[id]);
    return listed;
}

static bool unknown_option(Arena *arena, const char *accepted, const char *command, const char *word, Error *err)
{
    OptionInfos listed = options_listed(arena, accepted);
    Strings names = {0};

    VEC_FOR_EACH (option, listed)
        VEC_PUSH(arena, names, arena_printf(arena, "--%s", option->name));
    word = arena_copy(arena, word, strcspn(word, "="));
    if (strings_have(names, word))
        return error_input(err, "%s takes no value", word);
    return error_input(err, "`kfarm %s` has no option '%s'%s", command, word, suggest(word, names).text);
}

/* It is stored with a run, so it has no password. */
static const char *command_line(Arena *arena, int argc, char **argv)
{
    Strings words = {.items = (const char **)argv, .count = (size_t)argc};

    return url_command_without_passwords(arena, arena_printf(arena, "kfarm %s", words_join(arena, words)));
}

bool options_parse(Arena *arena, const char *accepted, int argc, char **argv, Options *options, Error *err)
{
    struct option table[OPTION_COUNT + 2] = {{"help", no_argument, NULL, 'h'}};
    size_t count = 1;

    *options = (Options){.arena = arena};
    options->command_line = command_line(arena, argc, argv);
    for (OptionId id = 0; id < OPTION_COUNT; id++)
        if (is_accepted(accepted, id))
            table[count++] = (struct option){known[id].name, known[id].value != NULL, NULL, FIRST_LONG_CODE + (int)id};
    for (int code;
         (code = getopt_long(argc, argv, is_accepted(accepted, OPTION_OUTPUT) ? ":ho:" : ":h", table, NULL)) != -1;) {
        if (code == ':')
            return error_input(err, "%s needs a value", argv[optind - 1]);
        if (code == '?')
            return unknown_option(
                arena, accepted, argv[0],
                optopt && optopt < FIRST_LONG_CODE ? arena_printf(arena, "-%c", optopt) : argv[optind - 1], err);
        if (code == 'h')
            options->wants_help = true;
        else
            VEC_PUSH(arena, options->values[code == 'o' ? OPTION_OUTPUT : code - FIRST_LONG_CODE],
                     optarg ? optarg : "");
    }
    for (int i = optind; i < argc; i++)
        VEC_PUSH(arena, options->operands, argv[i]);
    return true;
}

const char *option_text(const Options *options, OptionId id)
{
    const Strings *values = &options->values[id];

    return values->count ? values->items[values->count - 1] : NULL;
}

bool option_error(const Options *options, OptionId id, const char *problem, Error *err)
{
    return options->origins[id] ? yaml_error(err, options->origins[id], "this key %s", problem)
                                : error_input(err, "--%s %s", known[id].name, problem);
}

bool option_number(const Options *options, OptionId id, double low, double high, double *value, Error *err)
{
    const char *text = option_text(options, id);
    char *end;

    if (!text)
        return true;
    *value = strtod(text, &end);
    return (*text && !*end && *value >= low && *value <= high) ||
           option_error(options, id,
                        arena_printf(options->arena, "takes a number from %.15g to %.15g, not '%s'", low, high, text),
                        err);
}

bool option_count(const Options *options, OptionId id, unsigned low, unsigned high, unsigned *value, Error *err)
{
    double number = *value;

    if (!option_number(options, id, low, high, &number, err))
        return false;
    *value = (unsigned)number;
    return number == floor(number) || option_error(options, id, "takes a whole number", err);
}

bool option_choice(const Options *options, OptionId id, const char *const *choices, unsigned *index, Error *err)
{
    const char *text = option_text(options, id);

    for (unsigned i = 0; text && choices[i]; i++) {
        if (strcasecmp(text, choices[i]) == 0) {
            *index = i;
            return true;
        }
    }
    return !text ||
           option_error(options, id,
                        arena_printf(options->arena, "does not take '%s'%s", text, suggest_from(text, choices).text),
                        err);
}

bool option_seconds(const Options *options, OptionId id, double *seconds, Error *err)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"ms", 1e-3}, {"min", 60}, {"sec", 1}, {"s", 1}, {"m", 60}, {"h", 3600}, {"", 1}};
    const char *text = option_text(options, id), *at = text;

    if (!text)
        return true;
    *seconds = 0;
    for (char *end; *at; at += strspn(at, " ")) {
        double amount = strtod(at, &end);
        size_t unit = 0;
        if (end == at || amount < 0)
            break;
        end += strspn(end, " ");
        while (strncasecmp(end, units[unit].name, strlen(units[unit].name)) != 0)
            unit++;
        *seconds += amount * units[unit].seconds;
        at = end + strlen(units[unit].name);
    }
    return (!*at && *seconds > 0 && isfinite(*seconds)) ||
           option_error(options, id,
                        arena_printf(options->arena, "takes a duration such as 90s, 10m or 1h30m, not '%s'", text),
                        err);
}
