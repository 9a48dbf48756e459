#include "cli/command.h"
#include "cli/request.h"
#include "cli/tables/output.h"
#include "common/base/log.h"
#include "results/formats/formats.h"
#include "workflows/runs/follow.h"

#include <inttypes.h>

static int export_run(const Options *options, Error *err)
{
    const char *name = options->operands.count ? options->operands.items[0] : "latest";
    unsigned format = 0;
    json_t *run = option_choice(options, OPTION_FORMAT, format_names, &format, err)
                      ? follow_named_run(request_place(options), name, err)
                      : NULL;
    Text out = {0};

    if (run && !json_get_text(run, "finished_at"))
        log_warning("run %" PRId64 " has not ended: this is %" PRId64 " of its %" PRId64 " results",
                    json_get_int(run, "run"), json_get_int(run, "done"), json_get_int(run, "total"));
    if (run)
        format_write(format_names[format], run, &out);
    bool ok = run && output_document(option_text(options, OPTION_OUTPUT), &out, err);
    text_free(&out);
    json_decref(run);
    return ok ? EXIT_FINE : EXIT_WITH_ERROR;
}

const Command command_export = {
    .name = "export",
    .operands = "[RUN]",
    .summary = "Write a run, named by id, label or commit, for another program. The default is the latest.",
    .example = "kfarm export 12 --format junit -o report.xml",
    .options = "format output db farm json",
    .most_operands = 1,
    .run = export_run,
};
