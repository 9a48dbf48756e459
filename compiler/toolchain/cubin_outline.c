#include "compiler/toolchain/cubin_outline.h"

#include "common/base/hash.h"
#include "compiler/toolchain/cubin_kernels.h"

#include <gelf.h>
#include <string.h>

/* A kernel's .nv.info is a list of attributes. Only those of one format have bytes behind their head. */
enum { FORMAT_SIZED = 4, ATTRIBUTE_PARAMETER = 0x17, ATTRIBUTE_LARGE_PARAMETER = 0x45, MOST_PARAMETERS = 8192 };
enum { SIZE_SHIFT = 18, LARGE_SIZE_MASK = 0xffff };

typedef struct {
    uint8_t format, kind;
    uint16_t bytes;
} AttributeHead;

typedef struct {
    uint32_t index;
    uint16_t ordinal, offset;
    uint32_t flags;
} ParameterAttribute;

static const char *section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
    size_t names;
    const char *name = section && !elf_getshdrstrndx(elf, &names) && gelf_getshdr(section, header)
                           ? elf_strptr(elf, names, header->sh_name)
                           : NULL;

    return name ? name : "";
}

static const Elf_Data *find_section(Elf *elf, const char *name)
{
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf_Data *data =
            text_equal(section_name(elf, section, &header), name) ? elf_rawdata(section, NULL) : NULL;
        if (data && data->d_buf)
            return data;
    }
    return NULL;
}

static bool is_plain_name(const char *name)
{
    return name && *name && !strchr("0123456789", *name) &&
           !name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")];
}

static void declare_variables(Elf *elf, Elf_Scn *symbols, size_t names, Text *ptx)
{
    Elf_Data *data = elf_getdata(symbols, NULL);
    GElf_Shdr header;
    GElf_Sym symbol;

    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(elf, names, symbol.st_name);
        const char *home = section_name(elf, elf_getscn(elf, symbol.st_shndx), &header);
        bool is_constant = text_equal(home, ".nv.constant3");
        if (symbol.st_size && is_plain_name(name) && (is_constant || text_starts_with(home, ".nv.global")))
            text_printf(ptx, ".%s .b8 %s[%zu];\n", is_constant ? "const" : "global", name, (size_t)symbol.st_size);
    }
}

static void declare_kernel(Arena *arena, Elf *elf, const char *symbol, Text *ptx)
{
    const Elf_Data *data = find_section(elf, arena_printf(arena, ".nv.info.%s", symbol));
    unsigned sizes[MOST_PARAMETERS] = {0};
    AttributeHead head;

    for (size_t at = 0; data && at + sizeof head <= data->d_size; at += head.format == FORMAT_SIZED ? head.bytes : 0) {
        ParameterAttribute parameter;
        memcpy(&head, (const char *)data->d_buf + at, sizeof head);
        at += sizeof head;
        if (head.format != FORMAT_SIZED || at + sizeof parameter > data->d_size ||
            (head.kind != ATTRIBUTE_PARAMETER && head.kind != ATTRIBUTE_LARGE_PARAMETER))
            continue;
        memcpy(&parameter, (const char *)data->d_buf + at, sizeof parameter);
        if (parameter.ordinal < MOST_PARAMETERS)
            sizes[parameter.ordinal] =
                head.kind == ATTRIBUTE_PARAMETER ? parameter.flags >> SIZE_SHIFT : parameter.flags & LARGE_SIZE_MASK;
    }
    text_printf(ptx, ".visible .entry %s(", symbol);
    for (size_t i = 0; i < MOST_PARAMETERS && sizes[i]; i++) {
        text_add(ptx, i ? ", " : "");
        if (sizes[i] <= sizeof(uint64_t) && !(sizes[i] & (sizes[i] - 1)))
            text_printf(ptx, ".param .b%u p%zu", 8 * sizes[i], i);
        else
            text_printf(ptx, ".param .b8 p%zu[%u]", i, sizes[i]);
    }
    text_add(ptx, ")\n{\n    trap;\n}\n");
}

const char *cubin_outline(Arena *arena, const Text *cubin, Error *err)
{
    CubinKernels list;
    GElf_Shdr header;
    Text ptx = {0};

    if (!cubin_list_kernels(arena, cubin, &list, err))
        return NULL;
    text_printf(&ptx, "// The interface of the cubin %s\n.version 8.0\n.target %s\n.address_size 64\n",
                hash_bytes(cubin->data, cubin->length).hex, list.arch);
    Elf *elf = elf_memory(cubin->data, cubin->length);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
            declare_variables(elf, section, header.sh_link, &ptx);
    VEC_FOR_EACH (kernel, list.kernels)
        declare_kernel(arena, elf, kernel->symbol, &ptx);
    elf_end(elf);
    return text_finish(&ptx, arena);
}

bool cubin_read_section(const Text *cubin, const char *name, Text *contents)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(cubin->data, cubin->length);
    const Elf_Data *data = elf && elf_kind(elf) == ELF_K_ELF ? find_section(elf, name) : NULL;

    if (data)
        text_add_bytes(contents, data->d_buf, data->d_size);
    elf_end(elf);
    return data != NULL;
}
