// A cluster of stars under their own gravity, by leapfrog steps.
namespace particles {

struct Body {
    float x, y, z, mass, vx, vy, vz;
};

struct Settings {
    int count;
    float dt, softening;
};

__global__ void kick(Body *bodies, Settings settings)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= settings.count)
        return;
    float ax = 0, ay = 0, az = 0;
    for (int j = 0; j < settings.count; j++) {
        float dx = bodies[j].x - bodies[i].x, dy = bodies[j].y - bodies[i].y, dz = bodies[j].z - bodies[i].z;
        float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + settings.softening);
        float pull = bodies[j].mass * inverse * inverse * inverse;
        ax += dx * pull, ay += dy * pull, az += dz * pull;
    }
    bodies[i].vx += settings.dt * ax;
    bodies[i].vy += settings.dt * ay;
    bodies[i].vz += settings.dt * az;
}

__global__ void drift(Body *bodies, Settings settings)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= settings.count)
        return;
    bodies[i].x += settings.dt * bodies[i].vx;
    bodies[i].y += settings.dt * bodies[i].vy;
    bodies[i].z += settings.dt * bodies[i].vz;
}

__global__ void kinetic_energy(double *total, const Body *bodies, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    Body body = bodies[i];
    atomicAdd(total, 0.5 * body.mass * (body.vx * body.vx + body.vy * body.vy + body.vz * body.vz));
}

static int main()
{
    Settings settings = {30000, 1e-3f, 1e-4f};
    std::vector<Body> start(settings.count);
    for (Body &body : start)
        body = {random_float(), random_float(), random_float(), 1.0f / settings.count};
    Body *bodies = upload(start);
    int steps = 30, blocks = cdiv(settings.count, 256);
    double *energies = zeros<double>(steps);

    run_steps(steps, [&](int step) {
        kick<<<blocks, 256>>>(bodies, settings);
        drift<<<blocks, 256>>>(bodies, settings);
        kinetic_energy<<<blocks, 256>>>(energies + step, bodies, settings.count);
    });
    double energy = download(energies, steps).back();
    printf("kinetic energy %.6e, stars %08x\n", energy, digest(bodies, settings.count));
    return !(energy > 0);
}

} // namespace particles
