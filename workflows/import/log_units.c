/* ptxas prints a function behind each kernel that calls it. Under -G and -rdc it prints each once, anywhere, and the
 * log does not say who calls it; nor does a log in which compiles are interleaved. Spills that may be a kernel's are
 * then unknown. */
#include "workflows/import/log_units.h"

#include "common/base/json.h"
#include "common/base/log.h"

#include <math.h>
#include <string.h>

enum { MOST_WARNING_BYTES = 2000, MOST_INTERLEAVED = 256 };
enum { NEARBY_UNITS = 4 }; /* how far the lines of one compile are taken to stray among those of others */

typedef struct {
    Sighting *sighting;
    CallTree tree; /* its callees are the functions that follow it */
} Kernel;

/* The lines of one source for one architecture. */
typedef struct {
    Arena *arena;
    const char *path;
    VEC(Kernel) kernels;
    CallTree all;      /* its callees are all the functions that are no kernel */
    Strings spillers;  /* those of them that spill */
    bool is_scattered; /* functions do not follow their callers */
    bool is_mixed;     /* with the lines of another compile */
    bool is_whole;     /* a function spills into its caller's frame, as it can only in a whole program */
    bool has_function, has_spills, has_cumulative;
} Unit;

static Frame frame_of(const double *figures)
{
    return (Frame){figures[FIGURE_STACK], figures[FIGURE_SPILL_STORES], figures[FIGURE_SPILL_LOADS]};
}

static Kernel *last_kernel(const Unit *unit)
{
    return unit->kernels.count ? &unit->kernels.items[unit->kernels.count - 1] : NULL;
}

/* Among the last few, which is as far as interleaving reaches. */
static bool is_kernel(const Unit *unit, const char *symbol)
{
    for (size_t i = unit->kernels.count; i > 0 && i + MOST_INTERLEAVED > unit->kernels.count; i--)
        if (text_equal(unit->kernels.items[i - 1].sighting->symbol, symbol))
            return true;
    return false;
}

static bool is_of_figures(LineKind kind)
{
    return kind == LINE_ENTRY || kind == LINE_FUNCTION || kind == LINE_FRAME || kind == LINE_USED;
}

static void take_frame(Unit *unit, const LogLine *line, const char *function, bool is_kernels)
{
    Frame frame = frame_of(line->figures);

    unit->has_spills |= frame.spill_stores > 0;
    if (last_kernel(unit) && is_kernels)
        last_kernel(unit)->tree.own = frame;
    if (is_kernels)
        return;
    VEC_PUSH(unit->arena, unit->all.callees, frame);
    if (function && frame.spill_stores > 0)
        VEC_PUSH(unit->arena, unit->spillers, function);
    unit->is_whole |= frame.spill_stores > 0 && frame.stack_bytes == 0 && !unit->is_mixed;
    if (last_kernel(unit))
        VEC_PUSH(unit->arena, last_kernel(unit)->tree.callees, frame);
    else
        unit->is_scattered = true;
}

/* A regular unit is (FUNCTION FRAME)* (ENTRY FUNCTION FRAME USED (FUNCTION FRAME)*)*. */
static void read_unit(Unit *unit, const LogLine *lines, size_t first, size_t end, Sighting **next, const Sighting *last)
{
    LineKind previous = LINE_USED;
    const char *function = NULL;
    bool in_kernel = false;

    for (const LogLine *line = lines + first; line < lines + end; line++) {
        if (!is_of_figures(line->kind))
            continue;
        while (*next < last && (*next)->line < (size_t)(line - lines))
            ++*next;
        if (line->kind == LINE_ENTRY && *next < last)
            VEC_PUSH(unit->arena, unit->kernels, (Kernel){*next, {.own = {NAN, NAN, NAN}, .cumulative_bytes = NAN}});
        unit->is_mixed |= line->kind == LINE_ENTRY ? in_kernel || previous == LINE_FUNCTION
                          : line->kind == LINE_FUNCTION
                              ? previous == LINE_FUNCTION || (in_kernel && previous != LINE_ENTRY)
                          : line->kind == LINE_FRAME ? previous != LINE_FUNCTION
                                                     : !in_kernel;
        unit->has_function |= line->kind == LINE_FUNCTION && !is_kernel(unit, line->symbol);
        function = line->kind == LINE_FUNCTION ? line->symbol : function;
        if (line->kind == LINE_FRAME)
            take_frame(unit, line, function, in_kernel);
        if (line->kind == LINE_USED && last_kernel(unit))
            last_kernel(unit)->tree.cumulative_bytes = line->figures[FIGURE_STACK];
        unit->has_cumulative |= line->kind == LINE_USED && !isnan(line->figures[FIGURE_STACK]);
        in_kernel = line->kind == LINE_ENTRY || (in_kernel && line->kind != LINE_USED);
        previous = line->kind;
    }
}

static double room_for_callees(const CallTree *tree)
{
    return fmax(tree->cumulative_bytes - tree->own.stack_bytes, 0);
}

static double sum_of_frames(const CallTree *tree)
{
    double bytes = 0;

    VEC_FOR_EACH (callee, tree->callees)
        bytes += callee->stack_bytes;
    return bytes;
}

static bool callees_spill(const CallTree *tree)
{
    VEC_FOR_EACH (callee, tree->callees)
        if (callee->spill_stores > 0)
            return true;
    return false;
}

static void set_total(const Unit *unit, Sighting *sighting, const CallTree *tree, bool keeps_stack)
{
    Frame total = statement_total(tree);

    sighting->figures[FIGURE_SPILL_STORES] = total.spill_stores;
    sighting->figures[FIGURE_SPILL_LOADS] = total.spill_loads;
    if (!keeps_stack)
        sighting->figures[FIGURE_STACK] = total.stack_bytes;
    if (isnan(sighting->figures[FIGURE_STACK]) && !isnan(tree->own.stack_bytes))
        sighting->stack_doubt =
            arena_printf(unit->arena,
                         "%s: a function that it calls is recursive, or has a frame that the log does "
                         "not count in; so its stack is null",
                         unit->path);
}

static void lose_spills(const Unit *unit, Sighting *sighting, const char *why)
{
    sighting->figures[FIGURE_SPILL_STORES] = sighting->figures[FIGURE_SPILL_LOADS] = NAN;
    sighting->spill_doubt =
        arena_printf(unit->arena, "%s: %s, and a function that this kernel may call spills; so its spills are null",
                     unit->path, why);
}

typedef VEC(Unit) Units;

/* The lines of two compiles may alternate and still look regular, so a unit is judged with its neighbours. */
static Unit neighbourhood(Units units, size_t at)
{
    Unit all = {0};

    for (size_t i = at - MIN(at, NEARBY_UNITS); i < MIN(at + NEARBY_UNITS + 1, units.count); i++) {
        const Unit *unit = &units.items[i];
        all.is_mixed |= unit->is_mixed;
        all.has_spills |= unit->is_mixed ? unit->has_spills : callees_spill(&unit->all);
        all.has_function |= unit->has_function;
    }
    return all;
}

static bool may_await_link(const Unit *unit)
{
    return !unit->is_whole && !unit->has_cumulative &&
           !(last_kernel(unit) && last_kernel(unit)->sighting->stage == STAGE_WHOLE);
}

/* CMake prints no commands, so only a target's device link shows that its sources were compiled separately. */
static json_t *linked_targets(const LogStream *stream)
{
    json_t *targets = json_object();

    VEC_FOR_EACH (line, stream->lines)
        if (line->step && line->step->linked_target)
            json_object_set_new_nocheck(targets, line->step->linked_target, json_true());
    return targets;
}

/* Only the link tells whether a kernel calls anything, perhaps in another source. */
static void prepare_for_link(const Unit *unit, const json_t *targets, json_t *spillers)
{
    VEC_FOR_EACH (function, unit->spillers)
        json_object_set_new_nocheck(spillers, *function, json_true());
    VEC_FOR_EACH (kernel, unit->kernels) {
        Frame own = frame_of(kernel->sighting->figures);
        kernel->sighting->unlinked = arena_copy(unit->arena, &own, sizeof own);
        kernel->sighting->spillers_counted = unit->spillers.count;
        if (kernel->sighting->origin.label && json_object_get(targets, kernel->sighting->origin.label))
            kernel->sighting->stage = STAGE_UNLINKED;
    }
}

static void add_callees(const Unit *unit, Unit nearby)
{
    bool is_scattered = unit->is_scattered;

    VEC_FOR_EACH (kernel, unit->kernels)
        is_scattered |= room_for_callees(&kernel->tree) > sum_of_frames(&kernel->tree);
    VEC_FOR_EACH (kernel, unit->kernels) {
        CallTree tree = kernel->tree;
        tree.is_unbounded = isnan(kernel->sighting->figures[FIGURE_STACK]);
        /* Before a device link there is no cumulative size; with one, a kernel that has no room for callees has none
         * that spill. */
        bool is_unlinked = kernel->sighting->stage == STAGE_UNLINKED || (is_scattered && !unit->has_cumulative);
        bool may_call = is_unlinked || room_for_callees(&tree) > 0 || tree.is_unbounded;
        if (nearby.is_mixed) {
            if (nearby.has_function && nearby.has_spills)
                lose_spills(unit, kernel->sighting, "its lines are interleaved with another compile's");
        } else if (unit->kernels.count == 1 || !(is_scattered || is_unlinked)) {
            tree.callees = unit->kernels.count == 1 ? unit->all.callees : tree.callees;
            set_total(unit, kernel->sighting, &tree, is_unlinked);
        } else if (may_call && callees_spill(&unit->all)) {
            lose_spills(unit, kernel->sighting, "it lists functions apart from their callers");
        }
    }
}

/* The note is about the next kernel of its name: ptxas prints its notes ahead of its figures. Only
 * the warnings of -warn-spills come behind. */
static Sighting *subject_of(Sightings *sightings, size_t first, const json_t *by_symbol, const LogLine *line,
                            size_t index)
{
    const json_t *places = json_object_get(by_symbol, line->note->symbol);
    bool has_figures = !isnan(line->figures[FIGURE_STACK]) || !isnan(line->figures[FIGURE_SPILL_STORES]);
    size_t count = json_array_size(places), earlier = 0; /* how many come before the note */

    if (!count)
        return NULL;
    Sighting *all = sightings->all.items + first;
    for (size_t end = count; earlier < end;) {
        size_t middle = (earlier + end) / 2;
        if (all[json_integer_value(json_array_get(places, middle))].line < index + has_figures)
            earlier = middle + 1;
        else
            end = middle;
    }
    return &all[json_integer_value(
        json_array_get(places, has_figures ? MAX(earlier, 1) - 1 : MIN(earlier, count - 1)))];
}

static void add_note(Arena *arena, Sighting *sighting, const PtxasNote *note)
{
    if (note->loss && !strings_have(sighting->losses, note->loss))
        VEC_PUSH(arena, sighting->losses, note->loss);
    if (strstr(note->text, "cannot be statically determined"))
        sighting->figures[FIGURE_STACK] = NAN;
    if ((note->loss || note->is_warning) && !(sighting->warning && strlen(sighting->warning) > MOST_WARNING_BYTES))
        sighting->warning =
            sighting->warning ? arena_printf(arena, "%s\n%s", sighting->warning, note->text) : note->text;
}

static void index_sighting(json_t *by_symbol, const char *symbol, size_t place)
{
    if (!json_object_get(by_symbol, symbol))
        json_object_set_new_nocheck(by_symbol, symbol, json_array());
    json_array_append_new(json_object_get(by_symbol, symbol), json_integer((json_int_t)place));
}

/* Without -v, each warning of -warn-spills or -warn-lmem-usage gives some figures of its function. */
static bool add_warned(const LogUnits *log, json_t *by_symbol, size_t index, Error *err)
{
    const LogLine *line = &log->stream->lines.items[index];
    const Owner *owner = &log->owners[index];
    Sightings *sightings = log->sightings;
    Sighting *sighting = subject_of(sightings, log->first, by_symbol, line, index);
    const char *arch = owner->only_arch ? owner->only_arch : log->only_arch;
    size_t figure = isnan(line->figures[FIGURE_STACK]) ? FIGURE_SPILL_STORES : FIGURE_STACK;

    if (!sighting || (!sighting->has_notes && !isnan(sighting->figures[figure]))) {
        if (!arch && sightings->archs.count) {
            log_warning("%s:%u: the log does not say which architecture this warning is for, so its figures are left "
                        "out; build with `-Xptxas -v`",
                        log->path, line->number);
            return true;
        }
        if (!arch)
            return error_at(err, log->path, line->number,
                            "the log does not say which architecture this warning is for; name it with --arch");
        index_sighting(by_symbol, line->note->symbol, sightings->all.count - log->first);
        VEC_PUSH(NULL, sightings->all,
                 (Sighting){.symbol = line->note->symbol,
                            .arch = arch,
                            .figures = {NAN, NAN, NAN, NAN, NAN, NAN},
                            .origin = owner->origin,
                            .seen_in = SEEN_IN_LOG,
                            .stage = owner->stage,
                            .line = index,
                            .file = sightings->files});
        sighting = &sightings->all.items[sightings->all.count - 1];
    }
    for (size_t f = 0; !sighting->has_notes && f < FIGURE_COUNT; f++)
        sighting->figures[f] = fmin(sighting->figures[f], line->figures[f]);
    return true;
}

static bool add_notes(const LogUnits *log, bool is_verbose, Error *err)
{
    Sightings *sightings = log->sightings;
    json_t *by_symbol = json_object();
    bool ok = true;

    for (size_t i = log->first; i < sightings->all.count; i++)
        if (sightings->all.items[i].has_notes)
            index_sighting(by_symbol, sightings->all.items[i].symbol, i - log->first);
    for (size_t i = 0; ok && i < log->stream->lines.count; i++) {
        const LogLine *line = &log->stream->lines.items[i];
        if (line->kind != LINE_NOTE || !line->note->symbol)
            continue;
        if (!is_verbose && (!isnan(line->figures[FIGURE_STACK]) || !isnan(line->figures[FIGURE_SPILL_STORES])))
            ok = add_warned(log, by_symbol, i, err);
        Sighting *subject = subject_of(sightings, log->first, by_symbol, line, i);
        if (subject)
            add_note(sightings->arena, subject, line->note);
    }
    json_decref(by_symbol);
    return ok;
}

bool log_units_complete(const LogUnits *log, Error *err)
{
    const LogLine *lines = log->stream->lines.items;
    size_t count = log->stream->lines.count;
    Sighting *all = log->sightings->all.items;
    bool is_verbose = log->first < log->sightings->all.count;
    Sighting *next = is_verbose ? all + log->first : NULL;
    Units units = {0};

    for (size_t first = 0, end = 0; is_verbose && first < count; first = end) {
        Unit unit = {.arena = log->sightings->arena, .path = log->path};
        for (end++; end < count && lines[end].kind != LINE_UNIT;)
            end++;
        read_unit(&unit, lines, first, end, &next, all + log->sightings->all.count);
        VEC_PUSH(unit.arena, units, unit);
    }
    /* A note may say that a kernel recurses. */
    if (!add_notes(log, is_verbose, err))
        return false;
    json_t *targets = linked_targets(log->stream);
    for (size_t i = 0; i < units.count; i++) {
        if (may_await_link(&units.items[i]))
            prepare_for_link(&units.items[i], targets, log->sightings->spillers);
        add_callees(&units.items[i], neighbourhood(units, i));
    }
    json_decref(targets);
    return true;
}
