#include "workflows/regress/acceptances.h"

#include "results/judge/ledger.h"

/* So many ids fit a URL. */
enum { IDS_AT_ONCE = 400 };

bool acceptances_mark(Client *client, const Comparison *comparison, Error *err)
{
    bool ok = true;

    for (size_t first = 0; ok && first < comparison->changes.count; first += IDS_AT_ONCE) {
        Text ids = {0};
        for (size_t i = first; i < MIN(first + IDS_AT_ONCE, comparison->changes.count); i++)
            text_printf(&ids, "%sx", json_get_string(comparison->changes.items[i].json, "id"));
        json_t *answer = client_get(client, "acceptances", json_pack("{ss}", "changes", ids.data), err);
        ledger_accept(comparison, json_object_get(answer, "acceptances"));
        ok = answer != NULL;
        json_decref(answer);
        text_free(&ids);
    }
    return ok;
}
