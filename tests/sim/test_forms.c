/* Replays the instruction forms that were recorded on an H100. */
#include "agent/sim/sim.h"
#include "tests/sim/forms.h"
#include "tests/unit.h"

typedef struct {
    Arena *arena;
    void *inputs, *outputs;
    size_t input_bytes;
} Replay;

static bool matches(const Replay *replay, const Form *form, const SimOptions *options)
{
    Text ptx = {0};
    Error err;
    SimReport report;

    text_add(&ptx, forms_ptx_header);
    size_t size = forms_add_kernel(&ptx, form, 0);
    Sim *sim = sim_new("form.ptx", text_string(&ptx), options, &err);
    assert_non_null(sim);

    uint64_t outputs = sim_map(sim, "outputs", memset(replay->outputs, 0, FORM_OUTPUT_BYTES), FORM_OUTPUT_BYTES);
    uint64_t inputs = sim_map(sim, "inputs", replay->inputs, replay->input_bytes);
    SimLaunch launch = {.entry = "form_0",
                        .grid = {FORM_BLOCKS, 1, 1},
                        .block = {FORM_THREADS / FORM_BLOCKS, 1, 1},
                        .args = (void *[]){&outputs, &inputs}};
    sim_launch(sim, &launch, &report);
    sim_free(sim);
    text_free(&ptx);
    if (report.status == STATUS_PASS && text_equal(form->digest, forms_digest(replay->arena, replay->outputs, size)))
        return true;
    print_error("%s:%u: %s %s\n", FORMS_PATH, form->line, form->snippet, report.message);
    return false;
}

static void replay_all(const SimOptions *options)
{
    Replay replay = {.arena = arena_new()};
    Forms forms = forms_load(replay.arena, FORMS_PATH);
    unsigned mismatches = 0;

    replay.inputs = forms_inputs(replay.arena, &replay.input_bytes);
    replay.outputs = arena_alloc(replay.arena, 1, FORM_OUTPUT_BYTES);
    assert_true(forms.forms.count > 1500);
    VEC_FOR_EACH (form, forms.forms)
        mismatches += !matches(&replay, form, options);
    arena_free(replay.arena);
    assert_int_equal(mismatches, 0);
}

TEST(every_form_matches_the_gpu)
{
    replay_all(&(SimOptions){.sm = 90, .threads = 1, .all_checks = true, .contract = true});
}

TEST(the_portable_code_gives_the_same_bits)
{
    replay_all(&(SimOptions){.sm = 90, .threads = 1, .contract = true, .portable = true});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_matches_the_gpu),
        cmocka_unit_test(the_portable_code_gives_the_same_bits),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
