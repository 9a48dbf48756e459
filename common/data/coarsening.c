#include "common/data/coarsening.h"

#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *const letters[FACTOR_COUNT] = {"", "x", "y", "z", "w", "bx", "by", "bz", "m", "s"};

/* FACTOR_COUNT if the letters before the next digit name none. */
static Factor read_letters(const char **at)
{
    size_t length = strcspn(*at, "0123456789");
    Factor factor = 0;

    while (factor < FACTOR_COUNT &&
           (strlen(letters[factor]) != length || strncasecmp(*at, letters[factor], length) != 0))
        factor++;
    *at += length;
    return factor;
}

bool coarsening_parse(const char *word, Coarsening *coarsening)
{
    *coarsening = coarsening_decode(0);
    for (const char *at = word; *at;) {
        Factor factor = read_letters(&at);
        char *end;
        unsigned long by = strtoul(at, &end, 10);

        if (factor == FACTOR_COUNT || coarsening->by[factor] != 1 || by < 2 || by > MAX_FACTOR || by & (by - 1) ||
            (factor == FACTOR_ANY && *end))
            return false;
        coarsening->by[factor] = (unsigned)by;
        at = end;
    }
    return *word && coarsening_copies(*coarsening) <= MAX_COPIES &&
           (coarsening->by[FACTOR_MERGED] == 1 || coarsening->by[FACTOR_SPLIT] == 1);
}

const char *coarsening_name(Arena *arena, Coarsening coarsening)
{
    Text text = {0};

    for (Factor factor = 0; factor < FACTOR_COUNT; factor++)
        if (coarsening.by[factor] > 1)
            text_printf(&text, "%s%u", letters[factor], coarsening.by[factor]);
    return text_finish(&text, arena);
}

uint32_t coarsening_encode(Coarsening coarsening)
{
    uint32_t code = 0;

    for (Factor factor = 0; factor < FACTOR_COUNT; factor++)
        code |= (uint32_t)__builtin_ctz(coarsening.by[factor]) << FACTOR_BITS * factor;
    return code;
}

Coarsening coarsening_decode(uint32_t code)
{
    Coarsening coarsening;

    for (Factor factor = 0; factor < FACTOR_COUNT; factor++)
        coarsening.by[factor] = 1U << (code >> FACTOR_BITS * factor) % (1 << FACTOR_BITS);
    return coarsening;
}

uint64_t coarsening_copies(Coarsening coarsening)
{
    uint64_t copies = 1;

    for (Factor factor = 0; factor < FACTOR_MERGED; factor++)
        copies *= coarsening.by[factor];
    return copies;
}
