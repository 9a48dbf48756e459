/* The lines with figures do not name their function, so they are matched by order. Where several functions wait for
 * such a line at once, each could own any that came after it began to wait. It gets a figure only if those all agree.
 */
#include "workflows/import/log.h"

#include "common/base/log.h"
#include "common/data/occupancy.h"
#include "compiler/toolchain/cubin_kernels.h"
#include "compiler/toolchain/entry.h"
#include "workflows/import/log_failures.h"
#include "workflows/import/log_sources.h"
#include "workflows/import/log_units.h"

#include <math.h>
#include <string.h>

#define NOT_A_KERNEL SIZE_MAX
enum { MOST_WARNINGS = 20 };

typedef struct {
    size_t sighting, first_line;
    unsigned number;
} Waiter;

/* The functions that wait for one kind of line, and the lines that came meanwhile. */
typedef struct {
    const char *arch; /* for nvlink's */
    VEC(Waiter) waiters;
    VEC(const LogLine *) lines;
} Pool;

/* A kernel that ptxas has begun on. */
typedef struct {
    size_t sighting;
    bool named, awaits_frame, awaits_used;
} Begun;

typedef struct {
    Sightings *sightings;
    Arena *arena;
    const char *path;
    const char *version, *only_arch;
    unsigned warnings;
    /* Of one stream: */
    const LogLine *lines;
    bool has_frames, lost_lines;
    VEC(Begun) begun;
    Pool frames, used;
    VEC(Pool) links;
    json_t *unbounded; /* the set of "SYMBOL ARCH" whose stack nvlink cannot tell; ARCH may be empty */
} Matcher;

static Sighting *sighting_at(const Matcher *matcher, size_t index)
{
    return &matcher->sightings->all.items[index];
}

static void warn(Matcher *matcher, const char *text)
{
    if (matcher->warnings++ < MOST_WARNINGS)
        log_warning("%s", text);
}

static void doubt(Matcher *matcher, size_t index, unsigned number, const char *why)
{
    Sighting *sighting = index == NOT_A_KERNEL ? NULL : sighting_at(matcher, index);

    if (!sighting || sighting->doubt)
        return;
    sighting->doubt = arena_printf(matcher->sightings->arena, "%s:%u: %s", matcher->path, number, why);
    warn(matcher, arena_printf(matcher->arena, "%s:%u: %.200s for %s: %s", matcher->path, number,
                               entry_signature(matcher->arena, sighting->symbol), sighting->arch, why));
}

static void abandon(Matcher *matcher, Pool *pool)
{
    VEC_FOR_EACH (waiter, pool->waiters)
        doubt(matcher, waiter->sighting, waiter->number,
              "a line with figures is missing near here, so those that cannot be matched are null");
    pool->waiters.count = pool->lines.count = 0;
}

/* From the last waiter back, since each earlier one could own more of the lines. */
static void settle(Matcher *matcher, Pool *pool)
{
    size_t seen = pool->lines.count - 1;
    LogLine agreed = *pool->lines.items[seen];
    bool differ = false;

    for (size_t i = pool->waiters.count; i-- > 0;) {
        const Waiter *waiter = &pool->waiters.items[i];
        for (; seen > waiter->first_line; seen--) {
            for (size_t f = 0; f < FIGURE_COUNT; f++) {
                if (!isnan(agreed.figures[f]) && agreed.figures[f] != pool->lines.items[seen - 1]->figures[f]) {
                    agreed.figures[f] = NAN;
                    differ = true;
                }
            }
        }
        for (size_t f = 0; waiter->sighting != NOT_A_KERNEL && f < FIGURE_COUNT; f++)
            if (!isnan(agreed.figures[f]))
                sighting_at(matcher, waiter->sighting)->figures[f] = agreed.figures[f];
        if (pool == &matcher->used && isnan(agreed.figures[FIGURE_SHARED]) && !differ)
            doubt(matcher, waiter->sighting, waiter->number,
                  "its line with the registers is cut short, so its shared memory is null");
        if (differ)
            doubt(matcher, waiter->sighting, waiter->number,
                  "its lines are interleaved with another compile's, so the figures that cannot be matched are null");
    }
    pool->waiters.count = pool->lines.count = 0;
}

static void wait_in(Matcher *matcher, Pool *pool, size_t sighting, const LogLine *line)
{
    VEC_PUSH(matcher->arena, pool->waiters, (Waiter){sighting, pool->lines.count, line->number});
}

static void offer(Matcher *matcher, Pool *pool, const LogLine *line)
{
    if (!pool->waiters.count) {
        warn(matcher,
             arena_printf(matcher->arena, "%s:%u: no line before these figures names their function; they are left out",
                          matcher->path, line->number));
        return;
    }
    VEC_PUSH(matcher->arena, pool->lines, line);
    if (pool->lines.count == pool->waiters.count)
        settle(matcher, pool);
}

static size_t add_sighting(Matcher *matcher, const LogLine *line, const char *arch, const Owner *owner)
{
    Sightings *sightings = matcher->sightings;

    VEC_PUSH(NULL, sightings->all,
             (Sighting){.symbol = line->symbol,
                        .arch = arch,
                        .version = matcher->version,
                        .figures = {NAN, NAN, NAN, NAN, NAN, NAN},
                        .origin = owner->origin,
                        .seen_in = SEEN_IN_LOG,
                        .stage = owner->stage,
                        .has_notes = line->kind == LINE_ENTRY,
                        .line = (size_t)(line - matcher->lines),
                        .file = sightings->files});
    return sightings->all.count - 1;
}

static void abandon_compiles(Matcher *matcher, unsigned number)
{
    VEC_FOR_EACH (kernel, matcher->begun)
        if (!kernel->awaits_used)
            doubt(matcher, kernel->sighting, number, "its figures are missing from the log, so they are null");
    matcher->begun.count = 0;
    abandon(matcher, &matcher->frames);
    abandon(matcher, &matcher->used);
}

static void begin_kernel(Matcher *matcher, const LogLine *line, const Owner *owner)
{
    /* A line that was lost is not waited for beyond the next kernel. */
    if (matcher->lost_lines && (matcher->frames.lines.count || matcher->used.lines.count))
        abandon_compiles(matcher, line->number);
    size_t sighting = add_sighting(matcher, line, line->arch, owner);
    if (matcher->has_frames)
        VEC_PUSH(matcher->arena, matcher->begun, (Begun){.sighting = sighting});
    else
        wait_in(matcher, &matcher->used, sighting, line);
}

/* The line has no architecture, so all the kernels of its name wait from here on. */
static void name_function(Matcher *matcher, const LogLine *line)
{
    bool is_kernel = false;

    VEC_FOR_EACH (kernel, matcher->begun) {
        if (kernel->named || strcmp(sighting_at(matcher, kernel->sighting)->symbol, line->symbol) != 0)
            continue;
        if (!kernel->awaits_frame)
            wait_in(matcher, &matcher->frames, kernel->sighting, line);
        kernel->awaits_frame = true;
        kernel->named = !is_kernel;
        is_kernel = true;
    }
    if (!is_kernel)
        wait_in(matcher, &matcher->frames, NOT_A_KERNEL, line);
}

/* A kernel's registers follow its frame, which this line may be. */
static void take_frame(Matcher *matcher, const LogLine *line)
{
    size_t kept = 0;

    VEC_FOR_EACH (kernel, matcher->begun) {
        if (kernel->awaits_frame && !kernel->awaits_used)
            wait_in(matcher, &matcher->used, kernel->sighting, line);
        kernel->awaits_used = kernel->awaits_frame;
        if (!kernel->awaits_used || !kernel->named)
            matcher->begun.items[kept++] = *kernel;
    }
    matcher->begun.count = kept;
    offer(matcher, &matcher->frames, line);
}

static Pool *link_pool(Matcher *matcher, const char *arch)
{
    VEC_FOR_EACH (pool, matcher->links)
        if (text_equal(pool->arch, arch))
            return pool;
    VEC_PUSH(matcher->arena, matcher->links, (Pool){.arch = arch});
    return &matcher->links.items[matcher->links.count - 1];
}

static bool begin_link(Matcher *matcher, const LogLine *line, const Owner *owner, Error *err)
{
    const char *arch = line->arch ? line->arch : owner->only_arch ? owner->only_arch : matcher->only_arch;

    if (!arch)
        return error_at(err, matcher->path, line->number,
                        "the log does not say which architecture nvlink linked for; name it with --arch");
    size_t sighting =
        add_sighting(matcher, line, arch, &(Owner){.origin.label = owner->origin.label, .stage = STAGE_LINKED});
    wait_in(matcher, link_pool(matcher, line->arch), sighting, line);
    return true;
}

static const char *link_key(const Matcher *matcher, const char *symbol, const char *arch)
{
    return arena_printf(matcher->arena, "%s %s", symbol, arch ? arch : "");
}

/* nvlink counts the system's part of shared memory, and prints 0 for a stack that it cannot bound. It warns of such a
 * stack without -v too, and the warning then holds for the figures of the compile. */
static void correct_linked(const Matcher *matcher, Sighting *sighting)
{
    if (sighting->stage == STAGE_LINKED)
        sighting->figures[FIGURE_SHARED] = cubin_own_shared_bytes(sighting->arch, sighting->figures[FIGURE_SHARED]);
    if (json_object_get(matcher->unbounded, link_key(matcher, sighting->symbol, sighting->arch)) ||
        json_object_get(matcher->unbounded, link_key(matcher, sighting->symbol, NULL))) {
        sighting->figures[FIGURE_STACK] = NAN;
        sighting->stack_doubt = RECURSION_WARNING;
    }
}

/* Lines are taken for lost only if some are lacking at the end, and none ever came late. */
static void survey(Matcher *matcher, const LogStream *stream)
{
    size_t counts[LINE_KIND_COUNT] = {0};
    bool last_was_used = false, last_was_frame = false, came_late = false;

    VEC_FOR_EACH (line, stream->lines) {
        counts[line->kind]++;
        came_late |= (line->kind == LINE_USED && last_was_used) || (line->kind == LINE_FRAME && last_was_frame);
        last_was_used = line->kind == LINE_USED || (last_was_used && line->kind != LINE_ENTRY);
        last_was_frame = line->kind == LINE_FRAME || (last_was_frame && line->kind != LINE_FUNCTION);
    }
    matcher->has_frames = counts[LINE_FRAME] && counts[LINE_FUNCTION];
    matcher->lost_lines = !came_late && (counts[LINE_USED] < counts[LINE_ENTRY] ||
                                         (matcher->has_frames && counts[LINE_FRAME] < counts[LINE_FUNCTION]));
}

static bool take_line(Matcher *matcher, const LogLine *line, const Owner *owner, Error *err)
{
    if (line->kind == LINE_STEP && line->step->is_buffered && matcher->lost_lines)
        abandon_compiles(matcher, line->number);
    else if (line->kind == LINE_ENTRY)
        begin_kernel(matcher, line, owner);
    else if (line->kind == LINE_FUNCTION && matcher->has_frames)
        name_function(matcher, line);
    else if (line->kind == LINE_FRAME && matcher->has_frames)
        take_frame(matcher, line);
    else if (line->kind == LINE_USED)
        offer(matcher, &matcher->used, line);
    else if (line->kind == LINE_LINK_ENTRY)
        return begin_link(matcher, line, owner, err);
    else if (line->kind == LINE_LINK_USED)
        offer(matcher, link_pool(matcher, line->arch), line);
    else if (line->kind == LINE_LINK_UNBOUNDED)
        json_object_set_new_nocheck(matcher->unbounded, link_key(matcher, line->symbol, line->arch), json_true());
    return true;
}

static bool read_stream(Matcher *matcher, const LogStream *stream, bool *is_parallel, Error *err)
{
    const Owner *owners = log_sources_find(matcher->arena, stream, is_parallel);
    size_t first = matcher->sightings->all.count;
    unsigned number = 0;

    matcher->lines = stream->lines.items;
    survey(matcher, stream);
    VEC_FOR_EACH (line, stream->lines) {
        number = line->number;
        if (!take_line(matcher, line, &owners[line - matcher->lines], err))
            return false;
    }
    abandon_compiles(matcher, number);
    VEC_FOR_EACH (pool, matcher->links)
        abandon(matcher, pool);
    for (size_t i = first; i < matcher->sightings->all.count; i++) {
        sighting_at(matcher, i)->by_chance = *is_parallel;
        if (sighting_at(matcher, i)->stage != STAGE_WHOLE)
            correct_linked(matcher, sighting_at(matcher, i));
    }
    log_failures_add(matcher->sightings, matcher->path, stream, owners);
    return log_units_complete(&(LogUnits){matcher->sightings, first, stream, owners, matcher->path, matcher->only_arch},
                              err);
}

/* NULL unless the log, or else the binaries, name exactly one. */
static const char *only_arch_of(Arena *arena, const Log *log, Strings of_binaries)
{
    Strings archs = {0};

    VEC_FOR_EACH (stream, log->streams) {
        VEC_FOR_EACH (line, stream->lines) {
            Strings named = line->step ? line->step->archs : (Strings){&line->arch, line->arch != NULL, 0};
            VEC_FOR_EACH (arch, named)
                if (!strings_have(archs, *arch))
                    VEC_PUSH(arena, archs, *arch);
        }
    }
    archs = archs.count ? archs : of_binaries;
    return archs.count == 1 ? archs.items[0] : NULL;
}

bool import_read_log(Sightings *sightings, const char *path, Text *contents, const char *arch, Error *err)
{
    Arena *arena = sightings->arena;
    Log log = log_lines_read(arena, contents);
    Matcher matcher = {.sightings = sightings,
                       .arena = arena,
                       .path = path,
                       .version = log.version,
                       .unbounded = json_object(),
                       .only_arch = arch ? arch : only_arch_of(arena, &log, sightings->archs)};
    bool any_parallel = false, ok = true;

    sightings->files++;
    VEC_FOR_EACH (stream, log.streams) {
        bool is_parallel = false;
        ok = ok && read_stream(&matcher, stream, &is_parallel, err);
        any_parallel |= is_parallel;
    }
    json_decref(matcher.unbounded);
    if (matcher.warnings > MOST_WARNINGS)
        log_warning("%s: and %u more like these", path, matcher.warnings - MOST_WARNINGS);
    if (any_parallel)
        log_warning(
            "%s is from a parallel build whose output is interleaved, so it does not tell which source a kernel "
            "is from; build with `make -O` or ninja, or import the build folder",
            path);
    return ok;
}
