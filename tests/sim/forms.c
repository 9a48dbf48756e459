/* Expands the lines of the forms file, and wraps each form in a kernel. */
#include "tests/sim/forms.h"

#include "common/base/file.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { CORNERS = 32, INPUTS = 16, TABLE_BYTES = 8 * INPUTS * FORM_THREADS, MAX_CHOICES = 9 };

const char forms_ptx_header[] = ".version 8.4\n.target sm_90\n.address_size 64\n";

typedef struct {
    const char *names; /* the types that read this table */
    unsigned bits, exponent_bits, parts;
} Table;

static const Table tables[] = {
    {" s8 u8 b8 s16 u16 b16 e4m3x2 e5m2x2 ", 16, 0, 1},
    {" s32 u32 b32 pred ", 32, 0, 1},
    {" s64 u64 b64 ", 64, 0, 1},
    {" s16x2 u16x2 ", 16, 0, 2},
    {" count ", 32, 0, 1},
    {" f16 ", 16, 5, 1},
    {" bf16 ", 16, 8, 1},
    {" f16x2 ", 16, 5, 2},
    {" bf16x2 ", 16, 8, 2},
    {" f32 tf32 ", 32, 8, 1},
    {" f64 ", 64, 11, 1},
};

static uint64_t mix(uint64_t x)
{
    x = (x + 1) * 0x9e3779b97f4a7c15U;
    x = (x ^ x >> 31) * 0xd6e8feb86659fd93U;
    return x ^ x >> 29;
}

static uint64_t integer_corner(unsigned bits, unsigned index)
{
    uint64_t top = (uint64_t)1 << (bits - 1), middle = (uint64_t)1 << bits / 2;
    const uint64_t corners[CORNERS / 2] = {0,   1,       2,       7,      127,        128,         255,      0x8000,
                                           top, top - 1, top / 2, middle, middle - 1, top / 3 + 1, 0x800000, 0x1000001};

    return index < CORNERS / 2 ? corners[index] : ~corners[index - CORNERS / 2];
}

static uint64_t float_corner(const Table *table, unsigned index)
{
    unsigned fraction = table->bits - 1 - table->exponent_bits;
    uint64_t unit = (uint64_t)1 << fraction, one = (((uint64_t)1 << (table->exponent_bits - 1)) - 1) * unit;
    uint64_t infinity = 2 * one + unit, sign = index % 2 ? (uint64_t)1 << (table->bits - 1) : 0;
    uint64_t large = table->exponent_bits > 5 ? one + 31 * unit : one + 15 * unit;
    const uint64_t corners[CORNERS / 2] = {0,
                                           1,
                                           unit - 1,
                                           unit,
                                           one - unit,
                                           one - 1,
                                           one,
                                           one + 1,
                                           one + unit / 2,
                                           one + unit + unit / 4,
                                           one + 8 * unit - 1,
                                           large,
                                           infinity - 1,
                                           infinity,
                                           infinity + unit / 2 + 5 + index % 2,
                                           infinity + unit / 4 + 1};

    return sign | corners[index / 2];
}

/* Mostly of moderate size, so that sums and conversions round, and often with a short fraction, which makes ties. */
static uint64_t random_float(const Table *table, uint64_t seed, unsigned block)
{
    unsigned fraction = table->bits - 1 - table->exponent_bits, bias = (1U << (table->exponent_bits - 1)) - 1;
    unsigned spread = MIN(block % 4 == 0 ? 2U : block % 4 == 1 ? 6U : block % 4 == 2 ? 34U : 160U, bias);
    uint64_t bits = mix(seed), choice = mix(bits), exponent = bias - spread + choice % (2 * spread + 1);

    if (choice >> 62 == 0)
        bits &= UINT64_MAX << (choice >> 32 & 63) % fraction;
    return bits >> 63 << (table->bits - 1) | exponent << fraction | (bits & (((uint64_t)1 << fraction) - 1));
}

static uint64_t input_part(const Table *table, unsigned thread, unsigned input, unsigned part)
{
    uint64_t seed = (thread * INPUTS + input) * 2 + part, random = mix(seed);
    unsigned corner = part || input > 1 ? random % CORNERS : input == 0 ? thread % CORNERS : thread / CORNERS;

    if (strstr(table->names, " count "))
        return random >> 60 ? random % (thread % 2 ? 70 : 34) : integer_corner(32, random % CORNERS);
    if (thread < CORNERS * CORNERS)
        return table->exponent_bits ? float_corner(table, corner) : integer_corner(table->bits, corner);
    if (table->exponent_bits)
        return random_float(table, seed, thread / 32);
    return thread % 4 ? random : (uint64_t)((int64_t)random >> (64 - table->bits + mix(random) % table->bits));
}

void *forms_inputs(Arena *arena, size_t *size)
{
    uint8_t *bytes = arena_alloc(arena, COUNT_OF(tables), TABLE_BYTES);

    *size = COUNT_OF(tables) * TABLE_BYTES;
    for (const Table *table = tables; table < tables + COUNT_OF(tables); table++) {
        uint8_t *next = bytes + (table - tables) * TABLE_BYTES;
        for (unsigned i = 0; i < INPUTS * FORM_THREADS * table->parts; i++, next += table->bits / 8) {
            unsigned element = i / table->parts;
            uint64_t value =
                input_part(table, element / (32 * INPUTS) * 32 + element % 32, element / 32 % INPUTS, i % table->parts);
            memcpy(next, &value, table->bits / 8);
        }
    }
    return bytes;
}

/* The table of a register such as "as32"; NULL for any other name. */
static const Table *table_of(const char *name)
{
    char type[32];

    snprintf(type, sizeof type, " %s ", name + 1);
    for (const Table *table = tables; table < tables + COUNT_OF(tables); table++)
        if (strstr(table->names, type))
            return table;
    return NULL;
}

static void add_input(Text *ptx, const char *name, const Table *table)
{
    unsigned bits = table->bits * table->parts, start = (unsigned)(table - tables) * TABLE_BYTES;

    text_printf(ptx, "mad.wide.u32 %%at, %%block, %u, %%in; add.u64 %%at, %%at, %u;\n", 4 * INPUTS * bits, start);
    if (name[0] == 'T') {
        text_printf(ptx, "mov.b64 %%%s, %%at;\n", name);
        return;
    }
    text_printf(ptx, "mad.wide.u32 %%at, %%lane, %u, %%at;\n", bits / 8);
    if (text_ends_with(name, "pred"))
        text_printf(ptx, "ld.global.b32 %%word, [%%at+%u]; setp.lt.s32 %%%s, %%word, 0;\n", (name[0] - 'a') * 4 * bits,
                    name);
    else
        text_printf(ptx, "ld.global.b%u %%%s, [%%at+%u];\n", bits, name, (name[0] - 'a') * 4 * bits);
}

static void add_register(Text *before, Text *after, const char *name, unsigned *outputs)
{
    const Table *table = table_of(name);
    bool is_predicate = text_ends_with(name, "pred") && name[0] != 'T';
    unsigned bits = name[0] == 'T' ? 64 : table->bits * table->parts, offset = *outputs * 8 * FORM_THREADS;

    if (is_predicate)
        text_printf(before, ".reg .pred %%%s;\n", name);
    else
        text_printf(before, ".reg .b%u %%%s;\n", bits, name);
    if (name[0] == 'T' || (name[0] >= 'a' && name[0] < 'o'))
        add_input(before, name, table);
    if (name[0] < 'o')
        return;
    if (is_predicate)
        text_printf(after, "selp.b32 %%word, 1, 0, %%%s; st.global.b32 [%%out+%u], %%word;\n", name, offset);
    else
        text_printf(after, "st.global.b%u [%%out+%u], %%%s;\n", bits, offset, name);
    ++*outputs;
}

size_t forms_add_kernel(Text *ptx, const Form *form, size_t index)
{
    Text after = {0}, seen = {0};
    unsigned outputs = 0;

    text_printf(ptx,
                ".entry form_%zu(.param .u64 outputs, .param .u64 inputs) {\n"
                ".reg .b64 %%out, %%in, %%at, %%mine; .reg .b32 %%block, %%lane, %%word, %%slot;\n"
                ".shared .align 128 .b8 tile[2048];\n"
                "ld.param.u64 %%out, [outputs]; ld.param.u64 %%in, [inputs];\n"
                "mov.u32 %%block, %%ctaid.x; mov.u32 %%lane, %%tid.x; mad.lo.u32 %%word, %%block, 32, %%lane;\n"
                "mad.wide.u32 %%mine, %%word, 16, %%out; add.u64 %%mine, %%mine, %u;\n"
                "mad.wide.u32 %%out, %%word, 8, %%out; mov.u32 %%slot, tile; mad.lo.u32 %%slot, %%lane, 16, %%slot;\n",
                index, 8 * FORM_OUTPUTS * FORM_THREADS);
    for (const char *at = form->snippet; (at = strchr(at, '%')); at++) {
        char name[16], listed[20];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(at + 1, " ,;|{}[]+."), at + 1);
        snprintf(listed, sizeof listed, " %s ", name);
        if (table_of(name) && !strstr(text_string(&seen), listed))
            add_register(ptx, &after, name, &outputs);
        text_add(&seen, listed);
    }
    text_printf(ptx, "%s\n%sret;\n}\n", form->snippet, text_string(&after));
    text_free(&after);
    text_free(&seen);
    return (size_t)outputs * 8 * FORM_THREADS;
}

/* Makes choice `number`, with the first choice varying slowest. Returns NULL past the last. */
static const char *expand(Arena *arena, const char *line, unsigned number)
{
    const char *starts[MAX_CHOICES], *picks[MAX_CHOICES];
    unsigned count = 0, made = 0;
    Text text = {0};

    for (const char *at = line; (at = strchr(at, '<')) && count < MAX_CHOICES; at++)
        starts[count++] = at + 1;
    for (unsigned i = count; i-- > 0;) {
        unsigned options = 1;
        for (const char *at = starts[i]; *at != '>'; at++)
            options += *at == '|';
        picks[i] = starts[i];
        for (unsigned skip = number % options; skip; skip--)
            picks[i] = strchr(picks[i], '|') + 1;
        number /= options;
    }
    for (const char *at = line; !number && *at; at++) {
        unsigned choice = *at == '<' ? made++ : *at == '$' ? (unsigned)(*++at - '1') : count;
        text_add_bytes(&text, choice < count ? picks[choice] : at, choice < count ? strcspn(picks[choice], "|>") : 1);
        if (*at == '<')
            at = strchr(at, '>');
    }
    return number ? NULL : text_finish(&text, arena);
}

Forms forms_load(Arena *arena, const char *path)
{
    Forms forms = {0};
    Error err;
    Text text = {0};

    if (!file_read(path, SIZE_MAX, &text, &err))
        abort();

    char *rest = text_finish(&text, arena);
    for (char *line; (line = strsep(&rest, "\n")) && rest;) {
        char *digests = strstr(line, " # ");
        const char *snippet;
        if (digests) {
            *digests = '\0';
            digests += strlen(" # ");
        }
        VEC_PUSH(arena, forms.lines, line);
        for (unsigned i = 0; *line && *line != '/' && (snippet = expand(arena, line, i)); i++)
            VEC_PUSH(arena, forms.forms, (Form){snippet, strsep(&digests, " "), (unsigned)forms.lines.count});
    }
    return forms;
}

const char *forms_digest(Arena *arena, const void *outputs, size_t size)
{
    uint64_t digest = 0;

    for (size_t i = 0; i < size / sizeof digest; i++)
        digest = mix(digest ^ ((const uint64_t *)outputs)[i]);
    return arena_printf(arena, "%05x", (unsigned)(digest >> 44));
}
