/* What coordinator, agents and workers say to each other: a JSON object and, behind it, raw bytes.
 * Encoded, it is the object's length in four little-endian bytes, the object, and the bytes. */
#ifndef COMMON_NET_MESSAGE_H
#define COMMON_NET_MESSAGE_H

#include "common/base/json.h"

enum { MESSAGE_MAX_BYTES = 64 << 20, MESSAGE_MAX_HEAD_BYTES = 8 << 20 };

typedef struct {
    json_t *head;
    Text body;
} Message;

/* Frees the contents and leaves the message empty. */
void message_clear(Message *message);

/* `body` may be NULL. */
void message_encode(const json_t *head, const Text *body, Text *encoded);
bool message_decode(const void *bytes, size_t size, Message *message, Error *err);

/* On a stream, each message follows its own length in four bytes. */
void message_frame(const json_t *head, const Text *body, Text *stream);

/* Moves the first message out of `stream`; leaves message->head NULL until all of it is there. */
bool message_unframe(Text *stream, Message *message, Error *err);

/* Blocking, for workers. Reading fails at the stream's end. */
bool message_write(int fd, const json_t *head, const Text *body);
bool message_read(int fd, Message *message);

/* A file that a crash left torn fails its checksum, and reads as missing. */
bool message_save(const char *path, const Message *message, Error *err);
bool message_load(const char *path, Message *message);

#endif
