#include "workflows/runs/check.h"
#include "cli/command.h"
#include "cli/request.h"
#include "cli/tables/output.h"

#include <inttypes.h>

static void print_counts(Arena *arena, const json_t *counts)
{
    Table table = {.arena = arena, .headings = (const char *const[]){"suite", "case", ">variants", NULL}};
    int64_t total = json_get_int(counts, "variants");

    JSON_FOR_EACH (c, json_object_get(counts, "cases")) {
        table_add(&table, json_get_string(c, "suite"));
        table_add(&table, json_get_string(c, "case"));
        table_add(&table, arena_printf(arena, "%" PRId64, json_get_int(c, "variants")));
    }
    table_print(&table);
    printf("\n%s: %" PRId64 " variant%s\n", verdict_read(counts) == VERDICT_CLEAN ? "Valid" : "Not valid", total,
           total == 1 ? "" : "s");
}

static int check(const Options *options, Error *err)
{
    RunRequest request;
    json_t *counts = request_read(options, &request, err) ? check_suites(&request, err) : NULL;

    if (!counts)
        return EXIT_WITH_ERROR;
    if (option_text(options, OPTION_JSON))
        output_json(counts);
    else
        print_counts(options->arena, counts);
    int status = exit_status_of(verdict_read(counts));
    json_decref(counts);
    return status;
}

const Command command_check = {
    .name = "check",
    .operands = "SUITE...",
    .summary = "Find mistakes in suites without running them, and count their variants.",
    .example = "kfarm check suite.yaml",
    .options = "sizes arch toolchain backend case set jobs timeout db farm tag wait config json",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = check,
};
