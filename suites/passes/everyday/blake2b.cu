// BLAKE2b of one message per thread. The message schedule is a table, and the context holds the pending block.
typedef unsigned long long u64;

struct Blake2b {
    u64 chain[8];
    u64 counted;
    unsigned char block[128];
    unsigned filled;
};

const __constant__ u64 initial[8] = {0x6a09e667f3bcc908, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b, 0xa54ff53a5f1d36f1,
                                     0x510e527fade682d1, 0x9b05688c2b3e6c1f, 0x1f83d9abfb41bd6b, 0x5be0cd19137e2179};

const __constant__ unsigned char schedule[12][16] = {
    {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}, {14, 10, 4, 8, 9, 15, 13, 6, 1, 12, 0, 2, 11, 7, 5, 3},
    {11, 8, 12, 0, 5, 2, 15, 13, 10, 14, 3, 6, 7, 1, 9, 4}, {7, 9, 3, 1, 13, 12, 11, 14, 2, 6, 5, 10, 4, 0, 15, 8},
    {9, 0, 5, 7, 2, 4, 10, 15, 14, 1, 11, 12, 6, 8, 3, 13}, {2, 12, 6, 10, 0, 11, 8, 3, 4, 13, 7, 5, 15, 14, 1, 9},
    {12, 5, 1, 15, 14, 13, 4, 10, 0, 7, 6, 3, 9, 2, 8, 11}, {13, 11, 7, 14, 12, 1, 3, 9, 5, 0, 15, 4, 8, 6, 2, 10},
    {6, 15, 14, 9, 11, 3, 0, 8, 12, 2, 13, 7, 1, 4, 10, 5}, {10, 2, 8, 4, 7, 6, 1, 5, 15, 11, 9, 14, 3, 12, 13, 0},
    {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}, {14, 10, 4, 8, 9, 15, 13, 6, 1, 12, 0, 2, 11, 7, 5, 3}};

__device__ u64 rotr(u64 x, int n)
{
    return x >> n | x << (64 - n);
}

__device__ void mix(u64 *v, int a, int b, int c, int d, u64 x, u64 y)
{
    v[a] += v[b] + x, v[d] = rotr(v[d] ^ v[a], 32);
    v[c] += v[d], v[b] = rotr(v[b] ^ v[c], 24);
    v[a] += v[b] + y, v[d] = rotr(v[d] ^ v[a], 16);
    v[c] += v[d], v[b] = rotr(v[b] ^ v[c], 63);
}

__device__ void compress(Blake2b *ctx, bool last)
{
    u64 m[16], v[16];

    memcpy(m, ctx->block, sizeof(m));
    for (int i = 0; i < 8; i++)
        v[i] = ctx->chain[i], v[i + 8] = initial[i];
    v[12] ^= ctx->counted;
    if (last)
        v[14] = ~v[14];
    for (int round = 0; round < 12; round++) {
        const unsigned char *s = schedule[round];
        mix(v, 0, 4, 8, 12, m[s[0]], m[s[1]]);
        mix(v, 1, 5, 9, 13, m[s[2]], m[s[3]]);
        mix(v, 2, 6, 10, 14, m[s[4]], m[s[5]]);
        mix(v, 3, 7, 11, 15, m[s[6]], m[s[7]]);
        mix(v, 0, 5, 10, 15, m[s[8]], m[s[9]]);
        mix(v, 1, 6, 11, 12, m[s[10]], m[s[11]]);
        mix(v, 2, 7, 8, 13, m[s[12]], m[s[13]]);
        mix(v, 3, 4, 9, 14, m[s[14]], m[s[15]]);
    }
    for (int i = 0; i < 8; i++)
        ctx->chain[i] ^= v[i] ^ v[i + 8];
}

extern "C" __global__ void blake2b(unsigned char *digests, const unsigned char *messages, unsigned length,
                                   unsigned digest_bytes, unsigned n)
{
    unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id >= n)
        return;

    Blake2b ctx;
    for (int i = 0; i < 8; i++)
        ctx.chain[i] = initial[i];
    ctx.chain[0] ^= 0x01010000 ^ digest_bytes;
    ctx.counted = 0;
    ctx.filled = 0;

    const unsigned char *message = messages + id * length;
    for (unsigned i = 0; i < length; i++) {
        if (ctx.filled == 128) {
            ctx.counted += 128;
            compress(&ctx, false);
            ctx.filled = 0;
        }
        ctx.block[ctx.filled++] = message[i];
    }
    ctx.counted += ctx.filled;
    while (ctx.filled < 128)
        ctx.block[ctx.filled++] = 0;
    compress(&ctx, true);
    for (unsigned i = 0; i < digest_bytes; i++)
        digests[id * digest_bytes + i] = ctx.chain[i / 8] >> 8 * (i % 8);
}
