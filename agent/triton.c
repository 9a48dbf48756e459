#include "agent/triton.h"

#include "common/base/path.h"
#include "common/base/process.h"
#include "common/data/occupancy.h"
#include "compiler/toolchain/toolchain.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_WARPS = 64, ASSUMED_DIVISOR = 16 };

/* It imports nothing from the current folder, nor Triton itself, which takes long. */
static const char where_is_triton[] =
    "import sys\n"
    "sys.path[:] = filter(None, sys.path)\n"
    "import importlib.util, json, os\n"
    "home = os.path.dirname(importlib.util.find_spec('triton').origin)\n"
    "print(json.dumps({'python': sys.executable, 'packages': os.path.dirname(home),\n"
    "    'readable': [os.path.dirname(home), os.path.dirname(os.__file__), sys.executable,\n"
    "                 sys.base_prefix + '/lib', sys.prefix + '/pyvenv.cfg'],\n"
    "    'marks': [home + '/__init__.py', home + '/_C/libtriton.so']}))\n";

static Strings copy_strings(Arena *arena, const json_t *list)
{
    Strings copies = {0};

    JSON_FOR_EACH (item, list)
        if (json_is_string(item))
            VEC_PUSH(arena, copies, arena_strdup(arena, json_string_value(item)));
    return copies;
}

static json_t *ask_python(const char *name)
{
    Arena *arena = arena_new();
    const char *python = strchr(name, '/') ? name : path_find_program(arena, name);
    Text output = {0};
    int status = 0;
    Error unused;
    bool ok = python && process_run((const char *[]){python, "-c", where_is_triton, NULL}, &output, &status, &unused);
    /* Python's warnings may come first. */
    const char *answer = ok && status == 0 ? strstr(text_string(&output), "{\"python\"") : NULL;
    json_t *found = answer ? json_loads(answer, JSON_DISABLE_EOF_CHECK, NULL) : NULL;

    text_free(&output);
    arena_free(arena);
    return found;
}

static bool locate(Arena *arena, Triton *triton, Error *err)
{
    const char *named = getenv("KFARM_PYTHON"), *name = named && *named ? named : "python3";
    json_t *found = ask_python(name);

    if (!found)
        return error_system(err, "%s has no Triton; `pip install triton`, or name another Python in $KFARM_PYTHON",
                            name);
    *triton = (Triton){.python = arena_strdup(arena, json_get_string(found, "python")),
                       .packages = arena_strdup(arena, json_get_string(found, "packages")),
                       .readable = copy_strings(arena, json_object_get(found, "readable")),
                       .marks = copy_strings(arena, json_object_get(found, "marks"))};
    json_decref(found);
    return true;
}

bool triton_find(Arena *arena, const AgentConfig *config, Triton *triton, Error *err)
{
    const char *lack = agent_config_sandbox_lack(config);

    if (lack)
        return error_system(err, "a Triton source is a program, so a farm runs it only in the sandbox; here %s", lack);
    if (!triton->python && !locate(arena, triton, err))
        return false;
    Arena *scratch = arena_new();
    triton->stamp = toolchain_stamp(scratch, triton->marks);
    arena_free(scratch);
    return true;
}

Status triton_admit(const Variant *variant, Error *err)
{
    if (variant->backend == BACKEND_EMBEDDED) {
        error_input(err, "the embedded backend takes no Triton kernels");
        return STATUS_SKIPPED;
    }
    if (!variant->launch.steps.count && !text_equal(variant->entry, EVERY_KERNEL))
        return STATUS_PASS;
    error_input(err, "a Triton source needs a case with one 'entry' and its 'args'; it takes no 'launches', no choice "
                     "among the args, and no 'sources'");
    return STATUS_COMPILE_ERROR;
}

/* Triton's rules: an integer may be 1 or a multiple of 16, and a pointer is one if its buffer is aligned, as ours are.
 */
static json_t *describe_args(const Variant *variant)
{
    json_t *args = json_array();

    VEC_FOR_EACH (arg, variant->launch.args) {
        bool is_integer = !arg->count && !dtype_is_float(arg->type);
        json_array_append_new(args,
                              json_pack("{sssbsbsb}", "type", arg->struct_bytes ? "struct" : dtype_names[arg->type],
                                        "is_pointer", arg->count != 0, "is_one", is_integer && arg->bits == 1,
                                        "is_aligned", arg->count || (is_integer && arg->bits % ASSUMED_DIVISOR == 0)));
    }
    return args;
}

Hash triton_key(const Triton *triton, const Variant *variant, const Hash *own_build)
{
    json_t *parts =
        json_pack("[ssoo]", own_build->hex, triton->stamp.hex, json_text(variant->entry), describe_args(variant));
    Hash key = json_hash(parts);

    json_decref(parts);
    return key;
}

json_t *triton_request(const Triton *triton, const Variant *variant, const char *folder, const char *arch)
{
    json_t *request = json_pack("{soso}", "args", describe_args(variant), "flags", json_strings(variant->flags));

    json_set_text(request, "python", triton->python);
    json_set_text(request, "packages", triton->packages);
    json_set_text(request, "folder", folder);
    json_set_text(request, "source", variant->files.items[0].path);
    json_set_text(request, "entry", variant->entry);
    json_set_text(request, "arch", arch);
    return request;
}

const char *triton_target(Arena *arena, const json_t *answer, const char *arch)
{
    return json_get_bool(answer, "is_specific") ? arena_printf(arena, "sm_%ua", arch_number(arch)) : arch;
}

static void shape_launch(const json_t *answer, Launch *launch)
{
    if (!launch->grid.x)
        return;
    launch->block = (Dim3){WARP_THREADS * (uint32_t)MIN(MAX(json_get_int(answer, "warps"), 1), MOST_WARPS), 1, 1};
    launch->shared_bytes = (unsigned)MIN(MAX(json_get_int(answer, "shared_bytes"), 0), INT32_MAX);
}

void triton_shape_launches(const json_t *answer, Variant *variant)
{
    if (!json_is_object(answer))
        return;
    shape_launch(answer, &variant->launch);
    shape_launch(answer, &variant->full);
}
