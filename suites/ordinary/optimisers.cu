// One step of two optimisers.
extern "C" __global__ void adamw(float *weights, float *first, float *second, const float *gradients, float rate, float beta1,
                                 float beta2, float decay, int step, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float g = gradients[i];
    first[i] = beta1 * first[i] + (1 - beta1) * g;
    second[i] = beta2 * second[i] + (1 - beta2) * g * g;
    float m = first[i] / (1 - powf(beta1, step)), v = second[i] / (1 - powf(beta2, step));
    weights[i] -= rate * (m / (sqrtf(v) + 1e-8f) + decay * weights[i]);
}

// Tuned: wide accesses.
extern "C" __global__ void momentum4(float4 *__restrict__ weights, float4 *__restrict__ speeds, const float4 *__restrict__ gradients,
                                     float rate, float keep, int n4) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n4) return;
    float4 w = weights[i], s = speeds[i], g = gradients[i];
    s = make_float4(keep * s.x + g.x, keep * s.y + g.y, keep * s.z + g.z, keep * s.w + g.w);
    speeds[i] = s;
    weights[i] = make_float4(w.x - rate * s.x, w.y - rate * s.y, w.z - rate * s.z, w.w - rate * s.w);
}
