/* Pairing goes in rounds, from the surest to the loosest. Each gives the entries and results that are still free a key,
 * and pairs those that are alone under theirs. */
#include "results/judge/pairing.h"

#include "common/data/variant.h"
#include "results/judge/provenance.h"

#include <string.h>

typedef enum { OLD, NEW, SIDES } Side;

typedef struct Item {
    const Result *result; /* of an entry, its last */
    struct Item *partner;
    bool is_ambiguous;
    bool is_candidate; /* for the round at hand */
} Item;

typedef VEC(Item *) Items;

/* The items that share a key. */
typedef struct {
    Items sides[SIDES];
} Group;

typedef VEC(Group) Groups;
typedef const char *KeyOf(Arena *arena, const Result *result);

static const char *by_toolchain(Arena *arena, const Result *result)
{
    return RESULT_KEY(arena, result, VARIANT_FIELDS, RESULT_TOOLCHAIN);
}

static const char *by_toolchain_hash(Arena *arena, const Result *result)
{
    return result->toolchain_hash ? RESULT_KEY(arena, result, VARIANT_FIELDS, RESULT_TOOLCHAIN_HASH) : NULL;
}

static const char *by_variant(Arena *arena, const Result *result)
{
    return RESULT_KEY(arena, result, VARIANT_FIELDS);
}

static const char *by_case(Arena *arena, const Result *result)
{
    return RESULT_KEY(arena, result, RESULT_SUITE, RESULT_CASE, RESULT_ARCH);
}

static const char *by_kernel(Arena *arena, const Result *result)
{
    return RESULT_KEY(arena, result, RESULT_SUITE, RESULT_CASE, RESULT_ARCH, RESULT_BACKEND, RESULT_RIVAL);
}

static const char *by_all_but_flags(Arena *arena, const Result *result)
{
    return RESULT_KEY(arena, result, RESULT_SUITE, RESULT_CASE, RESULT_ARCH, RESULT_BACKEND, RESULT_RIVAL,
                      RESULT_PARAMS, RESULT_PASSES, RESULT_TOOLCHAIN);
}

/* Without template arguments or parameters. */
static const char *with_stem(Arena *arena, const char *key, const char *name)
{
    return arena_printf(arena, "%s\n%.*s", key, (int)strcspn(name, "<("), name);
}

static const char *by_case_stem(Arena *arena, const Result *result)
{
    return with_stem(arena, RESULT_KEY(arena, result, RESULT_SUITE, RESULT_ARCH, RESULT_BACKEND),
                     result->case_name ?: "");
}

static const char *by_source(Arena *arena, const Result *result)
{
    return result->source && result->entry
               ? with_stem(arena, RESULT_KEY(arena, result, RESULT_SOURCE, RESULT_ARCH, RESULT_BACKEND), result->entry)
               : NULL;
}

static const char *by_entry(Arena *arena, const Result *result)
{
    return result->entry
               ? with_stem(arena, RESULT_KEY(arena, result, RESULT_SUITE, RESULT_ARCH, RESULT_BACKEND), result->entry)
               : NULL;
}

static const char *by_names(Arena *arena, const Result *result)
{
    return RESULT_KEY(arena, result, RESULT_CASE, RESULT_ENTRY, RESULT_ARCH, RESULT_BACKEND);
}

/* The result of a file that does not compile follows no kernel. */
static const char *by_file(Arena *arena, const Result *result)
{
    return result->source && !text_equal(result->entry, EVERY_KERNEL)
               ? RESULT_KEY(arena, result, RESULT_SUITE, RESULT_SOURCE, RESULT_ARCH, RESULT_BACKEND)
               : NULL;
}

static const char *by_file_and_code(Arena *arena, const Result *result)
{
    const char *file = by_file(arena, result);

    return file && result->code_hash ? arena_printf(arena, "%s\n%s", file, result->code_hash) : NULL;
}

/* `places` is {key: index in `groups`}. */
static void add_to_group(Arena *arena, Groups *groups, json_t *places, const char *key, Side side, Item *item)
{
    const json_t *known = json_object_get(places, key);
    size_t place = known ? (size_t)json_integer_value(known) : groups->count;

    if (place >= groups->count) {
        json_object_set_new_nocheck(places, key, json_integer((json_int_t)place));
        VEC_PUSH(arena, *groups, (Group){0});
    }
    VEC_PUSH(arena, groups->items[place].sides[side], item);
}

static Groups group_by(Arena *arena, const Group *all, KeyOf *key_of)
{
    json_t *places = json_object();
    Groups groups = {0};

    for (Side side = 0; side < SIDES; side++) {
        VEC_FOR_EACH (item, all->sides[side]) {
            const char *key = key_of(arena, (*item)->result);
            if (key)
                add_to_group(arena, &groups, places, key, side, *item);
        }
    }
    json_decref(places);
    return groups;
}

static Group free_candidates(Arena *arena, const Group *group)
{
    Group left = {0};

    for (Side side = 0; side < SIDES; side++)
        VEC_FOR_EACH (item, group->sides[side])
            if (!(*item)->partner && !(*item)->is_ambiguous && (*item)->is_candidate)
                VEC_PUSH(arena, left.sides[side], *item);
    return left;
}

static bool has_both_sides(Group group)
{
    return group.sides[OLD].count && group.sides[NEW].count;
}

static void pair_in_order(Group group)
{
    for (size_t i = 0; i < MIN(group.sides[OLD].count, group.sides[NEW].count); i++) {
        group.sides[OLD].items[i]->partner = group.sides[NEW].items[i];
        group.sides[NEW].items[i]->partner = group.sides[OLD].items[i];
    }
}

/* An entry that was seen later than all others counts as alone. */
static void pair_if_alone(Group group)
{
    Item *newest = NULL;
    bool is_tied = false;

    VEC_FOR_EACH (item, group.sides[OLD]) {
        if (newest && (*item)->result->run < newest->result->run)
            continue;
        is_tied = newest && (*item)->result->run == newest->result->run;
        newest = *item;
    }
    if (newest && !is_tied && group.sides[NEW].count == 1)
        pair_in_order((Group){{{&newest, 1, 1}, group.sides[NEW]}});
}

/* An entry that was absent when its group last ran had left by then, and is nobody's predecessor now. */
static void choose_current(Arena *arena, const Group *all, KeyOf *key_of)
{
    Groups groups = group_by(arena, &(Group){.sides[OLD] = all->sides[OLD]}, key_of);

    VEC_FOR_EACH (group, groups) {
        int64_t newest = 0;
        VEC_FOR_EACH (item, group->sides[OLD])
            newest = MAX(newest, (*item)->result->run);
        VEC_FOR_EACH (item, group->sides[OLD])
            (*item)->is_candidate = (*item)->result->run == newest;
    }
}

/* The last run may have had only some of the toolchains. */
static void choose_every_toolchain(Arena *arena, const Group *all)
{
    Groups groups = group_by(arena, &(Group){.sides[OLD] = all->sides[OLD]}, by_variant);

    VEC_FOR_EACH (group, groups) {
        bool is_current = false;
        VEC_FOR_EACH (item, group->sides[OLD])
            is_current |= (*item)->is_candidate;
        VEC_FOR_EACH (item, group->sides[OLD])
            (*item)->is_candidate = is_current;
    }
}

/* A group in which some variant goes on has only lost or gained others. */
static void keep_orphans(Arena *arena, const Group *all, KeyOf *key_of)
{
    Groups groups = group_by(arena, all, key_of);

    VEC_FOR_EACH (group, groups) {
        bool goes_on = false;
        for (Side side = 0; side < SIDES; side++)
            VEC_FOR_EACH (item, group->sides[side])
                goes_on |= (*item)->partner || (*item)->is_ambiguous;
        for (Side side = 0; goes_on && side < SIDES; side++)
            VEC_FOR_EACH (item, group->sides[side])
                (*item)->is_candidate = false;
    }
}

/* What sets a variant apart, as {trait: true}. */
static json_t *traits_of(Arena *arena, const Result *result, bool with_toolchain)
{
    static const ResultField maps[] = {RESULT_PARAMS, RESULT_PASSES},
                             texts[] = {RESULT_SUITE, RESULT_CASE,    RESULT_RIVAL,
                                        RESULT_ENTRY, RESULT_BACKEND, RESULT_TOOLCHAIN};
    json_t *traits = json_object(), *value;
    char *flags = arena_strdup(arena, result->flags ?: "");
    const char *name;

    for (size_t i = 0; i < COUNT_OF(maps); i++) {
        json_t *map = result_get(result, maps[i]);
        json_object_foreach (map, name, value)
            json_set_bool(traits, arena_printf(arena, "%s=%.16s", name, json_hash(value).hex), true);
        json_decref(map);
    }
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i] != RESULT_TOOLCHAIN || with_toolchain)
            json_set_bool(traits, arena_printf(arena, "%zu:%s", i, RESULT_KEY(arena, result, texts[i])), true);
    while (flags)
        json_set_bool(traits, strsep(&flags, " "), true);
    json_object_del(traits, "");
    return traits;
}

/* A trait that only one side has is what the edit added or took away, so the key is made of the others. */
static Groups group_by_traits(Arena *arena, Group group, bool with_toolchain)
{
    json_t *known[SIDES] = {json_object(), json_object()}, *traits[SIDES] = {json_array(), json_array()};
    json_t *places = json_object(), *value;
    Groups groups = {0};
    const char *trait;
    void *unused;

    for (Side side = 0; side < SIDES; side++) {
        VEC_FOR_EACH (item, group.sides[side]) {
            json_t *own = traits_of(arena, (*item)->result, with_toolchain);
            json_object_update(known[side], own);
            json_array_append_new(traits[side], own);
        }
    }
    for (Side side = 0; side < SIDES; side++) {
        JSON_FOR_EACH (own, traits[side]) {
            json_object_foreach_safe (own, unused, trait, value)
                if (!json_object_get(known[!side], trait))
                    json_object_del(own, trait);
            add_to_group(arena, &groups, places, json_hash(own).hex, side, group.sides[side].items[own_index]);
        }
    }
    for (Side side = 0; side < SIDES; side++) {
        json_decref(known[side]);
        json_decref(traits[side]);
    }
    json_decref(places);
    return groups;
}

static void pair_with_predecessors(Arena *arena, const Group *all, KeyOf *key_of)
{
    Group candidates = free_candidates(arena, all);
    Groups families = group_by(arena, &candidates, key_of);

    VEC_FOR_EACH (family, families) {
        Group left = *family;
        for (int with_toolchain = 1; with_toolchain >= 0 && has_both_sides(left); with_toolchain--) {
            Groups alike = group_by_traits(arena, left, with_toolchain);
            VEC_FOR_EACH (group, alike)
                pair_if_alone(*group);
            left = free_candidates(arena, family);
        }
        for (Side side = 0; has_both_sides(left) && side < SIDES; side++)
            VEC_FOR_EACH (item, left.sides[side])
                (*item)->is_ambiguous = true;
    }
}

static void pair_the_lone(Arena *arena, const Group *all, KeyOf *key_of)
{
    Group candidates = free_candidates(arena, all);
    Groups groups = group_by(arena, &candidates, key_of);

    VEC_FOR_EACH (group, groups)
        pair_if_alone(*group);
}

static void pair_all(Arena *arena, const Group *all, Narrowing narrowing, bool is_night)
{
    Groups same = group_by(arena, all, by_toolchain);

    VEC_FOR_EACH (group, same)
        pair_in_order(*group);
    if (!has_both_sides(free_candidates(arena, all)))
        return;
    /* The same variant under a toolchain that has another name. */
    pair_the_lone(arena, all, by_toolchain_hash);
    choose_current(arena, all, by_variant);
    pair_the_lone(arena, all, by_variant);
    choose_current(arena, all, by_kernel);
    choose_every_toolchain(arena, all);
    for (Side side = 0; side < SIDES; side++)
        VEC_FOR_EACH (item, all->sides[side])
            (*item)->is_candidate &= !result_is_excluded((*item)->result);
    pair_the_lone(arena, all, by_all_but_flags);
    keep_orphans(arena, all, by_kernel);
    pair_with_predecessors(arena, all, by_kernel);
    keep_orphans(arena, all, by_case);
    if (!narrowing.backends)
        pair_with_predecessors(arena, all, by_case);
    pair_with_predecessors(arena, all, by_case_stem);
    pair_with_predecessors(arena, all, by_source);
    pair_with_predecessors(arena, all, by_entry);
    /* With another name and another kernel, a case may just be another case, unless both runs had all that there are.
     */
    if (!is_night || narrowing.cases)
        return;
    pair_with_predecessors(arena, all, by_names);
    keep_orphans(arena, all, by_file);
    pair_the_lone(arena, all, by_file_and_code);
    pair_with_predecessors(arena, all, by_file);
}

Pairs pairing_find(Arena *arena, Standings standings, Results results, Narrowing narrowing, bool is_night)
{
    Arena *scratch = arena_new();
    Item *old = ARENA_ARRAY(scratch, Item, standings.count), *new = ARENA_ARRAY(scratch, Item, results.count);
    size_t most = standings.count + results.count;
    Pairs pairs = {ARENA_ARRAY(arena, Pair, most), 0, most};
    Group all = {0};

    for (size_t i = 0; i < standings.count; i++) {
        old[i] = (Item){.result = standings.items[i].last, .is_candidate = true};
        VEC_PUSH(scratch, all.sides[OLD], &old[i]);
    }
    for (size_t i = 0; i < results.count; i++) {
        new[i] = (Item){.result = &results.items[i], .is_candidate = true};
        VEC_PUSH(scratch, all.sides[NEW], &new[i]);
    }
    pair_all(scratch, &all, narrowing, is_night);
    for (size_t i = 0; i < results.count; i++) {
        Item *partner = new[i].partner;
        bool shares_past = partner && narrowing.cases && !results_agree(partner->result, new[i].result, RESULT_CASE);
        pairs.items[pairs.count++] = (Pair){.past = partner ? &standings.items[partner - old] : NULL,
                                            .new = &results.items[i],
                                            .is_ambiguous = new[i].is_ambiguous,
                                            .shares_past = shares_past};
        if (shares_past)
            partner->partner = NULL;
    }
    for (size_t i = 0; i < standings.count; i++)
        if (!old[i].partner)
            pairs.items[pairs.count++] = (Pair){.past = &standings.items[i]};
    arena_free(scratch);
    return pairs;
}
