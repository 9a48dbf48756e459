/* Whatever values a range holds, the result of an operation on them lies in the range that is computed for it. */
#include "compiler/analysis/range.h"
#include "tests/unit.h"

#include <inttypes.h>

enum { TRIALS = 60000, MEMBERS = 3 };

typedef struct {
    Range range;
    uint64_t members[MEMBERS];
} Sample;

static uint64_t draw(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return *seed ^ *seed >> 32;
}

/* Values that lie close together, often near zero or where the sign changes. */
static Sample draw_sample(uint64_t *seed, unsigned bits)
{
    uint64_t starts[] = {0, 0, UINT64_C(1) << (bits - 1), draw(seed), low_mask(draw(seed) % bits)};
    uint64_t start = starts[draw(seed) % COUNT_OF(starts)] - draw(seed) % 3, step = UINT64_C(1) << draw(seed) % 4;
    uint64_t spread = low_mask(draw(seed) % 4 ? draw(seed) % 6 : draw(seed) % bits);
    Sample sample = {0};

    for (int i = 0; i < MEMBERS; i++) {
        sample.members[i] = (start + step * (draw(seed) & spread)) & low_mask(bits);
        sample.range = range_join(sample.range, range_constant(bits, sample.members[i]));
    }
    return sample;
}

static void check(const IrInstr *instr, const Sample *a, const Sample *b)
{
    Range computed = range_compute(instr, (Range[]){a->range, b->range});
    uint64_t result;

    for (int i = 0; i < MEMBERS * MEMBERS; i++) {
        uint64_t args[] = {a->members[i / MEMBERS], b->members[i % MEMBERS]};

        if (!ir_evaluate(instr, args, &result))
            continue;

        bool holds = range_contains(computed, range_constant(instr->results[0]->bits, result));
        for (unsigned side = 0; ir_is_compare(instr->op) && side < 2; side++) {
            Range narrowed = range_assume(instr, result, side, (side ? b : a)->range, (side ? a : b)->range);

            holds = holds && range_contains(narrowed, range_constant(narrowed.bits, args[side]));
        }
        if (!holds)
            fail_msg("%s%s of %u bits, on %" PRIx64 " and %" PRIx64, ir_op_name(instr->op),
                     instr->is_signed ? ".signed" : "", a->range.bits, args[0], args[1]);
    }
}

TEST(results_lie_in_their_computed_ranges)
{
    uint64_t seed = 1;

    for (int trial = 0; trial < TRIALS; trial++) {
        IrOp op = trial % (IR_RESIZE + 1);
        unsigned bits = 16U << draw(&seed) % 3;
        IrValue left = {.bits = bits}, right = {.bits = op == IR_SHL || op == IR_SHR ? 32 : bits};
        IrValue result = {.bits = ir_is_compare(op) ? 1 : op == IR_RESIZE ? 16U << draw(&seed) % 3 : bits};
        IrInstr instr = {op, draw(&seed) % 2, .arg_count = op == IR_RESIZE ? 1 : 2,
                         .args = (IrValue *[]){&left, &right}, .results = (IrValue *[]){&result}};
        Sample a = draw_sample(&seed, left.bits), b = draw_sample(&seed, right.bits);

        if (op != IR_SELECT)
            check(&instr, &a, &b);
    }
}

TEST(a_sum_that_may_wrap_is_not_taken_to_grow)
{
    IrValue word = {.bits = 32};
    IrInstr add = {IR_ADD, .arg_count = 2, .args = (IrValue *[]){&word, &word}, .results = (IrValue *[]){&word}};
    Range small = range_compute(&add, (Range[]){range_between(32, 0, 100), range_constant(32, 5)});
    Range large = range_compute(&add, (Range[]){range_between(32, 0, INT32_MAX), range_constant(32, 5)});

    assert_true(small.low == 5 && small.high == 105);
    assert_true(large.low < 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_lie_in_their_computed_ranges),
        cmocka_unit_test(a_sum_that_may_wrap_is_not_taken_to_grow),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
