/* A suite or a T1 file, as `kfarm check` and `kfarm run` take it: loaded, validated and made into jobs. */
#include "common/base/file.h"
#include "common/base/path.h"
#include "plan/suite/plan.h"
#include "tests/fuzz/readers.h"

enum { MOST_POINTS = 64 };

static bool names_a_url(const Yaml *node)
{
    VEC_FOR_EACH (key, node->keys)
        if (text_equal((*key)->text, "url"))
            return true;
    VEC_FOR_EACH (item, node->items)
        if (names_a_url(*item))
            return true;
    return false;
}

static bool is_small(const Suite *suite)
{
    double all = 0;

    VEC_FOR_EACH (c, suite->cases) {
        double points = 1;
        VEC_FOR_EACH (axis, c->axes)
            points *= (double)axis->choices.count;
        all += points;
    }
    return all <= MOST_POINTS;
}

static bool drop_job(void *context, json_t *job, Error *err)
{
    (void)context, (void)err;
    json_decref(job);
    return true;
}

bool fuzz_suite(FuzzInput *input)
{
    const char *path = fuzz_as_file(input, "fuzz.yaml");
    Plan plan = {.sizes = SIZES_SIM, .options.timeout_seconds = 1};
    uint64_t variants;
    Error err;

    file_write(path_join(input->arena, input->folder, "fuzz.cu"), "", 0, FILE_PLAIN, &err);
    if (!plan_load(input->arena, (Strings){&path, 1, 0}, &(Selection){0}, &plan.suites, &err))
        return false;
    /* Nothing is ever fetched, and a large space is rightly slow. */
    if (names_a_url(yaml_load(input->arena, path, &err)) || !is_small(plan.suites.items[0]))
        return true;
    plan.inputs = inputs_new(input->folder);
    VEC_PUSH(input->arena, plan.targets, (Needs){.on = TARGET_SIM, .arch = "sm_90"});
    bool valid = plan_validate(&plan, &variants, &err) && plan_emit(&plan, drop_job, NULL, &err);
    inputs_free(plan.inputs);
    return valid;
}
