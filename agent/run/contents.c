#include "agent/run/contents.h"

#include "common/data/npy.h"
#include "common/net/blobs.h"

#include <string.h>

bool contents_need_file(const Arg *arg)
{
    VEC_FOR_EACH (field, arg->fields)
        if (field->file)
            return true;
    return arg->file != NULL;
}

static size_t field_bytes(const Arg *owner, const Arg *field)
{
    return field_length(owner, field) * dtype_size(field->type);
}

void contents_gather(const Arg *owner, const Arg *field, const void *structs, size_t count, void *elements)
{
    size_t size = field_bytes(owner, field);

    for (size_t i = 0; i < count; i++)
        memcpy((char *)elements + i * size, (const char *)structs + i * owner->struct_bytes + field->offset, size);
}

static void scatter(const Arg *owner, const Arg *field, const void *elements, size_t count, void *structs)
{
    size_t size = field_bytes(owner, field);

    for (size_t i = 0; i < count; i++)
        memcpy((char *)structs + i * owner->struct_bytes + field->offset, (const char *)elements + i * size, size);
}

void contents_fill(const Arg *arg, uint64_t first, size_t count, void *elements)
{
    if (!arg->struct_bytes) {
        fill_range(&arg->fill, arg->type, first, count, elements);
        return;
    }
    memset(elements, 0, count * arg->struct_bytes);
    VEC_FOR_EACH (field, arg->fields) {
        uint64_t length = field_length(arg, field);
        void *column = memory_new(count, field_bytes(arg, field));
        fill_range(&field->fill, field->type, first * length, count * length, column);
        scatter(arg, field, column, count, elements);
        free(column);
    }
}

/* An address at the end of one buffer and the start of another belongs to the second. */
static uint64_t moved(AddressMoves moves, uint64_t word)
{
    uint64_t at_end = word;

    VEC_FOR_EACH (move, moves) {
        if (word - move->from < move->bytes)
            return word - move->from + move->to;
        if (word - move->from == move->bytes)
            at_end = move->to + move->bytes;
    }
    return at_end;
}

static void relocate(AddressMoves moves, char *bytes, uint64_t size)
{
    for (uint64_t at = 0, word; moves.count && at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        word = moved(moves, word);
        memcpy(bytes + at, &word, sizeof word);
    }
}

bool contents_load(const Arg *arg, const char *folder, void *elements, Error *err)
{
    uint64_t count = MAX(arg->count, 1);
    bool ok = true;

    if (!arg->file)
        contents_fill(arg, 0, count, elements);
    else
        ok = npy_read(blobs_path(folder, arg->file).text, arg->type, count * MAX(arg->struct_bytes, 1), elements, err);
    if (ok && arg->file)
        relocate(arg->moves, elements, count * arg_element_bytes(arg));
    VEC_FOR_EACH (field, arg->fields) {
        /* No file can hold an address. */
        if (!ok || !(field->file || (arg->file && field->same_as)))
            continue;
        void *column = memory_new(count, field_bytes(arg, field));
        ok = contents_load(field, folder, column, err);
        scatter(arg, field, column, count, elements);
        free(column);
    }
    return ok;
}

Arg contents_link(Arena *arena, const Arg *arg, const Passed *passed)
{
    Arg linked = *arg;

    linked.fields = (Args){0};
    VEC_FOR_EACH (field, arg->fields) {
        if (!field->same_as)
            VEC_PUSH(arena, linked.fields, *field);
        for (unsigned word = 0; field->same_as && word < field_length(arg, field); word++) {
            Arg copy = *field;
            copy.count = MAX(arg->count, 1);
            copy.offset += word * POINTER_BYTES;
            copy.fill = (Fill){.kind = FILL_CONSTANT, .bits = passed[field->same_as - 1].words[word]};
            VEC_PUSH(arena, linked.fields, copy);
        }
    }
    return linked;
}

AddressMoves contents_moves(Arena *arena, const Launch *launch, const Arg *arg, const Passed *passed)
{
    AddressMoves moves = {0};
    const Arg *buffer;

    for (size_t i = 0; arg->relocates && (buffer = launch_arg(launch, i)); i++)
        if (buffer->saved_at && !buffer->tensor_map.rank)
            VEC_PUSH(arena, moves, (AddressMove){buffer->saved_at, passed[i].words[0], arg_bytes(buffer)});
    return moves;
}
