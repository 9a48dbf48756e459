#include "preload/images.h"

#include "preload/folder.h"

#include <elf.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

/* What nvcc puts in a program, and the container that it points to. */
enum { WRAPPER_MAGIC = 0x466243b1, WRAPPER_DATA_AT = 8 };
#define CONTAINER_MAGIC "\x50\xed\x55\xba"

typedef struct Image {
    struct Image *next;
    void *handle, *library;
    const char *bytes;
    char *copy;
    size_t size;
    uint64_t epoch;
    Digest digest; /* zero until it is needed: a framework loads thousands of images, and uses few */
} Image;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Image *images;
static _Atomic uint64_t epoch;

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

static size_t cubin_size(const char *bytes)
{
    Elf64_Ehdr head;

    memcpy(&head, bytes, sizeof head);
    if (head.e_ident[EI_CLASS] != ELFCLASS64)
        return 0;
    size_t size = larger(head.e_shoff + (size_t)head.e_shnum * head.e_shentsize,
                         head.e_phoff + (size_t)head.e_phnum * head.e_phentsize);
    for (size_t i = 0; i < head.e_shnum; i++) {
        Elf64_Shdr section;
        memcpy(&section, bytes + head.e_shoff + i * head.e_shentsize, sizeof section);
        if (section.sh_type == SHT_PROGBITS)
            size = larger(size, section.sh_offset + section.sh_size);
    }
    return size;
}

/* No call gives it. */
static size_t image_size(const char *bytes)
{
    if (!strncmp(bytes, ELFMAG, SELFMAG))
        return cubin_size(bytes);
    return strncmp(bytes, CONTAINER_MAGIC, strlen(CONTAINER_MAGIC)) == 0 ? container_size(bytes) : strlen(bytes);
}

static Image *find(void *handle)
{
    Image *image = images;

    while (image && image->handle != handle)
        image = image->next;
    return image;
}

static void forget(void *handle)
{
    for (Image **link = &images, *image; (image = *link);) {
        if (image->handle != handle && image->library != handle) {
            link = &image->next;
            continue;
        }
        *link = image->next;
        free(image->copy);
        free(image);
        epoch++;
    }
}

/* A handle may come again with no unload between, when its context was destroyed. */
static void add(Image made)
{
    Image *image = malloc(sizeof *image);

    pthread_mutex_lock(&lock);
    forget(made.handle);
    if (image) {
        *image = made;
        image->next = images;
        image->epoch = epoch;
        images = image;
    } else {
        free(made.copy);
    }
    pthread_mutex_unlock(&lock);
}

static int holds_read_only(struct dl_phdr_info *object, size_t size, void *place)
{
    (void)size;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++)
        if (part->p_type == PT_LOAD && !(part->p_flags & PF_W) &&
            (uintptr_t)place - object->dlpi_addr - part->p_vaddr < part->p_memsz)
            return true;
    return false;
}

/* What nvcc put in a program or a library is large and stays, so only other images are copied. */
void images_add(void *handle, const void *image)
{
    Image made = {.handle = handle};
    uint32_t magic = WRAPPER_MAGIC;
    bool is_wrapped = image && !strncmp(image, (const char *)&magic, sizeof magic);

    if (is_wrapped)
        memcpy(&image, (const char *)image + WRAPPER_DATA_AT, sizeof image);
    if (is_wrapped && dl_iterate_phdr(holds_read_only, (void *)image))
        made.bytes = image;
    else if (image && (made.size = image_size(image)) && (made.copy = malloc(made.size)))
        made.bytes = memcpy(made.copy, image, made.size);
    add(made);
}

void images_add_file(void *handle, const char *path)
{
    Image made = {.handle = handle};

    made.bytes = made.copy = path ? file_contents(path, &made.size) : NULL;
    add(made);
}

void images_add_module(void *module, void *library)
{
    pthread_mutex_lock(&lock);
    const Image *known = find(module);
    bool is_known = known && known->library == library;
    pthread_mutex_unlock(&lock);
    if (!is_known)
        add((Image){.handle = module, .library = library});
}

void images_remove(void *handle)
{
    pthread_mutex_lock(&lock);
    forget(handle);
    epoch++;
    pthread_mutex_unlock(&lock);
}

static void settle(Image *image)
{
    struct iovec whole = {(void *)image->bytes, image->copy ? image->size : image_size(image->bytes)};

    image->digest = digest_of(whole.iov_base, whole.iov_len);
    if (folder_mode() == MODE_RECORD)
        folder_put(image->digest, ".image", &whole, 1);
    free(image->copy);
    image->bytes = image->copy = NULL;
}

Digest images_digest(void *module)
{
    pthread_mutex_lock(&lock);
    Image *image = find(module);
    if (image && image->library)
        image = find(image->library);
    if (image && image->bytes)
        settle(image);
    Digest digest = image ? image->digest : (Digest){0};
    pthread_mutex_unlock(&lock);
    return digest;
}

uint64_t images_epoch(void)
{
    return epoch;
}

bool images_is_loaded_since(void *module, uint64_t since)
{
    pthread_mutex_lock(&lock);
    const Image *image = find(module);
    bool is_loaded = image && image->epoch <= since;
    pthread_mutex_unlock(&lock);
    return is_loaded;
}
