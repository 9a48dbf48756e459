/* SHA-256, from GnuTLS, which uses the processor's instructions for it; and randomness, from libsodium. */
#ifndef COMMON_BASE_HASH_H
#define COMMON_BASE_HASH_H

#include "common/base/error.h"

#include <stddef.h>
#include <stdint.h>

enum { HASH_DIGITS = 64 };

/* In lower-case hex, as sha256sum prints it. */
typedef struct {
    char hex[HASH_DIGITS + 1];
} Hash;

Hash hash_bytes(const void *bytes, size_t size);
Hash hash_string(const char *string);
bool hash_file(const char *path, Hash *hash, Error *err);

/* Whether `text` has the form of a hash, and so is safe as a file name. */
bool hash_is_valid(const char *text);

/* 256 unpredictable bits, for tokens and unique names. */
Hash hash_random(void);

/* Compares in a time that does not tell where the two differ. */
bool hash_same_secret(const char *a, const char *b);

/* A fast mix for seeded sequences and checksums: a bijection, and no protection against an adversary. */
static inline uint64_t hash_mix(uint64_t x)
{
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9u;
    x = (x ^ x >> 27) * 0x94d049bb133111ebu;
    return x ^ x >> 31;
}

#define HASH_STEP 0x9e3779b97f4a7c15u

#endif
