#include "compiler/toolchain/cubin_kernels.h"

#include "common/data/occupancy.h"

#include <gelf.h>
#include <math.h>
#include <string.h>

enum { SYMBOL_IS_ENTRY = 0x10, FORMAT_SIZED = 4, INFO_FRAME = 0x11, INFO_LEAST_STACK = 0x12, INFO_REGISTERS = 0x2f };
enum { LAST_OLD_ABI = 7, OLD_ARCH_SPECIFIC = 0x800, REGISTERS_SHIFT = 24 };

enum { FIRST_SM_WITH_RESERVE = 90, RESERVED_SHARED_BYTES = 1024 };

typedef struct {
    Arena *arena;
    Elf *elf;
    size_t names, section_count, symbol_count;
    CubinKernels *list;
    CubinKernel **by_symbol, **by_section; /* the latter by the index of its .text */
} Reader;

static const char *section_name(const Reader *reader, Elf_Scn *section, GElf_Shdr *header)
{
    const char *name = gelf_getshdr(section, header) ? elf_strptr(reader->elf, reader->names, header->sh_name) : NULL;

    return name ? name : "";
}

static Elf_Data *find_data(const Reader *reader, const char *name, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(reader->elf, section));) {
        Elf_Data *data = strcmp(section_name(reader, section, header), name) ? NULL : elf_getdata(section, NULL);
        if (data && data->d_buf)
            return data;
    }
    return NULL;
}

static const char *word_after(Arena *arena, const Elf_Data *data, const char *label)
{
    const char *end = (const char *)data->d_buf + data->d_size;
    const char *start = memmem(data->d_buf, data->d_size, label, strlen(label));

    if (!start)
        return NULL;
    start += strlen(label);
    char *word = arena_copy(arena, start, strnlen(start, (size_t)(end - start)));
    return strsep(&word, " ");
}

/* The note lists the tools that made it, the last one first. */
static void read_origin(const Reader *reader, const GElf_Ehdr *head)
{
    CubinKernels *list = reader->list;
    GElf_Shdr header;
    const Elf_Data *note = find_data(reader, ".note.nv.tkinfo", &header);
    bool is_old = head->e_ident[EI_ABIVERSION] <= LAST_OLD_ABI;

    list->relocatable = head->e_type == ET_REL;
    if (note) {
        list->arch = word_after(reader->arena, note, "-arch ");
        list->version = word_after(reader->arena, note, ", V");
        list->maker = memmem(note->d_buf, note->d_size, "\0nvlink", sizeof "\0nvlink") ? "nvlink" : "ptxas";
    }
    if (!list->arch || !arch_number(list->arch))
        list->arch = arena_printf(reader->arena, "sm_%u%s", (head->e_flags >> (is_old ? 0 : 8)) & 0xff,
                                  is_old && head->e_flags & OLD_ARCH_SPECIFIC ? "a" : "");
}

static void read_symbols(Reader *reader)
{
    GElf_Shdr table, unused, text;
    Elf_Data *symbols = find_data(reader, ".symtab", &table), *large = find_data(reader, ".symtab_shndx", &unused);

    reader->symbol_count = symbols ? symbols->d_size / sizeof(Elf32_Sym) : 0;
    reader->by_symbol = memory_new(reader->symbol_count, sizeof(CubinKernel *));
    for (size_t i = 0; i < reader->symbol_count; i++) {
        GElf_Sym symbol;
        Elf32_Word large_index = 0;
        if (!gelf_getsymshndx(symbols, large, (int)i, &symbol, &large_index) ||
            GELF_ST_TYPE(symbol.st_info) != STT_FUNC || !(symbol.st_other & SYMBOL_IS_ENTRY))
            continue;
        size_t index = symbol.st_shndx == SHN_XINDEX ? large_index : symbol.st_shndx;
        const char *name = elf_strptr(reader->elf, table.sh_link, symbol.st_name);
        if (!name || !index || index >= reader->section_count || !gelf_getshdr(elf_getscn(reader->elf, index), &text))
            continue;
        CubinKernel *kernel = ARENA_NEW(reader->arena, CubinKernel);
        *kernel = (CubinKernel){.symbol = arena_strdup(reader->arena, name),
                                .is_static = GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
                                .registers = text.sh_info >> REGISTERS_SHIFT ? text.sh_info >> REGISTERS_SHIFT : NAN,
                                .stack_bytes = NAN,
                                .code_bytes = (double)text.sh_size};
        reader->by_symbol[i] = reader->by_section[index] = kernel;
    }
}

/* A record is a format, an attribute and 16 bits, which in a sized one are the length of what follows. */
static void read_attribute(const Reader *reader, const Elf_Data *info, unsigned attribute)
{
    const unsigned char *bytes = info->d_buf;
    uint32_t pair[2];

    for (size_t at = 0, size; at + 4 <= info->d_size; at += 4 + size) {
        size = bytes[at] == FORMAT_SIZED ? (size_t)(bytes[at + 2] | bytes[at + 3] << 8) : 0;
        if (bytes[at + 1] != attribute || size != sizeof pair || at + 4 + size > info->d_size)
            continue;
        memcpy(pair, bytes + at + 4, sizeof pair);
        CubinKernel *kernel = pair[0] < reader->symbol_count ? reader->by_symbol[pair[0]] : NULL;
        if (kernel) /* Recursion makes the stack unknown. */
            *(attribute == INFO_REGISTERS ? &kernel->registers : &kernel->stack_bytes) =
                pair[1] == UINT32_MAX ? NAN : (double)pair[1];
    }
}

/* The frames within one kernel's code, which holds its own copy of each function that it calls. */
typedef struct {
    double own_bytes, deepest_caller_bytes;
} Frames;

/* The head of a function's entry in .debug_frame. DWARF's instructions follow it. */
typedef struct {
    uint64_t length, common_part, start, code_bytes;
} FrameHead;

static void read_frame(const Elf_Data *entries, uint64_t start_at, uint64_t addend, Frames *frames)
{
    static const char sets_frame[] = "\x0c\x81\x80\x80\x28";           /* DW_CFA_def_cfa R1, and a size in LEB128 */
    static const char saves_return_address[] = "\x05\x94\x80\x80\x28"; /* DW_CFA_offset_extended R20 */
    uint64_t at = start_at - offsetof(FrameHead, start), bytes = 0;
    FrameHead head;

    if (entries->d_size < sizeof head || at > entries->d_size - sizeof head)
        return;
    const unsigned char *from = (const unsigned char *)entries->d_buf + at;
    memcpy(&head, from, sizeof head);
    size_t length = sizeof head.length + MIN(head.length, entries->d_size - at - sizeof head.length);
    const unsigned char *size = memmem(from, length, sets_frame, strlen(sets_frame));
    size = size ? size + strlen(sets_frame) : from + length;
    for (unsigned shift = 0; size < from + length && shift < 32 && (!shift || size[-1] & 0x80); shift += 7)
        bytes |= (uint64_t)(*size++ & 0x7f) << shift;
    if (!addend && !head.start)
        frames->own_bytes = fmax(frames->own_bytes, (double)bytes);
    else if (memmem(from, length, saves_return_address, strlen(saves_return_address)))
        frames->deepest_caller_bytes = fmax(frames->deepest_caller_bytes, (double)bytes);
}

static void read_frames(const Reader *reader, const char *name, const Elf_Data *entries, Frames *by_section)
{
    GElf_Shdr header, unused;
    Elf_Data *relocations = find_data(reader, name, &header), *symbols = find_data(reader, ".symtab", &unused);
    GElf_Rela with = {0};
    GElf_Rel without = {0};
    GElf_Sym symbol;

    for (int i = 0; relocations && (gelf_getrela(relocations, i, &with) || gelf_getrel(relocations, i, &without));
         i++) {
        with = header.sh_type == SHT_RELA ? with : (GElf_Rela){without.r_offset, without.r_info, 0};
        if (gelf_getsym(symbols, (int)GELF_R_SYM(with.r_info), &symbol) && symbol.st_shndx < reader->section_count)
            read_frame(entries, with.r_offset, symbol.st_value + (uint64_t)with.r_addend, &by_section[symbol.st_shndx]);
    }
}

/* In a whole program ptxas leaves a recursive function out of the kernel's stack, without a mark. It shows as a
 * function that calls another, and for whose frame that stack has no room. */
static void find_recursions(const Reader *reader)
{
    GElf_Shdr unused;
    const Elf_Data *entries = find_data(reader, ".debug_frame", &unused);

    if (!entries)
        return;
    Frames *frames = memory_new(reader->section_count, sizeof *frames);
    read_frames(reader, ".rel.debug_frame", entries, frames);
    read_frames(reader, ".rela.debug_frame", entries, frames);
    for (size_t i = 0; i < reader->section_count; i++)
        if (reader->by_section[i] && frames[i].deepest_caller_bytes > 0 &&
            reader->by_section[i]->stack_bytes < frames[i].own_bytes + frames[i].deepest_caller_bytes)
            reader->by_section[i]->stack_bytes = NAN;
    free(frames);
}

double cubin_own_shared_bytes(const char *arch, double linked_bytes)
{
    return arch_number(arch) >= FIRST_SM_WITH_RESERVE && linked_bytes >= RESERVED_SHARED_BYTES
               ? linked_bytes - RESERVED_SHARED_BYTES
               : linked_bytes;
}

static void read_figures(const Reader *reader)
{
    const CubinKernels *list = reader->list;
    GElf_Shdr header;
    const Elf_Data *info = find_data(reader, ".nv.info", &header);

    if (info) {
        read_attribute(reader, info, INFO_REGISTERS);
        read_attribute(reader, info, INFO_FRAME);
    }
    if (info && !list->relocatable) {
        read_attribute(reader, info, INFO_LEAST_STACK);
        find_recursions(reader);
    }
    for (Elf_Scn *section = NULL; (section = elf_nextscn(reader->elf, section));)
        if (text_starts_with(section_name(reader, section, &header), ".nv.shared.") &&
            header.sh_info < reader->section_count && reader->by_section[header.sh_info])
            reader->by_section[header.sh_info]->shared_bytes =
                list->relocatable ? (double)header.sh_size : cubin_own_shared_bytes(list->arch, (double)header.sh_size);
}

bool cubin_list_kernels(Arena *arena, const Text *cubin, CubinKernels *list, Error *err)
{
    Reader reader = {.arena = arena, .list = list};
    GElf_Ehdr head;

    *list = (CubinKernels){0};
    elf_version(EV_CURRENT);
    reader.elf = elf_memory(cubin->data, cubin->length);
    bool ok = reader.elf && gelf_getehdr(reader.elf, &head) && elf_getshdrnum(reader.elf, &reader.section_count) == 0 &&
              reader.section_count && elf_getshdrstrndx(reader.elf, &reader.names) == 0;
    if (ok) {
        reader.by_section = memory_new(reader.section_count, sizeof(CubinKernel *));
        read_origin(&reader, &head);
        read_symbols(&reader);
        read_figures(&reader);
    }
    for (size_t i = 0; i < reader.symbol_count; i++)
        if (reader.by_symbol[i])
            VEC_PUSH(arena, list->kernels, *reader.by_symbol[i]);
    free(reader.by_symbol);
    free(reader.by_section);
    elf_end(reader.elf);
    return ok || error_input(err, "a cubin in it is cut short, damaged, or packed in a way that kfarm does not know");
}
