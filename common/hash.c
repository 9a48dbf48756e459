#include "common/hash.h"

#include "common/file.h"
#include "common/memory.h"

#include <sodium.h>
#include <string.h>
#include <unistd.h>

static Hash in_hex(const unsigned char bytes[crypto_hash_sha256_BYTES])
{
    Hash hash;

    sodium_bin2hex(hash.hex, sizeof hash.hex, bytes, crypto_hash_sha256_BYTES);
    return hash;
}

Hash hash_bytes(const void *bytes, size_t size)
{
    unsigned char digest[crypto_hash_sha256_BYTES];

    crypto_hash_sha256(digest, bytes, size);
    return in_hex(digest);
}

Hash hash_string(const char *string)
{
    return hash_bytes(string, strlen(string));
}

bool hash_file(const char *path, Hash *hash, Error *err)
{
    unsigned char chunk[65536];
    crypto_hash_sha256_state state;
    uint64_t size = 0;
    int fd = file_open(path, &size, err);
    bool ok = true;

    if (fd < 0)
        return false;
    crypto_hash_sha256_init(&state);
    for (uint64_t offset = 0; ok && offset < size; offset += sizeof chunk) {
        size_t length = MIN(sizeof chunk, size - offset);
        ok = file_read_at(fd, chunk, length, offset);
        crypto_hash_sha256_update(&state, chunk, length);
    }
    close(fd);
    crypto_hash_sha256_final(&state, chunk);
    *hash = in_hex(chunk);
    return ok || error_system(err, "cannot read all of %s", path);
}

bool hash_is_valid(const char *text)
{
    return text && strspn(text, "0123456789abcdef") == HASH_DIGITS && text[HASH_DIGITS] == '\0';
}

Hash hash_random(void)
{
    unsigned char bytes[crypto_hash_sha256_BYTES];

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
