// Hashes with the usual context: a state, a queue of bytes and its counters.
struct Digest {
    unsigned char queue[64];
    unsigned queued, state[8];
    unsigned long long bits;
};

__device__ void mix(Digest *d, const unsigned char *block)
{
    unsigned words[16];
    for (int i = 0; i < 16; i++)
        words[i] = block[4 * i] << 24 | block[4 * i + 1] << 16 | block[4 * i + 2] << 8 | block[4 * i + 3];
#pragma unroll
    for (int round = 0; round < 64; round++) {
        unsigned x = d->state[(round + 7) % 8] + words[round % 16] + round;
        d->state[round % 8] ^= __funnelshift_l(x, x, 7) + d->state[(round + 3) % 8];
    }
}

__device__ void start(Digest *d)
{
    d->queued = d->bits = 0;
    for (int i = 0; i < 8; i++)
        d->state[i] = 0x9E3779B9u * (i + 1);
}

__device__ void feed_bytes(Digest *d, const unsigned char *bytes, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        d->queue[d->queued++] = bytes[i];
        if (d->queued == 64)
            mix(d, d->queue), d->bits += 512, d->queued = 0;
    }
}

__device__ void feed_blocks(Digest *d, const unsigned char *bytes, unsigned count)
{
    while (count) {
        if (!d->queued && count >= 64) {
            mix(d, bytes), d->bits += 512, bytes += 64, count -= 64;
            continue;
        }
        unsigned some = min(count, 64 - d->queued);
        memcpy(d->queue + d->queued, bytes, some);
        d->queued += some, bytes += some, count -= some;
        if (d->queued == 64)
            mix(d, d->queue), d->bits += 512, d->queued = 0;
    }
}

__device__ unsigned finish(Digest *d)
{
    unsigned i = d->queued;
    d->bits += 8 * i;
    d->queue[i++] = 0x80;
    if (i > 56) {
        while (i < 64)
            d->queue[i++] = 0;
        mix(d, d->queue), i = 0;
    }
    while (i < 56)
        d->queue[i++] = 0;
    for (i = 0; i < 8; i++)
        d->queue[63 - i] = d->bits >> 8 * i;
    mix(d, d->queue);
    return d->state[0] ^ d->state[7];
}

extern "C" __global__ void hash_bytes(unsigned *out, const unsigned char *in, unsigned length)
{
    unsigned t = blockIdx.x * blockDim.x + threadIdx.x;
    Digest d;
    start(&d);
    feed_bytes(&d, in + t * length, length);
    out[t] = finish(&d);
}

// A header and a body go in by two calls, for several messages in turn.
extern "C" __global__ void hash_parts(unsigned *out, const unsigned char *in, unsigned length, unsigned n)
{
    for (unsigned t = blockIdx.x * blockDim.x + threadIdx.x; t < n; t += gridDim.x * blockDim.x) {
        Digest d;
        start(&d);
        feed_blocks(&d, in, 20);
        feed_blocks(&d, in + t * length, length);
        out[t] = finish(&d);
    }
}

// The host has absorbed a key, and each thread goes on from there.
__constant__ Digest keyed;

struct Messages {
    const unsigned char *bytes;
    unsigned length;
};

extern "C" __global__ void hash_keyed(unsigned *out, Messages messages)
{
    unsigned t = blockIdx.x * blockDim.x + threadIdx.x;
    Digest d = keyed;
    feed_blocks(&d, messages.bytes + t * messages.length, messages.length);
    out[t] = finish(&d);
}
