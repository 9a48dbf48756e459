#include "compiler/explain/lines.h"

#include "compiler/ir/import.h"
#include "compiler/regalloc/allocate.h"
#include "compiler/transform/simplify.h"

static void raise_line(json_t *files, const char *path, unsigned line, unsigned live)
{
    char key[16];

    if (!line || !path)
        return;
    if (!json_object_get(files, path))
        json_object_set_new(files, path, json_object());
    json_t *lines = json_object_get(files, path);
    snprintf(key, sizeof key, "%u", line);
    if (live > json_get_int(lines, key))
        json_set_int(lines, key, live);
}

static json_t *measure(Arena *arena, const PtxModule *module, const PtxFunction *kernel)
{
    IrFunction *fn = ir_import(unit_new(arena, module), kernel);
    json_t *files = json_object();

    simplify(fn);
    Pressure pressure = pressure_find(arena, fn);
    FOR_ALL_INSTRS (instr, fn) {
        if (!module->files.count)
            raise_line(files, "", instr->line, pressure.live[instr->position]);
        for (const PtxLoc *place = instr->loc; place; place = place->inlined_at)
            raise_line(files, ptx_file_path(module, place->file), place->line, pressure.live[instr->position]);
    }
    ir_free(fn);
    return json_pack("{siso}", "peak", pressure.peak, "files", files);
}

json_t *lines_pressure(const char *ptx, const char *symbol, Error *err)
{
    Arena *arena = arena_new();
    const PtxModule *module = ptx_parse(arena, "the PTX", ptx, err);
    const PtxFunction *kernel = module ? ptx_find_function(module, symbol) : NULL;
    json_t *answer = NULL;

    if (kernel && kernel->has_body && !ir_find_malformed(kernel))
        answer = measure(arena, module, kernel);
    else if (module)
        error_input(err, "the PTX has no well-formed kernel named %s", symbol);
    arena_free(arena);
    return answer;
}
