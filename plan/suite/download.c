#include "plan/suite/download.h"

#include "common/base/file.h"
#include "common/base/path.h"
#include "common/data/variant.h"
#include "common/net/blobs.h"
#include "common/net/http.h"
#include "common/net/url.h"

#include <ctype.h>
#include <string.h>

static bool fetch(Arena *arena, const Yaml *url, const char *hash, Text *contents, Error *err)
{
    Http *http = http_new();
    const char *shown = url_without_password(arena, url->text);
    long status = 0;
    bool answered = http_request(http, &(HttpRequest){.method = "GET", .url = url->text, .limit = MAX_SOURCE_BYTES},
                                 &status, contents, err);

    http_free(http);
    if (!answered)
        error_format(err, err->kind, url->file, url->line, "cannot fetch %s: %s", shown, err->text);
    else if (status != 200)
        error_format(err, status < 500 ? ERROR_INPUT : ERROR_SYSTEM, url->file, url->line,
                     "cannot fetch %s: the server answered with status %ld", shown, status);
    if (!answered || status != 200)
        return false;
    Hash actual = hash_bytes(text_string(contents), contents->length);
    return strcmp(actual.hex, hash) == 0 ||
           yaml_error(err, url, "%s has the sha256 %s, not the one given; if the change is expected, update sha256",
                      shown, actual.hex);
}

bool download_source(Arena *arena, const Yaml *source, const char *folder, const char **name, const char **disk_path,
                     Error *err)
{
    const Yaml *url = yaml_get(source, "url");
    char *hash = arena_strdup(arena, yaml_get(source, "sha256")->text);
    Text contents = {0};

    for (char *c = hash; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    *name = path_name(arena_copy(arena, url->text, strcspn(url->text, "?#")));
    if (!text_ends_with(*name, ".cu") && !text_ends_with(*name, ".ptx"))
        *name = arena_printf(arena, "%s.cu", *name);
    *disk_path = arena_strdup(arena, blobs_path(folder, hash).text);
    bool ok = blobs_has(folder, hash) ||
              (fetch(arena, url, hash, &contents, err) && folder_make(folder, err) &&
               blobs_add_chunk(folder, hash_random().hex, hash, 0, contents.length, &contents, err));
    text_free(&contents);
    return ok;
}
