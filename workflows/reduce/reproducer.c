#include "workflows/reduce/reproducer.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/path.h"
#include "common/base/process.h"
#include "compiler/toolchain/front.h"
#include "compiler/toolchain/instances.h"
#include "results/judge/provenance.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

static size_t count_lines(const char *text)
{
    size_t lines = 0;

    for (; *text; text++)
        lines += *text == '\n' || !text[1];
    return lines;
}

static const char *line_after(Arena *arena, const char *output, const char *label)
{
    const char *at = strstr(output, label);

    at = at ? at + strlen(label) : output;
    return arena_copy(arena, at, strcspn(at, "\n"));
}

bool reproducer_show(const Reproducer *reproducer, Showing *showing, Error *err)
{
    Arena *arena = reproducer->arena;
    double start = clock_seconds();
    Text output = {0}, input = {0};
    int status = 0;
    bool ok =
        process_run((const char *[]){reproducer->script_path, reproducer->input_path, NULL}, &output, &status, err) &&
        file_read(reproducer->input_path, MAX_SOURCE_BYTES, &input, err);
    const char *printed = text_finish(&output, arena);

    *showing = (Showing){status == 0, line_after(arena, printed, "\nold: "), line_after(arena, printed, "\nnew: "),
                         count_lines(text_finish(&input, arena)), clock_seconds() - start};
    return ok;
}

static bool put(const Reproducer *reproducer, const char *name, const char *text, Error *err)
{
    const char *path = path_join(reproducer->arena, reproducer->script.folder, name);

    return folder_make(path_folder(reproducer->arena, path), err) &&
           file_write(path, text, strlen(text), FILE_PLAIN, err);
}

/* The first run of the script tells what the two sides make of the input; from then on they must do just that. */
static bool try_input(Reproducer *reproducer, const char *suffix, const char *text, Error *err)
{
    Arena *arena = reproducer->arena;
    Script *script = &reproducer->script;
    Showing *original = &reproducer->original;

    script->input = arena_printf(arena, "input%s", suffix);
    script->old.outcome = script->new.outcome = NULL;
    reproducer->input_path = path_join(arena, script->folder, script->input);
    if (!put(reproducer, script->input, text, err) || !script_write(arena, script, err) ||
        !reproducer_show(reproducer, original, err))
        return false;
    original->shows &=
        script->metric != METRIC_STATUS || text_equal(original->old, "built") || text_equal(original->new, "built");
    if (!original->shows)
        return unlink(reproducer->input_path) == 0 || error_system(err, "cannot remove %s", reproducer->input_path);
    script->old.outcome = original->old;
    script->new.outcome = original->new;
    return put(reproducer, arena_printf(arena, "original%s", suffix), text, err) && script_write(arena, script, err);
}

static const char *read_input(const Reproducer *reproducer, const Lineup *lineup, const SourceFile *file, Error *err)
{
    Text text = {0};
    bool ok = file_read(json_get_string(inputs_paths(lineup->plan.inputs), file->hash), MAX_SOURCE_BYTES, &text, err);
    const char *contents = text_finish(&text, reproducer->arena);

    return ok ? contents + text_mark_length(contents) : NULL;
}

/* The headers keep their places, below so many folders that no path climbs out. */
static bool try_source(Reproducer *reproducer, const Lineup *lineup, Error *err)
{
    Arena *arena = reproducer->arena;
    Script *script = &reproducer->script;
    const Variant *variant = script->variant;
    const char *source = read_input(reproducer, lineup, variant->files.items, err);
    unsigned climb = 0;

    VEC_FOR_EACH (file, variant->files)
        climb = MAX(climb, path_climb(file->path));
    for (script->home = "headers"; climb; climb--)
        script->home = path_join(arena, script->home, "suite");
    const char *home = path_join(arena, script->folder, script->home);
    bool ok = source && folder_make(home, err) &&
              folder_make(path_folder(arena, path_join(arena, home, variant->files.items[0].path)), err);
    for (size_t i = 1; ok && i < variant->files.count; i++) {
        const char *header = read_input(reproducer, lineup, &variant->files.items[i], err);
        ok = header && put(reproducer, path_join(arena, script->home, variant->files.items[i].path), header, err);
    }
    script->old.route = script->new.route = ROUTE_SOURCE;
    script->instances = front_instances(arena, variant->files.items[0].path, variant_entries(arena, variant));
    if (ok && script->instances.count)
        source = arena_printf(arena, "%s\n#ifndef __CUDACC_RTC__\n%s#endif\n", source,
                              instances_declare(arena, script->instances));
    return ok && try_input(reproducer, ".cu", source, err);
}

static bool try_ptx(Reproducer *reproducer, Lineup *lineup, const json_t *result, Error *err)
{
    const char *hash = json_get_text(result, "ptx_hash");
    Text ptx = {0};
    bool ok = !hash || (client_artefact(lineup->client, hash, &ptx, err) &&
                        try_input(reproducer, ".ptx", text_string(&ptx), err));

    text_free(&ptx);
    return ok;
}

static int64_t least_move(const Change *change)
{
    double move = json_get_figure(change->json, "new") - json_get_figure(change->json, "old");

    return isnan(move) ? 0 : (int64_t)copysign(fmin(fabs(move), rules_default().step[change->metric]), move);
}

bool reproducer_start(Reproducer *reproducer, Lineup *lineup, const Change *change, const char *folder, Error *err)
{
    Arena *arena = lineup->request.arena;
    Recalled *recalled = ARENA_NEW(arena, Recalled);
    const json_t *built = (result_failed(change->old) ? change->new : change->old)->json;
    bool is_of_backend = !results_agree(change->old, change->new, RESULT_BACKEND);

    *reproducer = (Reproducer){arena,
                               {.folder = folder,
                                .home = ".",
                                .variant = &recalled->variant,
                                .arch = json_get_string(built, "arch"),
                                .symbol = json_get_string(built, "symbol"),
                                .metric = change->metric,
                                .least = least_move(change),
                                .old = {lineup->toolchains.items[0].toolchain, ROUTE_PTX, change->old->front_end, NULL},
                                .new = {lineup->toolchains.items[lineup->toolchains.count - 1].toolchain,
                                        is_of_backend ? ROUTE_EMBEDDED : ROUTE_PTX, change->new->front_end, NULL}},
                               .script_path = path_join(arena, folder, "check.sh")};
    if (!inquiry_recall(&lineup->inquiry, change->new->json, recalled, err) || !try_ptx(reproducer, lineup, built, err))
        return false;
    bool has_source = !is_of_backend && !text_equal(json_get_text(built, "front_end"), "ptx");
    if (!reproducer->original.shows && has_source && !try_source(reproducer, lineup, err))
        return false;
    return reproducer->original.shows ||
           error_input(
               err,
               "a compile alone does not show that change (old: %s; new: %s). It takes a launch, a limit or facts "
               "from the suite; try a resource figure as --metric",
               reproducer->original.old, reproducer->original.new);
}
