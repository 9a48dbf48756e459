#include "workflows/import/log_failures.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

enum { MOST_FAILURES = 1000 };
enum { LONGEST_LEAD = 2048 }; /* a line says early on that it is an error, and matching is slow in a long one */

bool log_says_failure(const char *whole_line)
{
    static const char *const patterns[] = {"*([0-9]*): error:*",
                                           "*([0-9]*): error #*",
                                           "*([0-9]*): catastrophic error*",
                                           "*:[0-9]*: error: *",
                                           "*: fatal error: *",
                                           "*cc: error: *",
                                           "*++: error: *",
                                           "*clang: error: *",
                                           "*cc1plus: error: *",
                                           "*([0-9]*): internal error*",
                                           "*Internal Compiler Error*",
                                           "*LLVM ERROR: *",
                                           "*fatbinary fatal *:*",
                                           "CMake Error*",
                                           "*scons: [*][*][*] *",
                                           "*: error [A-Z]*[0-9]:*",
                                           "*: fatal error [A-Z]*[0-9]:*",
                                           "*[0-9] error* detected in the compilation of*",
                                           "*nvcc fatal *:*",
                                           "*nvcc error *:*",
                                           "*ptxas fatal *:*",
                                           "*ptxas error *:*",
                                           "*ptxas *; error *:*",
                                           "*ptxas *; fatal *:*",
                                           "*nvlink error *:*",
                                           "*nvlink fatal *:*",
                                           "*make*: [*][*][*] *",
                                           "FAILED: *",
                                           "* FAILED: *",
                                           "*ninja: build stopped*",
                                           "*ninja: error: *",
                                           "*ld returned * exit status*"};
    char line[LONGEST_LEAD];

    snprintf(line, sizeof line, "%.*s", LONGEST_LEAD - 1, whole_line);
    if (!strstr(line, "rror") && !strstr(line, "fatal") && !strstr(line, "***") && !strstr(line, "FAILED") &&
        !strstr(line, "ninja") && !strstr(line, "ERROR"))
        return false;
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], line, 0) == 0)
            return true;
    return false;
}

static BuildFailure *find(Sightings *sightings, const char *source)
{
    VEC_FOR_EACH (failure, sightings->failures)
        if (!source || text_equal(failure->origin.path, source))
            return failure;
    return NULL;
}

void log_failures_add(Sightings *sightings, const char *path, const LogStream *stream, const Owner *owners)
{
    VEC_FOR_EACH (line, stream->lines) {
        Origin origin = owners[line - stream->lines.items].origin;
        bool sums_up = line->text && (strstr(line->text, "ninja: ") || strstr(line->text, ": *** "));
        if (line->kind != LINE_FAILURE || !line->text)
            continue;
        /* The build tool's last words come behind whichever step was announced last. */
        origin.path = sums_up ? NULL : origin.path;
        const char *message = arena_printf(sightings->arena, "%s:%u: %.500s", path, line->number, line->text);
        BuildFailure *known = find(sightings, origin.path);
        if (!known && sightings->failures.count < MOST_FAILURES)
            VEC_PUSH(sightings->arena, sightings->failures, (BuildFailure){origin, message});
        else if (known && origin.path && strstr(known->message, "FAILED: "))
            known->message = message;
    }
}
