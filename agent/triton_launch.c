#include "agent/triton_launch.h"

#include "common/base/file.h"
#include "common/base/json.h"
#include "common/data/occupancy.h"
#include "compiler/toolchain/locate.h"

#include <string.h>

#define NOTE_START "// Triton's launch: "
enum { MOST_WARPS = 64, MOST_CTAS = 16, MOST_SCRATCH_BYTES = 1 << 24, L2_PROMOTION_BYTES = 128 };

static json_t *read_note(const Text *ptx)
{
    const char *text = text_string(ptx);

    return text_starts_with(text, NOTE_START) ? json_loads(text + strlen(NOTE_START), JSON_DISABLE_EOF_CHECK, NULL)
                                              : NULL;
}

/* Anybody can write a note into a PTX source. */
static unsigned bounded(const json_t *object, const char *key, int64_t least, int64_t most)
{
    return (unsigned)MIN(MAX(json_get_int(object, key), least), most);
}

const char *triton_target(Arena *arena, const Text *ptx, const char *arch)
{
    json_t *note = read_note(ptx);
    bool is_specific = json_get_bool(note, "is_specific");

    json_decref(note);
    return is_specific ? arena_printf(arena, "sm_%ua", arch_number(arch)) : arch;
}

unsigned triton_shared_bytes(const Text *ptx)
{
    json_t *note = read_note(ptx);
    unsigned bytes = bounded(note, "shared_bytes", 0, INT32_MAX);

    json_decref(note);
    return bytes;
}

const char *triton_ptxas(Arena *arena, const Text *ptx, const Toolchain *toolchain)
{
    json_t *note = read_note(ptx);
    const char *ptxas = toolchain->ptxas || !note ? toolchain->ptxas : toolchain_triton_ptxas(arena, toolchain->triton);
    const char *second =
        ptxas && json_get_bool(note, "is_for_second_ptxas") ? arena_printf(arena, "%s-blackwell", ptxas) : NULL;

    json_decref(note);
    return second && file_exists(second) ? second : ptxas;
}

Arg *triton_descriptor(const Launch *launch, size_t arg)
{
    const Arg *passed = arg < launch->args.count ? &launch->args.items[arg] : NULL;
    size_t first = launch->args.count + launch->globals.count;

    if (!passed || passed->count || passed->fields.count != 1 || passed->fields.items->same_as <= first)
        return NULL;
    Arg *pointee = &launch->pointees.items[passed->fields.items->same_as - 1 - first];
    return pointee->tensor_map.rank ? pointee : NULL;
}

static bool does_not_fit(Error *err)
{
    return error_input(err, "the code takes other tensor descriptors than args has; give each a 'tensor_map'");
}

static bool find_hidden(const Launch *launch, const json_t *wanted, Arg *arg, Error *err)
{
    const Arg *descriptor = triton_descriptor(launch, bounded(wanted, "arg", 0, INT32_MAX));
    unsigned bytes = bounded(wanted, "bytes", 1, POINTER_BYTES);

    if (json_object_get(wanted, "scratch")) {
        Integer count = (Integer)MAX(dim3_count(launch->grid), 1) * bounded(wanted, "scratch", 1, MOST_SCRATCH_BYTES);
        *arg = (Arg){.name = "Triton's scratch", .type = DTYPE_U8, .count = (uint64_t)count};
        return count <= MAX_BUFFER_BYTES || error_input(err, "Triton's scratch memory is too large for this grid");
    }
    if (!descriptor)
        return does_not_fit(err);
    const TensorMap *map = &descriptor->tensor_map;
    *arg = (Arg){.name = descriptor->name, .type = bytes == 1 ? DTYPE_U8 : bytes == 4 ? DTYPE_U32 : DTYPE_U64};
    arg->bits = json_object_get(wanted, "size") ? map->axes[bounded(wanted, "size", 0, map->rank - 1)].size
                : json_object_get(wanted, "stride")
                    ? map->axes[bounded(wanted, "stride", 0, map->rank - 1)].stride / dtype_size(map->type)
                    : map->fills_nan;
    return true;
}

/* A copy in which what lay behind the first `kept` of a launch's arguments lies `shift` places later. */
static Args shifted(Arena *arena, Args args, size_t kept, unsigned shift)
{
    Args copy = {0};

    VEC_FOR_EACH (arg, args) {
        Arg moved = *arg;
        moved.same_as += moved.same_as > kept ? shift : 0;
        moved.fields = shifted(arena, arg->fields, kept, shift);
        VEC_PUSH(arena, copy, moved);
    }
    return copy;
}

static bool add_hidden(Arena *arena, const json_t *hidden, Launch *launch, Error *err)
{
    unsigned shift = (unsigned)json_array_size(hidden);
    size_t kept = launch->args.count;
    Args args = shifted(arena, launch->args, kept, shift);

    JSON_FOR_EACH (wanted, hidden) {
        Arg arg = {0};
        if (!find_hidden(launch, wanted, &arg, err))
            return false;
        VEC_PUSH(arena, args, arg);
    }
    launch->args = args;
    launch->globals = shifted(arena, launch->globals, kept, shift);
    launch->pointees = shifted(arena, launch->pointees, kept, shift);
    return true;
}

/* Triton may move a block in several boxes. */
static bool shape_map(const json_t *wanted, Launch *launch, Error *err)
{
    Arg *descriptor = triton_descriptor(launch, bounded(wanted, "arg", 0, INT32_MAX));
    const json_t *box = json_object_get(wanted, "box");

    if (!descriptor || (box && json_array_size(box) != descriptor->tensor_map.rank))
        return does_not_fit(err);
    TensorMap *map = &descriptor->tensor_map;
    map->rank = (unsigned)json_array_size(box);
    for (unsigned i = 0; i < map->rank; i++)
        map->axes[i].box = (unsigned)json_integer_value(json_array_get(box, i));
    map->swizzle = bounded(wanted, "swizzle", 0, INT32_MAX);
    map->l2_promotion = L2_PROMOTION_BYTES;
    return !box || tensor_map_check(map, err);
}

static bool shape_launch(Arena *arena, const json_t *note, Launch *launch, Error *err)
{
    unsigned ctas = bounded(note, "ctas", 1, MOST_CTAS);

    if (launch->steps.count || (!launch->grid.x && !launch->args.count))
        return true;
    if (launch->grid.x > INT32_MAX / ctas)
        return error_input(err, "a grid of %u programs of %u blocks each is too large", launch->grid.x, ctas);
    if (launch->grid.x) {
        launch->grid.x *= ctas;
        launch->cluster = ctas > 1 ? (Dim3){ctas, 1, 1} : launch->cluster;
        launch->block = (Dim3){WARP_THREADS * bounded(note, "warps", 1, MOST_WARPS), 1, 1};
        launch->shared_bytes = bounded(note, "shared_bytes", 0, INT32_MAX);
    }
    if (!add_hidden(arena, json_object_get(note, "hidden"), launch, err))
        return false;
    JSON_FOR_EACH (map, json_object_get(note, "maps"))
        if (!shape_map(map, launch, err))
            return false;
    return true;
}

bool triton_shape_launches(Arena *arena, const Text *ptx, Variant *variant, Error *err)
{
    json_t *note = read_note(ptx);
    bool ok =
        !note || (shape_launch(arena, note, &variant->launch, err) && shape_launch(arena, note, &variant->full, err));

    json_decref(note);
    return ok;
}
