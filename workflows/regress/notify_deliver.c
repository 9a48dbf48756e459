/* Posting the stored notices. Hooks take turns, one notice at a time, so that none waits for another's pauses. */
#include "common/base/clock.h"
#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/base/signals.h"
#include "common/net/http.h"
#include "workflows/regress/notify.h"

#include <math.h>

#define REQUEST_SECONDS 10.0
#define FIRST_PAUSE_SECONDS 0.25
#define LONGEST_PAUSE_SECONDS 30.0
#define SLACK_PAUSE_SECONDS 1.0 /* its limit for a hook */

/* A notice that its hook finds unfit gets one try from each command, which leaves a user time to mend the hook. */
enum { MOST_REFUSALS = 5 };

typedef enum {
    POST_TAKEN,
    POST_UNFIT,   /* the hook finds fault with this notice */
    POST_REFUSED, /* for another reason, which asking again will not change */
    POST_FAILED,  /* the hook failed on it, and may not the next time */
    POST_AWAY,    /* the hook takes nothing at present */
} PostOutcome;

typedef struct {
    const Hook *hook;
    size_t number;   /* in the config, from 1; messages never have the URL, which is a secret */
    json_t *notices; /* oldest first */
    json_t *unfit;
    size_t next, left;
    unsigned failures; /* in a row */
    double due_at;
    Error why; /* the last post that was not taken */
} Mailbox;

typedef struct {
    Client *client;
    Http *http;
    double deadline;
    VEC(Mailbox) mailboxes;
} Delivery;

static PostOutcome outcome_of(long status)
{
    if (status / 100 == 2)
        return POST_TAKEN;
    if (status == 400 || status == 413 || status == 422)
        return POST_UNFIT;
    if (status == 408 || status == 429 || status == 503)
        return POST_AWAY;
    return status >= 500 ? POST_FAILED : POST_REFUSED;
}

static PostOutcome post(Http *http, const Hook *hook, const json_t *notice, Error *why)
{
    Text body = {0}, unused = {0};
    long status = 0;

    json_write_plain(&body, json_object_get(notice, "payload"));
    HttpRequest request = {.method = "POST",
                           .url = hook->url,
                           .authority_file = getenv("KFARM_CA_FILE"),
                           .body = &body,
                           .is_json = true,
                           .wants_status_only = true,
                           .seconds = REQUEST_SECONDS};
    bool answered = http_request(http, &request, &status, &unused, why);
    text_free(&body);
    if (!answered)
        return why->kind == ERROR_SYSTEM ? POST_AWAY : POST_REFUSED;
    if (outcome_of(status) != POST_TAKEN)
        error_system(why, "it answered the notice of run %lld with HTTP status %ld",
                     (long long)json_get_int(notice, "run"), status);
    return outcome_of(status);
}

static bool report(Delivery *delivery, const char *fate, const json_t *notice, Error *err)
{
    json_t *done =
        client_post(delivery->client, "notices", json_pack("{sO}", fate, json_object_get(notice, "id")), err);

    json_decref(done);
    return done != NULL;
}

static bool strike_off(Delivery *delivery, Mailbox *mailbox, const json_t *notice, Error *err)
{
    mailbox->left--;
    return report(delivery, "delivered", notice, err);
}

static bool count_refusal(Delivery *delivery, Mailbox *mailbox, json_t *notice, Error *err)
{
    if (json_get_int(notice, "refusals") + 1 < MOST_REFUSALS) {
        json_array_append(mailbox->unfit, notice);
        return report(delivery, "refused", notice, err);
    }
    log_warning("webhook %zu: %s, its refusal number %d, so that notice is given up", mailbox->number,
                mailbox->why.text, MOST_REFUSALS);
    return strike_off(delivery, mailbox, notice, err);
}

/* A hook that takes a later notice works, so those that it found unfit will never do. */
static bool give_up_unfit(Delivery *delivery, Mailbox *mailbox, Error *err)
{
    bool ok = true;

    JSON_FOR_EACH (notice, mailbox->unfit) {
        log_warning("webhook %zu refuses the notice of run %lld and takes later ones, so that notice is given up",
                    mailbox->number, (long long)json_get_int(notice, "run"));
        ok = ok && strike_off(delivery, mailbox, notice, err);
    }
    json_array_clear(mailbox->unfit);
    return ok;
}

/* False if there is no time for another try. */
static bool plan_retry(const Delivery *delivery, Mailbox *mailbox)
{
    double now = clock_seconds(), earliest = now + http_retry_after(delivery->http);
    double pause = fmin(ldexp(FIRST_PAUSE_SECONDS, (int)MIN(mailbox->failures, 20)), LONGEST_PAUSE_SECONDS);

    if (earliest >= delivery->deadline)
        return false;
    mailbox->failures++;
    mailbox->due_at = fmax(mailbox->due_at, fmax(earliest, fmin(now + pause, delivery->deadline)));
    return true;
}

static bool post_next(Delivery *delivery, Mailbox *mailbox, Error *err)
{
    json_t *notice = json_array_get(mailbox->notices, mailbox->next);
    PostOutcome outcome = post(delivery->http, mailbox->hook, notice, &mailbox->why);

    mailbox->due_at = clock_seconds() + (mailbox->hook->shape == HOOK_SLACK ? SLACK_PAUSE_SECONDS : 0);
    if ((outcome == POST_FAILED || outcome == POST_AWAY) && plan_retry(delivery, mailbox))
        return true;
    mailbox->next = outcome == POST_AWAY ? json_array_size(mailbox->notices) : mailbox->next + 1;
    mailbox->failures = 0;
    if (outcome == POST_UNFIT)
        return count_refusal(delivery, mailbox, notice, err);
    return outcome != POST_TAKEN ||
           (strike_off(delivery, mailbox, notice, err) && give_up_unfit(delivery, mailbox, err));
}

static Mailbox *first_due(const Delivery *delivery)
{
    Mailbox *first = NULL;

    VEC_FOR_EACH (mailbox, delivery->mailboxes)
        if (mailbox->next < json_array_size(mailbox->notices) && (!first || mailbox->due_at < first->due_at))
            first = mailbox;
    return first;
}

static Mailbox *mailbox_by_hash(const Delivery *delivery, const char *hash)
{
    VEC_FOR_EACH (mailbox, delivery->mailboxes)
        if (text_equal(hash_string(mailbox->hook->url).hex, hash))
            return mailbox;
    return NULL;
}

static json_t *fetch_notices(Client *client, const char *key, const char *value, Error *err)
{
    json_t *answer = client_get(client, "notices", json_pack("{so}", key, json_text(value)), err);
    json_t *notices = answer ? json_incref(json_object_get(answer, "notices")) ?: json_array() : NULL;

    json_decref(answer);
    return notices;
}

static bool open_mailboxes(Delivery *delivery, const NightlyConfig *config, Error *err)
{
    VEC_FOR_EACH (hook, config->hooks) {
        Hash hash = hash_string(hook->url);
        if (mailbox_by_hash(delivery, hash.hex))
            continue;
        json_t *notices = fetch_notices(delivery->client, "hook", hash.hex, err);
        if (!notices)
            return false;
        VEC_PUSH(NULL, delivery->mailboxes,
                 (Mailbox){.hook = hook,
                           .number = (size_t)(hook - config->hooks.items) + 1,
                           .notices = notices,
                           .unfit = json_array(),
                           .left = json_array_size(notices)});
    }
    return true;
}

/* The config's only hook of the notice's shape, if it has just one. */
static Mailbox *heir_of(const Delivery *delivery, const json_t *notice)
{
    HookShape shape = json_object_get(json_object_get(notice, "payload"), "verdict") ? HOOK_GENERIC : HOOK_SLACK;
    Mailbox *heir = NULL;
    size_t count = 0;

    VEC_FOR_EACH (mailbox, delivery->mailboxes)
        if (mailbox->hook->shape == shape && !count++)
            heir = mailbox;
    return count == 1 ? heir : NULL;
}

/* Notices for a URL that the config no longer has go to the hook that replaced it. Counts those for which none did. */
static bool pass_on_orphans(Delivery *delivery, const NightlyConfig *config, size_t *left, Error *err)
{
    json_t *notices = fetch_notices(delivery->client, "name", config->name, err);
    Text runs = {0};

    for (size_t i = json_array_size(notices); i-- > 0;) {
        json_t *notice = json_array_get(notices, i);
        if (mailbox_by_hash(delivery, json_get_string(notice, "hook")))
            continue;
        Mailbox *heir = heir_of(delivery, notice);
        if (heir) {
            json_array_insert(heir->notices, 0, notice);
            heir->left++;
        } else {
            text_printf(&runs, "%srun %lld", runs.length ? ", " : "", (long long)json_get_int(notice, "run"));
            ++*left;
        }
    }
    if (runs.length)
        log_warning("notices wait for a webhook that the config no longer has; --deliver sends them when it has "
                    "that URL, or just one hook of their shape. They are of %s",
                    runs.data);
    text_free(&runs);
    json_decref(notices);
    return notices != NULL;
}

bool notify_deliver(Client *client, const NightlyConfig *config, size_t *left, Error *err)
{
    Delivery delivery = {.client = client, .http = http_new(), .deadline = clock_seconds() + config->retry_seconds};

    *left = 0;
    bool ok = open_mailboxes(&delivery, config, err) && pass_on_orphans(&delivery, config, left, err);
    for (Mailbox *mailbox; ok && (mailbox = first_due(&delivery));) {
        signals_sleep(fmax(mailbox->due_at - clock_seconds(), 0));
        if (mailbox->due_at && signals_stop_request())
            break;
        ok = post_next(&delivery, mailbox, err);
    }
    VEC_FOR_EACH (mailbox, delivery.mailboxes) {
        if (ok && mailbox->left)
            log_warning("webhook %zu has yet to take %zu notice%s: %s; the next nightly, or --deliver, tries again",
                        mailbox->number, mailbox->left, mailbox->left == 1 ? "" : "s",
                        *mailbox->why.text ? mailbox->why.text : "interrupted");
        *left += mailbox->left;
        json_decref(mailbox->notices);
        json_decref(mailbox->unfit);
    }
    VEC_FREE(delivery.mailboxes);
    http_free(delivery.http);
    return ok;
}
