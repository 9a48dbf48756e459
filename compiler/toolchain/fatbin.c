#include "compiler/toolchain/fatbin.h"

#include "common/base/library.h"
#include "common/base/memory.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { KIND_CUBIN = 2, MAX_IMAGE_BYTES = INT_MAX };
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

/* Both libraries come with the package manager of any Linux, so kfarm needs neither to be built. */
static bool unpack(const ImageHead *head, const char *packed, char *plain, Error *err)
{
    size_t (*zstd)(void *, size_t, const void *, size_t) = NULL;
    int (*lz4)(const char *, char *, int, int) = NULL;
    size_t size;

    if (head->flags & FLAG_ZSTD) {
        if (!library_load("libzstd.so.1", (LibrarySymbol[]){{"ZSTD_decompress", &zstd}, LIBRARY_END}, err))
            return false;
        size = zstd(plain, head->unpacked_bytes, packed, head->packed_bytes);
    } else {
        if (!library_load("liblz4.so.1", (LibrarySymbol[]){{"LZ4_decompress_safe", &lz4}, LIBRARY_END}, err))
            return false;
        size = (size_t)lz4(packed, plain, (int)head->packed_bytes, (int)head->unpacked_bytes);
    }
    return size == head->unpacked_bytes || error_input(err, "a compressed cubin in it is damaged");
}

static bool load_cubin(const ImageHead *head, const char *payload, Text *cubin, Error *err)
{
    if (!(head->flags & (FLAG_LZ4 | FLAG_ZSTD))) {
        text_add_bytes(cubin, payload, head->padded_bytes);
        return true;
    }
    if (head->packed_bytes > MIN(head->padded_bytes, MAX_IMAGE_BYTES) ||
        head->unpacked_bytes > MIN((uint64_t)head->packed_bytes * MOST_PACKING, MAX_IMAGE_BYTES))
        return error_input(err, "a compressed cubin in it is damaged, or over the limit of 2 GiB");
    *cubin = (Text){memory_new(head->unpacked_bytes + 1, 1), head->unpacked_bytes, head->unpacked_bytes + 1};
    return unpack(head, payload, cubin->data, err);
}

static bool read_image(const ImageHead *head, const char *at, FatbinImage *image, Text *source, Error *err)
{
    snprintf(image->arch, sizeof image->arch, "sm_%u%s", head->sm,
             head->flags & FLAG_ARCH_SPECIFIC     ? "a"
             : head->flags & FLAG_FAMILY_SPECIFIC ? "f"
                                                  : "");
    if (head->source_bytes && (uint64_t)head->source_at + head->source_bytes <= head->head_bytes)
        text_add_bytes(source, at + head->source_at, head->source_bytes);
    image->source = source->data;
    return head->kind != KIND_CUBIN || load_cubin(head, at + head->head_bytes, &image->cubin, err);
}

static bool read_container(const char *at, size_t left, size_t offset, FatbinVisitor *visit, void *context, Error *err)
{
    ImageHead head;
    bool ok = true;

    while (ok && left >= sizeof head) {
        memcpy(&head, at, sizeof head);
        if (head.head_bytes < sizeof head || head.head_bytes > left || head.padded_bytes > left - head.head_bytes)
            return error_input(err, "the device code in it is damaged");
        FatbinImage image = {.container = offset};
        Text source = {0};
        ok = read_image(&head, at, &image, &source, err) && visit(context, &image, err);
        text_free(&source);
        text_free(&image.cubin);
        at += head.head_bytes + head.padded_bytes;
        left -= head.head_bytes + head.padded_bytes;
    }
    return ok;
}

bool fatbin_starts(const char *bytes, size_t size)
{
    return size >= sizeof signature && memcmp(bytes, signature, sizeof signature) == 0;
}

bool fatbin_read(const char *bytes, size_t size, FatbinVisitor *visit, void *context, Error *err)
{
    const char *end = bytes + size;
    ContainerHead head;

    /* The linker pads between containers. */
    for (const char *at = bytes; (at = memmem(at, (size_t)(end - at), signature, sizeof signature));) {
        size_t left = (size_t)(end - at);
        if (left >= sizeof head)
            memcpy(&head, at, sizeof head);
        if (left < sizeof head || head.bytes > left - sizeof head)
            return error_input(err, "the device code in it is cut short");
        if (!read_container(at + sizeof head, head.bytes, (size_t)(at - bytes), visit, context, err))
            return false;
        at += sizeof head + head.bytes;
    }
    return true;
}
