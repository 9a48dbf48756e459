/* The PTX parser and printer. */
#include "compiler/ptx/ptx.h"
#include "tests/unit.h"

#define HEAD ".version 8.0\n.target sm_90\n.address_size 64\n"

static const char sample[] =
    HEAD ".extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);\n"
         ".const .align 4 .s32 table[3][2] = {{1, -2}, {3}, {(1 << 4) + 1, 6}};\n"
         ".global .u64 links[] = {generic(table) + 8, vprintf};\n"
         ".global .u8 packed[2] = {0xFF(table), 0xFF00(generic(table) + 4)};\n"
         ".global .attribute(.managed) .f32 half = 0.5;\n"
         ".extern .shared .align 16 .b8 pool[];\n"
         ".func (.reg .b32 out) twice(.reg .b32 in) { add.s32 out, in, in; ret; }\n"
         ".visible .entry k(.param .u64 .ptr .global .align 1 p, .param .align 8 .b8 s[24]) .maxntid 64, 2 {\n"
         ".reg .pred %p<2>; .reg .b32 %r<12>; .reg .v2 .f32 v; .reg .b64 %rd1;\n"
         ".loc 1 7 3\n"
         ".loc 2 40 1, function_name $name, inlined_at 1 7 3\n"
         "@!%p1 ld.global.nc.L2::128B.v2.f32 v, [%rd1+-8];\n"
         "{ .reg.b32 %r1; again: mov.b32 %r1, %tid.y; @%p0 bra again; }\n"
         "{ again: shfl.sync.bfly.b32 %r1|%p0, %r11, 1, 0x1f, -1; bra again; }\n"
         "tex.2d.v4.f32.f32 {v.x, _, _, v.y}, [%rd1, {v.x, 0f3F800000}];\n"
         "frobnicate.hard.b32 %r1, table+4;\n"
         "list: .branchtargets one, two;\n"
         "brx.idx %r1, list;\n"
         "one: .pragma \"nounroll\";\n"
         "{ .param .b32 a; proto: .callprototype (.param .b32 _) _ (.param .b32 _); call (a), %rd1, (a), proto; }\n"
         "two: ret; }\n"
         ".file 1 \"k.cu\"\n.section .debug_str {\n$name:\n.b8 102,0\n}\n";

static PtxModule *parse(Arena *arena, const char *text)
{
    Error err;
    PtxModule *module = ptx_parse(arena, "k.ptx", text, &err);

    if (!module)
        fail_msg("%s", err.text);
    return module;
}

static void check_variables(const PtxModule *module)
{
    const PtxVariable *table = ptx_find_variable(module, "table"), *links = ptx_find_variable(module, "links");

    assert_memory_equal(table->bytes, ((int32_t[]){1, -2, 3, 0, 17, 6}), 24);
    assert_int_equal(links->size, 16);
    assert_true(links->relocations.items[0].generic);
    assert_int_equal(links->relocations.items[0].target.offset, 8);
    assert_int_equal(links->relocations.items[1].target.kind, OPERAND_FUNCTION);
    assert_int_equal(ptx_find_variable(module, "packed")->relocations.items[1].shift, 8);
    assert_memory_equal(ptx_find_variable(module, "half")->bytes, &(float){0.5F}, 4);
    assert_int_equal(ptx_find_variable(module, "pool")->size, 0);
}

static void check_kernel(const PtxFunction *k)
{
    const PtxInstr *instrs = k->instrs.items;

    assert_int_equal(k->params.items[1]->size, 24);
    assert_int_equal(k->maxntid.y, 2);
    assert_true(instrs[0].guard.negated && ptx_has(instrs[0].form, MOD_NC) && !ptx_has(instrs[0].form, MOD_UNKNOWN));
    assert_int_equal(instrs[0].operands[0].count, 2);
    assert_int_equal(instrs[0].operands[1].offset, -8);
    assert_int_equal(instrs[0].loc->inlined_at->line, 7);
    assert_int_equal(instrs[1].operands[1].special, SREG_TID_Y);
    assert_int_not_equal(instrs[1].operands[0].reg, instrs[3].operands[0].items[0].reg);
    assert_int_equal(instrs[2].operands[0].label->instr, 1);
    assert_int_equal(instrs[4].operands[0].label->instr, 3);
    assert_int_equal(instrs[5].operands[1].kind, OPERAND_TEXTURE);
    assert_true(instrs[6].form->op == OP_UNKNOWN && ptx_has(instrs[6].form, MOD_UNKNOWN));
    assert_int_equal(instrs[7].operands[1].targets->items.items[1].label->instr, 9);
    assert_string_equal(instrs[8].pragma, "\"nounroll\"");
    assert_int_equal(instrs[8].operands[3].targets->kind, TARGETS_PROTOTYPE);
}

TEST(what_is_printed_parses_to_the_same_module)
{
    Arena *arena = arena_new();
    const char *text = sample;

    for (int round = 0; round < 2; round++) {
        PtxModule *module = parse(arena, text);
        Text printed = {0};

        check_variables(module);
        check_kernel(ptx_find_function(module, "k"));
        assert_string_equal(ptx_file_path(module, 1), "k.cu");
        ptx_print(module, &printed);
        text = text_finish(&printed, arena);
    }
    arena_free(arena);
}

TEST(errors_name_the_line_and_the_cause)
{
    static const char *const cases[][2] = {
        {"", "k.ptx:1: expected .version"},
        {HEAD ".entry k() {\nmov.b32 %r1, 0;\n}", "k.ptx:5: '%r1' is not declared"},
        {HEAD ".entry k() { .reg .b32 %r<4>;\nmov.b32 %r4, 0;\n}", "k.ptx:5: '%r4' is not declared"},
        {HEAD ".entry k() { .reg .b32 a;\nmov.b32 a, 0\nret; }", "k.ptx:5: expected ';'"},
        {HEAD ".entry k() { { in: ret; }\nbra in; }", "k.ptx:5: 'in' is not declared"},
        {HEAD ".entry k() { ret;", "k.ptx:4: expected '}', but the file ends"},
        {HEAD ".global .b8 a[2] = {1, 2, 3};", "k.ptx:4: too many initialisers for 'a'"},
        {HEAD ".global .b64 a[99999999999][99999999999];", "k.ptx:4: 'a' is too large"},
        {HEAD ".global .b32 a = 1 / 0;", "k.ptx:4: a constant is divided by zero"},
        {HEAD "/* never", "k.ptx:4: this comment is never closed"},
    };
    Arena *arena = arena_new();
    Text deep = {0};
    Error err;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_null(ptx_parse(arena, "k.ptx", cases[i][0], &err));
        assert_contains(err.text, cases[i][1]);
    }
    text_add(&deep, HEAD ".entry k()");
    for (int i = 0; i < 100000; i++)
        text_add(&deep, "{");
    assert_null(ptx_parse(arena, "k.ptx", text_finish(&deep, arena), &err));
    assert_contains(err.text, "nested more than");
    arena_free(arena);
}

TEST(damaged_text_is_refused_or_printed)
{
    unsigned seed = 1, accepted = 0;

    for (int i = 0; i < 4000; i++) {
        Arena *arena = arena_new();
        char *text = arena_strdup(arena, sample);
        Text printed = {0};
        Error err;

        for (int edits = 1 + i % 3; edits > 0; edits--) {
            char *to = text + rand_r(&seed) % (sizeof(sample) - 8);

            memcpy(to, sample + rand_r(&seed) % (sizeof(sample) - 8), 1 + rand_r(&seed) % 4);
        }
        PtxModule *module = ptx_parse(arena, "k.ptx", text, &err);
        if (module)
            ptx_print(module, &printed);
        else
            assert_true(text_starts_with(err.text, "k.ptx:"));
        accepted += module != NULL;
        text_free(&printed);
        arena_free(arena);
    }
    assert_in_range(accepted, 100, 3900);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_printed_parses_to_the_same_module),
        cmocka_unit_test(errors_name_the_line_and_the_cause),
        cmocka_unit_test(damaged_text_is_refused_or_printed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
