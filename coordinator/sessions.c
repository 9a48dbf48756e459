#include "coordinator/sessions.h"

#include "common/base/log.h"
#include "common/net/blobs.h"
#include "common/net/protocol.h"
#include "coordinator/intake.h"
#include "coordinator/leases.h"

#include <inttypes.h>

enum { MAX_SESSIONS = 10000, MAX_PULL = 4096, MAX_PULL_JOBS = 256, MAX_SESSION_JOBS = 8192 };

/* Takes `head`. */
static void reply(Coordinator *coordinator, const Peer *peer, json_t *head, const Text *body)
{
    Reply made = {.peer = *peer};

    message_encode(head, body, &made.encoded);
    json_decref(head);
    coordinator->reply_bytes += made.encoded.length;
    VEC_PUSH(NULL, coordinator->replies, made);
}

static void tell_to_drop(Coordinator *coordinator, const Session *session, int64_t job)
{
    reply(coordinator, &session->peer, protocol_head(MESSAGE_DROP, "{sI}", "job", (json_int_t)job), NULL);
}

static Session *find_session(const Coordinator *coordinator, const Peer *peer)
{
    VEC_FOR_EACH (session, coordinator->sessions)
        if (wire_same_peer(&(*session)->peer, peer))
            return *session;
    return NULL;
}

static void free_session(Session *session)
{
    arena_free(session->offer_arena);
    arena_free(session->arena);
}

/* Its jobs go back to their queues, from where the same agent can still reclaim them if it is quick. */
static void end_session(Coordinator *coordinator, Session *session, const char *why)
{
    Schedule *schedule = &coordinator->schedule;

    log_info("the agent %s (%s) %s", session->name, session->instance, why);
    for (size_t i = schedule->leases.count; i-- > 0;)
        if (schedule->leases.items[i].session == session)
            leases_release(schedule, &schedule->leases.items[i]);
    for (size_t i = coordinator->sessions.count; i-- > 0;)
        if (coordinator->sessions.items[i] == session)
            VEC_REMOVE(coordinator->sessions, i);
    free_session(session);
}

static void refuse(Coordinator *coordinator, const Peer *peer, const char *reason)
{
    reply(coordinator, peer, protocol_head(MESSAGE_REFUSE, "{so}", "reason", json_text(reason)), NULL);
}

static bool take_offer(Coordinator *coordinator, Session *session, const json_t *head)
{
    Arena *arena = arena_new();
    Offer offer;
    Error err;

    if (!record_decode(arena, &offer_record, json_object_get(head, "offer"), &offer, &err)) {
        arena_free(arena);
        return false;
    }
    arena_free(session->offer_arena);
    session->offer_arena = arena;
    session->offer = offer;
    if (!coordinator->config.is_private) {
        json_t *clean = record_encode(&offer_record, &offer);
        store_note_agent(coordinator->db, session->name, clean);
        json_decref(clean);
    }
    return true;
}

static bool check_version(Coordinator *coordinator, const Peer *peer, const char *name, const json_t *head)
{
    Error err;

    if (json_get_int(head, "protocol") == PROTOCOL_VERSION)
        return true;
    error_input(&err,
                "protocol version mismatch: the agent %s speaks version %" PRId64 " (kfarm %.20s) and the "
                "coordinator version %d (kfarm " KFARM_VERSION "); upgrade the older",
                name, json_get_int(head, "protocol"), json_get_string(head, "version"), PROTOCOL_VERSION);
    log_warning("%s", err.text);
    refuse(coordinator, peer, err.text);
    return false;
}

static void greet(Coordinator *coordinator, const Peer *peer, const char *name, const json_t *head)
{
    const char *instance = json_get_string(head, "instance");

    for (size_t i = coordinator->sessions.count; i-- > 0;) {
        Session *old = coordinator->sessions.items[i];
        if (wire_same_peer(&old->peer, peer) || (text_equal(old->name, name) && text_equal(old->instance, instance)))
            end_session(coordinator, old, "has opened a new session");
    }
    if (!check_version(coordinator, peer, name, head))
        return;
    Arena *arena = arena_new();
    Session *session = ARENA_NEW(arena, Session);
    *session = (Session){.arena = arena,
                         .peer = *peer,
                         .name = arena_strdup(arena, name),
                         .instance = arena_printf(arena, "%.300s", instance),
                         .heard_at = coordinator->now};
    if (coordinator->sessions.count == MAX_SESSIONS || !take_offer(coordinator, session, head)) {
        refuse(coordinator, peer, "its offer cannot be read, or the farm has its limit of agents");
        free_session(session);
        return;
    }
    VEC_PUSH(NULL, coordinator->sessions, session);
    log_info("the agent %s (%s) has joined, with %u cores and %zu GPUs", name, session->instance, session->offer.cores,
             session->offer.gpus.count);
    reply(coordinator, peer,
          protocol_head(MESSAGE_WELCOME, "{sisf}", "protocol", PROTOCOL_VERSION, "lease_seconds",
                        coordinator->config.lease_seconds),
          NULL);
    JSON_FOR_EACH (job, json_object_get(head, "jobs"))
        if (job_index < MAX_SESSION_JOBS &&
            !leases_reclaim(&coordinator->schedule, json_integer_value(job), session, name))
            tell_to_drop(coordinator, session, json_integer_value(job));
}

static Lease *own_lease(Coordinator *coordinator, const Session *session, const json_t *head)
{
    Lease *lease = leases_find(&coordinator->schedule, json_get_int(head, "job"));

    return lease && lease->session == session ? lease : NULL;
}

/* An agent gets only the files of a run that it holds a job of. */
static void send_chunk(Coordinator *coordinator, const Session *session, const json_t *head)
{
    const Lease *lease = own_lease(coordinator, session, head);
    const char *hash = json_get_text(head, "hash");
    int64_t offset = json_get_int(head, "offset");
    uint64_t size = 0;
    Text chunk = {0};
    Error err;

    if (!lease || !hash_is_valid(hash)) {
        tell_to_drop(coordinator, session, json_get_int(head, "job"));
        return;
    }
    json_t *answer = protocol_head(MESSAGE_CHUNK, "{sIsssI}", "job", (json_int_t)lease->job, "hash", hash, "offset",
                                   (json_int_t)offset);
    if (blobs_read_chunk(blobs_path(lease->queue->run->folder, hash).text, (uint64_t)offset, &chunk, &size, &err))
        json_set_int(answer, "size", (int64_t)size);
    else
        json_set_text(answer, "error", "the coordinator has lost one of the run's files; submit it again");
    reply(coordinator, &session->peer, answer, &chunk);
    text_free(&chunk);
}

static bool take_result(Coordinator *coordinator, Session *session, Message *message)
{
    int64_t job = json_get_int(message->head, "job"), position = json_get_int(message->head, "position");
    Intake intake = intake_result(&coordinator->schedule, session->name, message);

    session->results += intake == INTAKE_STORED;
    if (intake == INTAKE_NOT_HOLDER)
        tell_to_drop(coordinator, session, job);
    if (intake != INTAKE_MALFORMED)
        reply(coordinator, &session->peer,
              protocol_head(intake == INTAKE_NEEDS_CODE ? MESSAGE_NEED_CODE : MESSAGE_ACK, "{sIsI}", "job",
                            (json_int_t)job, "position", (json_int_t)position),
              NULL);
    return intake != INTAKE_MALFORMED;
}

static void take_back(Coordinator *coordinator, const Session *session, const json_t *head)
{
    Lease *lease = own_lease(coordinator, session, head);

    if (!lease)
        return;
    if (json_get_bool(head, "lost_gpu") && !lease->queue->set_back_at)
        lease->queue->set_back_at = coordinator->now;
    leases_release(&coordinator->schedule, lease);
}

/* False if the message makes no sense. */
static bool serve(Coordinator *coordinator, Session *session, Message *message)
{
    const json_t *head = message->head;

    session->heard_at = coordinator->now;
    switch (protocol_kind(head)) {
    case MESSAGE_RESULT:
        return take_result(coordinator, session, message);
    case MESSAGE_PULL:
        session->wanted = MIN(json_get_int(head, "variants"), MAX_PULL);
        return session->wanted > 0;
    case MESSAGE_BEAT:
        reply(coordinator, &session->peer, protocol_head(MESSAGE_BEAT, "{}"), NULL);
        return true;
    case MESSAGE_FETCH:
        send_chunk(coordinator, session, head);
        return true;
    case MESSAGE_OFFER:
        return take_offer(coordinator, session, head);
    case MESSAGE_RELEASE:
        take_back(coordinator, session, head);
        return true;
    case MESSAGE_BYE:
        end_session(coordinator, session, "has left");
        return true;
    default:
        return false;
    }
}

void sessions_receive_malformed(Coordinator *coordinator, const Peer *peer)
{
    Session *session = find_session(coordinator, peer);

    if (!session)
        return;
    refuse(coordinator, peer, "it sent a malformed message");
    end_session(coordinator, session, "sent a malformed message");
}

void sessions_receive(Coordinator *coordinator, const Peer *peer, Message *message)
{
    const char *name = keyring_agent(coordinator->keyring, &peer->key);
    Session *session = find_session(coordinator, peer);
    MessageKind kind = protocol_kind(message->head);

    if (!name && (kind == MESSAGE_HELLO || kind == MESSAGE_BEAT))
        refuse(coordinator, peer, "its key was revoked");
    else if (name && kind == MESSAGE_HELLO)
        greet(coordinator, peer, name, message->head);
    else if (name && !session && kind < MESSAGE_BYE)
        reply(coordinator, peer, protocol_head(MESSAGE_RESET, "{}"), NULL);
    else if (name && session && !serve(coordinator, session, message))
        sessions_receive_malformed(coordinator, peer);
}

void sessions_expire(Coordinator *coordinator)
{
    Schedule *schedule = &coordinator->schedule;

    for (size_t i = coordinator->sessions.count; i-- > 0;) {
        Session *session = coordinator->sessions.items[i];
        if (!keyring_agent(coordinator->keyring, &session->peer.key)) {
            refuse(coordinator, &session->peer, "its key was revoked");
            end_session(coordinator, session, "was revoked");
        } else if (session->unreachable || coordinator->now - session->heard_at > coordinator->config.lease_seconds) {
            end_session(coordinator, session, "is lost");
        }
    }
    for (size_t i = schedule->leases.count; i-- > 0;) {
        Lease *lease = &schedule->leases.items[i];
        if (lease->queue->run->stop_message && lease->session)
            tell_to_drop(coordinator, lease->session, lease->job);
        if (lease->queue->run->stop_message || (!lease->session && coordinator->now > lease->expires_at))
            leases_release(schedule, lease);
    }
}

/* Gives false when the pull is closed, or there is nothing for it. */
static bool grant_one(Coordinator *coordinator, Session *session, bool must_close)
{
    Schedule *schedule = &coordinator->schedule;
    Queue *queue = session->wanted > 0 && !session->unreachable ? leases_choose(schedule, &session->offer) : NULL;
    Message job = {0};

    if (queue)
        schedule_settle_model(schedule, queue, &session->offer);
    if (!queue || !leases_grant(schedule, queue, session, session->name, &job))
        return false;
    session->wanted -= must_close ? session->wanted : (int64_t)json_array_size(json_object_get(job.head, "positions"));
    json_set_bool(job.head, "last", session->wanted <= 0);
    reply(coordinator, &session->peer, job.head, &job.body);
    text_free(&job.body);
    return session->wanted > 0;
}

/* A job for each in turn, so that a small run spreads over the idle agents. */
void sessions_dispatch(Coordinator *coordinator)
{
    bool granted = true;

    for (int round = 1; granted; round++) {
        granted = false;
        VEC_FOR_EACH (session, coordinator->sessions)
            granted |= grant_one(coordinator, *session, round >= MAX_PULL_JOBS);
    }
}

void sessions_flush(Coordinator *coordinator, bool send)
{
    VEC_FOR_EACH (waiting, coordinator->replies) {
        Session *session = send && !wire_send(coordinator->wire, &waiting->peer, &waiting->encoded)
                               ? find_session(coordinator, &waiting->peer)
                               : NULL;
        if (session)
            session->unreachable = true;
        text_free(&waiting->encoded);
    }
    coordinator->replies.count = coordinator->reply_bytes = 0;
}

void sessions_clear(Coordinator *coordinator)
{
    sessions_flush(coordinator, false);
    VEC_FOR_EACH (session, coordinator->sessions)
        free_session(*session);
    VEC_FREE(coordinator->sessions);
    VEC_FREE(coordinator->replies);
}
