#include "common/data/passes.h"

#include "common/base/memory.h"

#include <strings.h>

#define X(number, id, run, name, ...) [number] = (name),
const char *const pass_names[PASS_COUNT + 1] = {PASSES(X)};
#undef X

/* The first three rows are the proper names, in the order of PassMode. */
static const struct {
    const char *word;
    PassMode mode;
} words[] = {
    {"auto", PASS_AUTO}, {"on", PASS_ON},  {"off", PASS_OFF}, {"true", PASS_ON},
    {"false", PASS_OFF}, {"yes", PASS_ON}, {"no", PASS_OFF},
};

PassModes pass_defaults(void)
{
#define X(number, id, run, name, usual, ...) [number] = (usual),
    return (PassModes){{PASSES(X)}};
#undef X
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

bool pass_mode_parse(const char *word, PassMode *mode)
{
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(word, words[i].word) == 0) {
            *mode = words[i].mode;
            return true;
        }
    }
    return false;
}

const char *pass_mode_name(PassMode mode)
{
    return words[mode].word;
}
