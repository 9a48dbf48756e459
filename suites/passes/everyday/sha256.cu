// SHA-256 of one message per thread, with the usual init, update and final over a context.
struct Sha256 {
    unsigned char data[64];
    unsigned length;
    unsigned long long bits;
    unsigned state[8];
};

const __constant__ unsigned round_keys[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

__device__ unsigned rotr(unsigned x, int n)
{
    return x >> n | x << (32 - n);
}

__device__ void compress(Sha256 *ctx)
{
    unsigned w[64], v[8];

    for (int i = 0; i < 16; i++)
        w[i] = ctx->data[4 * i] << 24 | ctx->data[4 * i + 1] << 16 | ctx->data[4 * i + 2] << 8 | ctx->data[4 * i + 3];
#pragma unroll
    for (int i = 16; i < 64; i++)
        w[i] = w[i - 16] + (rotr(w[i - 15], 7) ^ rotr(w[i - 15], 18) ^ w[i - 15] >> 3) + w[i - 7] +
               (rotr(w[i - 2], 17) ^ rotr(w[i - 2], 19) ^ w[i - 2] >> 10);
    for (int i = 0; i < 8; i++)
        v[i] = ctx->state[i];
#pragma unroll
    for (int i = 0; i < 64; i++) {
        unsigned t1 = v[7] + (rotr(v[4], 6) ^ rotr(v[4], 11) ^ rotr(v[4], 25)) + ((v[4] & v[5]) ^ (~v[4] & v[6])) +
                      round_keys[i] + w[i];
        unsigned t2 = (rotr(v[0], 2) ^ rotr(v[0], 13) ^ rotr(v[0], 22)) + ((v[0] & v[1]) ^ (v[0] & v[2]) ^ (v[1] & v[2]));
        v[7] = v[6], v[6] = v[5], v[5] = v[4], v[4] = v[3] + t1;
        v[3] = v[2], v[2] = v[1], v[1] = v[0], v[0] = t1 + t2;
    }
    for (int i = 0; i < 8; i++)
        ctx->state[i] += v[i];
}

__device__ void update(Sha256 *ctx, const unsigned char *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ctx->data[ctx->length++] = bytes[i];
        if (ctx->length == 64) {
            compress(ctx);
            ctx->bits += 512;
            ctx->length = 0;
        }
    }
}

__device__ void finish(Sha256 *ctx, unsigned char *digest)
{
    unsigned i = ctx->length;

    ctx->bits += 8 * i;
    ctx->data[i++] = 0x80;
    if (i > 56) {
        while (i < 64)
            ctx->data[i++] = 0;
        compress(ctx);
        i = 0;
    }
    while (i < 56)
        ctx->data[i++] = 0;
    for (int k = 0; k < 8; k++)
        ctx->data[63 - k] = ctx->bits >> 8 * k;
    compress(ctx);
    for (int k = 0; k < 32; k++)
        digest[k] = ctx->state[k / 4] >> (24 - 8 * (k % 4));
}

extern "C" __global__ void sha256(unsigned char *digests, const unsigned char *messages, unsigned length, unsigned n)
{
    unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id >= n)
        return;

    Sha256 ctx;
    ctx.length = 0;
    ctx.bits = 0;
    ctx.state[0] = 0x6a09e667, ctx.state[1] = 0xbb67ae85, ctx.state[2] = 0x3c6ef372, ctx.state[3] = 0xa54ff53a;
    ctx.state[4] = 0x510e527f, ctx.state[5] = 0x9b05688c, ctx.state[6] = 0x1f83d9ab, ctx.state[7] = 0x5be0cd19;
    update(&ctx, messages + id * length, length);
    finish(&ctx, digests + id * 32);
}
