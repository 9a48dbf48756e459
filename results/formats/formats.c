#include "results/formats/formats.h"

#include "results/formats/export.h"
#include "results/formats/junit.h"
#include "results/formats/lnt.h"
#include "results/formats/markdown.h"
#include "results/formats/t4.h"

const char *const format_names[] = {"json", "csv", "junit", "t4", "markdown", "lnt", "lnt-kfarm", NULL};
static void (*const writers[])(const json_t *run, Text *out) = {
    export_json, export_csv, junit_export, t4_export, markdown_export, lnt_export, lnt_export_resources};

void format_write(const char *name, const json_t *run, Text *out)
{
    for (size_t i = 0; i < COUNT_OF(writers); i++)
        if (text_equal(name, format_names[i]))
            writers[i](run, out);
}

Verdict format_verdict(Arena *arena, const json_t *run)
{
    Results results = results_from_json(arena, json_object_get(run, "results"));
    const json_t *night = json_object_get(run, "night");

    if (!night)
        return verdict_of_run(arena, results, json_get_bool(run, "complete"));
    Verdict verdict = verdict_of_report(arena, results, night);
    verdict.kind = verdict_read(night);
    return verdict;
}
