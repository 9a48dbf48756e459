#include "agent/worker/counts.h"

#include "agent/run/outcome.h"
#include "common/base/path.h"
#include "compiler/toolchain/locate.h"

#include <stdlib.h>
#include <string.h>

/* Each is named as the simulator's counter of the same thing. */
static const struct {
    const char *name, *metric;
} counters[] = {{"instructions", "smsp__inst_executed.sum"},
                {"thread_instructions", "smsp__thread_inst_executed.sum"},
                {"bank_conflicts", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum"},
                {"l1_sectors", "l1tex__t_sectors.sum"},
                {"l2_sectors", "lts__t_sectors_srcunit_tex.sum"},
                {"dram_bytes", "dram__bytes.sum"}};

static const char *find_profiler(Arena *arena)
{
    const char *chosen = getenv("KFARM_NCU");

    return chosen && *chosen ? path_find_program(arena, chosen) : toolchain_locate_tool(arena, "ncu");
}

static Strings profiler_command(Arena *arena, const char *profiler)
{
    static const char *const options[] = {"--csv", "--print-units",        "base", "--clock-control",
                                          "none",  "--profile-from-start", "off",  "--metrics"};
    Strings command = {0}, metrics = {0};

    VEC_PUSH(arena, command, profiler);
    for (size_t i = 0; i < COUNT_OF(options); i++)
        VEC_PUSH(arena, command, options[i]);
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        VEC_PUSH(arena, metrics, counters[i].metric);
    VEC_PUSH(arena, command, strings_join(arena, metrics, ","));
    return command;
}

/* A row for each launch ends "METRIC","UNIT","VALUE". The value is whole, and its digits may be grouped. */
static void add_counter(Arena *arena, const char *table, const char *name, const char *metric, json_t *hardware)
{
    const char *cell = arena_printf(arena, "\"%s\",\"", metric);

    for (const char *at = table; (at = strstr(at, cell)) && (at = strstr(at + strlen(cell), "\",\""));) {
        int64_t value = 0;
        at += strlen("\",\"");
        size_t length = strspn(at, "0123456789,");
        for (size_t i = 0; i < length && value < INT64_MAX / 100; i++)
            value = at[i] == ',' ? value : 10 * value + (at[i] - '0');
        if (length)
            json_set_int(hardware, name, json_get_int(hardware, name) + value);
    }
}

/* The profiler's own complaint says more than that of the launch under it. */
static const char *complaint_in(Arena *arena, const char *printed, const char *otherwise)
{
    const char *error = strstr(printed, "==ERROR== ");

    error = error ? error + strlen("==ERROR== ") : NULL;
    return error ? arena_copy(arena, error, strcspn(error, "\n")) : otherwise;
}

void counts_add_hardware(Arena *arena, const Errand *timed, json_t *outcome)
{
    const char *profiler = find_profiler(arena);
    Errand errand = *timed;
    Text printed = {0};
    Error err = {.text = "it counted nothing"};

    if (!profiler) {
        outcome_warn(outcome, "no hardware counters: Nsight Compute is not installed; put ncu on PATH, or name it in "
                              "$KFARM_NCU");
        return;
    }
    errand.order.is_profiled = true;
    errand.order.timed = errand.order.is_yardstick = false;
    errand.order.yardstick = NULL;
    setenv("LC_ALL", "C", 1);
    json_t *launched = errand_run(arena, &errand, profiler_command(arena, profiler), &printed, &err);
    json_t *hardware = json_object();
    bool has_run =
        launched && (outcome_status(launched) == STATUS_PASS || outcome_status(launched) == STATUS_UNCHECKED);
    for (size_t i = 0; has_run && i < COUNT_OF(counters); i++)
        add_counter(arena, text_string(&printed), counters[i].name, counters[i].metric, hardware);
    if (json_object_size(hardware))
        json_object_set_new(outcome, "counters", json_pack("{sO}", "hardware", hardware));
    else
        outcome_warn(outcome, "no hardware counters from Nsight Compute: %s",
                     complaint_in(arena, text_string(&printed),
                                  launched && !has_run ? json_get_string(launched, "message") : err.text));
    json_decref(hardware);
    json_decref(launched);
    text_free(&printed);
}
