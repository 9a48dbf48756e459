/* Lookups in the tables of isa.h, and the decoding of an instruction's spelling. */
#include "compiler/ptx/isa.h"

#include "common/base/memory.h"
#include "common/base/text.h"

#include <ctype.h>
#include <string.h>

#define NAME(id, name) name,
#define FIRST_NAME(id, name, ...) name,
static const char *const opcode_names[] = {PTX_OPCODES(FIRST_NAME)};
static const char *const type_names[] = {PTX_TYPES(FIRST_NAME)};
static const char *const space_names[] = {PTX_SPACES(NAME)};
static const char *const modifier_names[] = {PTX_MODIFIERS(NAME)};
static const char *const special_names[] = {PTX_SPECIALS(NAME)};

#define PROPERTIES(id, name, properties) properties,
static const unsigned opcode_properties[] = {PTX_OPCODES(PROPERTIES)};

#define LAYOUT(id, name, bits, class) {bits, CLASS_##class},
static const struct {
    unsigned bits;
    PtxTypeClass class;
} type_layouts[] = {PTX_TYPES(LAYOUT)};

static unsigned find(const char *const *names, unsigned count, const char *name)
{
    for (unsigned i = 1; *name && i < count; i++)
        if (names[i][0] == name[0] && strcmp(names[i], name) == 0)
            return i;
    return 0;
}

const char *ptx_type_name(PtxType type)
{
    return type_names[type];
}

PtxType ptx_type_named(const char *name)
{
    return find(type_names, TYPE_COUNT, name);
}

unsigned ptx_type_bits(PtxType type)
{
    return type_layouts[type].bits;
}

PtxTypeClass ptx_type_class(PtxType type)
{
    return type_layouts[type].class;
}

const char *ptx_space_name(PtxSpace space)
{
    return space_names[space];
}

PtxSpace ptx_space_named(const char *name)
{
    if (text_equal(name, "shared::cta"))
        return SPACE_SHARED;
    if (text_equal(name, "param::entry") || text_equal(name, "param::func"))
        return SPACE_PARAM;
    return find(space_names, SPACE_COUNT, name);
}

const char *ptx_special_name(PtxSpecial special)
{
    return special_names[special];
}

PtxSpecial ptx_special_named(const char *name)
{
    return find(special_names, SREG_COUNT, name);
}

static PtxModifier modifier_named(const char *word)
{
    if (text_starts_with(word, "L1::") || text_starts_with(word, "L2::"))
        return MOD_CACHE_HINT;
    if (word[0] == 'm' && isdigit((unsigned char)word[1]) && strchr(word, 'n'))
        return MOD_SHAPE;
    return find(modifier_names, MOD_COUNT, word);
}

static void add_modifier(PtxForm *form, PtxModifier modifier, const char *word)
{
    if (form->modifier_count == PTX_MAX_MODIFIERS) {
        form->modifier_count--;
        modifier = MOD_UNKNOWN;
    }
    form->modifiers[form->modifier_count] = modifier;
    form->words[form->modifier_count++] = word;
    form->modifier_set[modifier / 64] |= UINT64_C(1) << (modifier % 64);
}

static void add_word(PtxForm *form, const char *word)
{
    PtxType type = ptx_type_named(word);
    PtxSpace space = ptx_space_named(word);

    if (type && form->type_count < PTX_MAX_TYPES)
        form->types[form->type_count++] = type;
    else if (space && !form->space)
        form->space = space;
    else if (space && !form->second_space)
        form->second_space = space;
    else if (word[0] == 'v' && word[1] && strchr("248", word[1]) && !word[2] && form->vector == 1)
        form->vector = (unsigned)(word[1] - '0');
    else
        add_modifier(form, modifier_named(word), word);
}

const PtxForm *ptx_form_new(Arena *arena, const char *spelling)
{
    PtxForm *form = ARENA_NEW(arena, PtxForm);
    char *rest = arena_strdup(arena, spelling);

    form->spelling = arena_strdup(arena, spelling);
    form->op = find(opcode_names, OP_COUNT, strsep(&rest, "."));
    form->properties = opcode_properties[form->op];
    form->vector = 1;
    while (rest)
        add_word(form, strsep(&rest, "."));
    return form;
}
