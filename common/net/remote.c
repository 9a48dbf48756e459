#include "common/net/remote.h"

#include "common/base/text.h"

#include <string.h>

#define DIGITS "0123456789"
#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS ".-"
#define PATH_CHARACTERS HOST_CHARACTERS "_~/%+"

typedef struct {
    const char *scheme, *host, *port; /* of the web server; the port has its colon, or is empty */
    char *path;
} Site;

static bool consists_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

/* SCHEME://[USER@]HOST[:PORT]/PATH, or as for scp [USER@]HOST:PATH. */
static bool split(Arena *arena, const char *remote, Site *site)
{
    const char *separator = strstr(remote, "://"), *user_end = strrchr(remote, '@');
    bool is_web = text_starts_with(remote, "https://") || text_starts_with(remote, "http://");
    size_t length = strcspn(remote, "?#");

    if (user_end && user_end > remote + length)
        return false;
    const char *start = user_end ? user_end + 1 : separator ? separator + strlen("://") : remote;
    site->path = arena_copy(arena, start, start < remote + length ? (size_t)(remote + length - start) : 0);
    char *authority = strsep(&site->path, separator ? "/" : ":");
    site->host = strsep(&authority, ":");
    site->port = authority && is_web ? arena_printf(arena, ":%s", authority) : "";
    site->scheme = text_starts_with(remote, "http://") ? "http" : "https";
    /* Without a dot, the host of an ssh address is a name in the user's own ssh config. */
    return site->path && consists_of(site->host, HOST_CHARACTERS) && (is_web || strchr(site->host, '.')) &&
           (!authority || consists_of(authority, DIGITS)) && consists_of(site->path, PATH_CHARACTERS);
}

static void trim_path(Site *site)
{
    site->path += strspn(site->path, "/");
    while (text_ends_with(site->path, "/"))
        site->path[strlen(site->path) - 1] = '\0';
    if (text_ends_with(site->path, ".git"))
        site->path[strlen(site->path) - strlen(".git")] = '\0';
}

/* Azure's ssh path is v3/ORGANISATION/PROJECT/REPOSITORY. */
static void follow_ssh_host(Arena *arena, Site *site)
{
    char *name = strrchr(site->path, '/');

    if (text_equal(site->host, "ssh.dev.azure.com") && text_starts_with(site->path, "v3/") && name) {
        *name++ = '\0';
        site->path = arena_printf(arena, "%s/_git/%s", strchrnul(site->path, '/') + (site->path[2] == '/'), name);
    }
    if (text_starts_with(site->host, "ssh.") || text_starts_with(site->host, "altssh."))
        site->host = strchr(site->host, '.') + 1;
}

/* Gitea, Forgejo, SourceHut and Azure spell it as GitHub does, and GitLab on any host forwards that spelling. */
static const char *commit_folder(const char *host)
{
    return text_equal(host, "bitbucket.org")           ? "commits"
           : text_equal(host, "gitlab.com")            ? "-/commit"
           : text_ends_with(host, ".googlesource.com") ? "+"
                                                       : "commit";
}

const char *remote_commit_url(Arena *arena, const char *remote, const char *commit)
{
    Site site;

    if (!split(arena, remote, &site) || !consists_of(commit, DIGITS "abcdef"))
        return NULL;
    trim_path(&site);
    follow_ssh_host(arena, &site);
    return *site.path ? arena_printf(arena, "%s://%s%s/%s/%s/%s", site.scheme, site.host, site.port, site.path,
                                     commit_folder(site.host), commit)
                      : NULL;
}
