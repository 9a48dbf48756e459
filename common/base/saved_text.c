/* zlib tells whether a file is packed, and iconv takes the byte order from the mark. */
#include "common/base/saved_text.h"

#include "common/base/file.h"
#include "common/base/memory.h"

#include <iconv.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

static bool refuse_size(const char *path, size_t limit, Error *err)
{
    return error_input(err, "%s is larger than the limit of %zu bytes for this kind of file", path, limit);
}

static bool unpack(int fd, const char *path, size_t limit, Text *contents, Error *err)
{
    char chunk[65536];
    int got = 0;
    gzFile file = gzdopen(fd, "rb");

    if (!file) {
        close(fd);
        return error_system(err, "cannot read %s", path);
    }
    text_add(contents, "");
    while (contents->length <= limit && (got = gzread(file, chunk, sizeof chunk)) > 0)
        text_add_bytes(contents, chunk, (size_t)got);
    bool is_whole = gzclose_r(file) == Z_OK && got == 0;
    if (contents->length > limit)
        return refuse_size(path, limit, err);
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

bool saved_text_take(int fd, const char *name, size_t limit, Text *contents, Error *err)
{
    return unpack(fd, name, limit, contents, err) && decode(name, contents, err);
}

bool saved_text_read(const char *path, size_t limit, Text *contents, Error *err)
{
    uint64_t size;
    int fd = file_open(path, &size, err);

    if (fd < 0 || size <= limit)
        return fd >= 0 && saved_text_take(fd, path, limit, contents, err);
    close(fd);
    return refuse_size(path, limit, err);
}
