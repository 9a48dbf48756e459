#include "agent/sim/check/shadow.h"

#include <pthread.h>
#include <sched.h>

enum { PAGE_WORDS = SHADOW_PAGE_BYTES / 4 };

typedef enum { UNTOUCHED, ONLY_READ, FOLLOWED } Standing;
typedef _Atomic(ShadowPage *) PageEntry;

typedef struct {
    _Atomic Standing standing;
    atomic_bool wanted; /* an attempt has written it */
    PageEntry *pages;   /* there once it is followed */
} RegionShadow;

struct Shadow {
    const Region *regions;
    RegionShadow *of;
    size_t count;
    PageEntry newest; /* all pages are in a list */
    pthread_mutex_t mutex;
};

Shadow *shadow_new(const Sim *sim)
{
    Shadow *shadow = memory_new(1, sizeof *shadow);

    shadow->regions = sim->regions.items;
    shadow->count = sim->regions.count;
    shadow->of = memory_new(shadow->count, sizeof(RegionShadow));
    pthread_mutex_init(&shadow->mutex, NULL);
    return shadow;
}

static void free_page(ShadowPage *page)
{
    for (StampKind kind = 0; kind < STAMP_KINDS; kind++)
        free(page->stamps[kind]);
    for (unsigned word = 0; page->flags && word < PAGE_WORDS; word++)
        knowledge_drop(page->flags[word]);
    free(page->flags);
    free(page->original);
    free(page);
}

static void forget(Shadow *shadow)
{
    for (ShadowPage *page = shadow->newest, *next; page; page = next) {
        next = page->next;
        free_page(page);
    }
    shadow->newest = NULL;
    for (RegionShadow *region = shadow->of; region < shadow->of + shadow->count; region++) {
        free((void *)region->pages);
        region->pages = NULL;
        region->standing = UNTOUCHED;
    }
}

void shadow_free(Shadow *shadow)
{
    if (!shadow)
        return;
    forget(shadow);
    pthread_mutex_destroy(&shadow->mutex);
    free(shadow->of);
    free(shadow);
}

void shadow_rewind(Shadow *shadow, bool follow_all)
{
    for (const ShadowPage *page = shadow->newest; page; page = page->next)
        if (page->original)
            memcpy(page->bytes, page->original, page->size);
    forget(shadow);
    for (uint32_t region = 0; region < shadow->count; region++)
        if (shadow->regions[region].space == SPACE_GLOBAL && (follow_all || shadow->of[region].wanted))
            shadow_follow(shadow, region);
}

bool shadow_follows(Shadow *shadow, uint32_t region)
{
    Standing standing = shadow->of[region].standing;

    if (standing == UNTOUCHED)
        atomic_compare_exchange_strong(&shadow->of[region].standing, &standing, ONLY_READ);
    return standing == FOLLOWED;
}

bool shadow_follow(Shadow *shadow, uint32_t region)
{
    RegionShadow *own = &shadow->of[region];
    Standing untouched = UNTOUCHED;

    if (own->standing == FOLLOWED)
        return true;
    own->wanted = true;
    pthread_mutex_lock(&shadow->mutex);
    if (!own->pages)
        own->pages = memory_new(shadow->regions[region].size / SHADOW_PAGE_BYTES + 1, sizeof(PageEntry));
    pthread_mutex_unlock(&shadow->mutex);
    atomic_compare_exchange_strong(&own->standing, &untouched, FOLLOWED);
    return own->standing == FOLLOWED;
}

static ShadowPage *add_page(Shadow *shadow, const Region *region, uint64_t number, PageEntry *entry)
{
    ShadowPage *page = memory_new(1, sizeof *page), *rival = NULL;

    page->bytes = region->bytes + number * SHADOW_PAGE_BYTES;
    page->size = (uint16_t)MIN(region->size - number * SHADOW_PAGE_BYTES, SHADOW_PAGE_BYTES);
    page->cell_shift = (uint8_t)first_lane(SHADOW_PAGE_BYTES);
    if (!atomic_compare_exchange_strong(entry, &rival, page)) {
        free(page);
        return rival;
    }
    page->next = atomic_exchange(&shadow->newest, page);
    return page;
}

static void split_cells(ShadowPage *page, unsigned shift)
{
    unsigned finer = page->cell_shift - shift;

    page->cell_shift = (uint8_t)shift;
    for (StampKind kind = 0; kind < STAMP_KINDS; kind++) {
        Stamp *coarse = page->stamps[kind];
        if (!coarse)
            continue;
        page->stamps[kind] = NULL;

        Stamp *fine = shadow_make_stamps(page, kind);
        for (unsigned cell = 0; cell < (unsigned)SHADOW_PAGE_BYTES >> shift; cell++)
            fine[cell] = coarse[cell >> finer];
        free(coarse);
    }
}

static void spread_row(ShadowPage *page, StampKind kind, unsigned row, Stamp stamp)
{
    if (!stamp.time)
        return;
    page->cell_shift = 2;
    for (unsigned lane = 0; lane < LANES; lane++, stamp.thread++)
        shadow_make_stamps(page, kind)[row * LANES + lane] = stamp;
}

void shadow_make_cells(ShadowPage *page, unsigned size)
{
    for (unsigned row = 0; !page->has_cells && row < COUNT_OF(page->rows); row++) {
        spread_row(page, LAST_WRITE, row, page->rows[row].write);
        spread_row(page, LAST_READ, row, page->rows[row].read);
    }
    page->has_cells = true;
    if (first_lane(size) < page->cell_shift)
        split_cells(page, first_lane(size));
}

ShadowPage *shadow_open(Shadow *shadow, uint32_t region, uint64_t offset, bool writes)
{
    PageEntry *entry = &shadow->of[region].pages[offset / SHADOW_PAGE_BYTES];
    ShadowPage *page = *entry;

    if (!page)
        page = add_page(shadow, &shadow->regions[region], offset / SHADOW_PAGE_BYTES, entry);
    while (atomic_flag_test_and_set_explicit(&page->lock, memory_order_acquire))
        sched_yield();
    if (writes && !page->original)
        page->original = memcpy(memory_resize(NULL, page->size, 1), page->bytes, page->size);
    return page;
}

void shadow_close(ShadowPage *page)
{
    atomic_flag_clear_explicit(&page->lock, memory_order_release);
}

Stamp *shadow_make_stamps(ShadowPage *page, StampKind kind)
{
    if (!page->stamps[kind])
        page->stamps[kind] = memory_new(SHADOW_PAGE_BYTES >> page->cell_shift, sizeof(Stamp));
    return page->stamps[kind];
}

Knowledge **shadow_make_flags(ShadowPage *page)
{
    if (!page->flags)
        page->flags = memory_new(PAGE_WORDS, sizeof(Knowledge *));
    return page->flags;
}
