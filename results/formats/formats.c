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
