#include "results/dashboard/trend.h"

#include "common/base/statistics.h"
#include "common/data/occupancy.h"
#include "results/judge/turns.h"
#include "results/store/history.h"

#include <math.h>
#include <string.h>

enum { MOST_TRACKS = 48 };

static const char *const columns[] = {"run",         "position",     "status",    "registers", "spill_bytes",
                                      "stack_bytes", "shared_bytes", "occupancy", "time_us",   "time_low",
                                      "time_high",   "basis",        "changed",   "expected"};
static const char *const basis_fields[] = {
    "toolchain", "toolchain_version", "toolchain_hash", "resources_from", "device", "driver", "sizes",
    "timing",    "time_from"};

typedef struct {
    Db *db;
    Arena *arena;
    json_t *bases, *runs;
} Trend;

static bool has_basis(const json_t *point, const json_t *basis)
{
    for (size_t i = 0; i < COUNT_OF(basis_fields); i++)
        if (!json_equal(json_object_get(point, basis_fields[i]), json_object_get(basis, basis_fields[i])))
            return false;
    return true;
}

/* Neighbours mostly share one, so the search starts at `last`. */
static size_t find_basis(Trend *trend, const json_t *point, size_t last)
{
    size_t count = json_array_size(trend->bases);

    for (size_t i = 0; i < count; i++)
        if (has_basis(point, json_array_get(trend->bases, (last + i) % count)))
            return (last + i) % count;
    json_t *basis = json_object();
    for (size_t i = 0; i < COUNT_OF(basis_fields); i++)
        json_object_set(basis, basis_fields[i], json_object_get(point, basis_fields[i]));
    json_array_append_new(trend->bases, basis);
    return count;
}

/* The samples come as the text of an array, since a tree of them would cost more than all else. */
static void add_quartiles(json_t *point)
{
    const char *list = json_get_string(point, "samples_us");
    double *samples = memory_new(strlen(list) / 2 + 1, sizeof *samples);
    size_t count = 0;

    for (char *end; *list; list = end) {
        double sample = strtod(list + 1, &end);
        if (end > list + 1)
            samples[count++] = sample;
    }
    json_set_figure(point, "time_low", count ? statistics_quantile(samples, count, 0.25) : NAN);
    json_set_figure(point, "time_high", count ? statistics_quantile(samples, count, 0.75) : NAN);
    free(samples);
}

static void note_run(Trend *trend, const json_t *point)
{
    int64_t run = json_get_int(point, "run");
    const char *key = arena_printf(trend->arena, "%lld", (long long)run);

    if (!json_object_get(trend->runs, key))
        json_object_set_new(trend->runs, key, history_run_name(trend->db, run));
}

static unsigned threads_of(const json_t *point)
{
    json_t *block = json_loads(json_get_string(point, "block"), 0, NULL);
    double threads = json_array_size(block) > 0;

    JSON_FOR_EACH (extent, block)
        threads *= json_number_value(extent);
    json_decref(block);
    return threads >= 1 && threads <= MAX_BLOCK_THREADS ? (unsigned)threads : 0;
}

static bool explains(const ArchLimits *arch, unsigned threads, const json_t *point)
{
    return fabs(occupancy_fraction(arch, threads, (unsigned)json_get_int(point, "registers"),
                                   (uint64_t)json_get_int(point, "shared_bytes")) -
                json_get_figure(point, "occupancy")) < 1e-9;
}

/* A launch bound is not stored, so without a block this takes the usual size that explains the most occupancies. */
static unsigned likely_threads(const ArchLimits *arch, const json_t *points)
{
    static const unsigned usual[] = {256, 128, 512, 64, 1024, 32, 192, 384, 96, 768};
    size_t best = 0, most = 0;

    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        size_t explained = 0;
        JSON_FOR_EACH (point, points)
            explained += explains(arch, usual[i], point);
        best = explained > most ? i : best;
        most = MAX(most, explained);
    }
    return usual[best];
}

/* {"threads", "assumed", "limits": [[registers, occupancy]...]}: the most registers that keep each occupancy. */
static json_t *occupancy_steps(const char *arch_name, const json_t *points)
{
    const ArchLimits *arch = arch_limits(arch_number(arch_name));
    const json_t *point = NULL;

    JSON_FOR_EACH (each, points)
        point = json_is_integer(json_object_get(each, "registers")) ? each : point;
    if (!arch || !point)
        return json_null();
    unsigned known = threads_of(point), threads = known ? known : likely_threads(arch, points);
    uint64_t shared = (uint64_t)json_get_int(point, "shared_bytes");
    double stored = json_get_figure(point, "occupancy");
    /* Where it was lower than these figures explain, dynamic shared memory held it there. */
    double ceiling =
        stored < occupancy_fraction(arch, threads, (unsigned)json_get_int(point, "registers"), shared) - 1e-9 ? stored
                                                                                                              : 1;
    json_t *limits = json_array();

    for (unsigned registers = 1; registers < MAX_THREAD_REGISTERS; registers++) {
        double occupancy = fmin(occupancy_fraction(arch, threads, registers, shared), ceiling);
        if (occupancy_fraction(arch, threads, registers + 1, shared) < occupancy - 1e-9)
            json_array_append_new(limits, json_pack("[if]", registers, occupancy));
    }
    return json_pack("{sisbso}", "threads", threads, "assumed", !known, "limits", limits);
}

static json_t *as_array(const json_t *point)
{
    json_t *array = json_array();

    for (size_t i = 0; i < COUNT_OF(columns); i++)
        json_array_append(array, json_object_get(point, columns[i]) ?: json_null());
    return array;
}

static void fill_track(Trend *trend, json_t *track, const json_t *points)
{
    json_t *arrays = json_array();
    size_t basis = 0;

    JSON_FOR_EACH (point, points) {
        basis = find_basis(trend, point, basis);
        json_set_int(point, "basis", (int64_t)basis);
        add_quartiles(point);
        note_run(trend, point);
    }
    turns_mark(points);
    JSON_FOR_EACH (point, points)
        json_array_append_new(arrays, as_array(point));
    json_object_set_new(track, "points", arrays);
    json_object_set_new(track, "steps", occupancy_steps(json_get_text(track, "arch"), points));
    json_object_del(track, "track");
}

json_t *trend_read(Db *db, const char *variant, int64_t most_points)
{
    json_t *tracks = history_sibling_tracks(db, variant, MOST_TRACKS);

    if (!json_array_size(tracks)) {
        json_decref(tracks);
        return NULL;
    }
    Trend trend = {db, arena_new(), json_array(), json_object()};
    const char *since = "";
    JSON_FOR_EACH (track, tracks) {
        json_t *points = history_points(db, json_get_int(track, "track"), since, most_points + 1);
        /* The first track that is cut short sets where all the later ones start. */
        if (json_array_size(points) > (size_t)most_points && json_array_remove(points, 0) == 0)
            since = arena_strdup(trend.arena, json_get_string(json_array_get(points, 0), "at"));
        fill_track(&trend, track, points);
        json_decref(points);
    }
    json_t *answer =
        json_pack("{sososososb}", "columns", json_strings((Strings){(const char **)columns, COUNT_OF(columns), 0}),
                  "tracks", tracks, "bases", trend.bases, "runs", trend.runs, "more", *since != '\0');
    arena_free(trend.arena);
    return answer;
}
