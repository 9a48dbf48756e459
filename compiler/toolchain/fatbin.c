#include "compiler/toolchain/fatbin.h"

#include "common/base/memory.h"

#include <limits.h>
#include <lz4.h>
#include <stdio.h>
#include <string.h>
#include <zstd.h>

enum { KIND_PTX = 1, KIND_CUBIN = 2, KIND_GROUP = 0x100, MAX_IMAGE_BYTES = INT_MAX };
enum { MOST_PACKING = 32768 }; /* zstd's: four bytes for a block of 128 KiB */
enum { FLAG_LZ4 = 0x2000, FLAG_ZSTD = 0x8000, FLAG_ARCH_SPECIFIC = 0x100000, FLAG_FAMILY_SPECIFIC = 0x200000 };

/* The magic number, version 1, and the size of a ContainerHead. */
static const char signature[8] = "\x50\xed\x55\xba\x01\x00\x10\x00";

typedef struct {
    char signature[8];
    uint64_t bytes;
} ContainerHead;

typedef struct {
    uint16_t kind, version;
    uint32_t head_bytes;
    uint64_t padded_bytes;
    uint32_t packed_bytes, options_at, code_version, sm, source_at, source_bytes;
    uint64_t flags, reserved, unpacked_bytes;
} ImageHead;

/* The head of a group, which `nvcc --concat` packs as one image, goes on with this and then its members' heads. */
typedef struct {
    uint32_t members, bytes;
} GroupHead;

typedef struct {
    size_t container;
    FatbinVisitor *visit;
    void *context;
    Error *err;
    bool with_ptx;
} Walk;

static bool damaged(Error *err)
{
    return error_input(err, "the device code in it is damaged");
}

static bool unpack(const ImageHead *head, const char *packed, char *plain, Error *err)
{
    size_t size = head->flags & FLAG_ZSTD
                      ? ZSTD_decompress(plain, head->unpacked_bytes, packed, head->packed_bytes)
                      : (size_t)LZ4_decompress_safe(packed, plain, (int)head->packed_bytes, (int)head->unpacked_bytes);

    return size == head->unpacked_bytes || error_input(err, "a compressed cubin in it is damaged");
}

static bool load_payload(const ImageHead *head, const char *payload, Text *plain, Error *err)
{
    if (!(head->flags & (FLAG_LZ4 | FLAG_ZSTD))) {
        text_add_bytes(plain, payload, head->padded_bytes);
        return true;
    }
    if (head->packed_bytes > MIN(head->padded_bytes, MAX_IMAGE_BYTES) ||
        head->unpacked_bytes > MIN((uint64_t)head->packed_bytes * MOST_PACKING, MAX_IMAGE_BYTES))
        return error_input(err, "a compressed cubin in it is damaged, or over the limit of 2 GiB");
    *plain = (Text){memory_new(head->unpacked_bytes + 1, 1), head->unpacked_bytes, head->unpacked_bytes + 1};
    return unpack(head, payload, plain->data, err);
}

/* `at` is where the head starts, and `head_bytes` how far its texts may reach. */
static bool visit_image(const Walk *walk, const ImageHead *head, const char *at, size_t head_bytes, const char *payload)
{
    FatbinImage image = {.container = walk->container};
    Text source = {0}, options = {0};
    uint32_t place[2] = {0}; /* where the options are, and their length */

    snprintf(image.arch, sizeof image.arch, "sm_%u%s", head->sm,
             head->flags & FLAG_ARCH_SPECIFIC     ? "a"
             : head->flags & FLAG_FAMILY_SPECIFIC ? "f"
                                                  : "");
    if (head->source_bytes && (uint64_t)head->source_at + head->source_bytes <= head_bytes)
        text_add_bytes(&source, at + head->source_at, head->source_bytes);
    image.source = source.data;
    if (head->kind == KIND_PTX && head->options_at && (uint64_t)head->options_at + sizeof place <= head_bytes)
        memcpy(place, at + head->options_at, sizeof place);
    if (place[1] && (uint64_t)place[0] + place[1] <= head_bytes)
        text_add_bytes(&options, at + place[0], place[1]);
    image.options = options.data;
    bool ok = (head->kind != KIND_CUBIN || load_payload(head, payload, &image.cubin, walk->err)) &&
              (head->kind != KIND_PTX || !walk->with_ptx || load_payload(head, payload, &image.ptx, walk->err)) &&
              walk->visit(walk->context, &image, walk->err);
    text_free(&source);
    text_free(&options);
    text_free(&image.ptx);
    text_free(&image.cubin);
    return ok;
}

/* A member's head does not give its size. It ends with its last text, a NUL, and padding to eight bytes. */
static uint64_t member_head_bytes(const ImageHead *head, const char *at, size_t left)
{
    uint32_t options[2] = {0}; /* where they are, and their length */
    uint64_t end = sizeof *head - 1;

    if (head->options_at && (uint64_t)head->options_at + sizeof options <= left)
        memcpy(options, at + head->options_at, sizeof options);
    end = MAX(end, (uint64_t)head->source_at + head->source_bytes);
    end = MAX(end, (uint64_t)options[0] + options[1]);
    return (end + 8) / 8 * 8;
}

/* In a member's head, `head_bytes` is its offset in the group's unpacked bytes. */
static bool visit_members(const Walk *walk, const char *at, size_t left, uint32_t members, const Text *plain)
{
    for (ImageHead head; members; members--) {
        if (left < sizeof head)
            return damaged(walk->err);
        memcpy(&head, at, sizeof head);
        uint64_t head_bytes = member_head_bytes(&head, at, left);
        if (head_bytes > left || head.head_bytes > plain->length || head.padded_bytes > plain->length - head.head_bytes)
            return damaged(walk->err);
        if (!visit_image(walk, &head, at, head_bytes, text_string(plain) + head.head_bytes))
            return false;
        at += head_bytes;
        left -= head_bytes;
    }
    return true;
}

static bool visit_group(const Walk *walk, const ImageHead *head, const char *at)
{
    GroupHead group;
    size_t start = sizeof *head + sizeof group;
    Text plain = {0};

    if (head->head_bytes < start)
        return damaged(walk->err);
    memcpy(&group, at + sizeof *head, sizeof group);
    bool ok = load_payload(head, at + head->head_bytes, &plain, walk->err) &&
              visit_members(walk, at + start, head->head_bytes - start, group.members, &plain);
    text_free(&plain);
    return ok;
}

static bool read_container(const Walk *walk, const char *at, size_t left)
{
    ImageHead head;
    bool ok = true;

    while (ok && left >= sizeof head) {
        memcpy(&head, at, sizeof head);
        if (head.head_bytes < sizeof head || head.head_bytes > left || head.padded_bytes > left - head.head_bytes)
            return damaged(walk->err);
        ok = head.kind == KIND_GROUP ? visit_group(walk, &head, at)
                                     : visit_image(walk, &head, at, head.head_bytes, at + head.head_bytes);
        at += head.head_bytes + head.padded_bytes;
        left -= head.head_bytes + head.padded_bytes;
    }
    return ok;
}

bool fatbin_starts(const char *bytes, size_t size)
{
    return size >= sizeof signature && memcmp(bytes, signature, sizeof signature) == 0;
}

static bool read_containers(const char *bytes, size_t size, Walk walk)
{
    const char *end = bytes + size;
    ContainerHead head;

    /* The linker pads between containers. */
    for (const char *at = bytes; (at = memmem(at, (size_t)(end - at), signature, sizeof signature));) {
        size_t left = (size_t)(end - at);
        if (left >= sizeof head)
            memcpy(&head, at, sizeof head);
        if (left < sizeof head || head.bytes > left - sizeof head)
            return error_input(walk.err, "the device code in it is cut short");
        walk.container = (size_t)(at - bytes);
        if (!read_container(&walk, at + sizeof head, head.bytes))
            return false;
        at += sizeof head + head.bytes;
    }
    return true;
}

bool fatbin_read(const char *bytes, size_t size, FatbinVisitor *visit, void *context, Error *err)
{
    return read_containers(bytes, size, (Walk){0, visit, context, err, false});
}

bool fatbin_read_with_ptx(const char *bytes, size_t size, FatbinVisitor *visit, void *context, Error *err)
{
    return read_containers(bytes, size, (Walk){0, visit, context, err, true});
}
