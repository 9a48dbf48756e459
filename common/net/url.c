#include "common/net/url.h"

#include "common/base/text.h"
#include "common/base/words.h"

#include <arpa/inet.h>
#include <string.h>

const char *url_host(Arena *arena, const char *authority)
{
    bool bracketed = *authority == '[';
    size_t length = strcspn(authority + bracketed, bracketed ? "]" : ":");

    return arena_copy(arena, authority + bracketed, length - (length && authority[bracketed + length - 1] == '.'));
}

bool url_is_loopback(const char *host)
{
    const char *dot = strrchr(host, '.');
    struct in_addr four;
    struct in6_addr six;

    if (inet_pton(AF_INET, host, &four) == 1)
        return ntohl(four.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, host, &six) == 1)
        return IN6_IS_ADDR_LOOPBACK(&six) || (IN6_IS_ADDR_V4MAPPED(&six) && six.s6_addr[12] == IN_LOOPBACKNET);
    return strcasecmp(dot ? dot + 1 : host, "localhost") == 0;
}

/* By text and not by a parser, since a mistyped URL is the one that a message quotes. A password may hold an
 * unescaped '/' or '@', so all up to the last '@' goes, unless what comes before the path is plainly just a host. */
const char *url_without_password(Arena *arena, const char *url)
{
    const char *scheme_end = strstr(url, "://"), *start = scheme_end ? scheme_end + strlen("://") : url;
    const char *at = strrchr(start, '@');

    if (!at || start[strcspn(start, ":@/")] == '/')
        return url;
    return arena_printf(arena, "%.*s%s", (int)(start - url), url, at + 1);
}

/* getopt takes any start of --farm, whose URL may lack its scheme. */
static const char *word_without_password(Arena *arena, const char *word, const char *previous)
{
    const char *equals = text_starts_with(word, "--fa") ? strchr(word, '=') : NULL;

    if (equals)
        return arena_printf(arena, "%.*s=%s", (int)(equals - word), word, url_without_password(arena, equals + 1));
    if (strstr(word, "://") || (text_starts_with(previous, "--fa") && !strchr(previous, '=')))
        return url_without_password(arena, word);
    return word;
}

const char *url_command_without_passwords(Arena *arena, const char *command)
{
    Strings words = words_unjoin(arena, command);
    const char *previous = "";
    bool had_password = false;

    VEC_FOR_EACH (word, words) {
        const char *bare = word_without_password(arena, *word, previous);
        had_password |= !text_equal(bare, *word);
        previous = *word = bare;
    }
    return had_password ? words_join(arena, words) : command;
}
