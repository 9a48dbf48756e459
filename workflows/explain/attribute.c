#include "workflows/explain/attribute.h"

#include "workflows/explain/line_match.h"

#include <math.h>

/* Work on a busy part also delays what queues behind it, so it may cost this many times its own time. */
#define QUEUEING 2.0

/* A line's other instructions are put down to its new fp64, atomics or local arrays if those are this share of them. */
#define ESCORTED_SHARE 0.15

/* A line that does what it did, to within the first share, mostly suffers from what another line now does. */
#define SAME_WORK 0.02
#define BYSTANDER_WEIGHT 0.05

/* Starting blocks is a cause only where it takes this share of the time. */
#define NEARLY_ALL 0.8

/* Fewer warps than this share of the old ones are a lower occupancy. */
#define FEWER_WARPS 0.95

/* Lines that are the same in both versions, or one stretch of edited ones. */
typedef struct {
    Tally fast[ACTIVITY_COUNT], slow[ACTIVITY_COUNT];
    SourceLine fast_line;
    VEC(const Entry *) slow_entries;
} Spot;

typedef VEC(Spot) Spots;

/* Microseconds, by kind. */
typedef struct {
    double us[CAUSE_COUNT];
} Split;

/* How much a microsecond on each part counts. */
typedef struct {
    double of[PART_COUNT];
} Weights;

/* Whose fault it is that an activity does more, that it does so untidily, and with idle lanes. */
static const struct {
    CauseKind more, untidy, idle;
} faults[ACTIVITY_COUNT] = {
    [ACTIVITY_COMPUTE] = {CAUSE_INSTRUCTIONS, CAUSE_INSTRUCTIONS, CAUSE_DIVERGENCE},
    [ACTIVITY_FP64] = {CAUSE_FP64, CAUSE_FP64, CAUSE_DIVERGENCE},
    [ACTIVITY_SHARED] = {CAUSE_INSTRUCTIONS, CAUSE_CONFLICTS, CAUSE_DIVERGENCE},
    [ACTIVITY_GLOBAL_NEAR] = {CAUSE_INSTRUCTIONS, CAUSE_UNCOALESCED, CAUSE_DIVERGENCE},
    [ACTIVITY_GLOBAL_FAR] = {CAUSE_TRAFFIC, CAUSE_UNCOALESCED, CAUSE_DIVERGENCE},
    [ACTIVITY_LOCAL] = {CAUSE_LOCAL, CAUSE_LOCAL, CAUSE_LOCAL},
    [ACTIVITY_SPILL] = {CAUSE_SPILLS, CAUSE_SPILLS, CAUSE_SPILLS},
    [ACTIVITY_ATOMIC] = {CAUSE_ATOMICS, CAUSE_ATOMICS, CAUSE_ATOMICS},
    [ACTIVITY_BARRIER] = {CAUSE_BARRIERS, CAUSE_BARRIERS, CAUSE_BARRIERS},
};

/* `crowding` scales the times of the parts that each multiprocessor has for itself. */
static void add_tallies(Tally *sums, const Tally *tallies, double crowding)
{
    for (Activity a = 0; a < ACTIVITY_COUNT; a++) {
        for (Part part = 0; part < PART_COUNT; part++)
            sums[a].us[part] += tallies[a].us[part] * (part <= PART_L2 ? crowding : 1);
        sums[a].done += tallies[a].done;
        sums[a].tidy += tallies[a].tidy;
        sums[a].needed += tallies[a].needed;
    }
}

/* The file with this one's path or, for a kernel's own source that was renamed, the other kernel's. */
static const StoredSource *counterpart_of(const StoredSource *source, const Specimen *own, const Specimen *other)
{
    const char *path = text_equal(source->path, own->result.source) ? other->result.source : source->path;

    VEC_FOR_EACH (candidate, other->sources)
        if (text_equal(candidate->path, path))
            return candidate;
    return NULL;
}

/* Finds spots by the file and the number that line_match gave. Spot 0 has all that has no line. */
typedef struct {
    Arena *arena;
    const Ledger *fast, *slow;
    unsigned **places[2]; /* by source of the fast and of the slow specimen, and then by line; NULL until matched */
    json_t *index;
    Spots spots;
} Matcher;

static size_t source_index(const Ledger *ledger, const StoredSource *source)
{
    return (size_t)(source - ledger->specimen->sources.items);
}

static void match_sources(Matcher *matcher, const StoredSource *fast, const StoredSource *slow)
{
    Strings none = {0}, before = fast ? fast->lines : none, after = slow ? slow->lines : none;
    unsigned *old = ARENA_ARRAY(matcher->arena, unsigned, before.count);
    unsigned *new = ARENA_ARRAY(matcher->arena, unsigned, after.count);

    line_match(matcher->arena, before, after, old, new);
    if (fast)
        matcher->places[0][source_index(matcher->fast, fast)] = old;
    if (slow)
        matcher->places[1][source_index(matcher->slow, slow)] = new;
}

static Spot *spot_of(Matcher *matcher, SourceLine at, bool is_slow)
{
    const Ledger *own = is_slow ? matcher->slow : matcher->fast, *other = is_slow ? matcher->fast : matcher->slow;

    if (!at.line)
        return matcher->spots.items;
    const StoredSource *twin = other ? counterpart_of(at.source, own->specimen, other->specimen) : NULL;
    const StoredSource *fast = is_slow ? twin : at.source, *slow = is_slow ? at.source : twin;
    unsigned **places = &matcher->places[is_slow][source_index(own, at.source)];
    if (!*places)
        match_sources(matcher, fast, slow);
    const char *key = arena_printf(matcher->arena, "%p %u", (const void *)(slow ?: fast), (*places)[at.line - 1]);
    if (!json_object_get(matcher->index, key)) {
        json_set_int(matcher->index, key, (int64_t)matcher->spots.count);
        VEC_PUSH(matcher->arena, matcher->spots, (Spot){0});
    }
    return &matcher->spots.items[json_get_int(matcher->index, key)];
}

static Spots match_spots(Arena *arena, const Ledger *fast, const Ledger *slow)
{
    Matcher matcher = {arena,
                       fast,
                       slow,
                       {ARENA_ARRAY(arena, unsigned *, fast ? fast->specimen->sources.count : 0),
                        ARENA_ARRAY(arena, unsigned *, slow->specimen->sources.count)},
                       .index = json_object()};

    VEC_PUSH(arena, matcher.spots, (Spot){0});
    for (size_t i = 0; fast && i < fast->entries.count; i++) {
        Spot *spot = spot_of(&matcher, fast->entries.items[i].at, false);
        /* Work that is spread over fewer multiprocessors is not more work. */
        add_tallies(spot->fast, fast->entries.items[i].tallies, fast->evenness / slow->evenness);
        spot->fast_line = spot->fast_line.line ? spot->fast_line : fast->entries.items[i].at;
    }
    VEC_FOR_EACH (entry, slow->entries) {
        Spot *spot = spot_of(&matcher, entry->at, true);
        add_tallies(spot->slow, entry->tallies, 1);
        VEC_PUSH(arena, spot->slow_entries, entry);
    }
    json_decref(matcher.index);
    return matcher.spots;
}

static double cost_of(const Tally *tally, const Weights *weights)
{
    double us = 0;

    for (Part part = 0; part < PART_COUNT; part++)
        us += weights->of[part] * tally->us[part];
    return us;
}

static double busy_us_of(const Ledger *ledger, const Weights *weights, double crowding)
{
    Tally totals[ACTIVITY_COUNT] = {0};
    double us = 0;

    VEC_FOR_EACH (entry, ledger->entries)
        add_tallies(totals, entry->tallies, crowding);
    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++)
        us += cost_of(&totals[activity], weights);
    return us;
}

/* A part that is half as busy as the launch is long counts a quarter: most of its work hides behind other work. */
static Weights weigh_parts(const Ledger *ledger)
{
    Weights weights = {0};

    for (Part part = 0; part < PART_WAIT; part++) {
        Weights alone = {0};
        alone.of[part] = 1;
        double busy_us = busy_us_of(ledger, &alone, 1);
        weights.of[part] = pow(fmin(busy_us / fmax(ledger->time_us - ledger->launch_us, 1e-9), 1), 2);
    }
    return weights;
}

static double ratio_or_one(double a, double b)
{
    return b > 0 ? a / b : 1;
}

/* Double precision, an atomic or a local array brings conversions, branches and address arithmetic with it. Gives
 * CAUSE_COUNT if none of them is new here. */
static CauseKind find_leader(const Tally *fast, const Tally *slow)
{
    static const Activity leaders[] = {ACTIVITY_FP64, ACTIVITY_ATOMIC, ACTIVITY_LOCAL};
    double more = slow[ACTIVITY_COMPUTE].done - fast[ACTIVITY_COMPUTE].done;

    for (size_t i = 0; i < COUNT_OF(leaders); i++)
        if (slow[leaders[i]].needed > 2 * fast[leaders[i]].needed &&
            slow[leaders[i]].done - fast[leaders[i]].done > ESCORTED_SHARE * more)
            return faults[leaders[i]].more;
    return CAUSE_COUNT;
}

/* Waste counts as far as it exceeds the rate at which the place wasted before. The rest is more work. */
static Split split_activity(const Tally *fasts, const Tally *slows, Activity activity, const Weights *weights)
{
    bool is_gone = !slows[activity].done;
    const Tally none = {0}, *from = is_gone ? &none : &fasts[activity], *to = &(is_gone ? fasts : slows)[activity];
    double untidiness = ratio_or_one(from->done, from->tidy), idleness = ratio_or_one(from->tidy, from->needed);
    double each_us = (is_gone ? -1 : 1) * cost_of(to, weights) / fmax(to->done, 1e-9);
    double untidy_us = each_us * (to->done - to->tidy * untidiness);
    double idle_us = each_us * (to->tidy - to->needed * idleness) * untidiness;
    double more_us = cost_of(&slows[activity], weights) - cost_of(&fasts[activity], weights) - untidy_us - idle_us;
    double growth_us = each_us * (to->needed - from->needed) * idleness * untidiness;
    CauseKind leader = activity <= ACTIVITY_FP64 ? find_leader(fasts, slows) : CAUSE_COUNT;
    CauseKind more = leader < CAUSE_COUNT ? leader : faults[activity].more;
    Split split = {0};

    /* Scattered accesses also cost more each. */
    if (untidy_us > 0 && more_us > growth_us) {
        untidy_us += more_us - growth_us;
        more_us = growth_us;
    }
    /* The same instructions wait longer at a barrier or for a result because of something else. */
    if (weights->of[PART_WAIT] && activity == ACTIVITY_GLOBAL_FAR)
        split.us[CAUSE_LATENCY] = more_us - growth_us;
    if (weights->of[PART_WAIT] && more != CAUSE_ATOMICS)
        more_us = growth_us;
    split.us[more] += more_us;
    split.us[faults[activity].untidy] += untidy_us;
    split.us[leader < CAUSE_COUNT ? leader : faults[activity].idle] += idle_us;
    return split;
}

static double sum_of(const Split *split)
{
    double us = 0;

    for (CauseKind kind = 0; kind < CAUSE_COUNT; kind++)
        us += split->us[kind];
    return us;
}

static void add_scaled(Split *sum, const Split *split, double factor)
{
    for (CauseKind kind = 0; kind < CAUSE_COUNT; kind++)
        sum->us[kind] += factor * split->us[kind];
}

static Split losses_of(Split split)
{
    for (CauseKind kind = 0; kind < CAUSE_COUNT; kind++)
        split.us[kind] = fmax(split.us[kind], 0);
    return split;
}

/* Work that only moved, between lines or between kinds, cancels: no activity gives more than it lost in all. */
static Split split_launch(Spots spots, const Weights *weights)
{
    Split whole = {0};

    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
        Split sum = {0};
        VEC_FOR_EACH (spot, spots) {
            Split split = split_activity(spot->fast, spot->slow, activity, weights);
            add_scaled(&sum, &split, 1);
        }
        Split losses = losses_of(sum);
        if (sum_of(&sum) > 0)
            add_scaled(&whole, &losses, sum_of(&sum) / sum_of(&losses));
    }
    return whole;
}

/* How the two passes, over busy parts and over waits, were scaled to the time that they explain. */
typedef struct {
    Weights weights[2];
    double factors[2];
} Scales;

static Split split_lines(const Tally *fast, const Tally *slow, const Scales *scales)
{
    Split sum = {0};

    for (size_t pass = 0; pass < COUNT_OF(scales->factors); pass++) {
        for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
            /* An array's traffic falls on whichever line touches it first, so its line is the one with most accesses.
             */
            const Weights by_count = {.of[PART_ISSUE] = 1};
            Split split =
                split_activity(fast, slow, activity, activity == ACTIVITY_LOCAL ? &by_count : &scales->weights[pass]);
            add_scaled(&sum, &split, scales->factors[pass]);
        }
    }
    return losses_of(sum);
}

static bool does_the_same(const Spot *spot)
{
    for (Activity a = 0; a < ACTIVITY_COUNT; a++)
        if (fabs(spot->slow[a].done - spot->fast[a].done) > SAME_WORK * spot->slow[a].done)
            return false;
    return true;
}

/* Within a stretch of edited lines, each takes the part that it has of the stretch's cost. */
static void locate(Arena *arena, Spots spots, const Scales *scales, Attribution *attribution)
{
    const Tally none[ACTIVITY_COUNT] = {0};
    Split most = {0}, total = {0};

    VEC_FOR_EACH (spot, spots) {
        Split whole = split_lines(spot->fast, spot->slow, scales), loss = {0}, all = {0};
        add_scaled(&loss, &whole, does_the_same(spot) ? BYSTANDER_WEIGHT : 1);
        Split *own = ARENA_ARRAY(arena, Split, spot->slow_entries.count);
        for (size_t i = 0; i < spot->slow_entries.count; i++) {
            own[i] = split_lines(none, spot->slow_entries.items[i]->tallies, scales);
            add_scaled(&all, &own[i], 1);
        }
        add_scaled(&total, &loss, 1);
        for (size_t i = 0; i < spot->slow_entries.count; i++) {
            for (CauseKind kind = 0; kind < CAUSE_COUNT; kind++) {
                double us = loss.us[kind] * ratio_or_one(own[i].us[kind], all.us[kind]);
                if (us <= most.us[kind])
                    continue;
                most.us[kind] = us;
                attribution->losses[kind].at = spot->slow_entries.items[i]->at;
                attribution->losses[kind].counterpart = spot->fast_line;
            }
        }
    }
    for (CauseKind kind = 0; kind < CAUSE_COUNT; kind++)
        attribution->losses[kind].is_spread = most.us[kind] < total.us[kind] / 2;
}

double attribute_strain_us(const Ledger *before, const Ledger *after)
{
    Weights weights = weigh_parts(after);

    return busy_us_of(after, &weights, 1) - busy_us_of(before, &weights, before->evenness / after->evenness);
}

/* Fewer warps hide less latency. At worst the time grows as they shrink. */
static double most_lost_to_occupancy(const Ledger *fast, const Ledger *slow)
{
    double kept = slow->figures[CAUSE_OCCUPANCY] / (fast ? fast->figures[CAUSE_OCCUPANCY] : 1);

    return kept < FEWER_WARPS ? (slow->time_us - slow->launch_us) * (1 - kept) : 0;
}

bool attribute_is_newly_serialised(const Ledger *fast, const Ledger *slow)
{
    return slow->figures[CAUSE_SERIALISED] > 0 && !(fast && fast->figures[CAUSE_SERIALISED] > 0);
}

static double take(double *rest_us, double wanted_us)
{
    double taken_us = fmax(fmin(*rest_us, wanted_us), 0);

    *rest_us -= taken_us;
    return taken_us;
}

Attribution attribute(Arena *arena, const Ledger *fast, const Ledger *slow, double extra_us)
{
    Spots spots = match_spots(arena, fast, slow);
    Scales scales = {{weigh_parts(slow), {.of[PART_WAIT] = 1}}, {0}};
    bool is_serialised = attribute_is_newly_serialised(fast, slow);

    /* The gaps between serialised products keep the tensor cores from other work, but are no instructions. */
    if (is_serialised && fast)
        scales.weights[0].of[PART_TENSOR] = 0;
    Split busy = split_launch(spots, &scales.weights[0]), waits = split_launch(spots, &scales.weights[1]), whole = {0};
    double occupancy_us = most_lost_to_occupancy(fast, slow), busy_us = sum_of(&busy), rest_us = extra_us;
    double unmodelled_us = fmax(extra_us - (slow->time_us - (fast ? fast->time_us : 0)), 0);
    Attribution attribution = {0};

    whole.us[CAUSE_LAUNCHES] = take(&rest_us, slow->launch_us - (fast ? fast->launch_us : 0));
    double taken_us = take(&rest_us, busy_us);
    whole.us[CAUSE_SERIALISED] = is_serialised ? take(&rest_us, rest_us) : 0;
    whole.us[CAUSE_OCCUPANCY] = take(&rest_us, occupancy_us);
    /* What remains is explained only as far as the model foresees it. */
    rest_us -= unmodelled_us;
    if (slow->starting_us > NEARLY_ALL * (slow->time_us - slow->launch_us))
        whole.us[CAUSE_BLOCKS] = take(&rest_us, slow->starting_us - (fast ? fast->starting_us : 0));
    taken_us += fast ? take(&rest_us, (QUEUEING - 1) * busy_us) : 0;
    scales.factors[1] = sum_of(&waits) > 0 ? take(&rest_us, sum_of(&waits)) / sum_of(&waits) : 0;
    /* A whole launch also takes time to fill and to drain its parts. */
    taken_us += fast ? 0 : take(&rest_us, rest_us);
    scales.factors[0] = busy_us > 0 ? taken_us / busy_us : 0;
    add_scaled(&whole, &busy, scales.factors[0]);
    add_scaled(&whole, &waits, scales.factors[1]);
    locate(arena, spots, &scales, &attribution);
    for (CauseKind kind = 0; kind < CAUSE_COUNT; kind++)
        attribution.losses[kind].us = whole.us[kind];
    return attribution;
}
