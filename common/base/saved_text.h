/* Text as other programs save it: packed with gzip, or in UTF-16 behind a byte-order mark. */
#ifndef COMMON_BASE_SAVED_TEXT_H
#define COMMON_BASE_SAVED_TEXT_H

#include "common/base/error.h"
#include "common/base/text.h"

/* Fills the empty `contents` with the file's text, as UTF-8 with no mark. Bytes with no mark stay as they are.
 * `limit` is for the unpacked size. */
bool saved_text_read(const char *path, size_t limit, Text *contents, Error *err);

/* The same for a file or pipe that is open, which it closes. Errors call it `name`. */
bool saved_text_take(int fd, const char *name, size_t limit, Text *contents, Error *err);

#endif
