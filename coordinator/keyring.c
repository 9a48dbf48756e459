#include "coordinator/keyring.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/path.h"
#include "common/base/suggest.h"
#include "coordinator/config.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { MAX_NAME_BYTES = 64, MAX_LINE_BYTES = 4096, SHORTEST_TOKEN = 16 };

/* A folder's time is coarse, so a change this soon after the last may not move it. */
enum { UNSETTLED_SECONDS = 2 };
#define UNSETTLED_REFRESH_SECONDS 0.2

struct Keyring {
    Arena *arena;
    const char *dir, *agents_dir, *token;
    Key secret_key;
    json_t *names; /* by public key */
    struct timespec listed_change;
    double listed_at;
};

static const char *read_line(Arena *arena, const char *path, Error *err)
{
    Text contents = {0};
    bool ok = file_read(path, MAX_LINE_BYTES, &contents, err);
    char *line = text_finish(&contents, arena);

    line += text_mark_length(line);
    line += strspn(line, " \t\r\n");
    line[strcspn(line, " \t\r\n")] = '\0';
    return ok ? line : NULL;
}

const char *keyring_read_token(Arena *arena, const char *path, Error *err)
{
    const char *token = read_line(arena, path, err);

    if (!token || strlen(token) >= SHORTEST_TOKEN)
        return token;
    error_input(err, "the token in %s has fewer than %d characters", path, SHORTEST_TOKEN);
    return NULL;
}

static bool write_line(Arena *arena, const char *path, const char *line, Error *err)
{
    return file_write(path, arena_printf(arena, "%s\n", line), strlen(line) + 1, FILE_SECRET, err);
}

static const char *secret(Keyring *keyring, const char *name, Error *err)
{
    const char *path = path_join(keyring->arena, keyring->dir, name);

    if (!file_exists(path) && !write_line(keyring->arena, path, hash_random().hex, err))
        return NULL;
    chmod(path, 0600);
    return read_line(keyring->arena, path, err);
}

/* Under a lock, since `invite` and a first start may come at once. */
static bool load_secrets(Keyring *keyring, Error *err)
{
    int lock = open(keyring->agents_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (lock >= 0)
        flock(lock, LOCK_EX);
    const char *key = secret(keyring, "coordinator.key", err);
    keyring->token = key ? secret(keyring, "token", err) : NULL;
    if (lock >= 0)
        close(lock);
    if (!keyring->token)
        return false;
    if (strlen(keyring->token) < SHORTEST_TOKEN)
        return error_input(err, "%s/token has fewer than %d characters; delete it to get a new one", keyring->dir,
                           SHORTEST_TOKEN);
    return wire_parse_key(key, &keyring->secret_key) ||
           error_input(err, "%s/coordinator.key is damaged; restore it, or delete it and invite every agent anew",
                       keyring->dir);
}

Keyring *keyring_open(const char *dir, Error *err)
{
    Arena *arena = arena_new();
    Keyring *keyring = ARENA_NEW(arena, Keyring);

    *keyring =
        (Keyring){.arena = arena, .dir = arena_strdup(arena, dir), .agents_dir = path_join(arena, dir, "agents")};
    if (folder_make_private(dir, err) && folder_make_private(keyring->agents_dir, err) && load_secrets(keyring, err)) {
        keyring_refresh(keyring);
        return keyring;
    }
    keyring_free(keyring);
    return NULL;
}

void keyring_free(Keyring *keyring)
{
    if (!keyring)
        return;
    json_decref(keyring->names);
    arena_free(keyring->arena);
}

Key keyring_secret_key(const Keyring *keyring)
{
    return keyring->secret_key;
}

const char *keyring_token(const Keyring *keyring)
{
    return keyring->token;
}

static bool is_name(const char *name)
{
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.");

    return length && length <= MAX_NAME_BYTES && !name[length] && *name != '.' && !text_ends_with(name, ".new");
}

static void list_agents(Keyring *keyring)
{
    Arena *scratch = arena_new();
    Strings paths = path_glob(scratch, keyring->agents_dir, "*");
    Error unused;

    json_decref(keyring->names);
    keyring->names = json_object();
    VEC_FOR_EACH (path, paths) {
        const char *key = is_name(path_name(*path)) ? read_line(scratch, *path, &unused) : NULL;
        if (hash_is_valid(key))
            json_set_text(keyring->names, key, path_name(*path));
    }
    arena_free(scratch);
}

bool keyring_refresh(Keyring *keyring)
{
    struct stat info = {0};
    double now = clock_seconds();

    stat(keyring->agents_dir, &info);
    bool changed =
        info.st_ctim.tv_sec != keyring->listed_change.tv_sec || info.st_ctim.tv_nsec != keyring->listed_change.tv_nsec;
    bool unsettled =
        time(NULL) - info.st_ctime <= UNSETTLED_SECONDS && now - keyring->listed_at > UNSETTLED_REFRESH_SECONDS;
    if (!changed && !unsettled)
        return false;
    keyring->listed_change = info.st_ctim;
    keyring->listed_at = now;
    list_agents(keyring);
    return true;
}

const char *keyring_agent(const Keyring *keyring, const Key *key)
{
    return json_get_text(keyring->names, key->hex);
}

static Strings all_names(Arena *arena, const Keyring *keyring)
{
    Strings names = {0};
    const char *key;
    json_t *name;

    json_object_foreach (keyring->names, key, name)
        VEC_PUSH(arena, names, json_string_value(name));
    return names;
}

bool keyring_has_name(const Keyring *keyring, const char *name)
{
    Strings names = all_names(NULL, keyring);
    bool found = strings_have(names, name);

    VEC_FREE(names);
    return found;
}

const char *keyring_address(const Keyring *keyring)
{
    Error unused;
    const char *saved = read_line(keyring->arena, path_join(keyring->arena, keyring->dir, "address"), &unused);

    return saved ? saved : coordinator_config_defaults().listen;
}

bool keyring_save_address(const Keyring *keyring, const char *endpoint, Error *err)
{
    const char *path = path_join(keyring->arena, keyring->dir, "address");

    /* On a full disk it must still start, to say so and to serve what it has. */
    return text_equal(read_line(keyring->arena, path, err), endpoint) ||
           write_line(keyring->arena, path, endpoint, err);
}

bool keyring_invite(Keyring *keyring, const char *name, const char *endpoint, Text *join_file, Error *err)
{
    KeyPair keys = wire_new_keys();

    if (!is_name(name))
        return error_input(err, "'%s' cannot be an agent's name: use up to %d letters, digits, '-', '_' and '.'", name,
                           MAX_NAME_BYTES);
    if (keyring_has_name(keyring, name))
        return error_input(err, "'%s' is invited already; `kfarm revoke %s` first, which ends its old key", name, name);
    join_write(&(Join){.name = name,
                       .coordinator = endpoint ? endpoint : keyring_address(keyring),
                       .coordinator_key = wire_keys_of(keyring->secret_key).public_key,
                       .secret_key = keys.secret_key},
               join_file);
    bool ok =
        write_line(keyring->arena, path_join(keyring->arena, keyring->agents_dir, name), keys.public_key.hex, err);
    list_agents(keyring);
    return ok;
}

bool keyring_revoke(Keyring *keyring, const char *name, Error *err)
{
    if (!keyring_has_name(keyring, name))
        return error_input(err, "no agent named '%s' is invited in %s%s", name, keyring->dir,
                           suggest(name, all_names(keyring->arena, keyring)).text);
    if (unlink(path_join(keyring->arena, keyring->agents_dir, name)) != 0)
        return error_system(err, "cannot revoke '%s': %s", name, strerror(errno));
    list_agents(keyring);
    return true;
}
