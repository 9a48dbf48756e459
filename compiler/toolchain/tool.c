#include "compiler/toolchain/tool.h"

#include "common/base/file.h"
#include "common/base/path.h"
#include "common/base/process.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_PRODUCT_BYTES = 256 << 20 };

const char *tool_first_error(const char *log)
{
    static const char *const marks[] = {"error:", "error #", "error  ", "fatal"};
    const char *first = NULL;

    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        const char *at = strstr(log, marks[i]);
        first = at && (!first || at < first) ? at : first;
    }
    while (first && first > log && first[-1] != '\n')
        first--;
    return first ? first : log;
}

bool tool_run(Arena *arena, Strings argv, const char *product, Text *contents, const char **log, Error *err)
{
    Text output = {0};
    int status = 0;

    VEC_PUSH(arena, argv, NULL);
    unlink(product);
    bool ran = process_run(argv.items, &output, &status, err);
    *log = text_finish(&output, arena);
    bool ok = ran && status == 0 && file_read(product, MAX_PRODUCT_BYTES, contents, err);
    if (ran && WIFEXITED(status) && status != 0 && **log)
        error_input(err, "%s", tool_first_error(*log));
    else if (ran && status != 0)
        error_system(err, "%s %s", path_name(argv.items[0]), process_describe_end(status).text);
    unlink(product);
    return ok;
}
