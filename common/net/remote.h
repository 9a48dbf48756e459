/* From the address of a git remote to the web page of a commit. */
#ifndef COMMON_NET_REMOTE_H
#define COMMON_NET_REMOTE_H

#include "common/base/arena.h"

/* It is made of the remote's host and path alone, so it never has a user, a password or a token. NULL for a remote
 * that has no pages, such as a folder, and for one whose parts cannot be told apart with certainty. */
const char *remote_commit_url(Arena *arena, const char *remote, const char *commit);

#endif
