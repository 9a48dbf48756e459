/* Structs to JSON and back, from a table of their fields. Zero fields are left out.
 * Decoding checks every type and range, since the JSON may come from a peer. */
#ifndef COMMON_BASE_RECORD_H
#define COMMON_BASE_RECORD_H

#include "common/base/json.h"

typedef enum {
    FIELD_TEXT,     /* const char *, never NULL after decoding */
    FIELD_OPTIONAL, /* const char *, or NULL */
    FIELD_HASH,     /* const char *, a valid hash or NULL */
    FIELD_STRINGS,
    FIELD_NUMBERS,
    FIELD_BOOL,
    FIELD_UNSIGNED, /* 32 bits; an enum too, with `limit` */
    FIELD_U64,
    FIELD_DOUBLE,
    FIELD_RECORD,
    FIELD_LIST, /* a VEC of records */
} FieldKind;

typedef struct Record Record;

typedef struct {
    const char *name;
    size_t offset;
    const Record *record;
    FieldKind kind;
    unsigned limit; /* values stay below it; 0 for none */
} Field;

struct Record {
    size_t size, field_count;
    const Field *fields;
};

/* FIELD(Arg, type, UNSIGNED, .limit = DTYPE_COUNT) */
#define FIELD(Type, member, ...)                                                       \
    {                                                                                  \
        .name = #member, .offset = offsetof(Type, member), .kind = FIELD_##__VA_ARGS__ \
    }
#define RECORD_OF(Type, table)                                                \
    {                                                                         \
        .size = sizeof(Type), .field_count = COUNT_OF(table), .fields = table \
    }

json_t *record_encode(const Record *record, const void *object);

/* Everything that `object` points to is copied into the arena. */
bool record_decode(Arena *arena, const Record *record, const json_t *json, void *object, Error *err);

#endif
