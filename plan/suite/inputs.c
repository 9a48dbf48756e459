#include "plan/suite/inputs.h"

#include "common/base/file.h"
#include "common/base/path.h"
#include "common/base/printable.h"
#include "common/base/suggest.h"
#include "common/net/blobs.h"
#include "plan/suite/download.h"
#include "plan/suite/imports.h"
#include "plan/suite/includes.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

typedef struct {
    const char *disk_path, *hash;
    Includes includes;
} Scanned;

/* The JSON objects are indexes: from a key to a position in the list beside them, or to the value itself. */
struct Inputs {
    Arena *arena;
    const char *downloads;
    json_t *scanned_index, *closure_index, *data, *paths, *sources;
    VEC(const Scanned *) scanned;
    VEC(SourceFiles) closures;
};

/* One source and the headers found so far. */
typedef struct {
    Inputs *inputs;
    Arena *scratch;
    const Suite *suite;
    const HeaderSearch *search;
    SourceFiles files;
    VEC(const Scanned *) scanned; /* beside the files */
    json_t *seen;
    bool computed; /* some #include names a macro */
    Error *err;
} Closure;

Inputs *inputs_new(const char *downloads)
{
    Arena *arena = arena_new();
    Inputs inputs = {.arena = arena,
                     .downloads = arena_strdup(arena, downloads),
                     .scanned_index = json_object(),
                     .closure_index = json_object(),
                     .data = json_object(),
                     .paths = json_object(),
                     .sources = json_array()};

    return arena_copy(arena, &inputs, sizeof inputs);
}

void inputs_free(Inputs *inputs)
{
    if (!inputs)
        return;
    json_decref(inputs->scanned_index);
    json_decref(inputs->closure_index);
    json_decref(inputs->data);
    json_decref(inputs->paths);
    json_decref(inputs->sources);
    arena_free(inputs->arena);
}

json_t *inputs_paths(const Inputs *inputs)
{
    return inputs->paths;
}

json_t *inputs_sources(const Inputs *inputs)
{
    return inputs->sources;
}

/* Paths need not be UTF-8, and jansson checks only when asked. */
static void note_path(Inputs *inputs, const char *hash, const char *disk_path)
{
    json_object_set_new(inputs->paths, hash, json_string_nocheck(disk_path));
}

static const Scanned *scan(Inputs *inputs, const Suite *suite, const char *path, const char *disk_path, Error *err)
{
    Text key = {0}, contents = {0};
    const Scanned *found = NULL;

    text_printf(&key, "%s\n%s\n%s", suite->name, path, disk_path);
    if (json_object_get(inputs->scanned_index, key.data)) {
        found = inputs->scanned.items[json_get_int(inputs->scanned_index, key.data)];
    } else if (file_read(disk_path, MAX_SOURCE_BYTES, &contents, err)) {
        Scanned made = {.disk_path = arena_strdup(inputs->arena, disk_path),
                        .hash = arena_strdup(inputs->arena, hash_bytes(contents.data, contents.length).hex),
                        .includes = source_is_triton(path)
                                        ? (Includes){.names = imports_scan(inputs->arena, contents.data)}
                                        : includes_scan(inputs->arena, contents.data)};
        found = arena_copy(inputs->arena, &made, sizeof made);
        json_object_set_new_nocheck(inputs->scanned_index, key.data, json_integer((json_int_t)inputs->scanned.count));
        VEC_PUSH(inputs->arena, inputs->scanned, found);
        note_path(inputs, made.hash, disk_path);
        json_array_append_new(inputs->sources, json_pack("{sososs}", "suite", json_text(suite->name), "path",
                                                         json_text(path), "hash", made.hash));
    }
    text_free(&key);
    text_free(&contents);
    return found;
}

bool inputs_suite(Inputs *inputs, const Suite *suite, Error *err)
{
    return scan(inputs, suite, path_name(suite->path), suite->path, err) != NULL;
}

/* The path travels as JSON, and the compilers write it into the PTX between quotes. */
static bool check_name(const char *path, Error *err)
{
    json_t *as_text = json_string(path);
    bool ok = as_text && !strchr(path, '"');
    unsigned control = printable_find_control(path, "");

    json_decref(as_text);
    if (control)
        return error_input(err, "a path has a line end or another control character, U+%04X; rename it", control);
    return ok || error_input(err, "the path %s is not UTF-8, or has a double quote; rename it", path);
}

static bool add_file(Closure *closure, const char *path, const char *disk_path, bool is_download)
{
    Inputs *inputs = closure->inputs;
    const char *written = path;

    path = path_relative(closure->scratch, closure->suite->folder, path);
    if (json_object_get(closure->seen, path))
        return true;
    if (closure->files.count == MAX_SOURCE_FILES || path_climb(path) > MAX_PATH_CLIMB)
        return error_input(closure->err, "it reaches more than the limit of %d headers, or %d folders up",
                           MAX_SOURCE_FILES, MAX_PATH_CLIMB);
    if (!is_download && !project_check(closure->suite->project, written, disk_path, closure->err))
        return false;
    const Scanned *scanned =
        check_name(path, closure->err) ? scan(inputs, closure->suite, path, disk_path, closure->err) : NULL;
    if (!scanned)
        return false;
    json_object_set_new_nocheck(closure->seen, path, json_true());
    VEC_PUSH(inputs->arena, closure->files, (SourceFile){arena_strdup(inputs->arena, path), scanned->hash});
    VEC_PUSH(closure->scratch, closure->scanned, scanned);
    closure->computed |= scanned->includes.computed;
    return true;
}

static bool try_folder(Closure *closure, const char *folder, const char *disk_folder, const char *name)
{
    const char *disk_path = path_join(closure->scratch, disk_folder, name);

    return !file_exists(disk_path) || add_file(closure, path_join(closure->scratch, folder, name), disk_path, false);
}

/* Takes every file that a name could mean: one too many is harmless, and the compiler makes the choice. */
static bool try_names(Closure *closure, size_t includer, Strings names)
{
    assert(closure->files.items && closure->scanned.items);
    Arena *scratch = closure->scratch;
    const char *folder = path_folder(scratch, closure->files.items[includer].path);
    const char *disk_folder = path_folder(scratch, closure->scanned.items[includer]->disk_path);

    VEC_FOR_EACH (name, names) {
        if (!try_folder(closure, folder, disk_folder, *name))
            return false;
        VEC_FOR_EACH (searched, closure->search->folders)
            if (!try_folder(closure, *searched, path_join(scratch, closure->suite->folder, *searched), *name))
                return false;
    }
    return true;
}

static bool add_headers(Closure *closure)
{
    VEC_FOR_EACH (name, closure->search->forced)
        if (!try_folder(closure, ".", closure->suite->folder, *name))
            return false;
    if (!try_names(closure, 0, closure->search->forced))
        return false;
    /* Python looks beside the source, whichever module does the importing. */
    for (size_t i = 0; i < closure->files.count; i++) {
        Strings names = closure->scanned.items[i]->includes.names;
        if (!try_names(closure, i, names) ||
            (source_is_triton(closure->files.items[i].path) && !try_names(closure, 0, names)))
            return false;
    }
    return true;
}

/* A macro could stand for any name that a #define or a -D spells out, seen from any file that has such an #include. */
static bool add_computed_headers(Closure *closure)
{
    for (size_t before = 0; closure->computed && before != closure->files.count;) {
        Strings names = {0};
        before = closure->files.count;
        VEC_FOR_EACH (value, closure->search->defines)
            includes_add_names(closure->scratch, *value, &names);
        VEC_FOR_EACH (scanned, closure->scanned)
            VEC_FOR_EACH (name, (*scanned)->includes.defined)
                VEC_PUSH(closure->scratch, names, *name);
        for (size_t i = 0; i < before; i++)
            if (closure->scanned.items[i]->includes.computed && !try_names(closure, i, names))
                return false;
        if (!add_headers(closure))
            return false;
    }
    return true;
}

/* Fails with the name of a file beside it that was probably meant. */
static bool check_exists(Arena *arena, const Yaml *node, const char *disk_path, Error *err)
{
    Strings neighbours = {0};

    if (file_exists(disk_path))
        return true;
    if (strchr(disk_path, '\\'))
        return yaml_error(err, node, "there is no file %s; write paths with /, not \\", disk_path);
    Strings paths = path_glob(arena, path_folder(arena, disk_path), "*");
    VEC_FOR_EACH (path, paths)
        if (file_exists(*path))
            VEC_PUSH(arena, neighbours, path_name(*path));
    Suggestion near = suggest(path_name(disk_path), neighbours);
    return yaml_error(err, node, "there is no file %s%s", disk_path,
                      text_starts_with(near.text, "; did") ? near.text
                      : node->text[0] == '~'
                          ? "; a suite travels, so it has no ~: write the path as seen from the suite file"
                          : "; paths are relative to the suite file");
}

static bool find_closure(Closure *closure, const Yaml *source)
{
    const char *path = source->text, *disk_path = path_join(closure->scratch, closure->suite->folder, path);

    if (source->kind == YAML_MAP
            ? !download_source(closure->scratch, source, closure->inputs->downloads, &path, &disk_path, closure->err)
            : !check_exists(closure->scratch, source, disk_path, closure->err))
        return false;
    return (add_file(closure, path, disk_path, source->kind == YAML_MAP) && add_headers(closure) &&
            add_computed_headers(closure)) ||
           yaml_error(closure->err, source, "in the source %s: %s", path, closure->err->text);
}

bool inputs_source(Inputs *inputs, const Suite *suite, const Yaml *source, const HeaderSearch *search,
                   SourceFiles *files, Error *err)
{
    Arena *scratch = arena_new();
    Closure closure = {.inputs = inputs, .scratch = scratch, .suite = suite, .search = search, .err = err};
    const char *key =
        arena_printf(scratch, "%p\n%s\n\n%s", (const void *)source, strings_join(scratch, search->folders, "\n"),
                     strings_join(scratch, search->forced, "\n"));
    const char *full_key = arena_printf(scratch, "%s\n\n%s", key, strings_join(scratch, search->defines, "\n"));
    const json_t *known = json_object_get(inputs->closure_index, key);
    bool ok = true;

    if (known || (known = json_object_get(inputs->closure_index, full_key))) {
        closure.files = inputs->closures.items[json_integer_value(known)];
    } else {
        closure.seen = json_object();
        ok = find_closure(&closure, source);
        json_decref(closure.seen);
        if (ok)
            json_object_set_new_nocheck(inputs->closure_index, closure.computed ? full_key : key,
                                        json_integer((json_int_t)inputs->closures.count));
        VEC_PUSH(inputs->arena, inputs->closures, closure.files);
    }
    *files = closure.files;
    arena_free(scratch);
    return ok;
}

static json_t *note_array(Inputs *inputs, const char *hash, const char *disk_path, uint64_t count)
{
    note_path(inputs, hash, disk_path);
    return json_pack("{sssI}", "hash", hash, "count", (json_int_t)count);
}

static json_t *store_array(Inputs *inputs, const Text *made, uint64_t count, Error *err)
{
    const char *folder = inputs->downloads;
    Hash hash = hash_bytes(made->data, made->length);
    bool ok =
        blobs_has(folder, hash.hex) ||
        (folder_make(folder, err) && blobs_add_chunk(folder, hash_random().hex, hash.hex, 0, made->length, made, err));

    return ok ? note_array(inputs, hash.hex, blobs_path(folder, hash.hex).text, count) : NULL;
}

static json_t *read_data(Inputs *inputs, const Suite *suite, const Yaml *node, const char *path, const ArrayWish *wish,
                         Error *err)
{
    const char *disk_path = path_join(inputs->arena, suite->folder, path);
    json_t *array = NULL;
    Text made = {0};
    uint64_t count;
    Hash hash;

    if (!check_exists(inputs->arena, node, disk_path, err))
        return NULL;
    if (project_check(suite->project, path, disk_path, err) && arrays_convert(disk_path, wish, &made, &count, err))
        array = made.length                        ? store_array(inputs, &made, count, err)
                : hash_file(disk_path, &hash, err) ? note_array(inputs, hash.hex, disk_path, count)
                                                   : NULL;
    if (!array)
        error_format(err, err->kind, node->file, node->line, "%s", err->text);
    text_free(&made);
    return array;
}

bool inputs_data(Inputs *inputs, const Suite *suite, const Yaml *node, ArrayWish wish, const char **hash,
                 uint64_t *count, Error *err)
{
    Arena *scratch = arena_new();
    const char *path = node->text;

    wish.is_raw = text_starts_with(path, RAW_FILE) && text_ends_with(path, ")");
    if (wish.is_raw)
        path = arena_copy(scratch, path + strlen(RAW_FILE), strlen(path) - strlen(RAW_FILE) - 1);
    const char *key = arena_printf(scratch, "%s\n%s\n%s", arrays_key(scratch, &wish), suite->folder, path);
    json_t *known = json_object_get(inputs->data, key);
    if (!known && (known = read_data(inputs, suite, node, path, &wish, err)))
        json_object_set_new_nocheck(inputs->data, key, known);
    *hash = json_get_text(known, "hash");
    *count = (uint64_t)json_get_int(known, "count");
    arena_free(scratch);
    return known != NULL;
}

bool inputs_formula(Inputs *inputs, const Formula *formula, const Value *values, size_t known, DType type,
                    uint64_t count, const char **hash, Error *err)
{
    Arena *scratch = arena_new();
    Value *own = memcpy(ARENA_ARRAY(scratch, Value, known + 1), values, known * sizeof *values);
    Text key = {0}, made = {0};

    text_printf(&key, "%p %s %" PRIu64, (const void *)formula->expr, dtype_names[type], count);
    for (size_t slot = 0; slot < known; slot++)
        if (expr_reads(formula->expr, slot))
            text_printf(&key, "\n%s", value_literal(scratch, values[slot]));
    json_t *array = json_object_get(inputs->data, key.data);
    if (!array &&
        (arrays_generate(formula->expr, own, known, type, count, &made, err) || formula_blame(formula, err)) &&
        (array = store_array(inputs, &made, count, err)))
        json_object_set_new_nocheck(inputs->data, key.data, array);
    *hash = json_get_text(array, "hash");
    text_free(&key);
    text_free(&made);
    arena_free(scratch);
    return array != NULL;
}
