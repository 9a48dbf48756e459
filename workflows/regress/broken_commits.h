/* Spares a bisection the commits that will not build. A mistake stays until somebody mends it, so the commits that have
 * the line at which one failed are likely to fail too. */
#ifndef WORKFLOWS_REGRESS_BROKEN_COMMITS_H
#define WORKFLOWS_REGRESS_BROKEN_COMMITS_H

#include "workflows/regress/commit_builder.h"
#include "workflows/regress/commit_range.h"

/* `message` is the compiler's, about the commit that the builder has checked out. It only changes the order of tries.
 */
void broken_commits_shun(const CommitBuilder *builder, const CommitRange *range, const char *message);

#endif
