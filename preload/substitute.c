#include "preload/substitute.h"

#include "preload/folder.h"
#include "preload/images.h"
#include "preload/verify.h"
#include "preload/winner.h"

#include <stdlib.h>

typedef struct Substitute {
    struct Substitute *next, *next_loaded;
    const Kernel *kernel;
    const PlanWinner *winner;
    void *function, *module;
    _Atomic bool was_loaded;  /* or was tried, at its first use */
    _Atomic Reason withdrawn; /* why it is no longer used */
    _Atomic long to_verify;
} Substitute;

static pthread_mutex_t loaded_lock = PTHREAD_MUTEX_INITIALIZER;
static Substitute *loaded;

static Reason match(const PlanWinner *winner, const Kernel *kernel)
{
    if (strcmp(winner_part(winner->name), kernel->name) != 0)
        return REASON_NOT_PLANNED;
    if (!digest_equal(winner->image, kernel->record.image))
        return REASON_OTHER_BUILD;
    return winner->sm != kernel->record.sm || (winner->gpu[0] && strcmp(winner->gpu, kernel->gpu) != 0)
               ? REASON_OTHER_GPU
               : REASON_NONE;
}

Reason substitute_prepare(Kernel *kernel)
{
    const PlanHead *plan = folder_plan();
    const PlanWinner *winners = (const PlanWinner *)(plan + 1);
    const char *verify = getenv(VERIFY_VARIABLE);
    Reason nearest = REASON_NOT_PLANNED;

    for (size_t i = plan->winner_count; i-- > 0;) {
        Reason reason = match(&winners[i], kernel);
        Substitute *substitute = reason ? NULL : calloc(1, sizeof *substitute);
        nearest = reason > nearest ? reason : nearest;
        if (!substitute)
            continue;
        substitute->next = kernel->substitutes;
        substitute->kernel = kernel;
        substitute->winner = &winners[i];
        substitute->to_verify = verify ? strtol(verify, NULL, 10) : 0;
        kernel->substitutes = substitute;
    }
    if (!kernel->substitutes)
        return nearest;
    return kernel_read_params(kernel, kernel->substitutes->winner->param_count) ? REASON_NONE : REASON_ARGUMENTS;
}

static void *load_beside(const PlanWinner *winner, const Kernel *kernel, void **module)
{
    uint64_t *addresses = calloc((size_t)winner->variable_count + 1, sizeof *addresses);
    const char *name = winner_part(winner->variables);
    bool ok = addresses != NULL;
    size_t bytes;

    for (uint32_t i = 0; ok && i < winner->variable_count; i++, name += strlen(name) + 1)
        ok = !driver()->cuModuleGetGlobal_v2(&addresses[i], &bytes, kernel->module, name);
    void *function = ok ? winner_load(winner, addresses, module) : NULL;
    free(addresses);
    return function;
}

static void list_as_loaded(Substitute *substitute)
{
    pthread_mutex_lock(&loaded_lock);
    substitute->next_loaded = loaded;
    loaded = substitute;
    pthread_mutex_unlock(&loaded_lock);
}

/* Another context may have ended, and taken its modules along; its winners wait until it is current again. */
void substitute_sweep(void)
{
    uint64_t context;

    if (driver_context_id(NULL, &context))
        return;
    pthread_mutex_lock(&loaded_lock);
    for (Substitute **link = &loaded, *each; (each = *link);) {
        if (each->kernel->context != context || images_is_loaded_since(each->kernel->module, each->kernel->epoch)) {
            link = &each->next_loaded;
            continue;
        }
        *link = each->next_loaded;
        each->withdrawn = REASON_NOT_LOADED;
        driver()->cuModuleUnload(each->module);
    }
    pthread_mutex_unlock(&loaded_lock);
}

static void load(Kernel *kernel, Substitute *substitute)
{
    int mode = driver_relax();

    pthread_mutex_lock(&kernel->lock);
    if (!substitute->was_loaded) {
        substitute->function = load_beside(substitute->winner, kernel, &substitute->module);
        if (substitute->function)
            list_as_loaded(substitute);
        substitute->withdrawn = substitute->function ? REASON_NONE : REASON_NOT_LOADED;
        substitute->was_loaded = true;
    }
    pthread_mutex_unlock(&kernel->lock);
    driver_restore(mode);
}

/* If none serves, the reason is that of the one that came nearest. */
static Substitute *choose(Kernel *kernel, const Call *call, Reason *nearest)
{
    *nearest = kernel->trouble;
    for (Substitute *each = kernel->trouble ? NULL : kernel->substitutes; each; each = each->next) {
        Reason reason = winner_check(each->winner, kernel, call);
        if (!reason && !each->was_loaded)
            load(kernel, each);
        if (!reason)
            reason = each->withdrawn;
        *nearest = !reason || reason > *nearest ? reason : *nearest;
        if (!reason)
            return each;
    }
    return NULL;
}

/* The program gets the original's results from this launch, so it counts as replaced only if the two agree. */
static int launch_verified(Kernel *kernel, Substitute *substitute, const Call *call, Reason *reason)
{
    Agreement agreement;
    int status = verify_launch(substitute->winner, kernel, call, &agreement);

    __atomic_fetch_add(&kernel->tally->verified, agreement != NOT_COMPARED, __ATOMIC_RELAXED);
    if (agreement == NOT_COMPARED)
        *reason = REASON_NOT_COMPARED;
    if (agreement == DIFFERENT)
        substitute->withdrawn = *reason = REASON_DIFFERED;
    return status;
}

int substitute_launch(Kernel *kernel, const Call *call)
{
    Reason reason;
    Substitute *substitute = choose(kernel, call, &reason);
    int status;

    if (!substitute) {
        status = driver_launch(call);
    } else if (substitute->to_verify > 0 && substitute->to_verify-- > 0) {
        status = launch_verified(kernel, substitute, call, &reason);
    } else {
        Call replaced = winner_call(substitute->winner, substitute->function, call);
        /* A launch that is refused has done nothing. */
        reason = driver_launch(&replaced) ? REASON_NOT_LOADED : REASON_NONE;
        status = reason ? driver_launch(call) : 0;
    }
    if (!status)
        tally_count(kernel->tally, reason);
    return status;
}

Reason substitute_node(Kernel *kernel, const Call *call, Call *replaced)
{
    Reason reason;
    const Substitute *substitute = choose(kernel, call, &reason);

    if (substitute && substitute->to_verify > 0)
        return REASON_NOT_COMPARED;
    if (substitute)
        *replaced = winner_call(substitute->winner, substitute->function, call);
    return reason;
}
