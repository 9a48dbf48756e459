/* reorder-blocks: a GPU starts blocks in the order of their indices, x fastest. Blocks that touch the same cache lines
 * should run at the same time, so this pass lets another axis run fastest, or walks the grid in bands of rows. */
#include "compiler/analysis/sectors.h"
#include "compiler/context/relaunch.h"
#include "compiler/passes/passes.h"
#include "compiler/transform/remap.h"

#include <stdlib.h>
#include <string.h>

/* Blocks that all fit the GPU at once have no order to speak of. */
enum { FEWEST_BLOCKS_FOR_AUTO = 4096 };

#define BANDS "rows"

/* The word names the old axes, from the fastest. */
static bool permute(IrFunction *fn, const char *word)
{
    Dim3 old = fn->assumed.grid;
    unsigned axes[] = {word[0] - 'x', word[1] - 'x', word[2] - 'x'};
    Dim3 grid = {dim3_along(old, axes[0]), dim3_along(old, axes[1]), dim3_along(old, axes[2])};

    if (!remap_can_launch(grid, fn->assumed.block))
        return false;

    Remap remap = remap_begin(fn, grid, fn->assumed.block);
    IrValue *indices[] = {remap.block[0], remap.block[1], remap.block[2]};
    for (unsigned i = 0; i < 3; i++)
        remap.block[axes[i]] = indices[i];
    remap_finish(&remap);
    return true;
}

/* Within a band, y runs fastest. */
static bool walk_in_bands(IrFunction *fn, unsigned rows)
{
    Dim3 old = fn->assumed.grid;

    if (old.y < rows || old.x > INT32_MAX / rows)
        return false;

    Remap remap = remap_begin(fn, (Dim3){old.x * rows, (old.y + rows - 1) / rows, old.z}, fn->assumed.block);
    remap.block[1] = remap_combine(&remap, remap.block[1], rows, build_with(&remap.b, IR_REM, remap.block[0], rows));
    remap.block[0] = build_with(&remap.b, IR_DIV, remap.block[0], rows);
    remap_keep_below(&remap, remap.block[1], old.y);
    remap_finish(&remap);
    return true;
}

static bool reorder(IrFunction *fn, const char *word)
{
    return text_starts_with(word, BANDS) ? walk_in_bands(fn, (unsigned)strtoul(word + strlen(BANDS), NULL, 10))
                                         : permute(fn, word);
}

/* The order in which the next block is nearest in memory; NULL if that is the present one. An axis of one block keeps
 * its place. */
static const char *nearest_first(Arena *arena, const IrFunction *fn)
{
    Sectors sectors = sectors_find(fn);
    char *word = arena_strdup(arena, "xyz");

    for (unsigned i = 0; i < 3; i++) {
        for (unsigned later = i + 1; later < 3; later++) {
            char first = word[i], second = word[later];

            if (dim3_along(fn->assumed.grid, i) > 1 && dim3_along(fn->assumed.grid, later) > 1 &&
                sectors.block_distance[second - 'x'] < sectors.block_distance[first - 'x']) {
                word[i] = second;
                word[later] = first;
            }
        }
    }
    return text_equal(word, "xyz") ? NULL : word;
}

static Strings find_candidates(Arena *arena, const IrFunction *fn, const char *nearest)
{
    Dim3 grid = fn->assumed.grid;
    Strings words = {0};

    if (nearest)
        VEC_PUSH(arena, words, nearest);
    if (grid.x > 1 && grid.y >= 4)
        VEC_PUSH(arena, words, grid.y >= 64 ? BANDS "16" : BANDS "4");
    if (grid.x > 1 && grid.y > 1 && !strings_have(words, "yxz"))
        VEC_PUSH(arena, words, "yxz");
    if (grid.y > 1 && grid.z > 1 && !strings_have(words, "xzy"))
        VEC_PUSH(arena, words, "xzy");
    return words;
}

void pass_reorder_blocks(PassContext *ctx)
{
    Ties ties;
    IrFunction *fn = relaunch_begin(ctx, false, &ties);

    if (!fn)
        return;

    const char *word = nearest_first(ctx->arena, fn);
    Strings candidates = find_candidates(ctx->arena, fn, word);
    if (context_list(ctx, candidates))
        return;
    if (ctx->mode > PASS_FIRST_WORD)
        word = pass_mode_name(ctx->arena, PASS_REORDER_BLOCKS, ctx->mode);
    else if (ctx->mode == PASS_ON)
        word = candidates.count ? candidates.items[0] : NULL;
    else if (dim3_count(fn->assumed.grid) < FEWEST_BLOCKS_FOR_AUTO)
        word = NULL;
    if (!word)
        context_remark(ctx, NULL, "nothing to do: no other order brings blocks that share memory closer together");
    else if (!reorder(fn, word))
        context_remark(ctx, NULL, "declined: the grid cannot be launched in the order %s", word);
    else
        relaunch_offer(ctx, fn, word);
}
