/* What kfarm says that ptxas fuses and folds, held against the machine code of each ptxas that is here: the default
 * one, and those of $KFARM_RELEASES. Without one, only the answers are checked. */
#include "compiler/backend.h"
#include "compiler/ptx/fusion.h"
#include "compiler/toolchain/assembler.h"
#include "tests/unit.h"

#include <gelf.h>
#include <glob.h>
#include <stdlib.h>

/* The low nine bits of an instruction of sm_90, as nvdisasm names them. */
enum { FADD = 0x021, MUFU = 0x108, INSTRUCTION_BYTES = 16 };

#define K1 "0f3F9E0652"
#define ONE "0f3F800000"
#define KEEP(reg) "st.global.f32 [o+64], " reg ";"
#define ROLLED ".pragma \"nounroll\";"
#define LOOP(pragma, body, trips) \
    "mov.u32 i, 0; again:" pragma body "add.u32 i, i, 1; setp.lt.s32 p, i, " trips "; @p bra again;"
#define OF_COUNTER "cvt.rn.f32.u32 t, i; mul.rn.f32 t, t, " K1 "; ex2.approx.ftz.f32 t, t; mul.rn.f32 r, r, t;"

/* The body has floats a, b and c from memory, and leaves its result in r. */
static const char *module_of(Arena *arena, const char *body)
{
    return arena_printf(
        arena,
        ".version 8.0\n.target sm_90\n.address_size 64\n"
        ".func (.param .f32 y) root(.param .f32 x)\n"
        "{ .reg .f32 v; ld.param.f32 v, [x]; %s st.param.f32 [y], v; ret; }\n"
        ".entry k(.param .u64 out, .param .u32 count)\n{\n"
        ".reg .f32 a, b, c, t, u, r; .reg .u32 i, n; .reg .u64 o, q; .reg .pred p; .reg .f64 d;\n"
        ".shared .f32 S; .local .align 16 .f32 L[16], SHORT[15];\n"
        "ld.param.u64 o, [out]; ld.param.u32 n, [count]; mov.u32 i, %%tid.x; mad.wide.u32 o, i, 128, o;\n"
        "ld.global.f32 a, [o]; ld.global.f32 b, [o+4]; ld.global.f32 c, [o+8]; setp.gt.f32 p, a, b; mov.f32 r, c;\n"
        "%s\nst.global.f32 [o], r; ret;\n}\n",
        strstr(body, "root") ? "sqrt.approx.ftz.f32 v, v;" : "", body);
}

static Strings find_assemblers(Arena *arena)
{
    const char *releases = getenv("KFARM_RELEASES");
    Strings found = {0};
    glob_t paths = {0};

    glob("/usr/local/cuda/bin/ptxas", 0, NULL, &paths);
    if (releases)
        glob(arena_printf(arena, "%s/*/bin/ptxas", releases), GLOB_APPEND, NULL, &paths);
    for (size_t i = 0; i < paths.gl_pathc; i++)
        VEC_PUSH(arena, found, arena_strdup(arena, paths.gl_pathv[i]));
    globfree(&paths);
    return found;
}

static Ptxas assembler(const char *path)
{
    return (Ptxas){path, "sm_90", .scratch = getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp"};
}

static unsigned count_opcode(Arena *arena, const Ptxas *ptxas, const char *ptx, unsigned opcode)
{
    Text cubin = {0};
    const char *log;
    unsigned count = 0;
    size_t names = 0;
    GElf_Shdr header;
    Error err;

    if (!ptxas_assemble(arena, ptxas, ptx, &cubin, &log, &err))
        fail_msg("%s\n%s", err.text, ptx);
    elf_version(EV_CURRENT);

    Elf *elf = elf_memory(cubin.data, cubin.length);
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        const uint8_t *code = (const uint8_t *)cubin.data + header.sh_offset;

        if (text_equal(elf_strptr(elf, names, header.sh_name), ".text.k"))
            for (size_t at = 0; at < header.sh_size; at += INSTRUCTION_BYTES)
                count += ((code[at] | code[at + 1] << 8) & 0x1FF) == opcode;
    }
    elf_end(elf);
    text_free(&cubin);
    return count;
}

static bool identify(void *context, const char *ptx, const char *entry, Hash *code)
{
    Assembler *assembler = assembler_new(context);
    bool ok = assembler_identify(assembler, ptx, entry, code, &(Error){0});

    assembler_free(assembler);
    return ok;
}

/* With `specialize`, which makes n 3. */
static BackendOutput optimise(Arena *arena, const char *ptx, Ptxas *ptxas)
{
    BackendRequest request = {.path = "k.ptx", .ptx = ptx, .entry = "k", .sm = 90, .contract = true};
    BackendOutput output;
    Error err;

    request.launch = (LaunchFacts){.block = {64, 1, 1}, .grid = {1, 1, 1}};
    request.passes.mode[PASS_SPECIALIZE] = PASS_ON;
    request.vendor = (Vendor){ptxas, .identify = ptxas ? identify : NULL};
    VEC_PUSH(arena, request.launch.args, (ArgFact){FACT_BUFFER, 0});
    VEC_PUSH(arena, request.launch.args, (ArgFact){FACT_SCALAR, 3});
    assert_true(backend_compile(arena, &request, &output, &err));
    return output;
}

static bool says(const BackendOutput *output, const char *part)
{
    VEC_FOR_EACH (remark, output->remarks)
        if (strstr(*remark, part))
            return true;
    return false;
}

/* The answer is about the last loose add. A guess that cannot be told is PROVED by the machine code, or REFUTED. */
typedef enum { SEPARATE, FUSED, PROVED, REFUTED } Answer;

static const struct {
    Answer answer;
    const char *body;
} sums[] = {
    {FUSED, "mul.f32 t, a, b; add.f32 r, t, c;"},
    {FUSED, "mul.f32 t, a, b; sub.f32 r, c, t;"},
    {FUSED, "mul.f32 t, a, b; neg.f32 u, t; sub.f32 r, u, c;"},
    {FUSED, "mul.f32 t, a, b; add.f32 u, t, c; add.f32 r, u, t;"},
    {FUSED, "mul.f32 t, a, b; mul.f32 u, a, c; sub.f32 r, t, u;"},
    {FUSED, "mul.f32 t, a, b; mov.f32 a, c; add.sat.f32 r, t, a;"},
    {FUSED, "div.approx.ftz.f32 t, a, b; add.ftz.f32 r, t, c;"},
    {FUSED, "div.approx.ftz.f32 t, a, " K1 "; add.ftz.f32 r, t, c;"},
    {FUSED, LOOP(ROLLED, "mul.f32 t, a, b; add.f32 r, r, t;", "n")},
    {SEPARATE, "mul.rn.f32 t, a, b; add.f32 r, t, c;"},
    {SEPARATE, "mul.f32 t, a, b; fma.rn.f32 u, t, " ONE ", b; add.f32 r, u, c;"},
    {SEPARATE, "mul.f32 t, a, b; st.shared.f32 [S], t; ld.shared.f32 u, [S]; add.f32 r, u, c;"},
    {SEPARATE, "mul.f32 t, a, b;" KEEP("t") "ld.global.f32 u, [o+64]; add.f32 r, u, c;"},
    {SEPARATE, "ex2.approx.f32 t, a; add.f32 r, t, c;"},
    {PROVED, "mul.f32 t, a, b;" KEEP("t") "add.f32 r, t, c;"},
    {PROVED, "mul.ftz.f32 t, a, b; add.f32 r, t, c;"},
    {PROVED, "mul.f32 t, a, b; abs.f32 u, t; add.f32 r, u, c;"},
    {PROVED, "mul.f32 t, a, b; bar.sync 0; add.f32 r, t, c;"},
    {REFUTED, "mul.f32 t, a, b; st.local.f32 [L], t; ld.local.f32 u, [L]; add.f32 r, u, c;"},
    {REFUTED, "mul.f32 t, a, b; mul.rn.f32 u, t, " ONE "; add.f32 r, u, c;"},
    {REFUTED, "mul.f32 t, a, b; min.f32 u, t, t; add.f32 r, u, c;"},
    {REFUTED, "mul.f32 t, a, b; mul.f32 u, a, b; add.f32 r, t, u;"},
    {REFUTED, "mov.f32 u, " K1 "; mul.f32 t, u, " K1 "; add.f32 r, t, c;"},
    {REFUTED, "div.full.f32 t, a, b; add.f32 r, t, c;"},
    {REFUTED, "rcp.approx.f32 t, a; add.f32 r, t, c;"},
    {REFUTED, "mov.f32 t, a;" LOOP("", "add.f32 r, r, t; mul.f32 t, r, b;", "n")},
};

static void check_answer(Arena *arena, const char *ptx, Answer answer)
{
    const PtxFunction *kernel = ptx_find_function(ptx_parse(arena, "k.ptx", ptx, &(Error){0}), "k");
    const FusionChoice *last = fusion_find(arena, kernel) + kernel->instrs.count - 1;
    BackendOutput alone = optimise(arena, ptx, NULL);

    while (!fusion_is_loose_sum(last->instr))
        last--;
    if (answer >= PROVED ? !last->cannot_tell : last->cannot_tell || (last->fused != NULL) != (answer == FUSED))
        fail_msg("another answer for\n%s", ptx);
    assert_int_equal(text_equal(alone.ptx, ptx), answer >= PROVED);
}

static const char *written_out(Arena *arena, const char *ptx)
{
    const PtxModule *module = ptx_parse(arena, "k.ptx", ptx, &(Error){0});
    PtxFunction *kernel = ptx_find_function(module, "k");
    Text text = {0};

    fusion_write_out(arena, kernel, fusion_find(arena, kernel), false);
    ptx_print(module, &text);
    return text_finish(&text, arena);
}

static void check_machine_code(Arena *arena, Ptxas *ptxas, const char *ptx, Answer answer)
{
    if (answer >= PROVED) {
        BackendOutput output = optimise(arena, ptx, ptxas);

        if (says(&output, "cannot tell whether ptxas fuses") != (answer == REFUTED) ||
            text_equal(output.ptx, ptx) != (answer == REFUTED))
            fail_msg("%s gives another verdict on\n%s", ptxas->ptxas, ptx);
        return;
    }

    Hash before, after;
    assert_true(identify(ptxas, ptx, "k", &before) && identify(ptxas, written_out(arena, ptx), "k", &after));
    if (!text_equal(before.hex, after.hex) || (count_opcode(arena, ptxas, ptx, FADD) == 0) != (answer == FUSED))
        fail_msg("%s does otherwise with\n%s", ptxas->ptxas, ptx);
}

TEST(a_sure_answer_about_fusing_is_right_and_a_guess_needs_proof)
{
    Arena *arena = arena_new();
    Strings assemblers = find_assemblers(arena);

    for (size_t i = 0; i < COUNT_OF(sums); i++) {
        const char *ptx = module_of(arena, sums[i].body);

        check_answer(arena, ptx, sums[i].answer);
        VEC_FOR_EACH (path, assemblers) {
            Ptxas ptxas = assembler(*path);

            check_machine_code(arena, &ptxas, ptx, sums[i].answer);
        }
    }
    arena_free(arena);
}

#define CALL(value) \
    "{ .param .f32 x; .param .f32 y; st.param.f32 [x], " value "; call (y), root, (x); ld.param.f32 r, [y]; }"

static const struct {
    enum { ON_HARDWARE, FOLDED, CANNOT_TELL } fate;
    const char *body;
} approximations[] = {
    {ON_HARDWARE, "cvt.rn.f32.u32 t, n; lg2.approx.ftz.f32 r, t;"},
    {ON_HARDWARE, "cvt.rn.f32.u32 t, n; div.full.f32 r, a, t;"},
    {ON_HARDWARE, "mov.u32 i, %ntid.x; cvt.rn.f32.u32 t, i; rsqrt.approx.f32 r, t;"},
    {ON_HARDWARE, "selp.f32 t, " K1 ", " ONE ", p; ex2.approx.ftz.f32 r, t;"},
    {ON_HARDWARE, "st.shared.f32 [S], " K1 "; ld.shared.f32 t, [S]; ex2.approx.ftz.f32 r, t;"},
    {ON_HARDWARE, "mov.u64 q, L; mad.wide.u32 q, n, 4, q; st.local.f32 [q], a; st.local.f32 [L], " K1
                  "; ld.local.f32 t, [L]; ex2.approx.ftz.f32 r, t;"},
    {ON_HARDWARE, "mov.u64 q, L; mad.wide.u32 q, n, 4, q; st.local.v4.f32 [L], {" K1 ", a, b, c}; ld.local.f32 t, [L];"
                  "ex2.approx.ftz.f32 r, t; ld.local.f32 u, [q];" KEEP("u")},
    {ON_HARDWARE, "cvt.rn.f32.u32 t, n; st.local.f32 [L], t; ld.local.f32 t, [L]; ex2.approx.ftz.f32 r, t;"},
    {ON_HARDWARE, "cvt.rn.f32.u32 t, n;" CALL("t")},
    {ON_HARDWARE, "cvt.rn.f64.u32 d, n; rcp.approx.ftz.f64 d, d; cvt.rn.f32.f64 r, d;"},
    {ON_HARDWARE, "cvt.rn.f64.u32 d, n; rsqrt.approx.ftz.f64 d, d; cvt.rn.f32.f64 r, d;"},
    {FOLDED, "mov.f32 t, " K1 "; sin.approx.f32 r, t;"},
    {FOLDED, "div.approx.ftz.f32 r, a, " K1 ";"},
    {FOLDED, "rcp.approx.ftz.f32 t, a; rcp.approx.ftz.f32 r, t;"},
    {CANNOT_TELL, LOOP("", OF_COUNTER, "4")},
    {CANNOT_TELL, LOOP(ROLLED, OF_COUNTER, "4")},
    {CANNOT_TELL, LOOP(ROLLED, KEEP("a"), "4") "cvt.rn.f32.u32 t, i; lg2.approx.ftz.f32 r, t;"},
    {CANNOT_TELL, "st.local.f32 [L], " K1 "; ld.local.f32 t, [L]; ex2.approx.ftz.f32 r, t;"},
    {CANNOT_TELL, "mov.u64 q, SHORT; mad.wide.u32 q, n, 4, q; st.local.f32 [q], a; st.local.f32 [SHORT], " K1
                  "; ld.local.f32 t, [SHORT]; ex2.approx.ftz.f32 r, t;"},
    {CANNOT_TELL, "and.b32 i, n, 0; add.u32 i, i, 3; cvt.rn.f32.u32 t, i; lg2.approx.ftz.f32 r, t;"},
    {CANNOT_TELL, "mov.f32 t, " K1 "; shfl.sync.bfly.b32 t, t, 1, 31, -1; ex2.approx.ftz.f32 r, t;"},
    {CANNOT_TELL, CALL(K1)},
};

TEST(an_approximation_stays_where_it_was_worked_out)
{
    Arena *arena = arena_new();
    Strings assemblers = find_assemblers(arena);

    for (size_t i = 0; i < COUNT_OF(approximations); i++) {
        const char *ptx = module_of(arena, approximations[i].body);
        BackendOutput output = optimise(arena, ptx, NULL);
        bool is_left = approximations[i].fate == CANNOT_TELL, is_folded = approximations[i].fate == FOLDED;

        if (says(&output, "cannot tell whether ptxas folds") != is_left || text_equal(output.ptx, ptx) != is_left)
            fail_msg("another answer for\n%s", ptx);
        for (size_t at = 0; !is_left && at < assemblers.count; at++) {
            Ptxas ptxas = assembler(assemblers.items[at]);

            if ((count_opcode(arena, &ptxas, ptx, MUFU) == 0) != is_folded ||
                (count_opcode(arena, &ptxas, output.ptx, MUFU) == 0) != is_folded)
                fail_msg("%s does otherwise with\n%s\nor\n%s", ptxas.ptxas, ptx, output.ptx);
        }
    }
    arena_free(arena);
}

/* To pin `tail` for k is to pin it for `other` too, of which the text alone cannot tell. */
TEST(a_shared_callee_is_pinned_only_if_all_its_callers_keep_their_bits)
{
    Arena *arena = arena_new();
    const char *call = "{ .param .f32 x; st.param.f32 [x], t; call tail, (x); }";
    const char *ptx = arena_printf(
        arena,
        "%s.global .f32 G;\n.func tail(.param .f32 x) { .reg .f32 v; ld.global.f32 v, [G]; add.f32 v, v, v; "
        "st.global.f32 [G], v; ret; }\n"
        ".entry other() { .reg .f32 t; ld.global.f32 t, [G]; div.full.f32 t, t, t; add.f32 t, t, " K1 "; %s ret; }\n"
        ".entry k(.param .u64 out, .param .u32 n) { .reg .f32 t; .reg .u32 i; ld.param.u32 i, [n]; "
        "cvt.rn.f32.u32 t, i; %s ret; }\n",
        ".version 8.0\n.target sm_90\n.address_size 64\n", call, call);
    Strings assemblers = find_assemblers(arena);

    assert_string_equal(optimise(arena, ptx, NULL).ptx, ptx);
    VEC_FOR_EACH (path, assemblers) {
        Ptxas ptxas = assembler(*path);
        const char *after = optimise(arena, ptx, &ptxas).ptx;

        assert_contains(strstr(after, ".entry other"), "add.f32");
        assert_contains(after, "add.rn.f32");
    }
    arena_free(arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sure_answer_about_fusing_is_right_and_a_guess_needs_proof),
        cmocka_unit_test(an_approximation_stays_where_it_was_worked_out),
        cmocka_unit_test(a_shared_callee_is_pinned_only_if_all_its_callers_keep_their_bits),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
