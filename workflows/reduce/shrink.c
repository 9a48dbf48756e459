#include "workflows/reduce/shrink.h"

#include "common/base/file.h"
#include "common/base/path.h"
#include "common/base/process.h"
#include "common/data/variant.h"
#include "workflows/reduce/cuts.h"

#include <string.h>

typedef struct {
    Oracle *oracle;
    const char *path;
    Arena *arena; /* of the lines */
    Strings lines;
} Shrinker;

static const char *text_of(Arena *arena, Strings lines)
{
    return arena_printf(arena, "%s\n", strings_join(arena, lines, "\n"));
}

static bool adopt(Shrinker *shrinker, const char *text, Error *err)
{
    arena_free(shrinker->arena);
    shrinker->arena = arena_new();
    shrinker->lines = cuts_split(shrinker->arena, text);
    return file_write(shrinker->path, text, strlen(text), FILE_PLAIN, err);
}

/* Tries the next few chunks at once, going backwards from span `*end`: late code has few that depend on it. */
static bool try_chunks(Shrinker *shrinker, CutKind kind, size_t chunk, size_t *end, Error *err)
{
    Arena *arena = arena_new();
    Spans spans = cuts_list(arena, shrinker->lines, kind);
    VEC(size_t) starts = {0};
    Strings texts = {0};
    size_t found;

    for (*end = MIN(*end, spans.count); *end && texts.count < shrinker->oracle->jobs;) {
        size_t count = MIN(chunk, *end);
        Strings cut = cuts_apply(arena, shrinker->lines, spans.items + (*end -= count), count);
        if (cut.count == shrinker->lines.count)
            continue;
        VEC_PUSH(arena, texts, text_of(arena, cut));
        VEC_PUSH(arena, starts, *end);
    }
    bool ok = oracle_ask(shrinker->oracle, texts, &found, err);
    if (ok && found < texts.count) {
        *end = starts.items[found];
        ok = adopt(shrinker, texts.items[found], err);
    }
    arena_free(arena);
    return ok;
}

/* Delta debugging: ever smaller chunks, down to single spans. */
static bool cut_all(Shrinker *shrinker, CutKind kind, Error *err)
{
    size_t chunk = cuts_list(shrinker->arena, shrinker->lines, kind).count;

    for (; chunk; chunk = kind == CUT_DEBUG ? 0 : chunk / 2)
        for (size_t end = SIZE_MAX; end && !oracle_is_over(shrinker->oracle);)
            if (!try_chunks(shrinker, kind, chunk, &end, err))
                return false;
    return true;
}

bool shrink_ptx(Oracle *oracle, const char *path, Error *err)
{
    Shrinker shrinker = {oracle, path, arena_new(), {0}};
    Text ptx = {0};
    bool ok = file_read(path, MAX_SOURCE_BYTES, &ptx, err);

    shrinker.lines = cuts_split(shrinker.arena, text_finish(&ptx, shrinker.arena));
    for (size_t before = SIZE_MAX; ok && shrinker.lines.count < before;) {
        before = shrinker.lines.count;
        for (CutKind kind = 0; ok && kind < CUT_KIND_COUNT; kind++)
            ok = cut_all(&shrinker, kind, err);
    }
    arena_free(shrinker.arena);
    return ok;
}

/* C-Vise wants the file in its working folder, and may be killed while it writes; so it gets a copy. */
bool shrink_source(Oracle *oracle, const char *cvise, const char *path, Error *err)
{
    Arena *arena = arena_new();
    const char *copy = path_join(arena, oracle->scratch, path_name(path)),
               *log = path_join(arena, oracle->scratch, "log");
    const char *argv[] = {"/usr/bin/env",
                          "-C",
                          oracle->scratch,
                          cvise,
                          "--tidy",
                          "--n",
                          arena_printf(arena, "%u", oracle->jobs),
                          "--timeout",
                          arena_printf(arena, "%.0f", oracle->patience),
                          oracle->script,
                          path_name(path),
                          NULL};
    Text source = {0}, reduced = {0}, output = {0};
    bool finished = false;
    int status = 0;
    bool ok = file_read(path, MAX_SOURCE_BYTES, &source, err) &&
              file_write(copy, source.data, source.length, FILE_PLAIN, err) &&
              oracle_supervise(oracle, argv, log, &finished, err);

    if (ok && !finished && !oracle_is_over(oracle))
        ok = file_read(log, MAX_SOURCE_BYTES, &output, err) &&
             error_system(err, "C-Vise failed: %s", text_string(&output) + output.length - MIN(output.length, 600));
    ok = ok && process_run((const char *[]){oracle->script, copy, NULL}, &output, &status, err) &&
         (status != 0 || (file_read(copy, MAX_SOURCE_BYTES, &reduced, err) &&
                          file_write(path, reduced.data, reduced.length, FILE_PLAIN, err)));
    text_free(&source);
    text_free(&reduced);
    text_free(&output);
    arena_free(arena);
    return ok;
}
