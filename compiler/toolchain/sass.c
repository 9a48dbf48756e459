/* nvdisasm's JSON has no lines, so its listing is read:
 *
 *     .section .text.SYMBOL,"ax",@progbits
 *     .L_x_3:
 *         //## File "inner.cuh", line 2 inlined at "outer.cu", line 10
 *         //## File "outer.cu", line 10
 *         //## File ".nv_debug_ptx_txt", line 359
 *         OFFSET   STL [R1+0x8], R4   (*"SpillRefill"*);
 *
 * A line holds until the next one is named, or a function ends. */
#include "compiler/toolchain/sass.h"

#include "common/base/file.h"
#include "common/base/path.h"
#include "common/base/process.h"
#include "compiler/toolchain/locate.h"

#include <ctype.h>
#include <gelf.h>
#include <string.h>

#define PTX_SECTION ".nv_debug_ptx_txt"
#define FILE_MARK "//## File \""
#define LINE_MARK "\", line "

enum { STO_CUDA_ENTRY = 0x10 };

typedef struct {
    Strings others;    /* the other kernels, whose code is not wanted */
    Strings indexes;   /* of the symbols whose code is */
    bool has_kernel;   /* the one that was asked for */
    bool has_no_local; /* the PTX is known to use no local memory, so that all traffic with it is ptxas's own */
} Contents;

typedef struct {
    Arena *arena;
    const char *symbol;
    Contents contents;
    Sass kernel, callees, *section; /* the last is NULL in another kernel's */
    SassInstr next;
    bool places_were_used;
} Reader;

const char *sass_find_reader(Arena *arena)
{
    const char *chosen = getenv("KFARM_NVDISASM");

    return chosen && *chosen ? path_find_program(arena, chosen) : toolchain_locate_tool(arena, "nvdisasm");
}

static void list_functions(Arena *arena, Elf *elf, const GElf_Shdr *table, Elf_Data *data, const char *wanted,
                           Contents *contents)
{
    GElf_Sym symbol;

    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(elf, table->sh_link, symbol.st_name);
        if (!name || GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF || symbol.st_value)
            continue;
        contents->has_kernel |= text_equal(name, wanted);
        if ((symbol.st_other & STO_CUDA_ENTRY) && !text_equal(name, wanted))
            VEC_PUSH(arena, contents->others, arena_strdup(arena, name));
        else
            VEC_PUSH(arena, contents->indexes, arena_printf(arena, "%d", i));
    }
}

static Contents read_contents(Arena *arena, const Text *cubin, const char *symbol)
{
    Contents contents = {0};
    GElf_Shdr header;
    size_t names;

    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(cubin->data, cubin->length);
    bool is_sound = elf && elf_kind(elf) == ELF_K_ELF && elf_getshdrstrndx(elf, &names) == 0;
    for (Elf_Scn *section = NULL; is_sound && (section = elf_nextscn(elf, section));) {
        Elf_Data *data = gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
        if (!data || !data->d_buf)
            continue;
        if (header.sh_type == SHT_SYMTAB)
            list_functions(arena, elf, &header, data, symbol, &contents);
        else if (text_equal(elf_strptr(elf, names, header.sh_name), PTX_SECTION))
            contents.has_no_local = !memmem(data->d_buf, data->d_size, ".local", strlen(".local"));
    }
    elf_end(elf);
    return contents;
}

static void read_section(Reader *reader, char *name)
{
    name[strcspn(name, ",")] = '\0';
    reader->section = text_equal(name, reader->symbol)              ? &reader->kernel
                      : strings_have(reader->contents.others, name) ? NULL
                                                                    : &reader->callees;
    reader->next = (SassInstr){0};
}

/* Each call that a line was inlined into is named again on a line of its own. */
static void read_place(Reader *reader, char *file)
{
    char *end = strstr(file, LINE_MARK);

    if (!end)
        return;
    unsigned line = (unsigned)strtoul(end + strlen(LINE_MARK), NULL, 10);
    *end = '\0';
    if (text_equal(file, PTX_SECTION)) {
        reader->next.ptx_line = line;
        return;
    }
    if (reader->places_were_used)
        reader->next.places = (SassPlaces){0};
    reader->places_were_used = false;
    VEC_PUSH(reader->arena, reader->next.places, (SassPlace){file, line});
}

/* A section is a label too, and so is each place that a note on a spill refers to. */
static void read_label(Reader *reader, char *label)
{
    if (text_starts_with(label, ".text."))
        return;
    if (!text_starts_with(label, ".L_"))
        reader->next = (SassInstr){0};
    if (!reader->next.label)
        reader->next.label = label;
}

static const char *opcode_of(const char *text)
{
    return *text == '@' ? text + strcspn(text, " ") + (strchr(text, ' ') != NULL) : text;
}

/* Up to the semicolon, with single blanks. */
static char *tidy(char *text)
{
    char *end = text;

    for (const char *c = text; *c && *c != ';' && !text_starts_with(c, "(*"); c++)
        if (!isspace((unsigned char)*c) || (end > text && end[-1] != ' '))
            *end++ = isspace((unsigned char)*c) ? ' ' : *c;
    end[end > text && end[-1] == ' ' ? -1 : 0] = '\0';
    return text;
}

/* nvdisasm marks spills from CUDA 13 on. */
static void read_instruction(Reader *reader, char *line)
{
    SassInstr *instr = &reader->next;
    bool is_marked = strstr(line, "SpillRefill") != NULL;
    char *rest;

    instr->offset = (unsigned)strtoul(line, &rest, 16);
    if (!text_starts_with(rest, "*/"))
        return;
    instr->text = tidy(rest + strlen("*/"));
    bool is_local = text_starts_with(opcode_of(instr->text), "STL") || text_starts_with(opcode_of(instr->text), "LDL");
    instr->traffic = is_marked || (is_local && reader->contents.has_no_local) ? SASS_SPILL
                     : is_local                                               ? SASS_LOCAL
                                                                              : SASS_PLAIN;
    VEC_PUSH(reader->arena, *reader->section, *instr);
    instr->label = NULL;
    reader->places_were_used = true;
}

/* A section ends with a branch to itself that is never reached, and then fills its last cache line. */
static void drop_padding(Arena *arena, Sass *sass)
{
    size_t count = sass ? sass->count : 0;

    while (count && text_equal(sass->items[count - 1].text, "NOP"))
        count--;
    const SassInstr *last = count ? &sass->items[count - 1] : NULL;
    if (last && last->label && text_equal(last->text, arena_printf(arena, "BRA `(%s)", last->label)))
        sass->count = count - 1;
}

static void read_listing(Reader *reader, char *listing)
{
    for (char *line; (line = strsep(&listing, "\n"));) {
        char *start = line + strspn(line, " \t"), *code;
        if (text_starts_with(start, ".section") && (code = strstr(start, ".text."))) {
            drop_padding(reader->arena, reader->section);
            read_section(reader, code + strlen(".text."));
        } else if (!reader->section) {
            continue;
        } else if (text_starts_with(start, FILE_MARK)) {
            read_place(reader, start + strlen(FILE_MARK));
        } else if (text_starts_with(start, "/*")) {
            read_instruction(reader, start + strlen("/*"));
        } else if (start == line && text_ends_with(line, ":")) {
            line[strlen(line) - 1] = '\0';
            read_label(reader, line);
        }
    }
    drop_padding(reader->arena, reader->section);
}

static void keep_labels_in_use(Sass sass)
{
    json_t *targets = json_object();

    VEC_FOR_EACH (instr, sass) {
        for (const char *at = instr->text; (at = strstr(at, ".L_")); at++) {
            char name[32];
            snprintf(name, sizeof name, "%.*s", (int)strspn(at, ".L_x0123456789"), at);
            json_set_bool(targets, name, true);
        }
    }
    VEC_FOR_EACH (instr, sass)
        if (instr->label && text_starts_with(instr->label, ".L_") && !json_object_get(targets, instr->label))
            instr->label = NULL;
    json_decref(targets);
}

static char *disassemble(Arena *arena, const char *program, const Text *cubin, const Contents *contents, Error *err)
{
    const char *folder = folder_make_temporary(arena, err), *path = folder ? path_join(arena, folder, "k.cubin") : NULL;
    const char *only = contents->others.count ? "--cuda-function-index" : NULL;
    const char *argv[] = {program,
                          "--print-code",
                          "--print-line-info-inline",
                          "--print-line-info-ptx",
                          path,
                          only,
                          strings_join(arena, contents->indexes, ","),
                          NULL};
    Text output = {0};
    int status = 0;
    bool ran = folder && file_write(path, cubin->data, cubin->length, FILE_PLAIN, err) &&
               process_run(argv, &output, &status, err);
    char *listing = text_finish(&output, arena);

    folder_remove(folder);
    if (ran && status != 0)
        error_system(err, "%s %s, as one does that is older than the code's toolchain: %.*s", program,
                     process_describe_end(status).text, (int)MIN(strcspn(listing, "\n"), 300), listing);
    return ran && status == 0 ? listing : NULL;
}

bool sass_read(Arena *arena, const Text *cubin, const char *symbol, Sass *sass, Error *err)
{
    const char *program = sass_find_reader(arena);
    Reader reader = {.arena = arena, .symbol = symbol, .contents = read_contents(arena, cubin, symbol)};

    if (!reader.contents.has_kernel)
        return error_input(err, "this is no cubin with a kernel named %s", symbol);
    if (!program)
        return error_system(err, "there is no nvdisasm to read machine code with. " SASS_READER_ADVICE);
    char *listing = disassemble(arena, program, cubin, &reader.contents, err);
    if (!listing)
        return false;
    read_listing(&reader, listing);
    if (!reader.kernel.count)
        return error_system(err, "%s printed no code for %s", program, symbol);
    *sass = reader.kernel;
    VEC_FOR_EACH (instr, reader.callees)
        VEC_PUSH(arena, *sass, *instr);
    keep_labels_in_use(*sass);
    return true;
}

/* The length of a name such as R12, UP0 or .L_x_7 without its number; 0 if `text` starts with none. */
static size_t numbered_stem(const char *text)
{
    static const char *const stems[] = {"R", "UR", "P", "UP", "B", "SB", "gsb", ".L_x_", ".L_"};

    for (size_t i = 0; i < COUNT_OF(stems); i++)
        if (text_starts_with(text, stems[i]) && isdigit((unsigned char)text[strlen(stems[i])]))
            return strlen(stems[i]);
    return 0;
}

const char *sass_shape(Arena *arena, const SassInstr *instr)
{
    char *shape = arena_strdup(arena, instr->text), *end = shape;
    const char *opcode = opcode_of(instr->text), *operands = opcode + strcspn(opcode, " ");

    for (const char *c = instr->text; *c;) {
        bool may_be_name = c > instr->text && (c < opcode || c > operands) && !isalnum((unsigned char)c[-1]);
        size_t stem = may_be_name ? numbered_stem(c) : 0;
        if (text_starts_with(c, ".reuse")) {
            c += strlen(".reuse");
        } else if (instr->traffic == SASS_SPILL && text_starts_with(c, "+0x")) {
            c += strcspn(c, "]");
        } else if (stem) {
            end = mempcpy(end, c, stem);
            c += stem + strspn(c + stem, "0123456789");
        } else {
            *end++ = *c++;
        }
    }
    *end = '\0';
    return shape;
}

/* The index of `value` in `list`, which gains it if `known` does not have it yet. Takes `value`. */
static json_int_t intern(json_t *list, json_t *known, json_t *value)
{
    Text key = {0};

    json_write(&key, value);
    if (!json_object_get(known, key.data)) {
        json_set_int(known, key.data, (int64_t)json_array_size(list));
        json_array_append(list, value);
    }
    json_int_t index = json_get_int(known, key.data);
    json_decref(value);
    text_free(&key);
    return index;
}

json_t *sass_to_json(Arena *arena, Sass sass)
{
    static const char *const traffic_names[] = {NULL, "local", "spill"};
    json_t *files = json_array(), *places = json_array(), *instructions = json_array(), *known = json_object();
    json_t *shapes = json_array(), *known_shapes = json_object();
    json_int_t index = 0;

    VEC_FOR_EACH (instr, sass) {
        if (instr == sass.items || instr->places.items != instr[-1].places.items) {
            json_t *chain = json_array();
            VEC_FOR_EACH (place, instr->places)
                json_array_append_new(chain,
                                      json_pack("[Ii]", intern(files, known, json_text(place->file)), place->line));
            index = intern(places, known, chain);
        }
        json_int_t shape = intern(shapes, known_shapes, json_text(sass_shape(arena, instr)));
        json_array_append_new(instructions,
                              json_pack("[ioIis?oI]", instr->offset, json_text(instr->text), index, instr->ptx_line,
                                        traffic_names[instr->traffic], json_text(instr->label), shape));
    }
    json_decref(known);
    json_decref(known_shapes);
    return json_pack("{sosososo}", "files", files, "places", places, "shapes", shapes, "instructions", instructions);
}
