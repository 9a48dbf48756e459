/* zlib tells whether a file is packed, and iconv takes the byte order from the mark. */
#include "common/base/saved_text.h"

#include "common/base/file.h"
#include "common/base/memory.h"

#include <iconv.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

static bool unpack(const char *path, size_t limit, Text *contents, Error *err)
{
    char chunk[65536];
    uint64_t size;
    int got = 0, fd = file_open(path, &size, err);
    gzFile file = fd < 0 ? NULL : gzdopen(fd, "rb");

    if (!file)
        return fd >= 0 && (close(fd), error_system(err, "out of memory"));
    text_add(contents, "");
    while (MAX(size, contents->length) <= limit && (got = gzread(file, chunk, sizeof chunk)) > 0)
        text_add_bytes(contents, chunk, (size_t)got);
    bool is_whole = gzclose_r(file) == Z_OK && got == 0;
    if (MAX(size, contents->length) > limit)
        return error_input(err, "%s is larger than the limit of %zu bytes for this kind of file", path, limit);
    return is_whole || error_input(err, "cannot read all of %s: it is damaged or cut short; copy it again", path);
}

/* Drops the mark, which names the encoding. */
static bool decode(const char *path, Text *contents, Error *err)
{
    size_t mark = text_mark_length(contents->data), left = contents->length, room = 2 * left;

    if (!text_starts_with(contents->data, "\xff\xfe") && !text_starts_with(contents->data, "\xfe\xff")) {
        memmove(contents->data, contents->data + mark, (contents->length -= mark) + 1);
        return true;
    }
    Text decoded = {.data = memory_new(room + 1, 1), .capacity = room + 1};
    char *from = contents->data, *to = decoded.data;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    bool is_open = (intptr_t)converter != -1, ok = is_open && iconv(converter, &from, &left, &to, &room) != (size_t)-1;
    if (is_open)
        iconv_close(converter);
    decoded.length = (size_t)(to - decoded.data);
    text_free(contents);
    *contents = decoded;
    return ok || error_input(err, "cannot read all of %s as UTF-16; save it as UTF-8", path);
}

bool saved_text_read(const char *path, size_t limit, Text *contents, Error *err)
{
    return unpack(path, limit, contents, err) && decode(path, contents, err);
}
