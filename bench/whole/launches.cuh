// A million launches of a kernel that takes the GPU less time than a launch takes the host.
namespace launches {

__global__ void tick(int *out, const int *in, int step)
{
    if (step % 1000 == 0)
        out[threadIdx.x] += in[threadIdx.x] + step;
}

static int main()
{
    int *out = zeros<int>(32), *in = zeros<int>(32);

    tick<<<1, 32>>>(out, in, 0);
    CHECK(cudaDeviceSynchronize());
    auto start = std::chrono::steady_clock::now();
    for (int step = 1; step <= 1000000; step++)
        tick<<<1, 32>>>(out, in, step);
    printf("%08x\n", digest(out, 32));
    fprintf(stderr, "wall_ms %f\n",
            std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
    return 0;
}

} // namespace launches
