// Local arrays that hold constants or copies.

// A loop that is not unrolled works out the entries.
extern "C" __global__ void crc_table(unsigned *out, const unsigned *in)
{
    unsigned table[256];
    for (unsigned i = 0; i < 256; i++) {
        unsigned c = i;
        for (int bit = 0; bit < 8; bit++)
            c = c & 1 ? 0xEDB88320 ^ c >> 1 : c >> 1;
        table[i] = c;
    }
    unsigned t = blockIdx.x * blockDim.x + threadIdx.x, crc = ~in[t];
    for (int i = 0; i < 4; i++)
        crc = table[crc & 255] ^ crc >> 8;
    out[t] = crc;
}

// Floats, and an index with no known bounds.
extern "C" __global__ void gamma_curve(float *out, const int *in)
{
    float curve[100];
#pragma unroll 1
    for (int i = 0; i < 100; i++)
        curve[i] = sqrtf(i / 99.0f) * 255;
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    out[t] = curve[in[t]];
}

// Two initialised arrays of other types, one with entries set afterwards, beside an array that does change.
extern "C" __global__ void two_tables(float *out, const int *in)
{
    unsigned char kind[128] = {};
    double weight[] = {0.5, 1.25, 3, 7.5, 11, 13, 17.5, 19};
    int seen[8] = {};
    for (int c = '0'; c <= '9'; c++)
        kind[c] = 1 + c % 7;
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    seen[in[t] & 7]++;
    out[t] = weight[kind[in[t] & 127] & 7] + seen[t & 7];
}

struct Particle {
    float4 state;
    float rates[44];
};

// A record that is copied by vectors, in a loop over records.
extern "C" __global__ void copied_particles(float *out, const Particle *particles, const int *in, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        Particle p = particles[i];
        out[i] = p.state.x * p.rates[in[i] % 44u];
    }
}

// A loop copies a row.
extern "C" __global__ void copied_row(float *out, const float *rows, const int *in)
{
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    float row[48];
    for (int i = 0; i < 48; i++)
        row[i] = rows[t * 48 + i];
    out[t] = row[in[t] % 48] - row[in[t] / 3];
}

// A trap: the original is cleared before the copy is read.
extern "C" __global__ void cleared_row(float *out, float *rows, const int *in)
{
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    float row[48];
    for (int i = 0; i < 48; i++)
        row[i] = rows[t * 48 + i];
    rows[t * 48 + in[t] % 48] = 0;
    out[t] = row[in[t] % 48];
}
