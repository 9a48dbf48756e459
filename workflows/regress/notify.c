#include "workflows/regress/notify.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/signals.h"
#include "common/net/http.h"
#include "results/formats/changes.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define FIRST_PAUSE_SECONDS 0.25
#define LONGEST_PAUSE_SECONDS 30.0
enum { MOST_CHANGES = 200, MOST_SLACK_LINES = 15, MAX_ANSWER_BYTES = 1 << 20 };

static json_t *news_of(const json_t *report)
{
    json_t *news = json_array();

    JSON_FOR_EACH (change, json_object_get(report, "changes"))
        if (change_is_open(change) && json_equal(json_object_get(change, "since"), json_object_get(report, "new")))
            json_array_append(news, change);
    return news;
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

    add_for_slack(&text, changes_headline(arena, report));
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
    return json_pack("{sOsOsOsosOsIsoso}", "name", json_object_get(report, "name"), "run",
                     json_object_get(report, "new"), "verdict", json_object_get(report, "verdict"), "text",
                     json_text(changes_headline(arena, report)), "summary", json_object_get(report, "summary"),
                     "new_regressions", (json_int_t)json_array_size(news), "changes", changes, "link",
                     json_text(config->link));
}

json_t *notify_compose(const NightlyConfig *config, const json_t *report, const json_t *previous)
{
    const char *verdict = json_get_string(report, "verdict"), *before = json_get_text(previous, "verdict");
    json_t *notices = json_array(), *news = news_of(report);
    bool has_news = json_array_size(news) || text_equal(verdict, "incomplete") ||
                    (text_equal(verdict, "clean") && before && !text_equal(before, "clean"));

    for (size_t i = 0; has_news && i < config->hooks.count; i++) {
        const Hook *hook = &config->hooks.items[i];
        json_array_append_new(notices, json_pack("{ssso}", "hook", hash_string(hook->url).hex, "payload",
                                                 (hook->shape == HOOK_SLACK ? slack_payload : generic_payload)(
                                                     config->run.arena, config, report, news)));
    }
    json_decref(news);
    return notices;
}

static bool post(Http *http, const Hook *hook, const json_t *payload, Error *why)
{
    Text body = {0}, answer = {0};
    long status = 0;

    json_write_plain(&body, payload);
    HttpRequest request = {.method = "POST",
                           .url = hook->url,
                           .authority_file = getenv("KFARM_CA_FILE"),
                           .body = &body,
                           .limit = MAX_ANSWER_BYTES,
                           .is_json = true};
    bool ok = http_request(http, &request, &status, &answer, why) &&
              (status / 100 == 2 || error_system(why, "it answered with HTTP status %ld", status));
    text_free(&body);
    text_free(&answer);
    return ok;
}

/* `left` is how many the hook has not taken, and `why` says why. */
static bool deliver_to(Client *client, Http *http, const Hook *hook, size_t *left, Error *why, Error *err)
{
    json_t *answer = client_get(client, "notices", json_pack("{ss}", "hook", hash_string(hook->url).hex), err);
    const json_t *notices = json_object_get(answer, "notices");
    bool ok = answer != NULL;

    *left = json_array_size(notices);
    JSON_FOR_EACH (notice, notices) {
        if (!ok || !post(http, hook, json_object_get(notice, "payload"), why))
            break;
        json_t *done =
            client_post(client, "notices", json_pack("{sO}", "delivered", json_object_get(notice, "id")), err);
        ok = done != NULL;
        json_decref(done);
        --*left;
    }
    json_decref(answer);
    return ok;
}

bool notify_deliver(Client *client, const NightlyConfig *config, size_t *left, Error *err)
{
    double deadline = clock_seconds() + config->retry_seconds;
    Http *http = http_new();
    bool ok = true, last = false;

    for (int tries = 0; ok && !last && (tries == 0 || *left); tries++) {
        if (tries)
            signals_sleep(fmin(fmin(ldexp(FIRST_PAUSE_SECONDS, MIN(tries, 20) - 1), LONGEST_PAUSE_SECONDS),
                               fmax(deadline - clock_seconds(), 0)));
        last = clock_seconds() >= deadline || signals_stop_request();
        *left = 0;
        for (size_t i = 0, own = 0; ok && i < config->hooks.count; i++, *left += own) {
            Error why = {0};
            ok = deliver_to(client, http, &config->hooks.items[i], &own, &why, err);
            if (ok && own && last)
                log_warning("webhook %zu has yet to take %zu notices: %s; the next nightly, or --deliver, tries again",
                            i + 1, own, why.text);
        }
    }
    http_free(http);
    return ok;
}
