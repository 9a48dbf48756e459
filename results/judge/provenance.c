#include "results/judge/provenance.h"

#include <math.h>

bool results_agree(const Result *a, const Result *b, ResultField field)
{
    return a && b && result_field_equal(a, b, field);
}

/* Results that were stored before launches were described in full have no dynamic shared bytes. */
static bool share_launch(const Result *a, const Result *b)
{
    bool is_described = !isnan(a->dynamic_shared_bytes + b->dynamic_shared_bytes);

    return results_agree(a, b, RESULT_GRID) && results_agree(a, b, RESULT_BLOCK) &&
           (!is_described || (results_agree(a, b, RESULT_DYNAMIC_SHARED_BYTES) && results_agree(a, b, RESULT_CLUSTER)));
}

bool results_share_code(const Result *a, const Result *b)
{
    return results_agree(a, b, RESULT_CODE_HASH) && a->code_hash && share_launch(a, b);
}

bool results_share_files(const Result *a, const Result *b)
{
    return results_agree(a, b, RESULT_SOURCE_HASH) && results_agree(a, b, RESULT_HEADERS_HASH);
}

/* Params and flags are in the variant's id, which differs where a variant is paired with its predecessor. */
static bool share_settings(const Result *a, const Result *b)
{
    return results_agree(a, b, RESULT_PARAMS) && results_agree(a, b, RESULT_FLAGS);
}

bool results_share_source(const Result *a, const Result *b)
{
    return results_share_files(a, b) && share_settings(a, b) && results_agree(a, b, RESULT_BLOCK) &&
           results_agree(a, b, RESULT_SIZES) && results_agree(a, b, RESULT_ENTRY);
}

bool results_share_toolchain(const Result *a, const Result *b)
{
    return results_agree(a, b, RESULT_TOOLCHAIN_HASH) && results_agree(a, b, RESULT_TOOLCHAIN_VERSION);
}

const char *results_stage(const Result *old, const Result *new)
{
    bool same_toolchain = new->toolchain_hash &&results_share_toolchain(old, new);

    if (results_share_code(old, new))
        return results_agree(old, new, RESULT_SIZES) && results_agree(old, new, RESULT_DEVICE) &&
                       !results_agree(old, new, RESULT_DRIVER)
                   ? "driver"
                   : NULL;
    if (!results_share_files(old, new) || !share_settings(old, new))
        return same_toolchain ? "source" : NULL;
    if (!results_share_source(old, new) || !old->ptx_hash || !new->ptx_hash)
        return NULL;
    if (results_agree(old, new, RESULT_PTX_HASH))
        return same_toolchain ? NULL : "ptxas";
    return same_toolchain && text_equal(new->backend, "embedded") && !results_agree(old, new, RESULT_KFARM_VERSION)
               ? "embedded"
               : NULL;
}

bool result_ran_on_simulator(const Result *result)
{
    return result && text_equal(result->device, "sim");
}

bool result_ran_on_gpu(const Result *result)
{
    return result && result->device && !result_ran_on_simulator(result);
}

/* Only the agent's message tells the two apart, in stored results too. */
bool result_is_excluded(const Result *result)
{
    return result->status == STATUS_SKIPPED && result->message && text_starts_with(result->message, "its archs are");
}

const char *result_key(Arena *arena, const Result *result, const ResultField *fields)
{
    Text key = {0};

    for (const ResultField *field = fields; *field != RESULT_FIELD_COUNT; field++) {
        text_add(&key, field == fields ? "" : "\n");
        if (result_fields[*field].type == RESULT_TYPE_TEXT) {
            text_add(&key, *(const char *const *)((const char *)result + result_fields[*field].offset) ?: "");
        } else {
            json_t *value = result_get(result, *field);
            text_add(&key, json_hash(value).hex);
            json_decref(value);
        }
    }
    return text_finish(&key, arena);
}
