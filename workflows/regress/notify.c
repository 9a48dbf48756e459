#include "workflows/regress/notify.h"

#include "common/base/hash.h"
#include "results/formats/changes.h"

#include <string.h>

enum { MOST_CHANGES = 200, MOST_SLACK_LINES = 15 };

static json_t *news_of(const json_t *report)
{
    json_t *news = json_array();

    JSON_FOR_EACH (change, json_object_get(report, "changes"))
        if (change_is_open(change) && json_equal(json_object_get(change, "since"), json_object_get(report, "new")))
            json_array_append(news, change);
    return news;
}

static const char *text_of(Arena *arena, const json_t *report)
{
    const char *reason = json_get_text(report, "reason");

    return arena_printf(arena, "%s%s%s", changes_headline(arena, report), reason ? ". Why: " : "", reason ?: "");
}

/* Slack takes <...> for links and mentions. */
static void add_for_slack(Text *out, const char *text)
{
    for (; *text; text++) {
        const char *entity = *text == '&' ? "&amp;" : *text == '<' ? "&lt;" : *text == '>' ? "&gt;" : NULL;
        text_add_bytes(out, entity ? entity : text, entity ? strlen(entity) : 1);
    }
}

static json_t *slack_payload(Arena *arena, const NightlyConfig *config, const json_t *report, const json_t *news)
{
    Text text = {0};

    add_for_slack(&text, text_of(arena, report));
    JSON_FOR_EACH (change, news) {
        if (change_index == MOST_SLACK_LINES) {
            text_printf(&text, "\nand %zu more", json_array_size(news) - change_index);
            break;
        }
        text_add(&text, "\n- ");
        add_for_slack(&text, change_sentence(arena, change));
    }
    text_add(&text, config->link ? "\n" : "");
    add_for_slack(&text, config->link ? config->link : "");
    return json_pack("{sosb}", "text", json_text(text_finish(&text, arena)), "mrkdwn", false);
}

static json_t *generic_payload(Arena *arena, const NightlyConfig *config, const json_t *report, const json_t *news)
{
    json_t *changes = json_array();

    for (size_t i = 0; i < MIN(json_array_size(news), MOST_CHANGES); i++)
        json_array_append(changes, json_array_get(news, i));
    return json_pack("{sOsOsOsosOsOsIsoso}", "name", json_object_get(report, "name"), "run",
                     json_object_get(report, "new"), "verdict", json_object_get(report, "verdict"), "text",
                     json_text(text_of(arena, report)), "counts", json_object_get(report, "counts"), "summary",
                     json_object_get(report, "summary"), "new_regressions", (json_int_t)json_array_size(news),
                     "changes", changes, "link", json_text(config->link));
}

json_t *notify_compose(const NightlyConfig *config, const json_t *report, const json_t *previous)
{
    VerdictKind verdict = verdict_read(report);
    json_t *notices = json_array(), *news = news_of(report);
    bool has_news = json_array_size(news) || verdict == VERDICT_INCOMPLETE ||
                    (verdict == VERDICT_CLEAN && json_is_object(previous) && verdict_read(previous) != VERDICT_CLEAN);

    for (size_t i = 0; has_news && i < config->hooks.count; i++) {
        const Hook *hook = &config->hooks.items[i];
        json_array_append_new(notices, json_pack("{ssso}", "hook", hash_string(hook->url).hex, "payload",
                                                 (hook->shape == HOOK_SLACK ? slack_payload : generic_payload)(
                                                     config->run.arena, config, report, news)));
    }
    json_decref(news);
    return notices;
}
