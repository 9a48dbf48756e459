#include "common/net/message.h"

#include "common/base/file.h"

#include <endian.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

/* Between an agent and its workers; PTX with debug sections can pass the network's limit. */
enum { LENGTH_BYTES = 4, MAX_LOCAL_BYTES = 512 << 20 };

static size_t reserve_length(Text *text)
{
    text_add_bytes(text, "\0\0\0\0", LENGTH_BYTES);
    return text->length;
}

static void store_length(Text *text, size_t start)
{
    uint32_t length = htole32((uint32_t)(text->length - start));

    memcpy(text->data + start - LENGTH_BYTES, &length, LENGTH_BYTES);
}

static size_t load_length(const void *bytes)
{
    uint32_t length;

    memcpy(&length, bytes, LENGTH_BYTES);
    return le32toh(length);
}

void message_clear(Message *message)
{
    json_decref(message->head);
    message->head = NULL;
    text_free(&message->body);
}

void message_encode(const json_t *head, const Text *body, Text *encoded)
{
    size_t start = reserve_length(encoded);

    json_write(encoded, head);
    store_length(encoded, start);
    if (body)
        text_add_bytes(encoded, body->data, body->length);
}

bool message_decode(const void *bytes, size_t size, Message *message, Error *err)
{
    json_error_t problem;

    *message = (Message){0};
    if (size < LENGTH_BYTES || load_length(bytes) > size - LENGTH_BYTES)
        return error_input(err, "a message is cut short");
    size_t length = load_length(bytes);
    const char *head = (const char *)bytes + LENGTH_BYTES;
    if (length > MESSAGE_MAX_HEAD_BYTES)
        return error_input(err, "a message's head is over the limit of %d bytes", MESSAGE_MAX_HEAD_BYTES);
    message->head = json_loadb(head, length, JSON_REJECT_DUPLICATES, &problem);
    if (!json_is_object(message->head)) {
        message_clear(message);
        return error_input(err, "a message's head is no JSON object");
    }
    text_add_bytes(&message->body, head + length, size - LENGTH_BYTES - length);
    return true;
}

void message_frame(const json_t *head, const Text *body, Text *stream)
{
    size_t start = reserve_length(stream);

    message_encode(head, body, stream);
    store_length(stream, start);
}

bool message_unframe(Text *stream, Message *message, Error *err)
{
    size_t size = stream->length < LENGTH_BYTES ? 0 : load_length(stream->data);

    *message = (Message){0};
    if (size > MAX_LOCAL_BYTES)
        return error_input(err, "a message is over the limit of %d bytes", MAX_LOCAL_BYTES);
    if (stream->length < LENGTH_BYTES + size)
        return true;
    bool ok = message_decode(stream->data + LENGTH_BYTES, size, message, err);
    stream->length -= LENGTH_BYTES + size;
    memmove(stream->data, stream->data + LENGTH_BYTES + size, stream->length + 1);
    return ok;
}

bool message_write(int fd, const json_t *head, const Text *body)
{
    Text stream = {0};

    message_frame(head, body, &stream);
    bool ok = file_write_all(fd, stream.data, stream.length);
    text_free(&stream);
    return ok;
}

/* A worker has one request at a time, so it cannot read past the end of it. */
bool message_read(int fd, Message *message)
{
    char chunk[65536];
    Text stream = {0};
    Error err;

    *message = (Message){0};
    for (ssize_t got; !message->head && (got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk))) > 0;) {
        text_add_bytes(&stream, chunk, (size_t)got);
        if (!message_unframe(&stream, message, &err))
            break;
    }
    text_free(&stream);
    return message->head != NULL;
}

static uint64_t checksum(const char *bytes, size_t size)
{
    uint64_t sum = size;

    for (size_t at = 0; at < size; at += sizeof sum) {
        uint64_t word = 0;
        memcpy(&word, bytes + at, MIN(sizeof word, size - at));
        sum = hash_mix(sum + HASH_STEP + word);
    }
    return sum;
}

bool message_save(const char *path, const Message *message, Error *err)
{
    Text contents = {0};

    message_encode(message->head, &message->body, &contents);
    uint64_t sum = checksum(contents.data, contents.length);
    text_add_bytes(&contents, &sum, sizeof sum);
    bool ok = file_write(path, contents.data, contents.length, FILE_PLAIN, err);
    text_free(&contents);
    return ok;
}

bool message_load(const char *path, Message *message)
{
    Text contents = {0};
    Error err;
    uint64_t sum = 0;
    bool ok = file_read(path, MAX_LOCAL_BYTES, &contents, &err) && contents.length > sizeof sum;

    *message = (Message){0};
    if (ok) {
        size_t size = contents.length - sizeof sum;
        memcpy(&sum, contents.data + size, sizeof sum);
        ok = sum == checksum(contents.data, size) && message_decode(contents.data, size, message, &err);
    }
    text_free(&contents);
    return ok;
}
