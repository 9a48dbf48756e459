#include "common/data/passes.h"

#include "common/base/memory.h"
#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define X(number, id, run, name, ...) [number] = (name),
const char *const pass_names[PASS_COUNT + 1] = {PASSES(X)};
#undef X

#define X(number, id, run, name, usual, ...) [number] = {__VA_ARGS__},
static const char *const own_words[PASS_COUNT][PASS_FIRST_FACTORS - PASS_FIRST_WORD + 1] = {PASSES(X)};
#undef X

/* The first three rows are the proper names, in the order of PassMode. */
static const struct {
    const char *word;
    PassMode mode;
} words[] = {
    {"auto", PASS_AUTO}, {"on", PASS_ON},  {"off", PASS_OFF}, {"true", PASS_ON},
    {"false", PASS_OFF}, {"yes", PASS_ON}, {"no", PASS_OFF},
};

static const char *const withheld_openings[WITHHOLD_KINDS] = {"no-value-", "no-alignment-", "no-distinctness-"};

PassModes pass_defaults(void)
{
#define X(number, id, run, name, usual, ...) [number] = (usual),
    return (PassModes){{PASSES(X)}};
#undef X
}

bool pass_specialises(PassId pass)
{
    return pass_defaults().mode[pass] == PASS_OFF || pass == PASS_FORWARD_GLOBAL || pass == PASS_PEEL_EDGES;
}

bool pass_can_list(PassId pass)
{
    return text_equal(own_words[pass][0], PASS_LIST_WORD);
}

PassModes passes_in_effect(PassModes modes)
{
    bool is_wanted = false;

    for (PassId pass = 0; pass < PASS_COUNT; pass++)
        is_wanted |=
            pass_specialises(pass) && modes.mode[pass] != PASS_OFF && modes.mode[pass] != pass_defaults().mode[pass];
    if (is_wanted && modes.mode[PASS_SPECIALIZE] == PASS_OFF)
        modes.mode[PASS_SPECIALIZE] = PASS_ON;
    return modes;
}

bool pass_parse(const char *name, PassId *pass)
{
    for (PassId id = 0; id < PASS_COUNT; id++) {
        if (strcasecmp(name, pass_names[id]) == 0) {
            *pass = id;
            return true;
        }
    }
    return false;
}

static bool parse_withheld(const char *word, PassMode *mode)
{
    enum { MOST_DIGITS = 4 };

    for (WithheldKind kind = 0; kind < WITHHOLD_KINDS; kind++) {
        size_t length = strlen(withheld_openings[kind]);
        const char *number = strncasecmp(word, withheld_openings[kind], length) == 0 ? word + length : "";
        size_t digits = strspn(number, "0123456789");

        if (digits && digits <= MOST_DIGITS && !number[digits]) {
            *mode = withheld_encode((Withheld){kind, (unsigned)strtoul(number, NULL, 10)});
            return true;
        }
    }
    return false;
}

bool pass_mode_parse(PassId pass, const char *word, PassMode *mode)
{
    Coarsening factors;

    if (pass == PASS_COARSEN && coarsening_parse(word, &factors)) {
        *mode = PASS_FIRST_FACTORS + coarsening_encode(factors);
        return true;
    }
    if (pass == PASS_SPECIALIZE && parse_withheld(word, mode))
        return true;
    for (unsigned i = 0; own_words[pass][i]; i++) {
        if (strcasecmp(word, own_words[pass][i]) == 0) {
            *mode = PASS_FIRST_WORD + i;
            return true;
        }
    }
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(word, words[i].word) == 0) {
            *mode = words[i].mode;
            return true;
        }
    }
    return false;
}

const char *pass_mode_name(Arena *arena, PassId pass, PassMode mode)
{
    if (mode >= PASS_FIRST_FACTORS && pass == PASS_SPECIALIZE)
        return arena_printf(arena, "%s%u", withheld_openings[withheld_decode(mode).kind],
                            withheld_decode(mode).argument);
    if (mode >= PASS_FIRST_FACTORS)
        return coarsening_name(arena, coarsening_decode(mode - PASS_FIRST_FACTORS));

    const char *word = mode < PASS_FIRST_WORD ? words[mode].word : own_words[pass][mode - PASS_FIRST_WORD];

    return word ? word : words[PASS_ON].word;
}

const char *pass_list_modes(Arena *arena, PassId pass)
{
    Text text = {0};

    if (pass == PASS_COARSEN)
        text_printf(&text, "factors such as 4, x4m4 or x2y4 (powers of two up to %d, and %d threads' work in all), ",
                    MAX_FACTOR, MAX_COPIES);
    for (WithheldKind kind = 0; pass == PASS_SPECIALIZE && kind < WITHHOLD_KINDS; kind++)
        text_printf(&text, "%sN, ", withheld_openings[kind]);
    for (const char *const *word = own_words[pass]; *word; word++)
        text_printf(&text, "%s, ", *word);
    text_add(&text, "on, off or auto");
    return text_finish(&text, arena);
}
