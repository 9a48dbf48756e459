#include "workflows/init/conditions.h"

#include "common/base/text.h"
#include "compiler/toolchain/source_text.h"

#include <ctype.h>
#include <string.h>

enum { MOST_TESTS = 4096 };

typedef struct {
    const char *name, *value;
} Test;

typedef struct {
    VEC(Test) tests;
    Strings defined;
} Directives;

static const char *word_at(Arena *arena, const char *at)
{
    size_t length = 0;

    while (source_is_name_part(at[length]))
        length++;
    return arena_copy(arena, at, length);
}

/* `at` is at the ==, which may have the name on either side. */
static void add_test(Arena *arena, const char *line, const char *at, Directives *found)
{
    const char *before = at;

    while (before > line && strchr(" \t)", before[-1]))
        before--;
    while (before > line && source_is_name_part(before[-1]))
        before--;
    const char *left = word_at(arena, before), *right = word_at(arena, at + 2 + strspn(at + 2, " \t("));
    Test test = isdigit((unsigned char)*left) ? (Test){right, left} : (Test){left, right};
    if (isalpha((unsigned char)*test.name) && isdigit((unsigned char)*test.value) && found->tests.count < MOST_TESTS)
        VEC_PUSH(arena, found->tests, test);
}

static Directives read_directives(Arena *arena, const char *code)
{
    Directives found = {0};

    for (const char *at = code; *(at += strspn(at, " \t\r\n")); at += strcspn(at, "\n")) {
        if (*at != '#')
            continue;
        at += 1 + strspn(at + 1, " \t");
        const char *line = arena_copy(arena, at, strcspn(at, "\n")), *directive = word_at(arena, line);
        const char *rest = line + strlen(directive);
        if (text_equal(directive, "define"))
            VEC_PUSH(arena, found.defined, word_at(arena, rest + strspn(rest, " \t")));
        for (; (text_equal(directive, "if") || text_equal(directive, "elif")) && (rest = strstr(rest, "==")); rest += 2)
            add_test(arena, line, rest, &found);
    }
    return found;
}

Strings conditions_names(Arena *arena, const char *code)
{
    Directives found = read_directives(arena, code);
    Strings names = {0};

    VEC_FOR_EACH (test, found.tests)
        if (!strings_have(names, test->name) && !strings_have(found.defined, test->name))
            VEC_PUSH(arena, names, test->name);
    return names;
}

Strings conditions_values(Arena *arena, const char *code, const char *name)
{
    Directives found = read_directives(arena, code);
    Strings values = {0};

    VEC_FOR_EACH (test, found.tests)
        if (text_equal(test->name, name) && !strings_have(values, test->value))
            VEC_PUSH(arena, values, test->value);
    return values;
}
