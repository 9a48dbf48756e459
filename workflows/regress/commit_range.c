#include "workflows/regress/commit_range.h"

#include "common/base/json.h"

#include <assert.h>
#include <string.h>

/* Commits that do not build come in stretches, so the next try keeps this part of the suspects away from one. That
 * costs a twentieth of what a try tells. */
enum { AVOIDED_PART = 8 };

static Commit *add_commit(CommitRange *range, json_t *places, const char *id, bool is_in_range)
{
    Commit *commit = ARENA_NEW(range->arena, Commit);

    *commit = (Commit){.id = id, .index = range->commits.count, .is_in_range = is_in_range};
    json_set_int(places, id, (int64_t)commit->index);
    VEC_PUSH(range->arena, range->commits, commit);
    return commit;
}

static Commit *find_or_add(CommitRange *range, json_t *places, const char *id)
{
    size_t index = json_object_get(places, id) ? (size_t)json_get_int(places, id) : SIZE_MAX;

    return index < range->commits.count ? range->commits.items[index] : add_commit(range, places, id, false);
}

CommitRange commit_range_read(Arena *arena, const char *listing, const char *good)
{
    CommitRange range = {.arena = arena};
    json_t *places = json_object();
    VEC(char *) parents = {0};

    for (char *rest = arena_strdup(arena, listing), *line; (line = strsep(&rest, "\n")) && *line;) {
        add_commit(&range, places, strsep(&line, " "), true);
        VEC_PUSH(arena, parents, line);
    }
    for (size_t i = 0; i < parents.count; i++)
        for (char *id; (id = strsep(&parents.items[i], " "));)
            VEC_PUSH(arena, range.commits.items[i]->parents, find_or_add(&range, places, id));
    range.good = find_or_add(&range, places, good);
    range.bad = range.commits.items[0];
    range.good->follows_good = true;
    for (size_t i = range.commits.count; i-- > 0;)
        VEC_FOR_EACH (parent, range.commits.items[i]->parents)
            range.commits.items[i]->follows_good |= (*parent)->follows_good;
    range.good->side = SIDE_GOOD;
    range.bad->side = SIDE_BAD;
    json_decref(places);
    return range;
}

/* The figure was mended between that commit and the good end, so a branch that lacks the mending tells nothing. */
static void leave_old_branches(CommitRange *range)
{
    range->bad = range->commits.items[0];
    VEC_FOR_EACH (each, range->commits) {
        Commit *commit = *each;
        if (!commit->follows_good && commit->index && commit->side != SIDE_GOOD)
            commit->side = SIDE_FOREIGN;
        else if (commit->side == SIDE_BAD)
            range->bad = commit;
    }
}

void commit_range_mark(CommitRange *range, Commit *commit, CommitSide side)
{
    commit->side = side;
    if (side == SIDE_BAD && commit->is_in_range)
        range->bad = commit;
    else if (side == SIDE_BAD)
        leave_old_branches(range);
}

/* By index: the bad commit and its past, without the past of a good one. A good commit that comes after the bad one
 * clears nothing: the change was taken back in between. The caller frees it. */
static bool *find_suspects(const CommitRange *range)
{
    size_t count = range->commits.count;
    bool *is_suspect = memory_new(count, 1), *is_later = memory_new(count, 1), *is_cleared = memory_new(count, 1);

    is_suspect[range->bad->index] = is_later[range->bad->index] = true;
    for (size_t i = count; i-- > 0;)
        VEC_FOR_EACH (parent, range->commits.items[i]->parents)
            is_later[i] |= is_later[(*parent)->index];
    for (size_t i = 0; i < count; i++) {
        const Commit *commit = range->commits.items[i];
        is_cleared[i] |= commit->side == SIDE_GOOD && !is_later[i];
        VEC_FOR_EACH (parent, commit->parents) {
            is_suspect[(*parent)->index] |= is_suspect[i];
            is_cleared[(*parent)->index] |= is_cleared[i];
        }
        is_suspect[i] &= !is_cleared[i] && commit->is_in_range && commit->side != SIDE_FOREIGN;
    }
    free(is_later);
    free(is_cleared);
    return is_suspect;
}

Commits commit_range_suspects(const CommitRange *range)
{
    bool *is_suspect = find_suspects(range);
    Commits suspects = {0};

    VEC_FOR_EACH (commit, range->commits)
        if (is_suspect[(*commit)->index])
            VEC_PUSH(range->arena, suspects, *commit);
    free(is_suspect);
    return suspects;
}

/* A weight is 0 for a commit that is no suspect. */
static size_t count_past(const CommitRange *range, const Commit *merge, const size_t *weights)
{
    bool *is_reached = memory_new(range->commits.count, 1);
    size_t count = 0;

    is_reached[merge->index] = true;
    for (size_t i = merge->index; i < range->commits.count; i++) {
        if (!is_reached[i] || (i > merge->index && !weights[i]))
            continue;
        count++;
        VEC_FOR_EACH (parent, range->commits.items[i]->parents)
            is_reached[(*parent)->index] = true;
    }
    free(is_reached);
    return count;
}

/* By index: how many suspects are left if this one is bad. The caller frees it. */
static size_t *weigh(const CommitRange *range, Commits suspects)
{
    size_t *weights = memory_new(range->commits.count, sizeof *weights);

    for (size_t i = suspects.count; i-- > 0;) {
        const Commit *commit = suspects.items[i];
        size_t sum = 0, suspect_parents = 0;
        VEC_FOR_EACH (parent, commit->parents) {
            sum += weights[(*parent)->index];
            suspect_parents += weights[(*parent)->index] > 0;
        }
        weights[commit->index] = suspect_parents > 1 ? count_past(range, commit, weights) : sum + 1;
    }
    return weights;
}

static size_t distance(size_t a, size_t b)
{
    return a > b ? a - b : b - a;
}

static Commit *choose(const CommitRange *range, Commits suspects)
{
    size_t *weights = weigh(range, suspects), count = suspects.count, best_score = 0;
    Commits untold = {0};
    Commit *best = NULL;

    /* The shunned ones have a better sign to go by than their distance. */
    VEC_FOR_EACH (commit, suspects)
        if ((*commit)->side == SIDE_UNTOLD && !(*commit)->is_shunned)
            VEC_PUSH(range->arena, untold, *commit);
    VEC_FOR_EACH (commit, suspects) {
        size_t weight = weights[(*commit)->index];
        bool is_near = false;
        VEC_FOR_EACH (other, untold)
            is_near |= distance(weight, weights[(*other)->index]) < count / AVOIDED_PART;
        size_t rank = (*commit)->is_shunned ? 1 : is_near ? 2 : 3, score = rank * count + MIN(weight, count - weight);
        if ((*commit)->side == SIDE_UNTRIED && score > best_score) {
            best = *commit;
            best_score = score;
        }
    }
    free(weights);
    return best;
}

/* A merge is held against the side that the good end is on. NULL for a commit without a parent. */
static Commit *parent_of(const Commit *commit)
{
    VEC_FOR_EACH (parent, commit->parents)
        if ((*parent)->follows_good)
            return *parent;
    return commit->parents.count ? commit->parents.items[0] : NULL;
}

Commit *commit_range_next(const CommitRange *range)
{
    Commits suspects = commit_range_suspects(range);

    assert(suspects.count);
    Commit *parent = parent_of(suspects.items[suspects.count - 1]);
    return choose(range, suspects) ?: parent && parent->side == SIDE_UNTRIED ? parent : NULL;
}

const Commit *commit_range_last_good(const CommitRange *range)
{
    const Commit *commit = range->bad;

    while (commit && commit->side != SIDE_GOOD)
        commit = parent_of(commit);
    return commit ?: range->good;
}
