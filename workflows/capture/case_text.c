/* An allocation that one argument starts, and no other word of the arguments points into, is written as that argument's
 * buffer, so that the backend may take it to be distinct. The others are listed under `buffers`. */
#include "workflows/capture/case_text.h"

#include "common/base/file.h"
#include "common/base/json.h"
#include "common/base/path.h"
#include "plan/suite/chunks.h"
#include "workflows/capture/guards.h"

#include <inttypes.h>

enum { WORD_BYTES = 8 };

typedef struct {
    Arena *arena;
    const SavedLaunch *launch;
    const CaseDraft *draft;
    unsigned *references; /* for each region: from the arguments */
    unsigned *owners;     /* for each region: 1 + the argument that it is; or 0 */
    Text text;
} Writer;

static uint64_t argument_bits(const Writer *writer, size_t offset, size_t bytes)
{
    uint64_t bits = 0;

    memcpy(&bits, writer->launch->arguments + offset, bytes);
    return bits;
}

static const Region *target_of(const Writer *writer, size_t offset, size_t bytes)
{
    return records_target(writer->launch, offset, bytes);
}

/* The arguments' last bytes are not watched, and so count as changed. */
static bool has_changed(const Writer *writer, size_t offset, size_t bytes)
{
    const uint8_t *changed = (const uint8_t *)writer->draft->tally->changed;

    for (size_t at = offset; at < offset + bytes; at++)
        if (at >= WATCHED_ARGUMENT_BYTES || changed[at])
            return true;
    return false;
}

/* The largest of 8, 4, 2 and 1 that it is made of. */
static size_t unit_of(Param param)
{
    size_t unit = WORD_BYTES;

    while (param.bytes % unit)
        unit /= 2;
    return unit;
}

static void find_owners(Writer *writer)
{
    const SavedLaunch *launch = writer->launch;

    for (const Param *param = launch->params; param < launch->params + launch->head.param_count; param++) {
        for (size_t at = 0, unit = unit_of(*param); at < param->bytes; at += unit) {
            const Region *region = target_of(writer, param->offset + at, unit);
            if (!region)
                continue;
            size_t index = (size_t)(region - launch->regions);
            bool starts_it =
                param->bytes == WORD_BYTES && argument_bits(writer, param->offset, unit) == region->address;
            writer->owners[index] =
                !writer->references[index]++ && starts_it ? (unsigned)(param - launch->params) + 1 : 0;
        }
    }
}

static const char *name_of(const Writer *writer, const Region *region)
{
    size_t index = (size_t)(region - writer->launch->regions);

    if (index < writer->launch->variables.count)
        return writer->launch->variables.items[index];
    return writer->owners[index] ? arena_printf(writer->arena, "arg%u", writer->owners[index] - 1)
                                 : arena_printf(writer->arena, "memory%zu", index);
}

static void add_contents(Writer *writer, const Region *region)
{
    const Leeway *leeway = &writer->draft->leeways[region - writer->launch->regions];
    bool is_typed = leeway->kind == LEEWAY_ROUNDING || leeway->kind == LEEWAY_ORDER;
    const char *ending = is_typed ? CHUNKS_ENDING : data_ending(region->bytes);

    text_printf(&writer->text, "type: %s, file: " DATA_FOLDER "/%s%s", dtype_names[is_typed ? leeway->type : DTYPE_U8],
                digest_name(region->before).text, ending);
    if (leeway->kind != LEEWAY_ANY)
        text_printf(&writer->text, ", expect: " DATA_FOLDER "/%s%s", digest_name(region->after).text, ending);
    if (leeway->kind == LEEWAY_ROUNDING)
        text_printf(&writer->text, ", tolerance: {rtol: %.1e, atol: %.1e}", leeway->tolerance.rtol,
                    leeway->tolerance.atol);
    if (leeway->kind == LEEWAY_ORDER)
        text_add(&writer->text, ", check: sorted");
    if (!region->is_variable)
        text_printf(&writer->text, ", saved_at: 0x%" PRIx64, region->address);
    if (region->has_pointers)
        text_add(&writer->text, ", relocate: true");
}

static void add_unit(Writer *writer, size_t offset, size_t bytes)
{
    const Region *region = target_of(writer, offset, bytes);
    uint64_t bits = argument_bits(writer, offset, bytes);

    if (region)
        text_printf(&writer->text, "same_as: %s, offset: %" PRIu64, name_of(writer, region), bits - region->address);
    else
        text_printf(&writer->text, "type: u%zu, value: %" PRIu64, 8 * bytes, bits);
    if (!region && has_changed(writer, offset, bytes))
        text_add(&writer->text, ", varies: true");
}

/* Most members have 4 bytes, and one that varies should not take its neighbour along. */
static void add_fields(Writer *writer, Param param)
{
    for (size_t at = 0, unit; at < param.bytes; at += unit) {
        size_t offset = param.offset + at;
        unit = unit_of(param);
        if (at % unit || (unit == WORD_BYTES && offset < WATCHED_ARGUMENT_BYTES && !target_of(writer, offset, unit)))
            unit /= 2;
        text_add(&writer->text, at ? "}, {" : "fields: [{");
        add_unit(writer, offset, unit);
    }
    text_add(&writer->text, "}]");
}

/* Whether the guard of distinct buffers could be made for it (see guards.c), and would have held at each launch. */
static bool can_be_distinct(const Writer *writer, unsigned index, const Region *region)
{
    const Param *params = writer->launch->params;
    Ingredients ingredients;

    if (params[index].offset >= WATCHED_ARGUMENT_BYTES ||
        writer->draft->tally->strays >> params[index].offset / WORD_BYTES & 1 ||
        !addressing_of_buffer(writer->arena, writer->draft->code->addressing, index, guarded_bytes(region->bytes),
                              &ingredients))
        return false;
    VEC_FOR_EACH (each, ingredients) {
        size_t offset = params[each->argument].offset + each->offset;
        if (each->variable || has_changed(writer, offset, each->bytes) || target_of(writer, offset, each->bytes))
            return false;
    }
    return true;
}

/* A pointer's lowest byte tells its alignment. */
static const char *limits_of_buffer(const Writer *writer, unsigned index, const Region *region)
{
    bool keeps_alignment = !has_changed(writer, writer->launch->params[index].offset, 1);

    if (writer->draft->code->is_ptx && !can_be_distinct(writer, index, region))
        return keeps_alignment ? ", assume: alignment" : ", varies: true";
    return keeps_alignment ? "" : ", assume: distinctness";
}

static void add_argument(Writer *writer, unsigned index)
{
    Param param = writer->launch->params[index];
    size_t unit = unit_of(param);
    const Region *region = target_of(writer, param.offset, param.bytes);
    bool owns = region && writer->owners[region - writer->launch->regions];

    text_printf(&writer->text, "      - {name: arg%u, ", index);
    if (owns) {
        add_contents(writer, region);
        text_add(&writer->text, limits_of_buffer(writer, index, region));
    } else if (unit == param.bytes) {
        add_unit(writer, param.offset, unit);
    } else {
        add_fields(writer, param);
    }
    text_add(&writer->text, "}\n");
}

static void add_regions(Writer *writer, const char *key, bool are_variables)
{
    const SavedLaunch *launch = writer->launch;

    for (size_t i = 0, written = 0; i < launch->head.region_count; i++) {
        if ((i < launch->variables.count) != are_variables || writer->owners[i])
            continue;
        if (!written++)
            text_printf(&writer->text, "    %s:\n", key);
        text_add(&writer->text, "      - {name: ");
        json_write_string(&writer->text, name_of(writer, &launch->regions[i]));
        text_add(&writer->text, ", ");
        add_contents(writer, &launch->regions[i]);
        text_add(&writer->text, "}\n");
    }
}

bool case_write_source(Arena *arena, const char *data, CaseDraft *draft, Error *err)
{
    const Text *source = &draft->code->source;

    draft->source = arena_printf(arena, "%s.%s", digest_name(digest_of(source->data, source->length)).text,
                                 draft->code->is_ptx ? "ptx" : "cubin");
    return folder_make_private(data, err) &&
           file_write(path_join(arena, data, draft->source), source->data, source->length, FILE_SECRET, err);
}

const char *case_code_text(Arena *arena, const CaseDraft *draft, uint64_t launches, double gpu_us)
{
    const CapturedCode *code = draft->code;
    const char *flags =
        code->flags.count ? arena_printf(arena, "flags: \"%s\", ", strings_join(arena, code->flags, " ")) : "";
    Text text = {0};

    text_printf(&text, "    source: " DATA_FOLDER "/%s\n    entry: ", draft->source);
    json_write_string(&text, draft->kernel->symbol);
    VEC_FOR_EACH (flag, code->flags)
        text_printf(&text, "%s\"%s\"", flag == code->flags.items ? "\n    flags: [" : ", ", *flag);
    text_add(&text, code->flags.count ? "]\n" : "\n");
    text_printf(&text, "    captured: {image: \"%s\", code: \"%s\", %ssm: %u, launches: %" PRIu64 ", gpu_us: %.3f}\n",
                digest_name(draft->kernel->record.image).text, hash_bytes(code->source.data, code->source.length).hex,
                flags, draft->kernel->record.sm, launches, gpu_us);
    return text_finish(&text, arena);
}

/* No search should spend its budget on what no plan may hold. */
static void add_barred_passes(Writer *writer)
{
    const char *opening = "    passes: {";

    for (PassId pass = 0; pass < PASS_COUNT; pass++) {
        if (atomics_are_reordered_by(pass)) {
            text_printf(&writer->text, "%s%s: off", opening, pass_names[pass]);
            opening = ", ";
        }
    }
    text_add(&writer->text, "}\n");
}

static void add_code(Writer *writer, const CaseDraft *draft)
{
    text_add(&writer->text, "  - name: ");
    json_write_string(&writer->text, draft->name);
    text_printf(&writer->text, "\n%s",
                case_code_text(writer->arena, draft, tally_launches(draft->tally), tally_gpu_us(draft->tally)));
    if (!draft->code->is_ptx)
        text_printf(&writer->text, "    backend: vendor\n    archs: [sm_%u]\n", draft->kernel->record.sm);
    if (draft->code->atomics.float_types)
        add_barred_passes(writer);
}

static Writer writer_of(Arena *arena, const CaseDraft *draft)
{
    size_t count = draft->launch.head.region_count;
    Writer writer = {arena, &draft->launch, draft, ARENA_ARRAY(arena, unsigned, count),
                     .owners = ARENA_ARRAY(arena, unsigned, count)};

    find_owners(&writer);
    return writer;
}

const char *case_region_name(Arena *arena, const CaseDraft *draft, size_t region)
{
    Writer writer = writer_of(arena, draft);

    return name_of(&writer, &draft->launch.regions[region]);
}

const char *case_text(Arena *arena, const CaseDraft *draft)
{
    const Snapshot *head = &draft->launch.head;
    const Shape *shape = &draft->tally->shape;
    Writer writer = writer_of(arena, draft);

    add_code(&writer, draft);
    text_printf(&writer.text, "    grid: [%u, %u, %u]\n    block: [%u, %u, %u]\n", shape->grid[0], shape->grid[1],
                shape->grid[2], shape->block[0], shape->block[1], shape->block[2]);
    if (shape->shared_bytes)
        text_printf(&writer.text, "    shared_bytes: %u\n", shape->shared_bytes);
    if (shape->cluster[0])
        text_printf(&writer.text, "    cluster: [%u, %u, %u]\n", shape->cluster[0], shape->cluster[1],
                    shape->cluster[2]);
    text_add(&writer.text, shape->cooperative ? "    cooperative: true\n" : "");
    text_add(&writer.text, head->param_count ? "    args:\n" : "");
    for (unsigned i = 0; i < head->param_count; i++)
        add_argument(&writer, i);
    add_regions(&writer, "buffers", false);
    add_regions(&writer, "globals", true);
    return text_finish(&writer.text, arena);
}
