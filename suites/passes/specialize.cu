// Kernels whose sizes are arguments.

// A 2-D block; pixels of bytes become floats, with the number of channels an argument.
extern "C" __global__ void channel_mix(float *out, const unsigned char *image, const float *weights, int width,
                                       int height, int channels)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;

    out[y * width + x] = 0;
    for (int c = 0; c < channels; c++)
        out[y * width + x] += weights[c] * image[(y * width + x) * channels + c];
}

// Doubles and 64-bit sizes; each thread scales one short row by its first large element, if it has one.
extern "C" __global__ void pivot_rows(double *out, const double *in, size_t rows, size_t length, size_t period)
{
    size_t row = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows)
        return;

    double pivot = 1 + row % period;
    for (size_t i = 0; i < length; i++) {
        if (in[row * length + i] > 0.9) {
            pivot = in[row * length + i];
            break;
        }
    }
    for (size_t i = 0; i < length; i++)
        out[row * length + i] = in[row * length + i] * pivot;
}
