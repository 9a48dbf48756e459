#include "workflows/import/merge.h"

#include "common/base/text.h"
#include "workflows/import/origin.h"

#include <math.h>
#include <string.h>

typedef VEC(Sighting) List;

static int compare_symbols(const Sighting *a, const Sighting *b)
{
    int order = strcmp(a->symbol, b->symbol);

    return order ? order : strcmp(a->arch, b->arch);
}

static int by_symbol(const void *first, const void *second)
{
    const Sighting *a = first, *b = second;
    int order = compare_symbols(a, b);

    order = order ? order : (int)a->seen_in - (int)b->seen_in;
    return order ? order : (a->order > b->order) - (a->order < b->order);
}

/* An older log tells a kernel's own frame, and a binary the stack with all that the kernel calls. */
static bool figures_agree(const Sighting *a, const Sighting *b)
{
    bool log_and_binary = (a->seen_in == SEEN_IN_LOG) != (b->seen_in == SEEN_IN_LOG);

    for (size_t i = 0; i < FIGURE_COUNT; i++)
        if (fabs(a->figures[i] - b->figures[i]) > 0 && !(log_and_binary && i == FIGURE_STACK))
            return false;
    return log_and_binary || (!a->doubt && !b->doubt);
}

static bool may_share_origin(const Sighting *a, const Sighting *b)
{
    const Origin *first = &a->origin, *second = &b->origin;

    if (a->seen_in != b->seen_in)
        return !first->path || !second->path || origin_same_stem(first->path, second->path);
    if ((a->file == b->file && a->private != b->private) || (a->stage != b->stage && a->seen_in == SEEN_IN_LOG))
        return false;
    /* Two targets may compile one source under different flags, while two programs only link it. */
    return (!first->path || !second->path || text_equal(first->path, second->path)) &&
           (a->seen_in == SEEN_IN_PROGRAM || !first->path || text_equal(first->label, second->label));
}

/* The sightings of its symbol are those of `merged` from `first` on. */
static void add(List *merged, size_t first, const Sighting *new)
{
    for (size_t i = first; i < merged->count; i++) {
        Sighting *old = &merged->items[i];
        if (!figures_agree(old, new) || !may_share_origin(old, new))
            continue;
        for (size_t f = 0; !new->doubt &&f < FIGURE_COUNT; f++)
            if (isnan(old->figures[f]) && f != FIGURE_STACK)
                old->figures[f] = new->figures[f];
        old->origin = old->origin.path || !new->origin.path ? old->origin : new->origin;
        if (new->has_notes && !old->has_notes) {
            old->has_notes = true;
            old->losses = new->losses;
        }
        /* A binary gives a figure for the stack of a recursion too. */
        if (new->has_notes && !new->doubt && isnan(new->figures[FIGURE_STACK]) &&
            !isnan(new->figures[FIGURE_SPILL_STORES]))
            old->figures[FIGURE_STACK] = NAN;
        old->warning = old->warning ? old->warning : new->warning;
        old->stack_doubt = old->stack_doubt ? old->stack_doubt : new->stack_doubt;
        old->spill_doubt = old->spill_doubt ? old->spill_doubt : new->spill_doubt;
        old->version = old->version ? old->version : new->version;
        return;
    }
    VEC_PUSH(NULL, *merged, *new);
}

static bool awaits_link(const Sighting *sighting)
{
    return sighting->stage == STAGE_UNLINKED || sighting->stage == STAGE_UNCERTAIN;
}

/* A function that spills has a frame, so a kernel whose stack did not grow in the link calls none. */
static void link_spills(const Sightings *sightings, Sighting *whole)
{
    const Frame *own = whole->unlinked;

    if (whole->figures[FIGURE_STACK] <= own->stack_bytes) {
        whole->figures[FIGURE_SPILL_STORES] = own->spill_stores;
        whole->figures[FIGURE_SPILL_LOADS] = own->spill_loads;
        whole->spill_doubt = NULL;
    } else if (json_object_size(sightings->spillers) > whole->spillers_counted && !whole->spill_doubt) {
        whole->figures[FIGURE_SPILL_STORES] = whole->figures[FIGURE_SPILL_LOADS] = NAN;
        whole->spill_doubt = "it may call a function of another source that spills, so its spills are null";
    }
}

/* The compile tells the source and the spills, and the link all else. */
static Sighting after_link(const Sightings *sightings, const Sighting *compiled, const Sighting *linked)
{
    Sighting whole = *compiled;

    whole.stage = STAGE_LINKED;
    whole.doubt = linked->doubt ? linked->doubt : isnan(whole.figures[FIGURE_SPILL_STORES]) ? whole.doubt : NULL;
    whole.figures[FIGURE_REGISTERS] = linked->figures[FIGURE_REGISTERS];
    whole.figures[FIGURE_SHARED] = linked->figures[FIGURE_SHARED];
    whole.figures[FIGURE_STACK] = linked->figures[FIGURE_STACK];
    whole.figures[FIGURE_CODE] = linked->figures[FIGURE_CODE];
    whole.stack_doubt = linked->stack_doubt;
    if (whole.unlinked)
        link_spills(sightings, &whole);
    return whole;
}

static void merge_symbol(const Sightings *sightings, List *merged, const Sighting *group, size_t count)
{
    size_t first = merged->count;
    bool was_compiled = false;
    List links = {0};

    for (size_t i = 0; i < count; i++) {
        was_compiled |= awaits_link(&group[i]);
        if (group[i].stage == STAGE_LINKED)
            add(&links, 0, &group[i]);
    }
    for (size_t i = 0; i < count; i++) {
        if (!awaits_link(&group[i]) || !links.count) {
            if (group[i].stage != STAGE_LINKED || !was_compiled)
                add(merged, first, &group[i]);
            continue;
        }
        VEC_FOR_EACH (link, links) {
            Sighting whole = after_link(sightings, &group[i], link);
            add(merged, first, &whole);
        }
    }
    VEC_FREE(links);
}

Sighting *merge_sightings(const Sightings *sightings, size_t *count)
{
    size_t total = sightings->all.count;
    Sighting *sorted = memory_new(total, sizeof *sorted);
    List merged = {0};

    for (size_t i = 0; i < total; i++) {
        sorted[i] = sightings->all.items[i];
        sorted[i].order = i;
    }
    qsort(sorted, total, sizeof *sorted, by_symbol);
    for (size_t first = 0, end = 0; first < total; first = end) {
        while (end < total && compare_symbols(&sorted[first], &sorted[end]) == 0)
            end++;
        merge_symbol(sightings, &merged, sorted + first, end - first);
    }
    free(sorted);
    *count = merged.count;
    return merged.items;
}
