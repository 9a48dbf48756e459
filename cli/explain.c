#include "workflows/explain/explain.h"
#include "cli/command.h"
#include "cli/request.h"
#include "cli/tables/machine_code.h"
#include "cli/tables/output.h"
#include "cli/tables/rates.h"
#include "common/base/log.h"
#include "results/formats/changes.h"
#include "workflows/explain/choose.h"
#include "workflows/explain/hardware.h"
#include "workflows/machine_code/machine_code.h"

#include <inttypes.h>
#include <math.h>

static json_t *hardware_of(const json_t *result)
{
    return json_object_get(json_object_get(result, "counters"), "hardware");
}

static void print_json(Arena *arena, const ExplainPair *pair, const Explanation *explanation, json_t *sass)
{
    json_t *answer = json_pack("{sO}", "causes", explanation->causes);

    if (explanation->notes.count)
        json_set_text(answer, "note", strings_join(arena, explanation->notes, " "));
    if (hardware_of(pair->new))
        json_object_set_new(answer, "counters",
                            json_pack("{sO?sO}", "old", hardware_of(pair->old), "new", hardware_of(pair->new)));
    if (sass)
        json_object_set(answer, "sass", sass);
    output_json(answer);
    json_decref(answer);
}

static void print_line(Arena *arena, const char *line)
{
    output_safely(stdout, arena_printf(arena, "%s\n", line));
}

static void print_heading(Arena *arena, const ExplainPair *pair, const Explanation *explanation)
{
    const char *name = change_variant(arena, pair->new),
               *old_name = pair->old ? change_variant(arena, pair->old) : name;
    Text text = {0};

    text_printf(&text, "%s, ", name);
    if (pair->old)
        text_printf(&text, "from run %" PRId64 "%s to ", json_get_int(pair->old, "run"),
                    text_equal(name, old_name) ? "" : arena_printf(arena, " (%s)", old_name));
    text_printf(&text, "run %" PRId64, json_get_int(pair->new, "run"));
    print_line(arena, text_finish(&text, arena));
    if (explanation->summary)
        print_line(arena, explanation->summary);
}

static void print_hardware(Arena *arena, const ExplainPair *pair)
{
    json_t *results = pair->old ? json_pack("[OO]", pair->old, pair->new) : json_pack("[O]", pair->new);

    rates_print_hardware(arena, results);
    json_decref(results);
}

static void print_causes(Arena *arena, const ExplainPair *pair, const Explanation *explanation)
{
    Table table = {.arena = arena, .headings = (const char *const[]){">share", "kind", "cause", NULL}};
    bool has_share = false;

    print_heading(arena, pair, explanation);
    JSON_FOR_EACH (cause, explanation->causes) {
        double share = json_get_figure(cause, "share");
        has_share |= !isnan(share);
        table_add(&table, isnan(share) ? "" : arena_printf(arena, "~%.0f%%", 100 * share));
        table_add(&table, json_get_string(cause, "kind"));
        table_add(&table, json_get_string(cause, "message"));
    }
    putchar('\n');
    table_print(&table);
    puts(table.cells.count ? "" : "No cause.");
    VEC_FOR_EACH (note, explanation->notes)
        print_line(arena, *note);
    if (has_share)
        puts("Shares and counts are estimates, from a sample of the blocks on the simulator.");
    if (pair->others)
        printf("The case has %zu more variant%s; --set, --backend, --arch and --toolchain choose one.\n", pair->others,
               pair->others == 1 ? "" : "s");
    print_hardware(arena, pair);
}

static int tell(const Options *options, const RunRequest *request, Client *client, const ExplainPair *pair,
                json_t *sass)
{
    Error err;

    if (request->job.counters && !hardware_count(client, request, pair, &err))
        log_warning("--counters: %s", err.text);
    Explanation explanation = explain(options->arena, &(ExplainRequest){.client = client,
                                                                        .old = pair->old,
                                                                        .new = pair->new,
                                                                        .suites = pair->suites,
                                                                        .device_file = request->job.device_file,
                                                                        .seconds = request->job.timeout_seconds});

    if (option_text(options, OPTION_JSON))
        print_json(options->arena, pair, &explanation, sass);
    else
        print_causes(options->arena, pair, &explanation);
    if (sass && !option_text(options, OPTION_JSON))
        machine_code_print(sass, pair->old != NULL);
    json_decref(explanation.causes);
    return explanation.is_cut_short ? EXIT_INCOMPLETE : EXIT_FINE;
}

static int run_explain(const Options *options, Error *err)
{
    Strings runs = options->operands;
    ExplainPair pair = {0};
    RunRequest request;
    Client *client = request_read(options, &request, err) ? client_open(request.place, err) : NULL;
    bool ok = client && explain_choose(client, &request, runs.count > 1 ? runs.items[0] : NULL,
                                       runs.items[runs.count - 1], &pair, err);
    json_t *sass = NULL;

    ok = ok && (!option_text(options, OPTION_SASS) || (sass = machine_code_by_line(client, pair.old, pair.new, err)));
    int status = ok ? tell(options, &request, client, &pair, sass) : EXIT_WITH_ERROR;
    json_decref(sass);
    explain_pair_free(&pair);
    client_close(client);
    return status;
}

const Command command_explain = {
    .name = "explain",
    .operands = "[BASE] NEW",
    .summary =
        "Say why a kernel is slower or faster than in another run, and at which line; with one run, what limits it.",
    .example = "kfarm explain yesterday latest --case transpose",
    .options = "case sass set backend arch toolchain device counters timeout db farm tag wait json",
    .fewest_operands = 1,
    .most_operands = 2,
    .run = run_explain,
};
