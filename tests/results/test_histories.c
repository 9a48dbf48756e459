/* Plays random histories of a project through the judge and the stored standing record, beside a plain model of the
 * rule: a night is green only if it had its evidence, and nothing that was planted is still neither mended nor
 * accepted. HISTORY=SEED plays that one aloud, and HISTORIES=N so many from there on. */
#include "results/judge/compare.h"
#include "results/store/acceptances.h"
#include "results/store/nights.h"
#include "results/store/standings.h"
#include "results/store/store.h"
#include "tests/unit.h"

#include <stdlib.h>

/* No history touches the last kernel. */
enum { KERNELS = 4, STEPS = 30, LEVELS = 3, UNKNOWN = -1, HISTORIES_PER_DATABASE = 50 };
typedef enum { ARCH_OF_GPU, ARCH_COMPILED, ARCHS } Arch;
typedef enum { REFERENCE_SOUND, REFERENCE_BROKEN, REFERENCE_REMOVED, REFERENCE_STATES } Reference;

typedef struct {
    int level; /* of its registers */
    bool is_wrong, is_broken;
    Reference reference;
    int flags, name, values; /* how often each was changed */
    int variants;
} Kernel;

typedef enum { WHOLE, ONE_CASE, OTHER_ARCH, LOST_AGENT, LOST_GPU, ESTIMATES, NOT_HELD, NIGHT_KINDS } NightKind;

typedef struct {
    NightKind kind;
    int kernel; /* the one case, or the one that the lost agent had */
} NightPlan;

/* The model of one thing that can get worse. */
typedef struct {
    int allowed, shown;
    bool is_owed;
} Debt;

/* The model of one kernel on one architecture. */
typedef struct {
    bool is_known, is_unvouched;
    int name, values;
    Debt level, unchecked, status;
    bool owes_as_before;  /* under a name that is gone */
    bool owes_until_gone; /* likewise, but that name never was good */
} Account;

typedef struct {
    Db *db;
    Arena *arena;
    uint64_t dice;
    bool is_aloud;
    const char *name; /* of the suite, and of the line */
    Kernel kernels[KERNELS];
    Account accounts[KERNELS][ARCHS];
    int64_t last_night;
} History;

static size_t verdicts[VERDICT_COUNT];

static int roll(History *history, int sides)
{
    history->dice = history->dice * 6364136223846793005U + 1442695040888963407U;
    return (int)((history->dice >> 33) % (uint64_t)sides);
}

static Arch arch_of(NightPlan plan)
{
    return plan.kind == OTHER_ARCH ? ARCH_COMPILED : ARCH_OF_GPU;
}

static bool is_in(NightPlan plan, int kernel)
{
    return plan.kind != NOT_HELD && (plan.kind != ONE_CASE || plan.kernel == kernel);
}

static Status status_of(const Kernel *kernel, Arch arch)
{
    return kernel->is_broken                        ? STATUS_COMPILE_ERROR
           : arch == ARCH_COMPILED                  ? STATUS_COMPILED
           : kernel->reference == REFERENCE_BROKEN  ? STATUS_LAUNCH_ERROR
           : kernel->reference == REFERENCE_REMOVED ? STATUS_UNCHECKED
           : kernel->is_wrong                       ? STATUS_WRONG
                                                    : STATUS_PASS;
}

static bool has_outputs(Status status)
{
    return status == STATUS_PASS || status == STATUS_WRONG || status == STATUS_UNCHECKED;
}

/* What a farm would store. */
static json_t *result_of(const History *history, NightPlan plan, int index, int variant)
{
    const Kernel *kernel = &history->kernels[index];
    Arena *arena = history->arena;
    bool is_lost = plan.kind == LOST_AGENT && plan.kernel == index;
    Status status = is_lost ? STATUS_NOT_RUN : status_of(kernel, arch_of(plan));
    json_t *result = json_pack(
        "{sssssssss{si}ssssssssss}", "suite", history->name, "case", arena_printf(arena, "k%d-%d", index, kernel->name),
        "source", arena_printf(arena, "k%d.cu", index), "entry", "kernel", "params", "P", kernel->values * 2 + variant,
        "flags", arena_printf(arena, "-DF%d", kernel->flags), "backend", "vendor", "variant",
        arena_printf(arena, "%d.%d.%d.%d.%d", index, kernel->name, kernel->flags, kernel->values, variant), "arch",
        arch_of(plan) == ARCH_OF_GPU ? "sm_90" : "sm_80", "toolchain", plan.kind == ESTIMATES ? "clang" : "cuda");

    json_set_text(result, "status", status_name(status));
    if (!is_lost && !kernel->is_broken) {
        json_set_int(result, "registers", plan.kind == ESTIMATES ? 10 : 24 + 24 * kernel->level + variant);
        json_set_text(result, "resources_from", plan.kind == ESTIMATES ? "estimate" : "ptxas");
    }
    if (has_outputs(status)) {
        json_set_text(result, "device", plan.kind == LOST_GPU ? "sim" : "H100");
        json_set_text(result, "checked_against", status == STATUS_UNCHECKED ? NULL : "reference");
    }
    return result;
}

/* Takes the run's own `fields`. */
static int64_t store_run_of(History *history, NightPlan plan, json_t *fields)
{
    json_set_text(fields, "key", hash_random().hex);
    json_set_text(fields, "kind", "run");
    int64_t run = store_create_run(history->db, fields, 0, true), position = 0;

    for (int index = 0; index < KERNELS; index++) {
        for (int variant = 0; is_in(plan, index) && variant < history->kernels[index].variants; variant++) {
            json_t *result = result_of(history, plan, index, variant);
            json_set_int(result, "run", run);
            json_set_int(result, "position", position++);
            db_insert_whole_result(history->db, result);
            json_decref(result);
        }
    }
    db_write(history->db, "UPDATE run SET state = 'finished' WHERE id = ?", "i", run);
    json_decref(fields);
    return run;
}

static Results results_of(const History *history, int64_t run)
{
    return db_results(history->db, history->arena, "SELECT * FROM result WHERE run = ? ORDER BY position", "i", run);
}

static void store_night(const History *history, const char *line, const Comparison *comparison)
{
    json_t *report = json_copy(comparison->report);
    json_t *piece = json_pack("{sssOsoso}", "line", line, "changes", json_object_get(report, "changes"), "standings",
                              comparison->evidence.base ? json_array() : compare_standing_rows(comparison, false),
                              "report", report);

    json_object_del(report, "changes");
    nights_add(history->db, comparison->evidence.run, piece);
    json_decref(piece);
}

static VerdictKind stored_verdict_of(const History *history, int64_t run)
{
    json_t *report = nights_report(history->db, run);
    VerdictKind verdict = verdict_read(report);

    if (history->is_aloud) {
        json_dumpf(report, stdout, JSON_COMPACT);
        puts("");
    }
    json_decref(report);
    return verdict;
}

/* As `kfarm nightly` does. `base` is 0 for the standing record. */
static VerdictKind judge(History *history, NightPlan plan, int64_t run, int64_t base)
{
    Arena *arena = history->arena;
    json_t *page = standings_page(history->db, history->name, 0);
    Evidence evidence = {.rules = rules_default(),
                         .base = base,
                         .results = results_of(history, run),
                         .run = run,
                         .problem = compare_problem(arena, run, plan.kind != LOST_AGENT && plan.kind != NOT_HELD),
                         .narrowing.cases = plan.kind == ONE_CASE,
                         .night = history->name};

    if (base)
        evidence.past = standings_of_run(arena, results_of(history, base));
    else
        standings_add_page(arena, &evidence.past, page);
    Comparison comparison = compare_start(arena, &evidence);
    json_t *ids = json_strings(compare_ids(arena, &comparison)), *acceptances = acceptances_of(history->db, ids);
    compare_judge(arena, &comparison, acceptances);
    store_night(history, base ? arena_printf(arena, "%s against a run", history->name) : history->name, &comparison);
    json_decref(comparison.report);
    json_decref(acceptances);
    json_decref(ids);
    json_decref(page);
    return stored_verdict_of(history, run);
}

/* The model. */

static bool owes_now(const Account *account)
{
    return account->level.is_owed || account->unchecked.is_owed || account->status.is_owed || account->is_unvouched;
}

static void see_figure(Debt *debt, int value, bool is_failing)
{
    debt->is_owed = debt->allowed != UNKNOWN && value > debt->allowed;
    debt->shown = value;
    if (!debt->is_owed && (debt->allowed == UNKNOWN || !is_failing))
        debt->allowed = value;
}

static void see_status(Debt *debt, Status status)
{
    if (status_is_failure(status) && (int)status != debt->allowed)
        *debt = (Debt){debt->allowed, (int)status, true};
    else if (!debt->is_owed || debt->shown != STATUS_WRONG || status == STATUS_PASS)
        *debt = (Debt){.allowed = (int)status};
}

/* What it owes stays with its old name. */
static void leave_behind(Account *account)
{
    if (account->is_unvouched || (account->status.is_owed && account->status.allowed == UNKNOWN))
        account->owes_until_gone = true;
    else
        account->owes_as_before |= owes_now(account);
}

/* Two variants whose values all changed have no one predecessor each. Gives whether the kernel has a past. */
static bool see_name(Account *account, const Kernel *kernel, NightPlan plan)
{
    bool is_ambiguous = account->is_known && account->values != kernel->values && kernel->variants > 1;
    bool has_past = account->is_known && !is_ambiguous;

    if (is_ambiguous || (account->is_known && account->name != kernel->name && plan.kind == ONE_CASE))
        leave_behind(account);
    if (!has_past)
        account->level = account->unchecked = account->status = (Debt){.allowed = UNKNOWN};
    account->is_unvouched |= is_ambiguous;
    account->is_known = true;
    account->name = kernel->name;
    account->values = kernel->values;
    return has_past;
}

static bool anything_is_owed(const History *history)
{
    bool is_owed = false;

    for (int index = 0; index < KERNELS; index++)
        for (Arch arch = 0; arch < ARCHS; arch++) {
            const Account *account = &history->accounts[index][arch];
            is_owed |= owes_now(account) || account->owes_as_before || account->owes_until_gone;
        }
    return is_owed;
}

static bool model_is_green(History *history, NightPlan plan)
{
    bool is_first = !history->last_night, has_pair = false, has_build = false;

    for (int index = 0; index < KERNELS; index++) {
        const Kernel *kernel = &history->kernels[index];
        Account *account = &history->accounts[index][arch_of(plan)];
        Status status = status_of(kernel, arch_of(plan));
        if (is_in(plan, index) && !(plan.kind == LOST_AGENT && plan.kernel == index)) {
            has_pair |= see_name(account, kernel, plan);
            has_build |= !kernel->is_broken;
            see_status(&account->status, status);
            if (!kernel->is_broken && plan.kind != ESTIMATES)
                see_figure(&account->level, kernel->level, account->status.is_owed);
            if (has_outputs(status))
                see_figure(&account->unchecked, status == STATUS_UNCHECKED, account->status.is_owed);
        }
        account->owes_until_gone &= plan.kind == ONE_CASE || plan.kind == NOT_HELD;
    }
    return plan.kind <= OTHER_ARCH && has_build && (has_pair || is_first) && !anything_is_owed(history);
}

static void forgive(Debt *debt)
{
    if (debt->is_owed)
        *debt = (Debt){.allowed = debt->shown};
}

/* The steps of a history. */

/* The model leaves out what only a later acceptance of a gap would settle: a variant whose first figures are estimates,
 * a failure or a mend that only the simulator saw, and a new case that no agent ran. */
static bool is_modelled(const History *history, NightPlan plan)
{
    bool ok = history->last_night || plan.kind == WHOLE;

    for (int index = 0; index < KERNELS; index++) {
        const Kernel *kernel = &history->kernels[index];
        const Account *account = &history->accounts[index][ARCH_OF_GPU];
        if (plan.kind == ESTIMATES || (plan.kind == LOST_AGENT && plan.kernel == index))
            ok &= account->level.allowed != UNKNOWN && account->values == kernel->values;
        if (plan.kind == LOST_GPU)
            ok &= !status_is_failure(status_of(kernel, ARCH_OF_GPU)) && !account->status.is_owed &&
                  account->status.allowed != STATUS_WRONG;
    }
    return ok;
}

static int64_t hold_night(History *history, NightPlan plan, const char *commit)
{
    int64_t run = store_run_of(history, plan, json_pack("{ss?}", "commit", commit));
    bool is_green = model_is_green(history, plan);
    VerdictKind verdict = judge(history, plan, run, 0);

    if (plan.kind == LOST_AGENT)
        history->accounts[plan.kernel][ARCH_OF_GPU].name = history->kernels[plan.kernel].name;
    verdicts[verdict]++;
    if ((verdict == VERDICT_CLEAN) != is_green)
        fail_msg("%s: a night of kind %d is %s", history->name, plan.kind, verdict_names[verdict]);
    return history->last_night = run;
}

static void play_night(History *history)
{
    NightPlan plan = {.kernel = roll(history, KERNELS - 1)};

    plan.kind = roll(history, 2) ? WHOLE : (NightKind)roll(history, NIGHT_KINDS);
    hold_night(history, is_modelled(history, plan) ? plan : (NightPlan){0}, NULL);
}

static void play_edit(History *history)
{
    Kernel *kernel = &history->kernels[roll(history, KERNELS - 1)];

    switch (roll(history, 12)) {
    case 0:
        kernel->is_wrong = true;
        break;
    case 1:
        kernel->is_broken = true;
        break;
    case 2:
        kernel->reference = (Reference)roll(history, REFERENCE_STATES);
        break;
    case 3:
        kernel->flags++;
        break;
    case 4:
        kernel->name++;
        break;
    case 5:
        kernel->values++;
        break;
    case 6:
    case 7:
    case 8:
        kernel->level = roll(history, LEVELS);
        break;
    default:
        *kernel = (Kernel){
            .flags = kernel->flags, .name = kernel->name, .values = kernel->values, .variants = kernel->variants};
    }
}

/* Of all that the last night has open. Its stored verdict must follow. */
static void play_acceptance(History *history)
{
    json_t *report = nights_report(history->db, history->last_night), *found = json_array();

    JSON_FOR_EACH (change, json_object_get(report, "changes"))
        if (change_is_open(change))
            assert_int_equal(json_array_append_new(found, acceptances_find(history->db, json_get_string(change, "id"))),
                             0);
    acceptances_add(history->db, found, "so be it");
    if (stored_verdict_of(history, history->last_night) == VERDICT_REGRESSED)
        fail_msg("%s: an acceptance does not renew the verdict", history->name);
    for (int index = 0; index < KERNELS; index++) {
        for (Account *account = history->accounts[index]; account < history->accounts[index] + ARCHS; account++) {
            forgive(&account->level);
            forgive(&account->unchecked);
            forgive(&account->status);
            account->is_unvouched = account->owes_as_before = account->owes_until_gone = false;
        }
    }
    json_decref(found);
    json_decref(report);
}

/* A night measures main. A run of one case and a run of a changed tree follow on its commit, and must not be taken for
 * it. The branch's night is tried twice, and leaves main's record alone. */
static void play_pull_request(History *history)
{
    const char *commit = arena_strdup(history->arena, hash_random().hex);
    int64_t main_night = hold_night(history, (NightPlan){0}, commit);
    Kernel *kernel = &history->kernels[roll(history, KERNELS - 1)], on_main = *kernel;
    json_t *commits = json_pack("[s]", commit);

    store_run_of(history, (NightPlan){ONE_CASE, KERNELS - 1}, json_pack("{ss}", "commit", commit));
    kernel->level += roll(history, 2);
    kernel->flags += roll(history, 2);
    store_run_of(history, (NightPlan){0}, json_pack("{sssb}", "commit", commit, "dirty", true));
    for (int tries = 0; tries < 2; tries++) {
        int64_t run = store_run_of(history, (NightPlan){0}, json_pack("{sssb}", "commit", commit, "aside", true));
        json_t *base = nights_of_commit(history->db, history->name, commits, run);
        bool is_worse = kernel->level > on_main.level && !kernel->is_broken;
        assert_int_equal(json_get_int(base, "run"), main_night);
        if (judge(history, (NightPlan){0}, run, main_night) != (is_worse ? VERDICT_REGRESSED : VERDICT_CLEAN))
            fail_msg("%s: a pull request is misjudged", history->name);
        json_decref(base);
    }
    *kernel = on_main;
    json_decref(commits);
}

static void play(Db *db, uint64_t seed, bool is_aloud)
{
    Arena *arena = arena_new();
    History history = {.db = db,
                       .arena = arena,
                       .dice = seed * 0x9e3779b97f4a7c15U,
                       .is_aloud = is_aloud,
                       .name = arena_printf(arena, "HISTORY=%llu", (unsigned long long)seed)};
    Error err;

    for (int index = 0; index < KERNELS; index++)
        history.kernels[index].variants = 1 + roll(&history, 2);
    for (int step = 0; step < STEPS; step++) {
        int choice = roll(&history, 24);
        if (choice < 10)
            play_edit(&history);
        else if (choice < 20 || !history.last_night)
            play_night(&history);
        else if (choice < 23)
            play_acceptance(&history);
        else
            play_pull_request(&history);
    }
    hold_night(&history, (NightPlan){0}, NULL);
    if (!db_commit(db, &err))
        fail_msg("%s", err.text);
    arena_free(arena);
}

TEST(a_night_is_green_just_when_the_model_says_so)
{
    const char *one = getenv("HISTORY"), *many = getenv("HISTORIES");
    uint64_t first = one ? strtoull(one, NULL, 10) : 0, count = many ? strtoull(many, NULL, 10) : one ? 1 : 200;
    Db *db = NULL;
    Error err;

    for (uint64_t i = 0; i < count; i++) {
        if (i % HISTORIES_PER_DATABASE == 0) {
            db_close(db);
            assert_non_null(db = db_open(":memory:", true, &err));
        }
        play(db, first + i, count == 1);
    }
    db_close(db);
    for (VerdictKind kind = 0; kind < VERDICT_COUNT; kind++) {
        print_message("%zu nights were %s\n", verdicts[kind], verdict_names[kind]);
        assert_true(count == 1 || verdicts[kind] > count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_night_is_green_just_when_the_model_says_so)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
