// Kernels for keys.yaml. Most give a wrong answer if a pass takes two pointers to be apart, or one value to be fixed.
struct Span {
    int *data;
    int length;
};

struct alignas(16) Mixed {
    char tag;
    struct {
        short low;
        double high;
    } pairs[2];
    float3 point;
};

struct Tag {};

struct Vertex {
    char kind;
    float4 place;
    short steps[3];
};

struct Sampled {
    float scale;
    cudaTextureObject_t texture;
};

__device__ int *remote, tallies[3] = {1, 2, 3};
__device__ cudaTextureObject_t shared_texture;
__constant__ Mixed settings;
__constant__ double2 corner;
namespace tables {
__constant__ int primes[4] = {2, 3, 5, 7};
}

__device__ void write_then_read(int *to, const int *from)
{
    const int before = from[threadIdx.x];

    to[threadIdx.x] = before + 1;
    to[threadIdx.x] = 10 * from[threadIdx.x] + before;
}

__device__ double add_fields(const Mixed &m)
{
    return m.tag + 10 * m.pairs[0].low + 100 * m.pairs[1].high + 1000 * m.point.z;
}

extern "C" {
__global__ void by_arguments(int *to, const int *from) { write_then_read(to, from); }
__global__ void by_field(Span to, const int *from) { write_then_read(to.data, from); }
__global__ void by_variable(const int *from) { write_then_read(remote, from); }
__global__ void by_element(const Span *to, const int *from) { write_then_read(to[1].data, from); }
__global__ void optional(int *out, const int *bias) { *out = bias ? *bias : 7; }
__global__ void from_value(double *out, char, Mixed m) { *out = add_fields(m); }
__global__ void from_buffer(double *out, const Mixed *m) { out[threadIdx.x] = add_fields(m[threadIdx.x]); }
__global__ void from_constant(double *out) { *out = add_fields(settings) + tables::primes[threadIdx.x + 3]; }
__global__ void vectors(float4 *out, Tag, dim3 size, Vertex v, const Vertex *more)
{
    out[threadIdx.x] = make_float4(size.z, v.place.y + v.steps[2] - 9, more[1].place.w, corner.y);
}

__global__ void append(int *number, int digit) { *number = 10 * *number + digit; }
__global__ void divide(int *number, int by) { if (threadIdx.x == 0) *number = (*number + 99) / by; }
__global__ void append_length(Span span) { *span.data = 10 * *span.data + span.length; }
__global__ void count_threads(int *count) { atomicAdd(count, blockDim.x); }
__global__ void tally(int *out) { *out = ++tallies[0] + ++tallies[2]; }
__global__ void reversed(int *out) { out[blockDim.x - 1 - threadIdx.x] = threadIdx.x; }
__global__ void in_order(int *out) { out[threadIdx.x] = threadIdx.x; }

__global__ void staged(int *out, int last)
{
    extern __shared__ volatile int stage[];

    stage[last] = last;
    *out += stage[last];
}

__global__ void add_texel_2d(float *out, cudaTextureObject_t in)
{
    out[4 * threadIdx.y + threadIdx.x] = tex2D<float>(in, threadIdx.x, threadIdx.y) + 1;
}

__global__ void add_texel_1d(float *out, cudaTextureObject_t in)
{
    out[threadIdx.x] = tex1Dfetch<float>(in, threadIdx.x) + 1;
}

__global__ void held_textures(float *out, Sampled s)
{
    *out = s.scale * tex1D<float>(s.texture, 2.25f) + tex2D<float>(shared_texture, 1, 1);
}
}
