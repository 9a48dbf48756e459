/* No kernel may crash the simulator. The parser does not check that operands suit their opcode, so this feeds it
 * instruction forms with their words exchanged at random, under the sanitizers. $FUZZ_ROUNDS makes it run longer. */
#include "agent/sim/model/estimate.h"
#include "common/base/hash.h"
#include "tests/sim/forms.h"
#include "tests/unit.h"

enum { DEFAULT_ROUNDS = 4000 };

typedef struct {
    Arena *arena;
    Forms forms;
    DeviceFile device;
    void *inputs, *outputs;
    size_t input_bytes;
    uint64_t draws;
    unsigned statuses[STATUS_COUNT];
} Fuzzer;

static size_t draw(Fuzzer *fuzzer, size_t count)
{
    return hash_mix(++fuzzer->draws) % count;
}

/* Lines are drawn evenly, however many forms each stands for. */
static const char *draw_snippet(Fuzzer *fuzzer)
{
    size_t line = draw(fuzzer, fuzzer->forms.lines.count), at = 0;

    while (at + 1 < fuzzer->forms.forms.count && fuzzer->forms.forms.items[at].line < line)
        at++;
    return fuzzer->forms.forms.items[at].snippet;
}

/* A modifier with its dot, an opcode, a number, or an operand with its brackets. */
static const char *draw_word(Fuzzer *fuzzer, const char *text, size_t *length)
{
    const char *word = text + draw(fuzzer, strlen(text));

    while (word > text && *word != '.' && !strchr(" ,;", word[-1]))
        word--;
    *length = *word == '{' ? strcspn(word, "}") + (strchr(word, '}') != NULL) : 1 + strcspn(word + 1, ". ,;");
    return word;
}

static const char *mutate(Fuzzer *fuzzer, const char *snippet)
{
    static const char *const oddities[] = {"0",       "-1",           "4096",    "_",        "%mine",   "[%mine]",
                                           "[%slot]", "[0]",          "tile",    "%clock64", "{%as32}", "%opred|%ppred",
                                           "!%apred", "%as32, %bs32", "outputs", "form_0"};
    size_t length, new_length;
    const char *word = draw_word(fuzzer, snippet, &length), *new;

    do
        new = draw_word(fuzzer, draw_snippet(fuzzer), &new_length);
    while ((*new == '.') != (*word == '.') || (*word >= 'a' && *word <= 'z') != (*new >= 'a' && *new <= 'z'));
    if (strchr("%[{", *word) && draw(fuzzer, 2)) {
        new = oddities[draw(fuzzer, COUNT_OF(oddities))];
        new_length = strlen(new);
    }
    return arena_printf(fuzzer->arena, "%.*s%.*s%s", (int)(word - snippet), snippet,
                        *word == '.' && draw(fuzzer, 8) == 0 ? 0 : (int)new_length, new, word + length);
}

static void try_kernel(Fuzzer *fuzzer, const char *snippet)
{
    SimOptions options = {.sm = 90, .all_checks = draw(fuzzer, 4), .contract = true};
    Text ptx = {0};
    Error err;
    SimReport report;
    Estimate estimate;

    text_add(&ptx, forms_ptx_header);
    forms_add_kernel(&ptx, &(Form){.snippet = snippet}, 0);
    Sim *sim = sim_new("form.ptx", text_string(&ptx), &options, &err);
    text_free(&ptx);
    if (!sim)
        return;

    uint64_t outputs = sim_map(sim, "outputs", fuzzer->outputs, FORM_OUTPUT_BYTES);
    uint64_t inputs = sim_map(sim, "inputs", fuzzer->inputs, fuzzer->input_bytes);
    SimLaunch launch = {.entry = "form_0",
                        .grid = {2, 1, 1},
                        .block = {draw(fuzzer, 4) ? 32 : 45, 1, 1},
                        .args = (void *[]){&outputs, &inputs},
                        .timeout_seconds = 0.02};
    sim_launch(sim, &launch, &report);
    fuzzer->statuses[report.status]++;
    if (report.status == STATUS_PASS &&
        sim_estimate(sim, &launch, &fuzzer->device, &(Resources){.registers = 32}, &estimate, &err))
        assert_true(estimate.time_us > 0 && estimate.time_us < 1e6);
    sim_free(sim);
}

TEST(mutated_instructions_run_or_are_refused)
{
    const char *wanted = getenv("FUZZ_ROUNDS");
    Fuzzer fuzzer = {.arena = arena_new()};
    Error err;

    fuzzer.forms = forms_load(fuzzer.arena, FORMS_PATH);
    fuzzer.inputs = forms_inputs(fuzzer.arena, &fuzzer.input_bytes);
    fuzzer.outputs = arena_alloc(fuzzer.arena, 1, FORM_OUTPUT_BYTES);
    assert_true(device_built_in(fuzzer.arena, "sm_90", &fuzzer.device, &err));
    for (unsigned long round = wanted ? strtoul(wanted, NULL, 10) : DEFAULT_ROUNDS; round > 0; round--) {
        const char *snippet = mutate(&fuzzer, draw_snippet(&fuzzer));
        /* Half of them begin with an undefined value in a register. */
        try_kernel(&fuzzer,
                   arena_printf(fuzzer.arena, "%s %s", draw(&fuzzer, 2) ? "" : "ld.shared.b32 %cb32, [%slot+1536];",
                                draw(&fuzzer, 2) ? snippet : mutate(&fuzzer, snippet)));
    }
    assert_true(fuzzer.statuses[STATUS_PASS] && fuzzer.statuses[STATUS_FAULT] && fuzzer.statuses[STATUS_UNSUPPORTED]);
    arena_free(fuzzer.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(mutated_instructions_run_or_are_refused)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
