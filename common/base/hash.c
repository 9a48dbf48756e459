#include "common/base/hash.h"

#include "common/base/file.h"
#include "common/base/memory.h"

#include <gnutls/crypto.h>
#include <sodium.h>
#include <string.h>
#include <unistd.h>

static Hash in_hex(const unsigned char bytes[HASH_DIGITS / 2])
{
    Hash hash;

    sodium_bin2hex(hash.hex, sizeof hash.hex, bytes, HASH_DIGITS / 2);
    return hash;
}

Hash hash_bytes(const void *bytes, size_t size)
{
    unsigned char digest[HASH_DIGITS / 2];

    if (gnutls_hash_fast(GNUTLS_DIG_SHA256, bytes, size, digest) < 0)
        abort();
    return in_hex(digest);
}

Hash hash_string(const char *string)
{
    return hash_bytes(string, strlen(string));
}

bool hash_file(const char *path, Hash *hash, Error *err)
{
    unsigned char chunk[65536];
    gnutls_hash_hd_t state;
    uint64_t size = 0;
    int fd = file_open(path, &size, err);
    bool ok = true;

    if (fd < 0)
        return false;
    if (gnutls_hash_init(&state, GNUTLS_DIG_SHA256) < 0)
        abort();
    for (uint64_t offset = 0; ok && offset < size; offset += sizeof chunk) {
        size_t length = MIN(sizeof chunk, size - offset);
        ok = file_read_at(fd, chunk, length, offset);
        gnutls_hash(state, chunk, length);
    }
    close(fd);
    gnutls_hash_deinit(state, chunk);
    *hash = in_hex(chunk);
    return ok || error_system(err, "cannot read all of %s", path);
}

bool hash_is_valid(const char *text)
{
    return text && strspn(text, "0123456789abcdef") == HASH_DIGITS && text[HASH_DIGITS] == '\0';
}

Hash hash_random(void)
{
    unsigned char bytes[HASH_DIGITS / 2];

    if (sodium_init() < 0)
        abort();
    randombytes_buf(bytes, sizeof bytes);
    return in_hex(bytes);
}

bool hash_same_secret(const char *a, const char *b)
{
    Hash first = hash_string(a), second = hash_string(b);

    return sodium_memcmp(first.hex, second.hex, HASH_DIGITS) == 0;
}
