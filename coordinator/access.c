#include "coordinator/access.h"

#include "common/base/hash.h"
#include "common/net/url.h"
#include "coordinator/api/api.h"
#include "results/dashboard/assets.h"

#include <string.h>

#define BEARER "Bearer"
enum { UNAUTHORIZED = 401, FORBIDDEN = 403, METHOD_NOT_ALLOWED = 405 };

Access access_settle(Arena *arena, const CoordinatorConfig *config, const Listener *listener, const char *token)
{
    /* A proxy that has a name of its own brings readers from other machines. */
    bool is_local = listener->is_loopback && !config->host_names.count;
    Access access = {.token = token, .takes_writes = config->listen != NULL};

    access.results_need_token =
        config->reads_need_token == READS_BY_PLACE ? !is_local : config->reads_need_token == READS_CLOSED;
    access.sources_need_token = access.results_need_token || !config->sources_are_open;
    if (config->token_in_link && is_local)
        access.link = arena_printf(arena, "/%s/", token);
    if (listener->is_loopback) {
        VEC_PUSH(arena, access.host_names, listener->name);
        VEC_FOR_EACH (name, config->host_names)
            VEC_PUSH(arena, access.host_names, url_host(arena, *name));
    }
    return access;
}

bool access_only_reads(const char *method)
{
    return strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0;
}

/* A web page can point its own name at 127.0.0.1, and the browser then lets it read what answers there.
 * It cannot change the name that its requests carry. */
static bool is_addressed_here(Arena *arena, const Access *access, const char *header)
{
    if (!header || !access->host_names.count)
        return true;
    const char *host = url_host(arena, header);
    VEC_FOR_EACH (name, access->host_names)
        if (strcasecmp(*name, host) == 0)
            return true;
    return url_is_loopback(host);
}

/* Other schemes are not for kfarm: a reverse proxy passes its own users' passwords on. */
static const char *bearer_token(const char *header)
{
    if (!header || strcspn(header, " ") != strlen(BEARER) || strncasecmp(header, BEARER, strlen(BEARER)) != 0)
        return NULL;
    return header + strlen(BEARER) + strspn(header + strlen(BEARER), " ");
}

/* The dashboard's own files hold no data, and ask for the token. */
static bool needs_token(const Access *access, const char *method, const char *path)
{
    if (!access_only_reads(method))
        return true;
    if (text_starts_with(path, API_PREFIX) && api_gives_sources(path + strlen(API_PREFIX)))
        return access->sources_need_token;
    return access->results_need_token && strcmp(path, "/healthz") != 0 && strcmp(path, "/") != 0 &&
           !(*path == '/' && asset_find(path + 1));
}

static Admission refuse(int status, const char *why)
{
    return (Admission){.status = status, .refusal = why};
}

static Admission admit(Arena *arena, const Access *access, const Visit *visit)
{
    const char *token = bearer_token(visit->authorization);
    size_t link_length = access->link ? strlen(access->link) : 0;
    bool by_link = link_length && strlen(visit->path) >= link_length &&
                   hash_same_secret(access->link, arena_copy(arena, visit->path, link_length));
    bool has_token = by_link || (token && hash_same_secret(access->token, token));

    if (!is_addressed_here(arena, access, visit->host))
        return refuse(FORBIDDEN, "this server answers to localhost only; behind a proxy, have it send that as Host, "
                                 "or list the proxy's name under host_names in the coordinator's config");
    if (!access_only_reads(visit->method) && !access->takes_writes)
        return refuse(METHOD_NOT_ALLOWED, "this is `kfarm serve`, which only reads; runs go to `kfarm coordinator`");
    /* A wrong token gets nothing, not even what needs none, so that its owner learns of it at once. */
    if (!has_token && (token || needs_token(access, visit->method, visit->path)))
        return refuse(UNAUTHORIZED, access->takes_writes
                                        ? "the token is missing or wrong; set KFARM_TOKEN to what the file 'token' "
                                          "in the coordinator's folder holds"
                                        : "the token is missing or wrong; set KFARM_TOKEN to the one that "
                                          "`kfarm serve` printed, or that its --token-file holds");
    return (Admission){.path = by_link ? visit->path + link_length - 1 : visit->path,
                       .has_token = has_token,
                       .may_see_sources = has_token || !access->sources_need_token};
}

Admission access_admit(const Access *access, const Visit *visit)
{
    Arena *scratch = arena_new();
    Admission admission = admit(scratch, access, visit);

    arena_free(scratch);
    return admission;
}

/* `at` is inside a JSON string. Gives its closing quote or, with `in_line`, a line break before that. */
static const char *string_end(const char *at, bool in_line)
{
    while (*(at += strcspn(at, "\"\\")) == '\\' && !(in_line && at[1] == 'n'))
        at += 2;
    return at;
}

/* `key` is at its opening quote. A compiler's words get into many fields, so this lists those that never have any. */
static bool is_typed_by_user(const char *key)
{
    static const char *const keys[] = {"\"label\":", "\"command\":", "\"note\":", "\"accepted\":"};

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (text_starts_with(key, keys[i]))
            return true;
    return false;
}

/* As text, because long lists come from the database as text. */
void access_withhold_quotes(Text *json)
{
    const char *copied = text_string(json);
    bool may_quote = true;
    Text kept = {0};

    for (const char *start = strchr(copied, '"'), *end; start; start = strchr(end + 1, '"')) {
        const char *line_end = string_end(start + 1, true);
        end = string_end(line_end, false);
        if (may_quote && end[1] != ':' && line_end != end) {
            text_add_bytes(&kept, copied, (size_t)(line_end - copied));
            text_add(&kept, "\\n(The rest may quote the source, and needs the token.)");
            copied = end;
        }
        may_quote = !is_typed_by_user(start);
    }
    if (!kept.length)
        return;
    text_add(&kept, copied);
    text_free(json);
    *json = kept;
}
