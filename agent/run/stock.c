#include "agent/run/stock.h"

#include "agent/run/contents.h"
#include "common/base/background.h"
#include "common/base/process.h"
#include "common/data/npy.h"
#include "common/net/blobs.h"

#include <inttypes.h>
#include <string.h>

enum { FILL_CHUNK_BYTES = 1 << 22, FILL_THREADS = 8 };

typedef struct {
    Hash key;
    Memory memory;
    uint64_t last_use;
    uint64_t written_words; /* of a wanted one */
    bool wanted;
    bool sealed; /* it has its contents, whose digest follows */
    DType type;
    uint64_t digest;
} Item;

struct Stock {
    Device *device;
    VEC(Item) items;
    uint64_t now;
};

Stock *stock_new(Device *device)
{
    Stock *stock = memory_new(1, sizeof *stock);

    stock->device = device;
    return stock;
}

static void discard(Stock *stock, size_t index)
{
    stock->device->release(stock->device, stock->items.items[index].memory);
    VEC_REMOVE(stock->items, index);
}

void stock_free(Stock *stock)
{
    while (stock->items.count)
        discard(stock, 0);
    VEC_FREE(stock->items);
    free(stock);
}

void stock_next(Stock *stock)
{
    stock->now++;
}

static void discard_older(Stock *stock, uint64_t age)
{
    for (size_t i = stock->items.count; i-- > 0;)
        if (!stock->items.items[i].wanted && stock->now - stock->items.items[i].last_use > age)
            discard(stock, i);
}

static Item *find(Stock *stock, Hash key)
{
    VEC_FOR_EACH (item, stock->items) {
        if (strcmp(item->key.hex, key.hex) == 0) {
            item->last_use = stock->now;
            return item;
        }
    }
    return NULL;
}

/* The pointer is good until the next call. */
static Item *obtain(Stock *stock, Hash key, uint64_t bytes, json_t *outcome)
{
    Device *device = stock->device;
    Item *found = find(stock, key), made = {.key = key, .last_use = stock->now};

    if (found)
        return found;
    discard_older(stock, 1);
    if (!device->allocate(device, bytes, &made.memory)) {
        discard_older(stock, 0);
        if (!device->allocate(device, bytes, &made.memory)) {
            outcome_set(outcome, STATUS_LAUNCH_ERROR,
                        "there is no memory for %" PRIu64 " more bytes; a buffer is held "
                        "twice and an output three times, so use smaller sizes",
                        bytes);
            return NULL;
        }
    }
    VEC_PUSH(NULL, stock->items, made);
    return &stock->items.items[stock->items.count - 1];
}

static Hash key_of(const char *format, ...) __attribute__((format(printf, 1, 2)));
static Hash key_of(const char *format, ...)
{
    char text[512];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    return hash_string(text);
}

bool stock_scratch(Stock *stock, const char *purpose, size_t index, uint64_t bytes, Memory *memory, json_t *outcome)
{
    Item *item = obtain(stock, key_of("%s %zu %" PRIu64, purpose, index, bytes), bytes, outcome);

    if (item)
        *memory = item->memory;
    return item != NULL;
}

static uint64_t digest_of(Stock *stock, const Item *item)
{
    return stock->device->scan(stock->device, item->memory, item->memory, item->type, (Tolerance){0}).digest;
}

static void seal(Stock *stock, Item *item, DType type)
{
    item->sealed = true;
    item->type = type;
    item->digest = digest_of(stock, item);
}

typedef struct {
    const Arg *arg;
    uint64_t first;
    size_t count;
    void *elements;
    Background work;
} Chunk;

static void *fill_chunk(void *context)
{
    const Chunk *chunk = context;

    contents_fill(chunk->arg, chunk->first, chunk->count, chunk->elements);
    return NULL;
}

/* A GPU waits for this, so the chunks are made side by side, and written in order as they come. */
static void write_fill(Device *device, const Arg *arg, Memory memory)
{
    if (!arg->struct_bytes && device->fill && device->fill(device, memory, &arg->fill, arg->type))
        return;
    size_t size = arg_element_bytes(arg), most = MAX(MIN(arg->count, FILL_CHUNK_BYTES / size), 1);
    uint64_t count = (arg->count + most - 1) / most, width = MIN(MIN(process_core_count(), FILL_THREADS), count);
    Chunk chunks[FILL_THREADS] = {0};

    for (uint64_t next = 0; next < count + width; next++) {
        Chunk *chunk = &chunks[next % width];

        background_wait(&chunk->work);
        if (chunk->elements)
            device->write(device, memory, chunk->first * size, chunk->elements, chunk->count * size);
        if (next >= count) {
            free(chunk->elements);
            continue;
        }
        *chunk = (Chunk){arg, next * most, MIN(arg->count - next * most, most),
                         .elements = chunk->elements ?: memory_new(most, size)};
        if (count == 1)
            fill_chunk(chunk);
        else
            background_start(&chunk->work, fill_chunk, chunk);
    }
}

static bool upload(Device *device, const Arg *arg, const char *folder, Memory memory, Error *err)
{
    void *elements = memory_new(arg->count, arg_element_bytes(arg));
    bool ok = contents_load(arg, folder, elements, err);

    if (ok)
        device->write(device, memory, 0, elements, arg_bytes(arg));
    free(elements);
    return ok;
}

static bool write_files(Device *device, const Arg *arg, const char *folder, Memory memory, json_t *outcome)
{
    Arena *arena = arena_new();
    Npy npy;
    Error err;
    bool is_lent =
        device->borrow && arg->file && npy_describe(arena, blobs_path(folder, arg->file).text, &npy, &err) && npy.loan;
    bool ok = is_lent ? device->borrow(device, memory, npy.loan, &err) : upload(device, arg, folder, memory, &err);

    arena_free(arena);
    return ok || outcome_set(outcome, STATUS_NOT_RUN, "the data of '%s': %s", arg->name, err.text);
}

static Hash contents_key(const Arg *arg)
{
    const Fill *fill = &arg->fill;
    Hash key = key_of("contents %d %" PRIu64 " %s %d %" PRIu64 " %a %a %" PRIu64 " %" PRIu64 " %u %u", arg->type,
                      arg->count, arg->file ? arg->file : "", fill->kind, fill->seed, fill->a, fill->b, fill->bits,
                      fill->span, arg->struct_bytes, arg->offset);

    VEC_FOR_EACH (field, arg->fields)
        key = key_of("%s %s", key.hex, contents_key(field).hex);
    if (arg->moves.count)
        key = key_of("%s %s", key.hex, hash_bytes(arg->moves.items, arg->moves.count * sizeof(AddressMove)).hex);
    return key;
}

bool stock_contents(Stock *stock, const Arg *arg, const char *folder, Memory *memory, json_t *outcome)
{
    Item *item = obtain(stock, contents_key(arg), arg_bytes(arg), outcome);

    if (!item)
        return false;
    *memory = item->memory;
    if (item->sealed)
        return true;
    if (!contents_need_file(arg))
        write_fill(stock->device, arg, item->memory);
    else if (!write_files(stock->device, arg, folder, item->memory, outcome))
        return false;
    seal(stock, item, arg->type);
    return true;
}

static Hash wanted_key(const Arg *arg, bool is_variable)
{
    Hash key = key_of("wanted %d %u %d %s", arg->type, arg->struct_bytes, is_variable, hash_string(arg->name).hex);

    VEC_FOR_EACH (field, arg->fields)
        key = key_of("%s %d %u", key.hex, field->type, field->offset);
    return key;
}

bool stock_keep_wanted(Stock *stock, const Arg *arg, bool is_variable, Memory output, json_t *outcome)
{
    Item *item = obtain(stock, wanted_key(arg, is_variable), output.bytes, outcome);

    if (!item || item->wanted)
        return item != NULL;
    item->wanted = true;
    stock->device->copy(stock->device, item->memory, output);
    seal(stock, item, arg->type);
    return true;
}

void stock_forget_wanted(Stock *stock)
{
    for (size_t i = stock->items.count; i-- > 0;)
        if (stock->items.items[i].wanted)
            discard(stock, i);
}

bool stock_wanted(Stock *stock, const Arg *arg, bool is_variable, Memory *memory)
{
    const Item *item = find(stock, wanted_key(arg, is_variable));

    if (item)
        *memory = item->memory;
    return item && (arg->check == CHECK_SUM || item->memory.bytes == arg_bytes(arg));
}

uint64_t *stock_wanted_words(Stock *stock, const Arg *arg, bool is_variable)
{
    Item *item = find(stock, wanted_key(arg, is_variable));

    return item && item->memory.bytes == arg_bytes(arg) ? &item->written_words : NULL;
}

bool stock_is_intact(Stock *stock)
{
    VEC_FOR_EACH (item, stock->items)
        if (item->sealed && digest_of(stock, item) != item->digest)
            return false;
    return true;
}
