#include "cli/tables/capture.h"

#include "agent/gpu/driver.h"
#include "cli/tables/output.h"
#include "common/base/words.h"
#include "common/data/entry_name.h"

#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_COLD_ROWS = 10, MOST_NAME_BYTES = 60, MOST_DECLINED_LINES = 10 };

static const char *shortened(Arena *arena, const char *name)
{
    name = entry_shorten(arena, name);
    return strlen(name) > MOST_NAME_BYTES ? arena_printf(arena, "%.*s...", MOST_NAME_BYTES, name) : name;
}

static void say(const char *line)
{
    output_safely(stderr, line);
    fputc('\n', stderr);
}

static void print_on_stderr(const Table *table)
{
    int saved = dup(STDOUT_FILENO);

    fflush(stdout);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    table_print(table);
    fflush(stdout);
    dup2(saved, STDOUT_FILENO);
    close(saved);
}

static void print_kernels(Arena *arena, const Capture *capture)
{
    Table table = {arena, .headings = (const char *const[]){"kernel", ">launches", ">GPU ms", ">share", "cases", NULL}};
    size_t cold = 0;

    VEC_FOR_EACH (kernel, capture->kernels) {
        if (!kernel->is_hot && ++cold > MOST_COLD_ROWS)
            continue;
        table_add(&table, shortened(arena, kernel->seen->name));
        table_add(&table, arena_printf(arena, "%" PRIu64, kernel->seen->launches));
        table_add(&table, kernel->seen->gpu_us ? arena_printf(arena, "%.3f", kernel->seen->gpu_us / 1e3) : "?");
        table_add(&table, kernel->seen->gpu_us
                              ? arena_printf(arena, "%.0f%%", 100 * kernel->seen->gpu_us / capture->gpu_us)
                              : "?");
        table_add(&table, kernel->is_hot
                              ? arena_printf(arena, "%zu%s", kernel->cases.count, kernel->lacks_ptx ? ", no PTX" : "")
                              : "");
    }
    print_on_stderr(&table);
    if (cold > MOST_COLD_ROWS)
        fprintf(stderr, "and %zu more\n", cold - MOST_COLD_ROWS);
}

static void print_leeway(Arena *arena, const CapturedKernel *kernel)
{
    static const char *const how[] = {[LEEWAY_ROUNDING] = "its sums are checked within a tolerance",
                                      [LEEWAY_ORDER] = "an output is checked whatever its order",
                                      [LEEWAY_ANY] = "an output cannot be checked; it is timed, but not tuned"};

    if (kernel->leeway)
        say(arena_printf(arena, "%s: its results depend on the order of its threads, so %s",
                         shortened(arena, kernel->seen->name), how[kernel->leeway]));
}

/* A program that finds no GPU often says only that its driver is too old, or nothing. */
static void say_why_no_launch(Arena *arena)
{
    Error why;
    json_t *gpus = driver_list_gpus(&why);

    if (!gpus)
        say(arena_printf(arena, "kfarm: a program needs a GPU to run on, and there is none: %s", why.text));
    json_decref(gpus);
}

void capture_print(Arena *arena, const Capture *capture)
{
    size_t cases = 0, without_ptx = 0;

    if (WIFSIGNALED(capture->status)) {
        say("kfarm: the program was killed, so no suite was written");
        return;
    }
    if (!capture->launches) {
        say("kfarm: the program launched no kernel that kfarm could see, so no suite was written");
        say_why_no_launch(arena);
        return;
    }
    print_kernels(arena, capture);
    VEC_FOR_EACH (kernel, capture->kernels) {
        cases += kernel->cases.count;
        without_ptx += kernel->lacks_ptx;
        print_leeway(arena, kernel);
        VEC_FOR_EACH (problem, kernel->problems)
            say(arena_printf(arena, "%s: %s left out: %s", shortened(arena, kernel->seen->name),
                             kernel->cases.count ? "a shape was" : "it was", *problem));
    }
    if (without_ptx)
        say("A kernel with no PTX can be replayed and timed on a GPU, but not tuned or simulated. To get PTX, build "
            "with "
            "NVCC_APPEND_FLAGS=-lineinfo and without -rdc; for CuPy, set CUPY_COMPILE_WITH_PTX=1.");
    if (capture->suite)
        say(arena_printf(arena, "Wrote %s: %zu case%s, each proved by a replay, with %.2f MB of data", capture->suite,
                         cases, cases == 1 ? "" : "s", (double)capture->data_bytes / 1e6));
    else
        say("kfarm: no launch could be captured, so no suite was written");
}

void plan_print(Arena *arena, TunedCases cases, double gpu_us, const char *plan, Strings program)
{
    Table table = {arena, .headings = (const char *const[]){"case", ">GPU ms", ">tuned", ">gain", "winner", NULL}};
    double cases_us = 0, saved_us = 0;

    VEC_FOR_EACH (tuned, cases) {
        table_add(&table, tuned->name);
        table_add(&table, arena_printf(arena, "%.3f", tuned->gpu_us / 1e3));
        table_add(&table, arena_printf(arena, "%.3f", tuned->gpu_us / tuned->speedup / 1e3));
        table_add(&table, arena_printf(arena, "%.2fx", tuned->speedup));
        table_add(&table, tuned->variant ? tuned->variant : "none");
        cases_us += tuned->gpu_us;
        saved_us += tuned->gpu_us - tuned->gpu_us / tuned->speedup;
    }
    print_on_stderr(&table);
    VEC_FOR_EACH (tuned, cases)
        if (tuned->note)
            say(arena_printf(arena, "%s: %s", tuned->name, tuned->note));
    gpu_us = MAX(gpu_us, cases_us);
    fprintf(stderr, "GPU time: %.3f ms before, %.3f ms after (estimates, if the guards hold)\n", gpu_us / 1e3,
            (gpu_us - saved_us) / 1e3);
    say(arena_printf(arena, "Run it with: kfarm exec %s -- %s", words_join(arena, (Strings){&plan, 1, 1}),
                     program.count ? words_join(arena, program) : "PROGRAM"));
}

json_t *plan_json(TunedCases cases, const char *plan)
{
    json_t *list = json_array();

    VEC_FOR_EACH (tuned, cases)
        json_array_append_new(list,
                              json_pack("{sosIsfsfsoso}", "case", json_text(tuned->name), "launches",
                                        (json_int_t)tuned->launches, "gpu_us", tuned->gpu_us, "speedup", tuned->speedup,
                                        "winner", json_text(tuned->variant), "note", json_text(tuned->note)));
    return json_pack("{soso}", "plan", json_text(plan), "cases", list);
}

/* A run in which the plan did its work is silent, unless it was asked to verify. */
void execution_print(Arena *arena, const Execution *execution)
{
    bool is_unmatched = !execution->substituted;
    size_t lines = 0;

    if (execution->other_kfarm)
        say(arena_printf(arena, "kfarm: the plan is from kfarm %s, so it matches nothing; tune again",
                         execution->other_kfarm));
    else if (!execution->launches)
        say("kfarm: the program launched no kernel that kfarm could see");
    else if (is_unmatched)
        fprintf(stderr, "kfarm: the plan matched none of %" PRIu64 " launches\n", execution->launches);
    VEC_FOR_EACH (declined, execution->declined) {
        Reason reason = declined->reason;
        bool is_news = reason == REASON_OTHER_BUILD || reason == REASON_OTHER_GPU || reason == REASON_NOT_LOADED ||
                       reason == REASON_NOT_COMPARED || (is_unmatched && reason != REASON_NOT_PLANNED);
        if (reason == REASON_DIFFERED || (is_news && lines++ < MOST_DECLINED_LINES))
            say(arena_printf(arena, "kfarm: %s ran as it came %" PRIu64 " time%s: %s",
                             shortened(arena, declined->kernel), declined->count, declined->count == 1 ? "" : "s",
                             reason_text(reason)));
    }
    if (execution->verified)
        fprintf(stderr, "kfarm: compared %" PRIu64 " launches with the original\n", execution->verified);
}

json_t *execution_json(const Execution *execution)
{
    json_t *declined = json_array();

    VEC_FOR_EACH (each, execution->declined)
        json_array_append_new(declined, json_pack("{sosssI}", "kernel", json_text(each->kernel), "reason",
                                                  reason_text(each->reason), "count", (json_int_t)each->count));
    return json_pack("{sIsIso}", "launches", (json_int_t)execution->launches, "substituted",
                     (json_int_t)execution->substituted, "declined", declined);
}
