#include "workflows/capture/races.h"

#include "common/base/json.h"

#include <string.h>

#define GRID_REGISTER "%nctaid."
enum { SIMULATED_CLUSTERS = 4, TIMEOUT_SHARE = 2 };

/* A corner of the grid, in whole clusters. Its blocks are neighbours, and so the likeliest to meet in memory. */
static Dim3 first_blocks(Dim3 grid, Dim3 cluster)
{
    Dim3 unit = cluster.x ? cluster : (Dim3){1, 1, 1}, part = {grid.x / unit.x, grid.y / unit.y, grid.z / unit.z};

    while (dim3_count(part) > SIMULATED_CLUSTERS) {
        uint32_t *longest = part.x > part.y && part.x > part.z ? &part.x : part.y > part.z ? &part.y : &part.z;
        *longest = (*longest + 1) / 2;
    }
    return (Dim3){part.x * unit.x, part.y * unit.y, part.z * unit.z};
}

/* The blocks must believe in the whole grid, or a loop that strides by it would give them all of its work. */
static void write_with_grid(const char *ptx, Dim3 grid, Text *text)
{
    for (const char *found; (found = strstr(ptx, GRID_REGISTER)) && found[strlen(GRID_REGISTER)];
         ptx = found + strlen(GRID_REGISTER) + 1) {
        char axis = found[strlen(GRID_REGISTER)];
        text_printf(text, "%.*s%u", (int)(found - ptx), ptx, axis == 'x' ? grid.x : axis == 'y' ? grid.y : grid.z);
    }
    text_add(text, ptx);
}

/* The blocks of a cooperative launch wait for all that the grid has, so they are told the truth. */
static bool cut_grid(Lab *lab, const char *ptx, Dim3 cluster, Variant *variant, Error *err)
{
    SourceFile *file = ARENA_NEW(lab->arena, SourceFile);
    Dim3 whole = variant->launch.grid, part = first_blocks(whole, cluster);
    Text text = {0};

    write_with_grid(ptx, variant->launch.cooperative ? part : whole, &text);
    bool ok = lab_file(lab, "kernel.ptx", &text, file, err);
    text_free(&text);
    variant->files = (SourceFiles){file, 1, 1};
    variant->launch.grid = part;
    variant->full = (Launch){0};
    return ok;
}

/* With a part of its grid, the kernel cannot give its outputs, so wrong ones do not count. */
static const char *doubt_of(Arena *arena, const json_t *result)
{
    const char *status = json_get_string(result, "status"), *message = json_get_string(result, "message");

    if (text_equal(status, "pass") || text_equal(status, "wrong") || text_equal(status, "unchecked"))
        return NULL;
    return arena_printf(arena, "the simulator %s: %s",
                        text_equal(status, "fault") ? "finds a fault" : "could not look for races", message);
}

bool races_look(Lab *lab, const Needs *target, const Variant *original, const char *ptx, Dim3 required_cluster,
                const char **doubt, Error *err)
{
    Needs needs = {.on = TARGET_SIM, .arch = target->arch, .toolchain = target->toolchain, .tags = target->tags};
    JobOptions kept = lab->plan.options;
    Variant variant = *original;

    if (!cut_grid(lab, ptx, variant.launch.cluster.x ? variant.launch.cluster : required_cluster, &variant, err))
        return false;
    lab->plan.options = (JobOptions){.no_estimate = true,
                                     .timeout_seconds = kept.timeout_seconds / TIMEOUT_SHARE,
                                     .compile_seconds = MAX(kept.compile_seconds, kept.timeout_seconds)};
    lab_add(lab, &needs, (Yardsticks){0}, &variant, 1);
    lab->plan.options = kept;

    json_t *results = lab_run(lab, err);
    *doubt = doubt_of(lab->arena, json_array_get(results, 0));
    json_decref(results);
    return results != NULL;
}
