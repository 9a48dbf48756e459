#include "results/judge/provenance.h"

bool result_has_status(const json_t *result, Status status)
{
    return text_equal(json_get_text(result, "status"), status_name(status));
}

bool result_was_tried(const json_t *result)
{
    return json_is_object(result) && !result_has_status(result, STATUS_NOT_RUN) &&
           !result_has_status(result, STATUS_SKIPPED);
}

bool results_agree(const json_t *a, const json_t *b, const char *field)
{
    return json_equal(json_object_get(a, field), json_object_get(b, field));
}

bool results_share_code(const json_t *a, const json_t *b)
{
    return json_get_text(a, "code_hash") && results_agree(a, b, "code_hash") && results_agree(a, b, "grid") &&
           results_agree(a, b, "block");
}

static bool share_files(const json_t *a, const json_t *b)
{
    return results_agree(a, b, "source_hash") && results_agree(a, b, "headers_hash");
}

bool results_share_source(const json_t *a, const json_t *b)
{
    return share_files(a, b) && results_agree(a, b, "block") && results_agree(a, b, "sizes") &&
           results_agree(a, b, "entry");
}

const char *results_stage(const json_t *old, const json_t *new)
{
    bool same_toolchain = json_get_text(new, "toolchain_hash") && results_agree(old, new, "toolchain_hash");

    if (results_share_code(old, new))
        return results_agree(old, new, "sizes") && results_agree(old, new, "device") &&
                       !results_agree(old, new, "driver")
                   ? "driver"
                   : NULL;
    if (!share_files(old, new))
        return same_toolchain ? "source" : NULL;
    if (!results_share_source(old, new) || !json_get_text(old, "ptx_hash") || !json_get_text(new, "ptx_hash"))
        return NULL;
    if (results_agree(old, new, "ptx_hash"))
        return same_toolchain ? NULL : "ptxas";
    return same_toolchain && text_equal(json_get_text(new, "backend"), "embedded") &&
                   !results_agree(old, new, "kfarm_version")
               ? "embedded"
               : NULL;
}
