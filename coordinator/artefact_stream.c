#include "coordinator/artefact_stream.h"

#include "coordinator/state.h"
#include "results/store/artefact.h"

#include <string.h>

#define ROUTE "artefacts/"
static const char opening[] = "{\"hex\":\"", closing[] = "\"}\n", digits[] = "0123456789ABCDEF";

/* SQLite walks a value from its start for each piece, so their number is bounded and not their size. */
enum { MOST_PIECES = 64, SMALLEST_PIECE_BYTES = 32 << 10 };

struct ArtefactStream {
    Coordinator *coordinator;
    Hash hash;
    size_t digit_count;
};

ArtefactStream *artefact_stream_new(Coordinator *coordinator, const char *path)
{
    const char *hash = text_starts_with(path, ROUTE) ? path + strlen(ROUTE) : NULL;
    int64_t size = hash_is_valid(hash) ? artefact_read(coordinator->db, hash, 0, &(char){0}, 0) : -1;

    if (!hash || size < 0)
        return NULL;
    ArtefactStream *stream = memory_new(1, sizeof *stream);
    *stream = (ArtefactStream){.coordinator = coordinator, .digit_count = 2 * (size_t)size};
    memcpy(stream->hash.hex, hash, sizeof stream->hash.hex);
    return stream;
}

void artefact_stream_free(ArtefactStream *stream)
{
    free(stream);
}

size_t artefact_stream_size(const ArtefactStream *stream)
{
    return strlen(opening) + stream->digit_count + strlen(closing);
}

size_t artefact_stream_piece_size(const ArtefactStream *stream)
{
    return MAX(stream->digit_count / MOST_PIECES, SMALLEST_PIECE_BYTES);
}

static ssize_t copy_rest(const char *text, char *out, size_t room)
{
    size_t length = strnlen(text, room);

    memcpy(out, text, length);
    return (ssize_t)length;
}

ssize_t artefact_stream_read(ArtefactStream *stream, uint64_t position, char *out, size_t room)
{
    if (position < strlen(opening))
        return copy_rest(opening + position, out, room);
    size_t first = position - strlen(opening);
    if (first >= stream->digit_count)
        return copy_rest(closing + (first - stream->digit_count), out, room);

    Error unused;
    size_t count = MIN(room, stream->digit_count - first), skipped = first % 2, size = (skipped + count + 1) / 2;
    unsigned char *bytes = memory_new(size, 1);
    bool ok = artefact_read(stream->coordinator->db, stream->hash.hex, (int64_t)(first / 2), bytes, size) >= 0;
    for (size_t i = skipped; i < skipped + count; i++)
        *out++ = digits[i % 2 ? bytes[i / 2] & 15 : bytes[i / 2] >> 4];
    free(bytes);
    /* A failed read would otherwise stick to the next request. */
    ok = coordinator_commit(stream->coordinator, &unused) && ok;
    return ok ? (ssize_t)count : -1;
}
