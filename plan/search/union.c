#include "plan/search/union.h"

Level axis_level(const Axis *axis, const char *text)
{
    for (size_t i = 0; text && i < axis->choices.count; i++)
        if (text_equal(axis->choices.items[i].text, text))
            return (Level)i;
    return ANY_LEVEL;
}

size_t union_own_axis(const Member *member, size_t place)
{
    size_t axis = 0;

    while (axis < member->c->axes.count && member->joined[axis] != place)
        axis++;
    return axis;
}

const Choice *union_choice(const Union *joined, const Member *member, size_t axis, const Level *levels)
{
    const Axis *own = &member->c->axes.items[axis];
    Level level = levels[member->joined[axis]];

    if (joined->has_rivals)
        level = axis_level(own, joined->axes.items[member->joined[axis]].choices.items[level].text);
    return level == ANY_LEVEL ? NULL : &own->choices.items[level];
}

/* Axes of flags share a name, so each goes to the first such place that the member has not used. */
static void join_axis(Arena *arena, Union *joined, Member *member, size_t axis)
{
    const Axis *own = &member->c->axes.items[axis];
    size_t place = 1;

    while (place < joined->axes.count &&
           (joined->axes.items[place].kind != own->kind || !text_equal(joined->axes.items[place].name, own->name) ||
            union_own_axis(member, place) < axis))
        place++;
    if (place == joined->axes.count)
        VEC_PUSH(arena, joined->axes, (Axis){.kind = own->kind, .name = own->name, .node = own->node});
    member->joined[axis] = place;
    VEC_FOR_EACH (choice, own->choices)
        if (axis_level(&joined->axes.items[place], choice->text) == ANY_LEVEL)
            VEC_PUSH(arena, joined->axes.items[place].choices, *choice);
}

bool union_make(Arena *arena, Case *c, Union *joined, Error *err)
{
    Rivals rivals = case_rivals(c);
    Axis choice_of_rival = {.kind = AXIS_VAR, .name = "variant", .node = c->node};

    *joined = (Union){.has_rivals = c->rivals.count != 0};
    VEC_FOR_EACH (rival, rivals) {
        if (rival->is_left_out)
            continue;
        VEC_PUSH(arena, joined->members, (Member){.c = rival});
        VEC_PUSH(arena, choice_of_rival.choices, (Choice){rival->rival, {.kind = VALUE_TEXT, .text = rival->rival}});
    }
    if (joined->has_rivals)
        VEC_PUSH(arena, joined->axes, choice_of_rival);
    VEC_FOR_EACH (member, joined->members) {
        for (size_t axis = 0; axis < member->c->axes.count; axis++) {
            member->joined[axis] = axis;
            if (joined->has_rivals)
                join_axis(arena, joined, member, axis);
            else
                VEC_PUSH(arena, joined->axes, c->axes.items[axis]);
        }
    }
    return joined->axes.count <= MAX_AXES ||
           yaml_error(err, c->node,
                      "the variants of '%s' have more than %d axes in all; search each with --set variant=NAME",
                      c->name, MAX_AXES);
}
