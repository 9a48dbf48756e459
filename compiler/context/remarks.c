/* What the backend tells the user: remarks with source lines. */
#include "compiler/context/context.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void context_remark(PassContext *ctx, const IrInstr *at, const char *format, ...)
{
    char text[1024];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    VEC_PUSH(
        ctx->arena, *ctx->remarks,
        arena_printf(ctx->arena, "%s: %s%s%s", ctx->stage, at ? context_place(ctx, at) : "", at ? ": " : "", text));
}

/* The innermost place that is in the kernel's own file, and so not in a CUDA header. */
static const PtxLoc *user_place(const IrInstr *at)
{
    const PtxLoc *outermost = at->loc, *place = at->loc;

    while (outermost && outermost->inlined_at)
        outermost = outermost->inlined_at;
    while (place && place != outermost && (place->file != outermost->file || !place->line))
        place = place->inlined_at;
    return place && place->line ? place : NULL;
}

/* The front end gives line 0 to what it has moved or merged; a neighbour's line is the next best. */
static const PtxLoc *nearest_place(const IrInstr *at)
{
    for (const IrInstr *near = at; near; near = near->next)
        if (user_place(near))
            return user_place(near);
    for (const IrInstr *near = at; near; near = near->previous)
        if (user_place(near))
            return user_place(near);
    return NULL;
}

static unsigned source_line(const IrInstr *at)
{
    return nearest_place(at) ? nearest_place(at)->line : at->line;
}

const char *context_place(const PassContext *ctx, const IrInstr *at)
{
    const PtxModule *module = ctx->current.fn->unit->module;
    const PtxLoc *place = nearest_place(at);
    const char *path = place ? ptx_file_path(module, place->file) : NULL, *slash;

    path = path ? path : module->path;
    slash = strrchr(path, '/');
    return arena_printf(ctx->arena, "%s:%u", slash ? slash + 1 : path, source_line(at));
}

/* A mangled variable's own name is the last of its counted words. */
static const char *demangle(Arena *arena, const char *name)
{
    const char *word = name;
    size_t length = strlen(name);

    for (const char *at = text_starts_with(name, "_Z") ? name : ""; *at;) {
        char *end;
        size_t count = isdigit((unsigned char)*at) ? strtoul(at, &end, 10) : 0;

        if (count && count <= strlen(end) && at[-1] != '_' && at[-1] != 'S' &&
            !(at[-2] == 'L' && islower((unsigned char)at[-1]))) {
            word = end;
            length = count;
            at = end + count;
        } else {
            at = count ? end : at + 1;
        }
    }
    return arena_copy(arena, word, length);
}

const char *context_variable_name(const PassContext *ctx, const PtxVariable *variable)
{
    if (variable->space == SPACE_LOCAL)
        return arena_printf(ctx->arena, "the local array of %llu bytes", (unsigned long long)variable->size);
    return arena_printf(ctx->arena, "'%s'", demangle(ctx->arena, variable->name));
}

bool context_list(PassContext *ctx, Strings words)
{
    if (ctx->mode != PASS_FIRST_WORD)
        return false;
    if (words.count)
        context_remark(ctx, NULL, PASS_LIST_OPENING "%s", strings_join(ctx->arena, words, " "));
    else
        context_remark(ctx, NULL, "nothing is worth trying");
    return true;
}
