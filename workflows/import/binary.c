#include "workflows/import/binary.h"

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/path.h"
#include "compiler/toolchain/cubin_kernels.h"
#include "compiler/toolchain/fatbin.h"
#include "workflows/import/origin.h"

#include <ar.h>
#include <errno.h>
#include <fts.h>
#include <gelf.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

/* Where the host's symbol table says that a compile's container starts. */
typedef struct {
    size_t section;
    uint64_t address;
    const char *source; /* NULL for a device link */
} Unit;

typedef struct {
    Sightings *sightings;
    const char *folder; /* of the file */
    SeenIn seen_in;
    Origin origin; /* what the file's own name tells */
    VEC(Unit) units;
    size_t section;
    uint64_t address;
} Reader;

static Stage stage_of(const CubinKernels *list, const char *source)
{
    if (list->relocatable)
        return STAGE_UNLINKED;
    return (list->maker ? text_equal(list->maker, "nvlink") : !source) ? STAGE_LINKED : STAGE_WHOLE;
}

static bool add_cubin(const Reader *reader, const Text *cubin, const char *arch, const char *source, Error *err)
{
    Sightings *sightings = reader->sightings;
    Origin origin = reader->origin;
    CubinKernels list;

    if (!cubin_list_kernels(sightings->arena, cubin, &list, err))
        return false;
    if (!origin.path && source) {
        origin.path = reader->seen_in == SEEN_IN_OBJECT ? path_join(sightings->arena, reader->folder, source) : source;
        origin.depth = 1;
    }
    sightings->cubins++;
    arch = arch ? arena_strdup(sightings->arena, arch) : list.arch;
    if (list.kernels.count && !strings_have(sightings->archs, arch))
        VEC_PUSH(sightings->arena, sightings->archs, arch);
    VEC_FOR_EACH (kernel, list.kernels)
        VEC_PUSH(NULL, sightings->all,
                 (Sighting){.symbol = kernel->symbol,
                            .arch = arch,
                            .version = list.version,
                            .figures = {kernel->registers, kernel->shared_bytes, kernel->stack_bytes, NAN, NAN,
                                        kernel->code_bytes},
                            .stack_doubt = isnan(kernel->stack_bytes) ? RECURSION_WARNING : NULL,
                            .origin = origin,
                            .seen_in = reader->seen_in,
                            .stage = stage_of(&list, origin.path),
                            .file = sightings->files,
                            .private = kernel->is_static ? sightings->cubins : 0});
    return true;
}

static bool visit_image(void *context, const FatbinImage *image, Error *err)
{
    const Reader *reader = context;
    Arena *arena = reader->sightings->arena;
    /* A device link lists all its sources there. */
    const char *source = image->source && !strchr(image->source, ' ')
                             ? path_name(origin_of_source(arena, NULL, image->source).path)
                             : NULL;

    reader->sightings->saw_ptx |= !image->cubin.length;
    VEC_FOR_EACH (unit, reader->units)
        if (unit->section == reader->section && unit->address == reader->address + image->container &&
            !(source && unit->source && origin_same_stem(source, unit->source)))
            source = unit->source;
    return !image->cubin.length || add_cubin(reader, &image->cubin, image->arch, source, err);
}

/* nvcc hands the host compiler tmpxft_PID_00000000-N_STEM[.compute_NN].cudafe1.cpp, or with --keep the part from STEM.
 */
static const char *source_of_stub(Arena *arena, const char *file)
{
    const char *dash = text_starts_with(file, "tmpxft_") ? strchr(file, '-') : NULL;
    const char *stem = dash && strchr(dash, '_') ? strchr(dash, '_') + 1 : file;
    const char *end = strstr(stem, ".compute_") ? strstr(stem, ".compute_") : strstr(stem, ".cudafe1.");

    return end ? arena_printf(arena, "%.*s.cu", (int)(end - stem), stem) : NULL;
}

static void read_units(Reader *reader, Elf *elf, Elf_Scn *table, const GElf_Shdr *header)
{
    Arena *arena = reader->sightings->arena;
    Elf_Data *symbols = elf_getdata(table, NULL);
    const char *file = "";
    GElf_Sym symbol;

    for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
        const char *name = elf_strptr(elf, header->sh_link, symbol.st_name);
        if (name && GELF_ST_TYPE(symbol.st_info) == STT_FILE)
            file = name;
        else if (text_equal(name, "fatbinData"))
            VEC_PUSH(arena, reader->units, (Unit){symbol.st_shndx, symbol.st_value, source_of_stub(arena, file)});
    }
}

static bool read_host_elf(Reader *reader, Elf *elf, Error *err)
{
    size_t names, count;
    GElf_Shdr header;

    reader->units.count = 0;
    if (elf_getshdrnum(elf, &count) != 0 || !count || elf_getshdrstrndx(elf, &names) != 0)
        return error_input(err, "it is cut short, or has no table of sections");
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
            read_units(reader, elf, section, &header);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if ((!text_equal(name, ".nv_fatbin") && !text_equal(name, "__nv_relfatbin")) || header.sh_type == SHT_NOBITS)
            continue;
        const Elf_Data *data = elf_rawdata(section, NULL);
        reader->section = elf_ndxscn(section);
        reader->address = header.sh_addr;
        if (!data)
            return error_input(err, "it is cut short");
        if (data->d_buf && !fatbin_read(data->d_buf, data->d_size, visit_image, reader, err))
            return false;
    }
    return true;
}

static bool read_one(Reader *reader, Elf *elf, Error *err)
{
    GElf_Ehdr head;
    size_t size = 0;
    const char *bytes = elf_rawfile(elf, &size);

    if (bytes && fatbin_starts(bytes, size))
        return fatbin_read(bytes, size, visit_image, reader, err);
    if (!bytes || !gelf_getehdr(elf, &head))
        return reader->seen_in == SEEN_IN_ARCHIVE || error_input(err, "it is cut short or damaged");
    if (head.e_machine != EM_CUDA)
        return read_host_elf(reader, elf, err);
    Text cubin = {0};
    text_add_bytes(&cubin, bytes, size);
    bool ok = add_cubin(reader, &cubin, NULL, NULL, err);
    text_free(&cubin);
    return ok;
}

static bool read_archive(Reader *reader, int fd, Elf *archive, Error *err)
{
    bool ok = true;
    Elf *member;

    reader->seen_in = SEEN_IN_ARCHIVE;
    for (Elf_Cmd next = ELF_C_READ_MMAP; ok && (member = elf_begin(fd, next, archive)); elf_end(member)) {
        const Elf_Arhdr *header = elf_getarhdr(member);
        reader->origin.label = arena_strdup(reader->sightings->arena, header && header->ar_name ? header->ar_name : "");
        ok = read_one(reader, member, err) || error_input(err, "its member %s: %s", reader->origin.label, err->text);
        next = elf_next(member);
    }
    return ok;
}

/* As seen from the top of the CMake build that holds it, or else from its own CMakeFiles on. */
static const char *path_in_build(Arena *arena, const char *path)
{
    const char *real = path_real(arena, path), *files = real ? strstr(real, "/CMakeFiles/") : NULL;

    for (const char *end = files; end && end > real; end--)
        if (*end == '/' && file_exists(arena_printf(arena, "%.*s/CMakeCache.txt", (int)(end - real), real)))
            return end + 1;
    return files ? files + 1 : path;
}

static bool read_elf_file(Sightings *sightings, const char *path, int fd, Elf *elf, Error *err)
{
    Arena *arena = sightings->arena;
    Reader reader = {.sightings = sightings,
                     .folder = path_normalize(arena, path_folder(arena, path)),
                     .seen_in = SEEN_IN_PROGRAM,
                     .origin.label = arena_strdup(arena, path_name(path))};
    GElf_Ehdr head;

    sightings->files++;
    if (elf_kind(elf) == ELF_K_AR)
        return read_archive(&reader, fd, elf, err);
    if (gelf_getehdr(elf, &head) && head.e_type == ET_REL && head.e_machine != EM_CUDA) {
        reader.seen_in = SEEN_IN_OBJECT;
        origin_of_cmake_object(arena, path_in_build(arena, path), &reader.origin);
    }
    return read_one(&reader, elf, err);
}

bool binary_read(Sightings *sightings, const char *path, Error *err)
{
    uint64_t size;
    int fd = file_open(path, &size, err);

    if (fd < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    bool ok = elf ? read_elf_file(sightings, path, fd, elf, err) : error_input(err, "it is cut short or damaged");
    elf_end(elf);
    close(fd);
    if (!ok)
        error_format(err, err->kind, NULL, 0, "cannot read %s: %s", path, err->text);
    return ok;
}

bool binary_is_known(const char *path)
{
    char start[SARMAG];
    uint64_t size;
    Error unused;
    int fd = file_open(path, &size, &unused);
    bool read = fd >= 0 && file_read_at(fd, start, sizeof start, 0);

    if (fd >= 0)
        close(fd);
    return read &&
           (!memcmp(start, ELFMAG, SELFMAG) || !memcmp(start, ARMAG, SARMAG) || fatbin_starts(start, sizeof start));
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* CMake tries the compiler in a CompilerId folder. */
static bool is_no_part_of_build(const FTSENT *folder)
{
    return folder->fts_level > 0 && (folder->fts_name[0] == '.' || text_starts_with(folder->fts_name, "CompilerId"));
}

bool binary_read_folder(Sightings *sightings, const char *folder, Error *err)
{
    FTS *walk = fts_open((char *[]){arena_strdup(sightings->arena, folder), NULL},
                         FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);

    if (!walk)
        return error_input(err, "cannot read %s: %s", folder, strerror(errno));
    for (FTSENT *entry; (entry = fts_read(walk));) {
        size_t before = sightings->all.count;
        if (entry->fts_info == FTS_D && is_no_part_of_build(entry)) {
            fts_set(walk, entry, FTS_SKIP);
        } else if (entry->fts_info == FTS_DNR || (entry->fts_info == FTS_F && access(entry->fts_path, R_OK) != 0)) {
            log_warning("%s cannot be read, and is left out", entry->fts_path);
        } else if (entry->fts_info == FTS_F && binary_is_known(entry->fts_path) &&
                   !binary_read(sightings, entry->fts_path, err)) {
            sightings->all.count = before;
            log_warning("%s; it is left out", err->text);
        }
    }
    fts_close(walk);
    return true;
}
