/* Gives a captured suite the code of a later build of its program. The cases keep their launches and their data. */
#ifndef WORKFLOWS_CAPTURE_REFRESH_H
#define WORKFLOWS_CAPTURE_REFRESH_H

#include "workflows/capture/answers.h"

/* Whether the program's own file has the kernels of all the suite's cases. It then need not run, and they are in
 * `seen`. */
bool refresh_finds_built(Answers *answers, const char *program, const char *path, const char *old, SeenKernels *seen);

/* Appends the new text of the suite at `path`, which is `old`, and puts the code into `data`. Fails if the kernel of
 * some case was not launched, since that case would go on with stale code. */
bool refresh_suite(const Answers *answers, SeenKernels seen, const char *path, const char *old, const char *data,
                   Text *suite, Error *err);

#endif
