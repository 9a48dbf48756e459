#include "agent/triton.h"

#include "agent/triton_launch.h"
#include "common/base/file.h"
#include "common/base/path.h"
#include "common/base/process.h"
#include "common/data/occupancy.h"
#include "compiler/toolchain/locate.h"

#include <stdlib.h>
#include <string.h>

enum { ASSUMED_DIVISOR = 16 };

/* It imports nothing from the current folder, nor Triton itself, which takes long. */
static const char where_is_triton[] =
    "import sys\n"
    "sys.path[:] = filter(None, sys.path)\n"
    "import importlib.util, json, os\n"
    "home = sys.argv[1] or os.path.dirname(importlib.util.find_spec('triton').origin)\n"
    "print(json.dumps({'python': sys.executable, 'home': home,\n"
    "    'readable': [os.path.dirname(home), os.path.dirname(os.__file__), sys.executable,\n"
    "                 sys.base_prefix + '/lib', sys.prefix + '/lib', sys.prefix + '/pyvenv.cfg'],\n"
    "    'marks': [home + '/__init__.py', home + '/_C/libtriton.so']}))\n";

static Strings copy_strings(Arena *arena, const json_t *list)
{
    Strings copies = {0};

    JSON_FOR_EACH (item, list)
        if (json_is_string(item))
            VEC_PUSH(arena, copies, arena_strdup(arena, json_string_value(item)));
    return copies;
}

static json_t *ask_python(const char *name, const char *home)
{
    Arena *arena = arena_new();
    const char *python = strchr(name, '/') ? name : path_find_program(arena, name);
    Text output = {0};
    int status = 0;
    Error unused;
    bool ok = python &&
              process_run((const char *[]){python, "-c", where_is_triton, home ?: "", NULL}, &output, &status, &unused);
    /* Python's warnings may come first. */
    const char *answer = ok && status == 0 ? strstr(text_string(&output), "{\"python\"") : NULL;
    json_t *found = answer ? json_loads(answer, JSON_DISABLE_EOF_CHECK, NULL) : NULL;

    text_free(&output);
    arena_free(arena);
    return found;
}

/* A toolchain's Triton runs under the Python of its environment, if it has one. The usual Python is asked even so,
 * since one that fails is how an operator refuses Triton sources. */
static json_t *locate(Arena *arena, const char *wanted, Error *err)
{
    const char *named = getenv("KFARM_PYTHON"), *name = named && *named ? named : "python3";
    const char *own = wanted ? path_normalize(arena, path_join(arena, wanted, "../../../../bin/python")) : NULL;
    json_t *found = ask_python(name, wanted);

    if (found && own && strstr(wanted, "/site-packages/") && file_exists(own)) {
        json_decref(found);
        found = ask_python(name = own, wanted);
    }
    if (!found)
        error_system(err, "%s has no Triton; `pip install triton`, or name another Python in $KFARM_PYTHON", name);
    return found;
}

static const Triton *learn(Arena *arena, const char *wanted, Error *err)
{
    Arena *scratch = arena_new();
    json_t *found = locate(scratch, wanted, err);
    Triton *triton = found ? ARENA_NEW(arena, Triton) : NULL;

    if (triton) {
        *triton = (Triton){.wanted = wanted ? arena_strdup(arena, wanted) : NULL,
                           .python = arena_strdup(arena, json_get_string(found, "python")),
                           .packages = path_folder(arena, json_get_string(found, "home")),
                           .release = toolchain_triton_release(arena, json_get_string(found, "home")),
                           .readable = copy_strings(arena, json_object_get(found, "readable")),
                           .marks = copy_strings(arena, json_object_get(found, "marks"))};
        triton->stamp = toolchain_stamp(scratch, triton->marks);
    }
    json_decref(found);
    arena_free(scratch);
    return triton;
}

static bool is_unchanged(const Triton *triton)
{
    Arena *scratch = arena_new();
    bool same = text_equal(triton->stamp.hex, toolchain_stamp(scratch, triton->marks).hex);

    arena_free(scratch);
    return same;
}

const Triton *triton_find(Arena *arena, const AgentConfig *config, const Toolchain *toolchain, Tritons *known,
                          Error *err)
{
    const char *lack = agent_config_sandbox_lack(config);

    if (lack) {
        error_system(err, "a Triton source is a program, so a farm runs it only in the sandbox; here %s", lack);
        return NULL;
    }
    VEC_FOR_EACH (triton, *known)
        if (text_equal((*triton)->wanted ?: "", toolchain->triton ?: "") && is_unchanged(*triton))
            return *triton;
    const Triton *found = learn(arena, toolchain->triton, err);
    if (found)
        VEC_PUSH(arena, *known, found);
    return found;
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

/* Triton's rules: an integer may be 1 or a multiple of 16, and a pointer a multiple of 16, as our buffers' starts are.
 */
static json_t *describe_plain(const Arg *arg)
{
    bool is_integer = !arg->count && !dtype_is_float(arg->type);

    return json_pack("{sssbsbsb}", "type", arg->struct_bytes ? "struct" : dtype_names[arg->type], "is_pointer",
                     arg->count != 0, "is_one", is_integer && arg->bits == 1, "is_aligned",
                     (arg->count || is_integer) && (arg->count ? arg->skip : arg->bits) % ASSUMED_DIVISOR == 0);
}

static json_t *describe_descriptor(const TensorMap *map)
{
    json_t *block = json_array();

    for (unsigned i = map->rank; i-- > 0;)
        json_array_append_new(block, json_integer(map->axes[i].box));
    return json_pack("{ssso}", "type", dtype_names[map->type], "block", block);
}

static json_t *describe_args(const Launch *launch)
{
    json_t *args = json_array();

    for (size_t i = 0; i < launch->args.count; i++) {
        const Arg *descriptor = triton_descriptor(launch, i);
        json_array_append_new(args, descriptor ? describe_descriptor(&descriptor->tensor_map)
                                               : describe_plain(&launch->args.items[i]));
    }
    return args;
}

Hash triton_key(const Triton *triton, const Variant *variant, const Hash *own_build)
{
    json_t *parts = json_pack("[ssoo]", own_build->hex, triton->stamp.hex, json_text(variant->entry),
                              describe_args(&variant->launch));
    Hash key = json_hash(parts);

    json_decref(parts);
    return key;
}

/* Such as 13.0; NULL where Triton's own ptxas will assemble the code. */
static json_t *cuda_release(const Toolchain *toolchain)
{
    const char *at = toolchain->ptxas && !strstr(toolchain->ptxas, "/" TRITON_PTXAS)
                         ? strstr(toolchain->offer.version, "ptxas ")
                         : NULL;
    const char *number = at ? at + strlen("ptxas ") : "", *dot = strchr(number, '.');

    return dot ? json_stringn(number, (size_t)(dot + 1 - number) + strspn(dot + 1, "0123456789")) : json_null();
}

json_t *triton_request(const Triton *triton, const Toolchain *toolchain, const Variant *variant, const char *folder,
                       const char *arch)
{
    json_t *request =
        json_pack("{soso}", "args", describe_args(&variant->launch), "flags", json_strings(variant->flags));

    json_set_text(request, "python", triton->python);
    json_set_text(request, "packages", triton->packages);
    json_set_text(request, "folder", folder);
    json_set_text(request, "source", variant->files.items[0].path);
    json_set_text(request, "entry", variant->entry);
    json_set_text(request, "arch", arch);
    json_object_set_new(request, "cuda", cuda_release(toolchain));
    return request;
}
