// Trains a classifier with one hidden layer on minibatches.
namespace training {

__global__ void forward(float *out, const float *in, const float *w, const float *bias, int rows, int inputs,
                        int outputs, bool relu)
{
    int o = blockIdx.x * blockDim.x + threadIdx.x, r = blockIdx.y * blockDim.y + threadIdx.y;
    if (o >= outputs || r >= rows)
        return;
    float sum = bias[o];
    for (int i = 0; i < inputs; i++)
        sum += in[r * inputs + i] * w[i * outputs + o];
    out[r * outputs + o] = relu ? fmaxf(sum, 0) : sum;
}

// Turns the scores into the slopes of the cross-entropy.
__global__ void softmax_loss(float *scores, const int *labels, float *loss, int rows, int classes)
{
    int r = blockIdx.x * blockDim.x + threadIdx.x;
    if (r >= rows)
        return;
    float *row = scores + r * classes, most = row[0], total = 0;
    for (int c = 1; c < classes; c++)
        most = fmaxf(most, row[c]);
    for (int c = 0; c < classes; c++)
        total += expf(row[c] - most);
    atomicAdd(loss, (logf(total) + most - row[labels[r]]) / rows);
    for (int c = 0; c < classes; c++)
        row[c] = (expf(row[c] - most) / total - (c == labels[r])) / rows;
}

__global__ void backward(float *in_slope, const float *out_slope, const float *w, const float *in, int rows, int inputs,
                         int outputs)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, r = blockIdx.y * blockDim.y + threadIdx.y;
    if (i >= inputs || r >= rows)
        return;
    float sum = 0;
    for (int o = 0; o < outputs; o++)
        sum += out_slope[r * outputs + o] * w[i * outputs + o];
    in_slope[r * inputs + i] = in[r * inputs + i] > 0 ? sum : 0;
}

__global__ void update_weights(float *w, const float *in, const float *slope, int rows, int inputs, int outputs,
                               float rate)
{
    int o = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
    if (o >= outputs || i >= inputs)
        return;
    float sum = 0;
    for (int r = 0; r < rows; r++)
        sum += in[r * inputs + i] * slope[r * outputs + o];
    w[i * outputs + o] -= rate * sum;
}

__global__ void update_bias(float *bias, const float *slope, int rows, int outputs, float rate)
{
    int o = blockIdx.x * blockDim.x + threadIdx.x;
    if (o >= outputs)
        return;
    float sum = 0;
    for (int r = 0; r < rows; r++)
        sum += slope[r * outputs + o];
    bias[o] -= rate * sum;
}

static float *random_weights(int inputs, int outputs)
{
    std::vector<float> w(inputs * outputs);
    for (float &each : w)
        each = random_float() * 2 / sqrtf(inputs);
    return upload(w);
}

static int main()
{
    int samples = 8192, batch = 512, inputs = 784, hidden = 512, classes = 10;
    std::vector<float> pictures(samples * inputs);
    std::vector<int> answers(samples);
    for (int s = 0; s < samples; s++) {
        answers[s] = random_word() % classes;
        for (int i = 0; i < inputs; i++)
            pictures[s * inputs + i] = random_float() + 0.1f * (i % classes == answers[s]);
    }
    float *data = upload(pictures), *w1 = random_weights(inputs, hidden), *w2 = random_weights(hidden, classes);
    float *b1 = zeros<float>(hidden), *b2 = zeros<float>(classes), *loss = zeros<float>(1);
    float *h = zeros<float>(batch * hidden), *dh = zeros<float>(batch * hidden), *y = zeros<float>(batch * classes);
    int *labels = upload(answers);
    dim3 block(16, 16);
    auto grid = [](int x, int y) { return dim3(cdiv(x, 16), cdiv(y, 16)); };

    run_steps(160, [&](int step) {
        int first = step * batch % samples;
        float *x = data + first * inputs, rate = 0.3f / (1 + step / 50);
        CHECK(cudaMemsetAsync(loss, 0, sizeof(float)));
        forward<<<grid(hidden, batch), block>>>(h, x, w1, b1, batch, inputs, hidden, true);
        forward<<<grid(classes, batch), block>>>(y, h, w2, b2, batch, hidden, classes, false);
        softmax_loss<<<cdiv(batch, 128), 128>>>(y, labels + first, loss, batch, classes);
        backward<<<grid(hidden, batch), block>>>(dh, y, w2, h, batch, hidden, classes);
        update_weights<<<grid(classes, hidden), block>>>(w2, h, y, batch, hidden, classes, rate);
        update_bias<<<cdiv(classes, 128), 128>>>(b2, y, batch, classes, rate);
        update_weights<<<grid(hidden, inputs), block>>>(w1, x, dh, batch, inputs, hidden, rate);
        update_bias<<<cdiv(hidden, 128), 128>>>(b1, dh, batch, hidden, rate);
    });
    float last = download(loss, 1)[0];
    printf("loss %.2f, weights %08x\n", last, digest(w1, inputs * hidden));
    return !(last < logf(classes));
}

} // namespace training
