#include "workflows/capture/plan_file.h"

#include "common/base/file.h"
#include "common/base/path.h"
#include "common/net/protocol.h"

#define ANY_PLAN_MAGIC "kfarm plan "
enum { PART_ALIGN = 8, MAX_PLAN_BYTES = 1 << 30 };

/* Ends a part with at least one NUL, and gives the offset of the next. */
static uint64_t next_part(Text *plan)
{
    static const char zeros[PART_ALIGN] = {0};

    text_add_bytes(plan, zeros, PART_ALIGN - plan->length % PART_ALIGN);
    return plan->length;
}

static PlanWinner add_parts(Text *plan, const Planned *planned)
{
    PlanWinner winner = planned->head;

    winner.name = next_part(plan);
    text_add(plan, planned->symbol);
    winner.code = next_part(plan);
    text_add_bytes(plan, planned->code.data, planned->code.length);
    winner.guards = next_part(plan);
    if (planned->guards.count)
        text_add_bytes(plan, planned->guards.items, planned->guards.count * sizeof(Guard));
    winner.guard_count = (uint32_t)planned->guards.count;
    winner.variables = next_part(plan);
    winner.variable_count = (uint32_t)planned->variables.count;
    VEC_FOR_EACH (name, planned->variables)
        text_add_bytes(plan, *name, strlen(*name) + 1);
    return winner;
}

static void lay_out(PlannedList winners, Text *plan)
{
    PlanHead head = {.magic = PLAN_MAGIC, .version = KFARM_VERSION, .winner_count = winners.count};

    text_add_bytes(plan, &head, sizeof head);
    VEC_FOR_EACH (planned, winners)
        text_add_bytes(plan, &planned->head, sizeof planned->head);
    for (size_t i = 0; i < winners.count; i++) {
        PlanWinner winner = add_parts(plan, &winners.items[i]);
        memcpy(plan->data + sizeof head + i * sizeof winner, &winner, sizeof winner);
    }
    head.rest =
        digest_of(plan->data + offsetof(PlanHead, winner_count), plan->length - offsetof(PlanHead, winner_count));
    memcpy(plan->data, &head, sizeof head);
}

bool plan_file_check_place(Arena *arena, const char *path, Error *err)
{
    Text old = {0};

    if (folder_exists(path))
        return error_input(err, "%s is a folder, and a plan is a file; name one such as %s/plan", path, path);
    bool ok =
        !file_exists(path) || (file_read(path, MAX_PLAN_BYTES, &old, err) &&
                               (!old.length || text_starts_with(old.data, ANY_PLAN_MAGIC) ||
                                error_input(err, "%s is no plan, and would be overwritten; name another file", path)));
    text_free(&old);
    return ok && folder_make(path_folder(arena, path), err);
}

bool plan_file_write(const char *path, PlannedList winners, Error *err)
{
    Text plan = {0};

    lay_out(winners, &plan);
    bool ok = file_write(path, plan.data, plan.length, FILE_SECRET, err);
    text_free(&plan);
    return ok;
}

bool plan_file_read(Arena *arena, const char *path, Text *plan, const char **maker, Error *err)
{
    const size_t rest = offsetof(PlanHead, winner_count);
    PlanHead head;

    *maker = NULL;
    if (folder_exists(path))
        return error_input(err, "%s is a folder; name the plan's file, such as %s/plan", path, path);
    if (!file_read(path, MAX_PLAN_BYTES, plan, err))
        return false;
    if (plan->length < sizeof head || !text_starts_with(plan->data, ANY_PLAN_MAGIC))
        return error_input(err, "%s is no plan; `kfarm tune DIR/suite.yaml --export PLAN` makes one from a capture",
                           path);
    memcpy(&head, plan->data, sizeof head);
    if (strncmp(head.magic, PLAN_MAGIC, sizeof head.magic) != 0 ||
        strncmp(head.version, KFARM_VERSION, sizeof head.version) != 0) {
        *maker = arena_copy(arena, head.version, sizeof head.version);
        text_free(plan);
        lay_out((PlannedList){0}, plan);
        return true;
    }
    return digest_equal(head.rest, digest_of(plan->data + rest, plan->length - rest)) ||
           error_input(err, "the plan %s is damaged; copy or export it again", path);
}
