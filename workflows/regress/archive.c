#include "workflows/regress/archive.h"

#include "workflows/runs/submit.h"

#include <inttypes.h>

/* So many ids fit a URL, and so many bytes fit a request with room to spare. */
enum { IDS_AT_ONCE = 400, PIECE_BYTES = 3 << 20, MOST_LISTED = 10000 };

bool archive_read_standings(Client *client, Arena *arena, const char *line, json_t *kept, Standings *standings,
                            Error *err)
{
    for (int64_t after = 0;;) {
        json_t *query = json_pack("{soso}", "line", json_text(line), "after", json_sprintf("%" PRId64, after));
        json_t *page = client_get(client, "nights", query, err);
        const json_t *rows = json_object_get(page, "rows");

        json_array_append_new(kept, page);
        if (!json_array_size(rows))
            return page != NULL;
        standings_add_page(arena, standings, page);
        after = json_get_int(json_array_get(rows, json_array_size(rows) - 1), "result");
    }
}

bool archive_judge(Client *client, Arena *arena, Comparison *comparison, Error *err)
{
    Strings ids = compare_ids(arena, comparison);
    json_t *acceptances = json_array();
    bool ok = true;

    for (size_t first = 0; ok && first < ids.count; first += IDS_AT_ONCE) {
        Strings some = {.items = ids.items + first, .count = MIN(IDS_AT_ONCE, ids.count - first)};
        json_t *answer =
            client_get(client, "acceptances", json_pack("{ss}", "changes", strings_join(arena, some, "x")), err);
        json_array_extend(acceptances, json_object_get(answer, "acceptances"));
        ok = answer != NULL;
        json_decref(answer);
    }
    if (ok)
        compare_judge(arena, comparison, acceptances);
    json_decref(acceptances);
    return ok;
}

/* The items from `first` on that fit a request; one at least. */
static json_t *piece_of(const json_t *list, size_t first, size_t most)
{
    json_t *piece = json_array();

    for (size_t i = first, bytes = 0; i < json_array_size(list) && i - first < most && bytes < PIECE_BYTES; i++) {
        bytes += json_dumpb(json_array_get(list, i), NULL, 0, JSON_COMPACT);
        json_array_append(piece, json_array_get(list, i));
    }
    return piece;
}

static bool post_list(Client *client, int64_t run, const char *name, const json_t *list, Error *err)
{
    bool ok = true;

    for (size_t first = 0; ok && first < json_array_size(list);) {
        json_t *piece = piece_of(list, first, SIZE_MAX);
        json_t *body = json_pack("{sIso}", "first", (json_int_t)first, name, piece);
        first += json_array_size(piece);
        ok = submit_post(client, run, "night", body, err);
    }
    return ok;
}

/* The last piece makes it a night. */
bool archive_store_night(Client *client, const char *line, json_t *report, json_t *rows, json_t *notices, Error *err)
{
    static const char *const long_lists[] = {"missing", "added", "outputs_changed"};
    int64_t run = json_get_int(report, "new");
    json_t *head = json_copy(report);

    json_object_del(head, "changes");
    for (size_t i = 0; i < COUNT_OF(long_lists); i++)
        json_object_set_new(head, long_lists[i], piece_of(json_object_get(report, long_lists[i]), 0, MOST_LISTED));
    json_t *last = json_pack("{sososo}", "line", json_text(line), "report", head, "notices", notices);
    bool ok = post_list(client, run, "changes", json_object_get(report, "changes"), err) &&
              post_list(client, run, "standings", rows, err) &&
              submit_post(client, run, "night", json_incref(last), err);
    json_decref(last);
    json_decref(rows);
    return ok;
}
