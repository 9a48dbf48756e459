#include "agent/link.h"

#include "common/base/clock.h"
#include "common/base/log.h"

#include <math.h>

#define FIRST_PAUSE_SECONDS 0.1
#define LONGEST_PAUSE_SECONDS 10.0
#define WELCOME_SECONDS 10.0
enum { BEATS_PER_LEASE = 6, LINGER_MS = 1000 };

struct Link {
    const Join *join;
    Wire *wire;
    bool up, complained, has_joined;
    double lease_seconds, heard_at, beat_at;
    double pause_seconds, open_at;
};

Link *link_new(const Join *join)
{
    Link *link = memory_new(1, sizeof *link);

    *link = (Link){.join = join, .lease_seconds = 2 * WELCOME_SECONDS};
    return link;
}

void link_free(Link *link)
{
    if (link)
        wire_free(link->wire, link->up ? LINGER_MS : 0);
    free(link);
}

bool link_is_up(const Link *link)
{
    return link->up;
}

/* The pause doubles, and is spread at random so that a restarted coordinator is not met by everyone at once. */
static void hang_up(Link *link, const char *why)
{
    double now = clock_seconds(), spread = 0.5 + fmod(now * 1e4, 1);

    if (!link->complained && link->has_joined)
        log_info("%s at %s; trying again until it is back", why, link->join->coordinator);
    else if (!link->complained)
        log_info("%s at %s; trying again. If it is running, check its --listen, the firewall, and the address under "
                 "'coordinator' in the join file",
                 why, link->join->coordinator);
    wire_free(link->wire, 0);
    link->wire = NULL;
    link->up = false;
    link->complained = true;
    link->pause_seconds = fmin(fmax(2 * link->pause_seconds, FIRST_PAUSE_SECONDS),
                               fmin(LONGEST_PAUSE_SECONDS, link->lease_seconds / BEATS_PER_LEASE));
    link->open_at = now + link->pause_seconds * spread;
}

void link_send(Link *link, json_t *head, const Text *body)
{
    Text encoded = {0};

    message_encode(head, body, &encoded);
    if (link->wire && !wire_send(link->wire, NULL, &encoded))
        hang_up(link, "the coordinator takes no more messages");
    text_free(&encoded);
    json_decref(head);
}

static LinkEvent welcome(Link *link, const json_t *head, Error *err)
{
    if (json_get_int(head, "protocol") != PROTOCOL_VERSION) {
        error_system(err, "the coordinator speaks protocol version %lld and this agent version %d; upgrade the older",
                     (long long)json_get_int(head, "protocol"), PROTOCOL_VERSION);
        return LINK_REFUSED;
    }
    log_info("joined %s as %s", link->join->coordinator, link->join->name);
    link->lease_seconds = fmax(json_get_figure(head, "lease_seconds"), FIRST_PAUSE_SECONDS);
    link->up = link->has_joined = true;
    link->complained = false;
    link->pause_seconds = 0;
    return LINK_WELCOMED;
}

/* Gives LINK_NOTHING for a message that concerns the link alone. */
static LinkEvent interpret(Link *link, const json_t *head, Error *err)
{
    switch (protocol_kind(head)) {
    case MESSAGE_WELCOME:
        return welcome(link, head, err);
    case MESSAGE_REFUSE:
        error_system(err, "the coordinator refuses this agent: %s", json_get_string(head, "reason"));
        return LINK_REFUSED;
    case MESSAGE_RESET:
        hang_up(link, "the session has ended");
        return LINK_NOTHING;
    case MESSAGE_BEAT:
        return LINK_NOTHING;
    default:
        return LINK_MESSAGE;
    }
}

static LinkEvent keep_alive(Link *link, Error *err)
{
    double now = clock_seconds();

    if (wire_was_denied(link->wire)) {
        error_system(err,
                     "the coordinator at %s does not accept the key of '%s': it was revoked, or is another farm's; "
                     "get a new join file from `kfarm invite`",
                     link->join->coordinator, link->join->name);
        return LINK_REFUSED;
    }
    if (wire_was_cut(link->wire)) {
        hang_up(link, "lost the coordinator");
    } else if (now - link->heard_at >
               (link->up ? link->lease_seconds / 2 : fmin(link->lease_seconds, WELCOME_SECONDS))) {
        hang_up(link, "no answer from the coordinator");
    } else if (link->up && now - link->beat_at > link->lease_seconds / BEATS_PER_LEASE) {
        link->beat_at = now;
        link_send(link, protocol_head(MESSAGE_BEAT, "{}"), NULL);
    }
    return LINK_NOTHING;
}

LinkEvent link_poll(Link *link, Message *message, Error *err)
{
    *message = (Message){0};
    if (!link->wire && clock_seconds() >= link->open_at) {
        link->wire = wire_connect(link->join->coordinator, link->join->coordinator_key, link->join->secret_key, err);
        link->heard_at = clock_seconds();
        return link->wire ? LINK_OPENED : LINK_REFUSED;
    }
    for (WireEvent got; link->wire && (got = wire_receive(link->wire, NULL, message)) != WIRE_NOTHING;) {
        link->heard_at = clock_seconds();
        LinkEvent event = got == WIRE_MESSAGE ? interpret(link, message->head, err) : LINK_NOTHING;
        if (event != LINK_MESSAGE)
            message_clear(message);
        if (event != LINK_NOTHING)
            return event;
    }
    return link->wire ? keep_alive(link, err) : LINK_NOTHING;
}

void link_wait(Link *link, struct pollfd *fds, size_t count, double seconds)
{
    double until_due = link->wire ? link->lease_seconds / BEATS_PER_LEASE / 2 : link->open_at - clock_seconds();

    wire_wait(link->wire, fds, count, fmin(seconds, until_due));
}
