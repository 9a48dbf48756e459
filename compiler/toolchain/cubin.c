#include "compiler/toolchain/cubin.h"

#include <gelf.h>
#include <string.h>

/* Sections of one function end in ".SYMBOL". */
static bool belongs_to(const char *section, const char *kind, const char *symbol)
{
    const char *owner = text_starts_with(section, kind) ? strchr(section + strlen(kind), '.') : NULL;

    return owner && strcmp(owner + 1, symbol) == 0;
}

static bool is_module_data(const char *section)
{
    return strcmp(section, ".nv.global.init") == 0 ||
           (text_starts_with(section, ".nv.constant") && !strchr(section + strlen(".nv.constant"), '.'));
}

/* A function that is called through a pointer has a .text of its own but, unlike a kernel, no parameter bank. */
static bool is_called_code(Elf *elf, size_t names, const char *section)
{
    GElf_Shdr header;

    if (!text_starts_with(section, ".text."))
        return false;
    for (Elf_Scn *other = NULL; (other = elf_nextscn(elf, other));) {
        const char *name = gelf_getshdr(other, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (name && belongs_to(name, ".nv.constant0", section + strlen(".text.")))
            return false;
    }
    return true;
}

static void read_sections(Elf *elf, size_t names, const char *symbol, KernelCode *code)
{
    Text digests = {0};
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        const Elf_Data *data = name ? elf_rawdata(section, NULL) : NULL;
        if (!data || !data->d_buf)
            continue;
        if (belongs_to(name, ".text", symbol))
            code->bytes = data->d_size;
        if (belongs_to(name, ".text", symbol) || belongs_to(name, ".nv.constant", symbol) || is_module_data(name) ||
            is_called_code(elf, names, name))
            text_add(&digests, hash_bytes(data->d_buf, data->d_size).hex);
    }
    code->hash = hash_string(text_string(&digests));
    text_free(&digests);
}

bool cubin_read_code(const Text *cubin, const char *symbol, KernelCode *code, Error *err)
{
    size_t names;

    *code = (KernelCode){0};
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(cubin->data, cubin->length);
    if (elf && elf_kind(elf) == ELF_K_ELF && elf_getshdrstrndx(elf, &names) == 0)
        read_sections(elf, names, symbol, code);
    elf_end(elf);
    return code->bytes || error_input(err, "the cubin has no code for %s", symbol);
}
