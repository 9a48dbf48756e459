#include "workflows/init/conditions.h"

#include "common/base/text.h"
#include "compiler/toolchain/source_text.h"

#include <ctype.h>
#include <string.h>

enum { MOST_TESTS = 4096 };

typedef struct {
    const char *name, *value;
    bool is_equality;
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

/* Names, numbers and operators; parentheses are left out. */
static Strings split_condition(Arena *arena, const char *at)
{
    Strings words = {0};

    while (*(at += strspn(at, " \t\r()"))) {
        size_t length = source_is_name_part(*at) ? strlen(word_at(arena, at)) : MAX(strspn(at, "<>=!"), 1);
        VEC_PUSH(arena, words, arena_copy(arena, at, length));
        at += length;
    }
    return words;
}

static bool is_comparison(const char *word)
{
    return *word && strchr("<>=!", *word) && !text_equal(word, "!");
}

/* `sign` is 1 if the name stands on the left of the relation, and else -1. */
static Test compare_with(Arena *arena, const char *name, const char *relation, const char *other, long sign)
{
    long step = text_equal(relation, ">") ? sign : text_equal(relation, "<") ? -sign : text_equal(relation, "!=");

    if (text_equal(relation, "=="))
        return (Test){name, other, isdigit((unsigned char)*other)};
    return (Test){name,
                  isdigit((unsigned char)*other) ? arena_printf(arena, "%ld", (int)strtol(other, NULL, 0) + step) : "",
                  false};
}

static void add_tests(Arena *arena, Strings words, Directives *found)
{
    for (size_t i = 0; i < words.count && found->tests.count < MOST_TESTS; i++) {
        const char *name = words.items[i], *before = i ? words.items[i - 1] : "",
                   *after = i + 1 < words.count ? words.items[i + 1] : "";
        if (!isalpha((unsigned char)*name) || text_equal(name, "defined") || text_equal(before, "defined") ||
            strstr(name, "VERSION"))
            continue;
        Test test = is_comparison(after) && i + 2 < words.count
                        ? compare_with(arena, name, after, words.items[i + 2], 1)
                    : is_comparison(before) && i > 1 ? compare_with(arena, name, before, words.items[i - 2], -1)
                                                     : (Test){name, "1", false};
        if (source_is_name_part(*test.value))
            VEC_PUSH(arena, found->tests, test);
    }
}

/* What leads straight to an #error is no value to try. */
static bool is_refusal(const char *behind)
{
    behind += strspn(behind, " \t\r\n");
    return *behind == '#' && text_starts_with(behind + 1 + strspn(behind + 1, " \t"), "error");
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
        if ((text_equal(directive, "if") || text_equal(directive, "elif")) && !is_refusal(at + strlen(line)))
            add_tests(arena, split_condition(arena, rest), &found);
    }
    return found;
}

Strings conditions_names(Arena *arena, const char *code, Tests which)
{
    Directives found = read_directives(arena, code);
    Strings names = {0};

    VEC_FOR_EACH (test, found.tests)
        if ((test->is_equality || which == ALL_TESTS) && !strings_have(names, test->name) &&
            !strings_have(found.defined, test->name))
            VEC_PUSH(arena, names, test->name);
    return names;
}

Strings conditions_values(Arena *arena, const char *code, Tests which, const char *name)
{
    Directives found = read_directives(arena, code);
    Strings values = {0};

    VEC_FOR_EACH (test, found.tests)
        if ((test->is_equality || which == ALL_TESTS) && text_equal(test->name, name) &&
            !strings_have(values, test->value))
            VEC_PUSH(arena, values, test->value);
    return values;
}
