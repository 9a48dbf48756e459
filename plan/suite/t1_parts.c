#include "plan/suite/t1_parts.h"

#include "common/base/text.h"

#include <ctype.h>
#include <string.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

void t1_put(T1 *t1, Yaml *map, const char *key, const Yaml *value)
{
    if (value)
        yaml_put(t1->arena, map, yaml_new(t1->arena, value, YAML_SCALAR, key), value);
}

void t1_put_text(T1 *t1, Yaml *map, const char *key, const char *text)
{
    t1_put(t1, map, key, yaml_new(t1->arena, map, YAML_SCALAR, text));
}

const char *t1_text(const Yaml *map, const char *key)
{
    return yaml_get(map, key) ? yaml_get(map, key)->text : "";
}

const Yaml *t1_require(T1 *t1, const Yaml *map, const char *key)
{
    if (!yaml_get(map, key))
        yaml_error(t1->err, map, "this T1 entry lacks '%s'", key);
    return yaml_get(map, key);
}

/* Whether the two differ at most in letter case, blanks and punctuation. */
static bool is_spelling_of(const char *key, const char *name)
{
    for (; *key; key++)
        if (isalnum((unsigned char)*key) && tolower((unsigned char)*key) != tolower((unsigned char)*name++))
            return false;
    return !*name;
}

bool t1_check_map(T1 *t1, const Yaml *node, const char *const *known)
{
    if (node->kind != YAML_MAP)
        return yaml_error(t1->err, node, "T1 has an object here, with keys such as \"%s\"", known[0]);
    VEC_FOR_EACH (key, node->keys)
        for (const char *const *name = known; *name; name++)
            if (is_spelling_of((*key)->text, *name) && !text_equal((*key)->text, *name))
                return yaml_error(t1->err, *key, "T1 spells '%s' as '%s'", (*key)->text, *name);
    return true;
}

static const char *list_text(T1 *t1, YamlList items)
{
    Strings texts = {0};

    VEC_FOR_EACH (item, items)
        VEC_PUSH(t1->arena, texts, (*item)->text);
    return arena_printf(t1->arena, "[%s]", strings_join(t1->arena, texts, ", "));
}

/* What stands for the word at `at`, which has `*length` characters and may grow; NULL if it stays. */
static const char *translate_word(T1 *t1, const char *at, size_t *length)
{
    const char *word = arena_copy(t1->arena, at, *length), *rest = at + *length;

    if (*word == '^')
        return " xor ";
    if (*word == '{' || *word == '}') /* a set serves as a list does */
        return *word == '{' ? "[" : "]";
    if (*rest == '.' && (text_equal(word, "math") || text_equal(word, "np") || text_equal(word, "numpy"))) {
        ++*length;
        return "";
    }
    if (text_equal(word, "ProblemSize") && t1->problem_size.count)
        return arena_printf(t1->arena, "%s%s", list_text(t1, t1->problem_size), *rest == '[' ? "" : "[0]");
    if (*rest != '(' || (!text_equal(word, "max") && !text_equal(word, "min")))
        return NULL;
    /* In Kernel Tuner's sizes, max(PARAM) is the largest of all the param's values. */
    size_t inner = strcspn(rest + 1, ")");
    const char *name = rest + 1 + strspn(rest + 1, " ");
    size_t name_length = strspn(name, NAME_CHARACTERS);
    const Yaml *values = yaml_get(t1->params, arena_copy(t1->arena, name, name_length));
    if (!values || name[name_length + strspn(name + name_length, " ")] != ')')
        return NULL;
    *length += inner + 2;
    return arena_printf(t1->arena, "%s(%s)", word, list_text(t1, values->items));
}

const char *t1_expression(T1 *t1, const char *python)
{
    Text text = {0};

    for (const char *at = python; *at;) {
        const char *quote_end = strchr("\"'", *at) ? strchr(at + 1, *at) : NULL;
        size_t length = quote_end ? (size_t)(quote_end - at) + 1 : MAX(strspn(at, NAME_CHARACTERS), 1);
        const char *replacement = translate_word(t1, at, &length);
        text_add_bytes(&text, replacement ? replacement : at, replacement ? strlen(replacement) : length);
        at += length;
    }
    return text_finish(&text, t1->arena);
}

const Yaml *t1_expression_at(T1 *t1, const Yaml *node)
{
    return node && node->kind == YAML_SCALAR ? yaml_new(t1->arena, node, YAML_SCALAR, t1_expression(t1, node->text))
                                             : node;
}

const char *t1_replace_word(T1 *t1, const char *text, const char *name, const char *replacement)
{
    Text replaced = {0};

    for (size_t length; *text; text += length) {
        length = MAX(strspn(text, NAME_CHARACTERS), 1);
        bool is_name = length == strlen(name) && text_starts_with(text, name);
        text_add_bytes(&replaced, is_name ? replacement : text, is_name ? strlen(replacement) : length);
    }
    return text_finish(&replaced, t1->arena);
}
