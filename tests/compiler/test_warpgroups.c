/* What the backend keeps around wgmma and setmaxnreg, with a stand-in for ptxas. */
#include "compiler/backend.h"
#include "compiler/transform/simplify.h"
#include "tests/compiler/small_ptx.h"
#include "tests/unit.h"

#include <string.h>

#define FENCE "wgmma.fence.sync.aligned;"
#define PRODUCT(sums, a) "wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {" sums "}, " a ", %a2, 1, 1, 1, 0;"
#define FROM_REGISTERS "{%t, %t, %t, %t}"
#define WAIT "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
#define ZEROS "mov.b32 %r0, 0; mov.b32 %r1, 0;"
#define ROUND FENCE PRODUCT("%r0, %r1", FROM_REGISTERS) WAIT
#define STORE "st.global.v2.b32 [%a1], {%r0, %r1};"

TEST(a_sum_is_made_before_the_fence_and_used_after_the_wait)
{
    IrFunction *fn = small_ptx_new("", ZEROS "again: " ROUND "@%all bra again;" STORE);

    prepare_function(fn);

    const IrInstr *store = fn->blocks.items[fn->blocks.count - 1]->last->previous;
    const IrInstr *after = store->args[1]->def, *product = after->args[0]->def, *before = product->args[0]->def;
    assert_true(ir_is_hold(after) && ptx_has(after->previous->form, MOD_WAIT_GROUP));
    assert_ptr_equal(after->args[2], product->args[2]);
    assert_true(ir_is_hold(before) && before->next->next == product);
    small_ptx_free(fn);
}

typedef struct {
    Resources before, after;
    bool has_measured;
} StandIn;

static bool assemble(void *context, const char *ptx, const char *entry, Resources *resources)
{
    StandIn *ptxas = context;

    (void)ptx, (void)entry;
    *resources = ptxas->has_measured ? ptxas->after : ptxas->before;
    ptxas->has_measured = true;
    return true;
}

/* The kernel printed anew, or NULL if the backend has left it. */
static const char *rebuild(Arena *arena, const char *body, StandIn *ptxas)
{
    BackendRequest request = {
        .path = "k.ptx",
        .ptx = arena_printf(arena,
                            ".version 8.0\n.target sm_90a\n.address_size 64\n.entry k(.param .u64 one) { %s .reg .b32 "
                            "%%t; ld.param.u64 %%a1, [one]; mov.u64 %%a2, %%a1; mov.u32 %%t, %%tid.x; %s ret; }",
                            REGISTERS, body),
        .passes = pass_defaults(),
        .vendor = {ptxas, .assemble = ptxas ? assemble : NULL},
        .always_rebuild = true};
    BackendOutput output;
    Error err;

    assert_true(backend_compile(arena, &request, &output, &err));
    return text_equal(output.ptx, request.ptx) ? NULL : output.ptx;
}

TEST(a_version_that_ptxas_treats_worse_is_declined)
{
    static const char products[] = ZEROS ROUND STORE, trade[] = "setmaxnreg.inc.sync.aligned.u32 232;";
    static const struct {
        const char *body;
        Resources before, after;
        bool is_taken;
    } cases[] = {
        {products, {.registers = 40}, {.registers = 32}, true},
        {products, {.registers = 40}, {.registers = 32, .serialises_products = true}, false},
        {products, {.serialises_products = true}, {.serialises_products = true, .product_stalls = 2}, true},
        {products, {.product_stalls = 1}, {.product_stalls = 2}, false},
        {trade, {.registers = 168}, {.registers = 168}, true},
        {trade, {.registers = 168}, {.registers = 160}, false},
        {trade, {.ignores_setmaxnreg = true}, {.registers = 0}, false},
    };
    Arena *arena = arena_new();

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        StandIn ptxas = {cases[i].before, cases[i].after, false};

        assert_int_equal(rebuild(arena, cases[i].body, &ptxas) != NULL, cases[i].is_taken);
        assert_null(rebuild(arena, cases[i].body, NULL));
    }
    arena_free(arena);
}

/* Both products start from %t, which is also a factor, and is stored afterwards. */
TEST(sums_that_start_from_one_value_get_their_copies_before_the_fence)
{
    Arena *arena = arena_new();
    const char *ptx = rebuild(arena,
                              "mov.b32 %r0, %t; mov.b32 %r1, %t; mov.b32 %r2, %t; mov.b32 %r3, 0;" FENCE PRODUCT(
                                  "%r0, %r1", FROM_REGISTERS) PRODUCT("%r2, %r3", FROM_REGISTERS) WAIT
                              "st.global.v4.b32 [%a1], {%r0, %r1, %r2, %r3}; st.global.b32 [%a1+16], %t;",
                              &(StandIn){0});
    const char *fence = strstr(ptx, "wgmma.fence");
    unsigned copies = 0;

    for (const char *at = strstr(ptx, "%tid.x"); (at = strstr(at + 1, "mov."));) {
        assert_true(at < fence);
        copies++;
    }
    assert_int_equal(copies, 4);
    arena_free(arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sum_is_made_before_the_fence_and_used_after_the_wait),
        cmocka_unit_test(a_version_that_ptxas_treats_worse_is_declined),
        cmocka_unit_test(sums_that_start_from_one_value_get_their_copies_before_the_fence),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
