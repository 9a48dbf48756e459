#include "results/dashboard/assets.h"

#include "common/base/embed.h"
#include "common/base/text.h"
#include "common/data/result.h"

/* The Makefile names the libraries' files, and rebuilds this one when any of them changes. */
#define WEB "results/dashboard/web/"
/* clang-format off */
#define MODULES(X) \
    X(app) X(backends) X(causes) X(changes) X(chart) X(code) X(compare) X(csv) X(data) X(diff) X(dom) X(farm) \
    X(format) X(lines) X(links) X(listing) X(marks) X(overview) X(reproduce) X(result) X(roofline) X(runs) \
    X(stages) X(table) X(trend) X(tuning) X(verdict)
/* clang-format on */

#define X(module) EMBED_FILE(web_##module, WEB #module ".js");
MODULES(X)
#undef X
#define OTHERS(X)                              \
    X(web_page, ASSET_PAGE, WEB ASSET_PAGE)    \
    X(web_style, "style.css", WEB "style.css") \
    X(web_chart_library, "chart.lib.js", CHART_JS) X(web_diff_library, "diff.lib.js", DIFF_JS)
#define X(symbol, name, path) EMBED_FILE(symbol, path);
OTHERS(X)
#undef X

/* The one module that is no file; web/fields.d.ts has its type. */
#define X(id, name, type, role, unit, worse, label) \
#name ": {label: " #label ", unit: " #unit ", role: '" #role "', worse: '" #worse "'},\n"
static const char web_fields[] = "export const FIELDS = {\n" RESULT_FIELDS(X) "};\n";
#undef X

#define MODULE(module) {#module ".js", web_##module},
#define OTHER(symbol, name, path) {name, symbol},
const Asset assets[] = {MODULES(MODULE) MODULE(fields) OTHERS(OTHER){NULL, NULL}};

const Asset *asset_find(const char *name)
{
    for (const Asset *asset = assets; asset->name; asset++)
        if (text_equal(asset->name, name))
            return asset;
    return NULL;
}

const char *asset_media_type(const Asset *asset)
{
    return text_ends_with(asset->name, ".js")    ? "text/javascript; charset=utf-8"
           : text_ends_with(asset->name, ".css") ? "text/css; charset=utf-8"
                                                 : "text/html; charset=utf-8";
}
