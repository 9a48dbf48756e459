#include "plan/suite/auto_flags.h"

#include "plan/suite/axes.h"

#include <string.h>

#define LEVEL_AXIS "ptxas level"
enum { MOST_SPELLINGS = 5, MOST_VALUES = 10 };

static const struct {
    const char *name, *prefix, *values[MOST_VALUES];
    const char *spellings[MOST_SPELLINGS]; /* by which a case's own flags make the setting */
} settings[] = {
    {CAP_AXIS, "--maxrregcount=", {"32", "40", "48", "64", "80", "96", "128", "168"}, {"maxrregcount"}},
    {LEVEL_AXIS, "-Xptxas -O", {"2", "1"}, {"ptxas -O", "ptxas=-O", "options=-O", ",-O", "opt-level"}},
    {LOAD_CACHE_AXIS, "-Xptxas -dlcm=", {"cg"}, {"lcm", "load-cache"}},
    {STORE_CACHE_AXIS, "-Xptxas -dscm=", {"cs"}, {"scm", "store-cache"}},
    {BOUNDS_AXIS, "-Xptxas ", {OVERRIDE_BOUNDS}, {OVERRIDE_BOUNDS}},
};

static bool is_for_bounds(size_t setting)
{
    return text_equal(settings[setting].name, BOUNDS_AXIS);
}

static bool mentions(const char *flags, const char *const *spellings)
{
    for (size_t i = 0; i < MOST_SPELLINGS && spellings[i]; i++)
        if (strstr(flags, spellings[i]))
            return true;
    return false;
}

static bool case_mentions(const Case *c, const char *const *spellings)
{
    VEC_FOR_EACH (axis, c->axes)
        VEC_FOR_EACH (choice, axis->choices)
            if (axis->kind == AXIS_FLAGS && mentions(choice->text, spellings))
                return true;
    return false;
}

/* Keeps the axes in the order of their kinds. */
static void insert_axis(Arena *arena, Case *c, Axis axis)
{
    size_t at = c->axes.count;

    if (c->axes.count == MAX_AXES)
        return;
    VEC_PUSH(arena, c->axes, axis);
    for (; at > 0 && c->axes.items[at - 1].kind > axis.kind; at--)
        c->axes.items[at] = c->axes.items[at - 1];
    c->axes.items[at] = axis;
}

/* A plan takes no other level, at which ptxas might fuse other floats, so a captured case should not spend trials on
 * one. */
static bool is_of_use(const Case *c, size_t setting)
{
    return !text_equal(settings[setting].name, LEVEL_AXIS) || !yaml_get(c->node, "captured");
}

void auto_flags_add(Arena *arena, Case *c, bool has_launch_bounds)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        Axis axis = {.kind = AXIS_FLAGS, .name = settings[i].name, .node = c->node};
        VEC_PUSH(arena, axis.choices, (Choice){.text = ""});
        for (const char *const *value = settings[i].values; *value; value++)
            VEC_PUSH(arena, axis.choices, (Choice){.text = arena_printf(arena, "%s%s", settings[i].prefix, *value)});
        if (is_of_use(c, i) && !case_mentions(c, settings[i].spellings) && (has_launch_bounds || !is_for_bounds(i)))
            insert_axis(arena, c, axis);
    }
}

static void add_mode(Arena *arena, Axis *axis, PassId pass, PassMode mode)
{
    if (!axis->choices.count || axis->choices.items[0].value.integer != mode)
        VEC_PUSH(arena, axis->choices, (Choice){pass_mode_name(arena, pass, mode), value_of_integer(mode)});
}

void auto_flags_add_pass(Arena *arena, Case *c, PassId pass, Strings words)
{
    Axis axis = {.kind = AXIS_PASS, .name = pass_names[pass], .node = c->node};
    PassMode mode;

    add_mode(arena, &axis, pass, pass_defaults().mode[pass]);
    VEC_FOR_EACH (word, words)
        if (pass_mode_parse(pass, *word, &mode))
            add_mode(arena, &axis, pass, mode);
    for (mode = PASS_ON; !words.count && mode <= PASS_OFF; mode++)
        add_mode(arena, &axis, pass, mode);
    if (!axes_find(c, axis.name))
        insert_axis(arena, c, axis);
}

Strings auto_flags_singly(Arena *arena, const char *flags, unsigned registers)
{
    Strings singles = {0};

    if (registers && !mentions(flags, settings[0].spellings))
        VEC_PUSH(arena, singles, arena_printf(arena, "%s%u", settings[0].prefix, registers));
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        for (const char *const *value = settings[i].values;
             *value && !is_for_bounds(i) && !mentions(flags, settings[i].spellings); value++)
            VEC_PUSH(arena, singles, arena_printf(arena, "%s%s", settings[i].prefix, *value));
    return singles;
}
