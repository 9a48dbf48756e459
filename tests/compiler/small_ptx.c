#include "tests/compiler/small_ptx.h"

#include "compiler/ir/import.h"
#include "compiler/transform/simplify.h"

#include <stdio.h>

IrFunction *small_ptx_new(const char *before, const char *body)
{
    Arena *arena = arena_new();
    Error err;
    const char *text = arena_printf(arena,
                                    ".version 8.0\n.target sm_90\n.address_size 64\n%s\n"
                                    ".entry k(.param .u64 one, .param .u64 two) { %s .reg .pred %%half, %%all; "
                                    ".reg .b32 %%t; ld.param.u64 %%a1, [one]; ld.param.u64 %%a2, [two]; "
                                    "mov.u32 %%t, %%tid.x; setp.lt.u32 %%half, %%t, 16; setp.eq.u64 %%all, %%a1, 8; "
                                    "%s ret; }",
                                    before, REGISTERS, body);
    const PtxModule *module = ptx_parse(arena, "small.ptx", text, &err);

    if (!module) {
        fprintf(stderr, "%s\n", err.text);
        abort();
    }

    IrFunction *fn = ir_import(unit_new(arena, module), ptx_find_function(module, "k"));
    simplify(fn);
    return fn;
}

void small_ptx_free(IrFunction *fn)
{
    IrUnit *unit = fn->unit;

    unit_free_functions(unit, 0, NULL);
    arena_free(unit->arena);
}
