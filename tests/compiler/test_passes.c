/* Each kernel in tests/compiler/cases/ is compiled for a block of 64 threads, with the pass that names its file forced
 * on and the others off. Comments before it say what to expect:
 *
 *   // has TEXT, // lacks TEXT    in the PTX that comes out
 *   // says TEXT                  in the remarks
 *   // option NAME                see set_option
 *
 * Under `specialize`, 64-bit parameters are buffers and the others are 12. That results stay the same is for
 * test_random_kernels.c to show. */
#include "common/base/file.h"
#include "compiler/backend.h"
#include "compiler/ptx/ptx.h"
#include "tests/unit.h"

#define HEAD ".version 8.0\n.target sm_90\n.address_size 64\n"
#define REGISTERS \
    ".reg .pred %p<9>; .reg .b16 %h<9>; .reg .b32 %r<40>; .reg .b64 %a<20>; .reg .f32 %f<20>; .reg .f64 %d<9>;"

static void set_option(BackendRequest *request, Arena *arena, const char *name)
{
    if (text_equal(name, "no-block"))
        request->launch.block = (Dim3){0};
    else if (text_equal(name, "block-32x2"))
        request->launch.block = (Dim3){32, 2, 1};
    else if (text_equal(name, "grid-4x8"))
        request->launch.grid = (Dim3){4, 8, 1};
    else if (text_equal(name, "maxrregcount-40"))
        request->max_registers = 40;
    else if (text_equal(name, "frozen-table"))
        VEC_PUSH(arena, request->frozen, "table");
    else if (text_equal(name, "explain"))
        request->explain = true;
    else
        fail_msg("no option %s", name);
}

static Strings directives(Arena *arena, const char *text, const char *word)
{
    const char *prefix = arena_printf(arena, "\n// %s ", word);
    Strings found = {0};

    for (const char *at = strstr(text, prefix); at; at = strstr(at + 1, prefix))
        VEC_PUSH(arena, found, arena_copy(arena, at + strlen(prefix), strcspn(at + strlen(prefix), "\n")));
    return found;
}

/* The kernel's opening brace stands alone on its line, and gets the registers. */
static BackendRequest make_request(Arena *arena, const char *text, PassId pass)
{
    const char *brace = strstr(strstr(text, ".entry"), "\n{\n");
    BackendRequest request = {.path = "case.ptx",
                              .entry = "k",
                              .sm = 90,
                              .launch = {.block = {64, 1, 1}, .grid = {4, 1, 1}},
                              .contract = true};
    Strings options = directives(arena, text, "option");
    Error err;

    request.ptx = arena_printf(arena, "%s%.*s\n{ %s%s", HEAD, (int)(brace - text), text, REGISTERS, brace + 2);
    for (unsigned i = 0; i < PASS_COUNT; i++)
        request.passes.mode[i] = i == pass ? PASS_ON : PASS_OFF;
    if (pass < PASS_COUNT && pass_can_list(pass))
        request.passes = passes_in_effect(request.passes);
    VEC_FOR_EACH (option, options)
        set_option(&request, arena, *option);

    const PtxModule *module = ptx_parse(arena, request.path, request.ptx, &err);
    if (!module)
        fail_msg("%s in%s", err.text, text);
    else
        VEC_FOR_EACH (param, ptx_find_function(module, "k")->params)
            VEC_PUSH(arena, request.launch.args, (ArgFact){(*param)->size == 8 ? FACT_BUFFER : FACT_SCALAR, 12});
    return request;
}

static void check_case(Arena *arena, const char *text, PassId pass)
{
    static const char *const words[] = {"has", "lacks", "says"};
    BackendRequest request = make_request(arena, text, pass);
    BackendOutput output;
    const char *remarks = "";
    size_t checks = 0;
    Error err;

    assert_true(backend_compile(arena, &request, &output, &err));
    VEC_FOR_EACH (remark, output.remarks)
        remarks = arena_printf(arena, "%s%s\n", remarks, *remark);

    const char *code = output.ptx;
    if (text_equal(code, request.ptx))
        code = arena_printf(arena, "unchanged\n%s", strstr(code, ".entry"));
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        Strings wanted = directives(arena, text, words[i]);

        VEC_FOR_EACH (part, wanted)
            if ((strstr(i == 2 ? remarks : code, *part) != NULL) == (i == 1))
                fail_msg("expected: %s %s\nof%.200s\n%s%s", words[i], *part, text, remarks, code);
        checks += wanted.count;
    }
    assert_true(checks > 0);
}

static void check_file(const char *name, PassId pass)
{
    Arena *arena = arena_new();
    Text text = {0};
    Error err;

    assert_true(file_read(arena_printf(arena, "tests/compiler/cases/%s.ptx", name), SIZE_MAX, &text, &err));
    for (const char *at = text_finish(&text, arena), *end; *at; at = end) {
        end = strstr(at, "\n}\n\n") ? strstr(at, "\n}\n\n") + 3 : at + strlen(at);
        check_case(arena, arena_printf(arena, "\n%.*s", (int)(end - at), at), pass);
    }
    arena_free(arena);
}

TEST(each_pass_does_what_it_should_and_no_more)
{
    for (unsigned pass = 0; pass < PASS_COUNT; pass++)
        check_file(pass_names[pass], pass);
}

TEST(the_clean_up_runs_with_every_pass_off)
{
    check_file("clean-up", PASS_COUNT);
}

TEST(the_backend_returns_the_facts_that_it_used_and_the_launch_to_make)
{
    Arena *arena = arena_new();
    BackendRequest request = make_request(
        arena, "\n.entry k(.param .u32 n) .reqntid 32, 2\n{\n ld.param.u32 %r0, [n]; st.global.u32 [0], %r0; }",
        PASS_SPECIALIZE);
    BackendOutput output;
    Error err;

    request.launch.block = (Dim3){0};
    assert_true(backend_compile(arena, &request, &output, &err));
    assert_int_equal(output.facts.count, 2);
    assert_int_equal(facts_find(&output.facts, "k", RELIES_ON_GRID)->extent.x, 4);
    assert_int_equal(facts_find(&output.facts, "k", RELIES_ON_ARGUMENT)->value, 12);
    assert_true(dim3_equal(output.launch.block, (Dim3){32, 2, 1}) && dim3_equal(output.launch.grid, (Dim3){4, 1, 1}));
    arena_free(arena);
}

TEST(a_missing_kernel_is_an_error)
{
    Arena *arena = arena_new();
    BackendRequest request = {.path = "k.ptx", .ptx = HEAD ".entry k() { ret; }", .entry = "other"};
    Error err;

    assert_false(backend_compile(arena, &request, &(BackendOutput){0}, &err));
    assert_contains(err.text, "k.ptx has no kernel named other");
    assert_false(backend_estimate(&request, &(Resources){0}, &err));
    arena_free(arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_pass_does_what_it_should_and_no_more),
        cmocka_unit_test(the_clean_up_runs_with_every_pass_off),
        cmocka_unit_test(the_backend_returns_the_facts_that_it_used_and_the_launch_to_make),
        cmocka_unit_test(a_missing_kernel_is_an_error),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
