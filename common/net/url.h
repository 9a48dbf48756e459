/* URLs and host names, as users type them and as requests carry them. */
#ifndef COMMON_NET_URL_H
#define COMMON_NET_URL_H

#include "common/base/arena.h"

#include <stdbool.h>

/* The host of "HOST", "HOST:PORT" or "[ADDRESS]:PORT", without a final dot. */
const char *url_host(Arena *arena, const char *authority);

/* Whether the host is this machine whatever DNS says: localhost, a name below it, or a loopback address. */
bool url_is_loopback(const char *host);

/* For messages and records: the URL, which may lack its scheme, without "USER:PASSWORD@". */
const char *url_without_password(Arena *arena, const char *url);

/* The same for the URLs in a line of words_join's. Every other word stays as it is. */
const char *url_command_without_passwords(Arena *arena, const char *command);

#endif
