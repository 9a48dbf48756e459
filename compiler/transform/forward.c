/* A location is one element at an affine address, and gets a slot. Two data flows run over the locations: forwards,
 * whether the slot holds what memory does; backwards, whether memory will be overwritten before anyone looks. */
#include "compiler/transform/forward.h"

#include "compiler/analysis/owners.h"
#include "compiler/analysis/reach.h"
#include "compiler/ir/slots.h"
#include "compiler/transform/simplify.h"

#include <string.h>

enum { MAX_LOCATIONS = 512, MAX_VECTOR = 8 };

typedef struct {
    Linear form; /* its constant includes the offset */
    unsigned bytes;
    const IrInstr *access;
    unsigned element, slot;
    ObjectSet objects;
    bool is_kept;
} Location;

typedef struct {
    uint64_t words[MAX_LOCATIONS / 64];
} LocationSet;

typedef struct {
    Arena *arena;
    IrFunction *fn;
    MemoryMap memory;
    Linears linears;
    Owners *owners;
    ObjectSet changing, owned;
    VEC(Location) locations;
    unsigned (*at)[MAX_VECTOR]; /* by position and element: a location's index, plus one */
    bool *is_atom;              /* by value id: some location's address is made from it */
    Forwarded result;
} Forwarder;

static bool set_has(const LocationSet *set, size_t index)
{
    return set->words[index / 64] >> index % 64 & 1;
}

static void set_put(LocationSet *set, size_t index, bool is_in)
{
    set->words[index / 64] = (set->words[index / 64] & ~(UINT64_C(1) << index % 64)) | (uint64_t)is_in << index % 64;
}

bool forward_is_candidate(const IrInstr *instr)
{
    return ir_is_access(instr) && instr->form->space == SPACE_GLOBAL && !(instr->effects & ~PTX_MEMORY) &&
           instr->args[0]->bits == 64 && ir_element_bytes(instr) <= 8 && instr->form->vector <= MAX_VECTOR;
}

static Linear address_of(Forwarder *f, const IrInstr *access, unsigned element)
{
    Linear form = linear_of(&f->linears, access->args[0]);

    form.constant = (int64_t)((uint64_t)form.constant + (uint64_t)access->offset + element * ir_element_bytes(access));
    return form;
}

static int by_address(const void *a, const void *b)
{
    const Location *x = a, *y = b;
    const uint64_t keys[][2] = {{linear_hash_terms(&x->form), linear_hash_terms(&y->form)},
                                {(uint64_t)x->form.constant, (uint64_t)y->form.constant},
                                {x->bytes, y->bytes},
                                {x->access->position, y->access->position}};

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

static bool is_same(const Location *a, const Location *b)
{
    return a->bytes == b->bytes && a->form.constant == b->form.constant && linear_same_terms(&a->form, &b->form);
}

/* Those that are accessed more than once. */
static void find_locations(Forwarder *f)
{
    VEC(Location) all = {0};

    FOR_ALL_INSTRS (instr, f->fn)
        for (unsigned i = 0; forward_is_candidate(instr) && i < instr->form->vector; i++)
            VEC_PUSH(NULL, all, (Location){address_of(f, instr, i), ir_element_bytes(instr), instr, .element = i});
    if (all.count)
        qsort(all.items, all.count, sizeof(Location), by_address);
    for (size_t first = 0, end; first < all.count && f->locations.count < MAX_LOCATIONS; first = end) {
        Location location = all.items[first];

        for (end = first + 1; end < all.count && is_same(&location, &all.items[end]);)
            end++;
        if (end - first < 2)
            continue;
        for (size_t i = first; i < end; i++) {
            f->at[all.items[i].access->position][all.items[i].element] = (unsigned)f->locations.count + 1;
            location.objects |= reach_touched(&f->memory, all.items[i].access);
        }
        for (unsigned i = 0; i < location.form.count; i++)
            f->is_atom[location.form.terms[i].atom->id] = true;
        VEC_PUSH(f->arena, f->locations, location);
    }
    VEC_FREE(all);
}

static bool is_made_from(const Location *location, const IrInstr *instr)
{
    for (unsigned i = 0; i < location->form.count; i++)
        if (location->form.terms[i].atom->def == instr)
            return true;
    return false;
}

/* The instruction that locations are held against. Their order lets one answer of owners_distance serve many. */
typedef struct {
    const IrInstr *instr;
    Linear address;
    const Location *measured;
    bool is_bounded;
    int64_t low, high;
} Rival;

static bool may_overlap(Forwarder *f, const Location *location, Rival *rival)
{
    if (!forward_is_candidate(rival->instr))
        return true;

    __int128 low = (int64_t)((uint64_t)location->form.constant - (uint64_t)rival->address.constant), high = low;
    if (!linear_same_terms(&location->form, &rival->address)) {
        if (!rival->measured || !linear_same_terms(&location->form, &rival->measured->form)) {
            rival->measured = location;
            rival->is_bounded = owners_distance(f->owners, location->access, rival->instr, &rival->low, &rival->high);
        }
        if (!rival->is_bounded)
            return true;

        __int128 beyond = (__int128)location->form.constant - rival->measured->form.constant +
                          rival->measured->element * rival->measured->bytes;
        low = rival->low + beyond;
        high = rival->high + beyond;
    }
    return low < ir_access_bytes(rival->instr) && high + location->bytes > 0;
}

/* Takes out the locations that `instr` may write (with PTX_WRITES) or read (with PTX_READS), or let others at. */
static void forget(Forwarder *f, const IrInstr *instr, unsigned effect, LocationSet *set)
{
    bool waits = instr->effects & (PTX_ORDERS | PTX_CONVERGENT | PTX_ASYNC), defines = false;
    bool touches = (instr->op == IR_LOAD ? PTX_READS : instr->effects) & effect;
    ObjectSet touched = touches ? reach_touched(&f->memory, instr) : 0;
    Rival rival = {.instr = instr};

    if (touched && forward_is_candidate(instr))
        rival.address = address_of(f, instr, 0);
    for (unsigned i = 0; i < instr->result_count; i++)
        defines |= f->is_atom[instr->results[i]->id];
    for (size_t i = 0; (waits || touched || defines) && i < f->locations.count; i++) {
        const Location *location = &f->locations.items[i];
        bool is_open = waits && location->objects & f->changing & ~f->owned;

        if (!set_has(set, i))
            continue;
        if (is_open && !f->result.blocked)
            f->result.blocked = instr;
        if (is_open || (defines && is_made_from(location, instr)) ||
            (touched & location->objects && may_overlap(f, location, &rival)))
            set_put(set, i, false);
    }
}

/* Whether all the elements of an access are in the set. */
static bool covers(const Forwarder *f, const LocationSet *set, const IrInstr *access)
{
    const unsigned *at = f->at[access->position];

    for (unsigned i = 0; i < access->form->vector; i++)
        if (i == MAX_VECTOR || !at[i] || !set_has(set, at[i] - 1))
            return false;
    return true;
}

/* Notes in `needless`, by position, the loads (or backwards the stores) that the set covers. */
static void flow_through(Forwarder *f, const IrBlock *block, bool backwards, LocationSet *set, bool *needless)
{
    for (const IrInstr *instr = backwards ? block->last : block->first; instr;
         instr = backwards ? instr->previous : instr->next) {
        if (instr->op == (backwards ? IR_STORE : IR_LOAD))
            needless[instr->position] = covers(f, set, instr);
        if (backwards && instr->effects & PTX_CONTROL)
            *set = (LocationSet){0};
        forget(f, instr, !backwards ? PTX_WRITES : needless[instr->position] ? 0 : PTX_READS, set);
        for (unsigned i = 0; i < MAX_VECTOR && (!backwards || instr->op == IR_STORE); i++)
            if (f->at[instr->position][i])
                set_put(set, f->at[instr->position][i] - 1, true);
    }
}

static void flow(Forwarder *f, bool backwards, bool *needless)
{
    size_t count = f->fn->blocks.count;
    LocationSet *after = ARENA_ARRAY(f->arena, LocationSet, count);

    memset(after, 0xFF, count * sizeof(LocationSet));
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = 0; i < count; i++) {
            const IrBlock *block = f->fn->blocks.items[backwards ? count - 1 - i : i];
            IrBlocks sources = backwards ? block->succs : block->preds;
            LocationSet set;

            memset(&set, sources.count ? 0xFF : 0, sizeof(set));
            FOR_EACH_IN (source, sources)
                for (size_t word = 0; word < COUNT_OF(set.words); word++)
                    set.words[word] &= after[source->id].words[word];
            flow_through(f, block, backwards, &set, needless);
            changed |= memcmp(&set, &after[block->id], sizeof(set)) != 0;
            after[block->id] = set;
        }
    }
}

static void rewrite_access(Forwarder *f, IrInstr *access, bool is_needless)
{
    const unsigned *at = f->at[access->position];
    Builder b = build_after(f->fn, access);

    for (unsigned i = 0; i < access->form->vector; i++) {
        Location *location = at[i] ? &f->locations.items[at[i] - 1] : NULL;
        IrValue *value = access->op == IR_LOAD ? access->results[i] : access->args[1 + i];

        if (location && (access->op == IR_STORE || !is_needless)) {
            slots_set(&b, location->slot, build_resize(&b, value, f->fn->slots.items[location->slot], false));
        } else if (location) {
            IrValue *kept = slots_get(&b, location->slot);

            value->replacement = value->bits == 8 * location->bytes
                                     ? build_resize(&b, kept, value->bits, false)
                                     : build_field(&b, kept, 0, 8 * location->bytes, value->bits, access->is_signed);
            f->result.words += location->is_kept ? 0 : (location->bytes + 3) / 4;
            location->is_kept = true;
        }
    }
    if (is_needless)
        ir_remove(access);
}

Forwarded forward_accesses(IrFunction *fn)
{
    Arena *arena = arena_new();
    Forwarder f = {arena, fn, memory_find(arena, fn), .linears = linears_new(arena, fn, ranges_find(arena, fn))};
    bool *needless = ARENA_ARRAY(arena, bool, fn->instr_count);
    IrInstrs accesses = {0};

    f.at = (void *)ARENA_ARRAY(arena, unsigned, (size_t)fn->instr_count *MAX_VECTOR);
    f.is_atom = ARENA_ARRAY(arena, bool, fn->value_count);
    find_locations(&f);
    if (f.locations.count) {
        f.changing = reach_find_changing(&f.memory);
        f.owners = owners_new(arena, &f.memory, &f.linears);
        f.owned = owners_find_private(f.owners);
        flow(&f, false, needless);
        flow(&f, true, needless);
    }
    FOR_ALL_INSTRS (instr, fn) {
        if (forward_is_candidate(instr))
            VEC_PUSH(arena, accesses, instr);
        *(instr->op == IR_LOAD ? &f.result.loads : &f.result.stores) += needless[instr->position];
    }
    if (f.result.loads + f.result.stores) {
        VEC_FOR_EACH (location, f.locations)
            location->slot = slots_new(fn, MAX(16, 8 * location->bytes));
        VEC_FOR_EACH (access, accesses)
            rewrite_access(&f, *access, needless[(*access)->position]);
        slots_promote(fn);
        ir_check(fn, "forwarding");
        simplify(fn);
    }
    arena_free(arena);
    return f.result;
}
