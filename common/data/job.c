#include "common/data/job.h"

#include "common/data/occupancy.h"

#include <string.h>

const char *const target_names[TARGET_COUNT + 1] = {"none", "sim", "gpu", NULL};

static const Field pin_fields[] = {FIELD(Pin, key, HASH), FIELD(Pin, recipe, RECORD, .record = &recipe_record),
                                   FIELD(Pin, hash, HASH), FIELD(Pin, cuda_major, UNSIGNED)};
static const Record pin_record = RECORD_OF(Pin, pin_fields);

static const Field needs_fields[] = {FIELD(Needs, on, UNSIGNED, .limit = TARGET_COUNT),
                                     FIELD(Needs, arch, TEXT),
                                     FIELD(Needs, toolchain, OPTIONAL),
                                     FIELD(Needs, tags, STRINGS),
                                     FIELD(Needs, pin, RECORD, .record = &pin_record),
                                     FIELD(Needs, model, OPTIONAL),
                                     FIELD(Needs, sm_count, UNSIGNED)};
const Record needs_record = RECORD_OF(Needs, needs_fields);

static const Field option_fields[] = {FIELD(JobOptions, probe, BOOL),
                                      FIELD(JobOptions, memory_checks_only, BOOL),
                                      FIELD(JobOptions, times_code_once, BOOL),
                                      FIELD(JobOptions, stops_early, BOOL),
                                      FIELD(JobOptions, clears_answers, BOOL),
                                      FIELD(JobOptions, no_estimate, BOOL),
                                      FIELD(JobOptions, drops_code, BOOL),
                                      FIELD(JobOptions, device_file, OPTIONAL),
                                      FIELD(JobOptions, timeout_seconds, DOUBLE),
                                      FIELD(JobOptions, counters, BOOL),
                                      FIELD(JobOptions, compile_seconds, DOUBLE)};
const Record job_options_record = RECORD_OF(JobOptions, option_fields);

static const Field toolchain_fields[] = {
    FIELD(ToolchainOffer, name, TEXT),     FIELD(ToolchainOffer, version, OPTIONAL),
    FIELD(ToolchainOffer, hash, HASH),     FIELD(ToolchainOffer, archs, STRINGS),
    FIELD(ToolchainOffer, is_named, BOOL), FIELD(ToolchainOffer, toolkit, OPTIONAL)};
const Record toolchain_offer_record = RECORD_OF(ToolchainOffer, toolchain_fields);

static const Field gpu_fields[] = {
    FIELD(GpuOffer, name, TEXT),           FIELD(GpuOffer, arch, TEXT),         FIELD(GpuOffer, uuid, OPTIONAL),
    FIELD(GpuOffer, driver, OPTIONAL),     FIELD(GpuOffer, sm_count, UNSIGNED), FIELD(GpuOffer, cuda_version, UNSIGNED),
    FIELD(GpuOffer, out_of_service, BOOL), FIELD(GpuOffer, problem, OPTIONAL),  FIELD(GpuOffer, is_busy, BOOL)};
const Record gpu_offer_record = RECORD_OF(GpuOffer, gpu_fields);

static const Field refusal_fields[] = {FIELD(Refusal, key, TEXT), FIELD(Refusal, why, TEXT)};
static const Record refusal_record = RECORD_OF(Refusal, refusal_fields);

static const Field offer_fields[] = {
    FIELD(Offer, host, TEXT),
    FIELD(Offer, allocation, OPTIONAL),
    FIELD(Offer, cores, UNSIGNED),
    FIELD(Offer, simulates, BOOL),
    FIELD(Offer, gpus, LIST, .record = &gpu_offer_record),
    FIELD(Offer, toolchains, LIST, .record = &toolchain_offer_record),
    FIELD(Offer, tags, STRINGS),
    FIELD(Offer, takes_pins, BOOL),
    FIELD(Offer, refusals, LIST, .record = &refusal_record),
    FIELD(Offer, sandbox_lack, OPTIONAL),
};
const Record offer_record = RECORD_OF(Offer, offer_fields);

bool offer_from_agent(Arena *arena, const json_t *agent, Offer *offer)
{
    json_t *copy = json_deep_copy(agent);
    Error unused;

    json_object_del(copy, "allocation");
    bool ok = record_decode(arena, &offer_record, copy, offer, &unused);
    json_decref(copy);
    return ok;
}

bool toolchain_name_matches(const char *name, const char *wanted)
{
    return !wanted || (text_starts_with(name, wanted) && strchr("-.", name[strlen(wanted)]));
}

bool toolchain_knows_arch(const ToolchainOffer *toolchain, const char *arch)
{
    return !toolchain->archs.count || strings_have(toolchain->archs, arch);
}

const char *toolchain_default_arch(const ToolchainOffer *toolchain)
{
    const char *newest = NULL;

    if (toolchain_knows_arch(toolchain, "sm_90"))
        return "sm_90";
    VEC_FOR_EACH (arch, toolchain->archs)
        if (!newest || arch_number(*arch) > arch_number(newest))
            newest = *arch;
    return newest;
}

unsigned toolchain_cuda_major(const ToolchainOffer *toolchain)
{
    static const char label[] = "ptxas ";
    const char *ptxas = toolchain && toolchain->version ? strstr(toolchain->version, label) : NULL;

    return ptxas ? (unsigned)strtoul(ptxas + strlen(label), NULL, 10) : 0;
}

GpuOffer gpu_offer_unusable(const char *name, const char *problem)
{
    return (GpuOffer){.name = name, .arch = "", .out_of_service = true, .problem = problem};
}

bool gpu_is_suited(const GpuOffer *gpu, const Needs *needs)
{
    bool is_of_model = (!needs->model || text_equal(gpu->name, needs->model)) &&
                       (!needs->sm_count || gpu->sm_count == needs->sm_count);

    return needs->on == TARGET_GPU && arch_runs_on(needs->arch, gpu->arch) && (is_of_model || !gpu->sm_count);
}

bool gpu_driver_is_too_old(const GpuOffer *gpu, unsigned cuda_major, Text *why)
{
    unsigned major = gpu->cuda_version / 1000, minor = gpu->cuda_version % 1000 / 10;
    bool is_too_old = major && major < cuda_major;

    if (is_too_old && why)
        text_printf(why,
                    "its driver supports CUDA %u.%u, which is too old for a toolchain of CUDA %u; upgrade the driver, "
                    "or name a toolchain of CUDA %u with --toolchain",
                    major, minor, cuda_major, major);
    return is_too_old;
}

const char *toolchain_arch_for(const ToolchainOffer *toolchain, const GpuOffer *gpu)
{
    const char *newest = NULL;

    if (toolchain_knows_arch(toolchain, gpu->arch))
        return gpu->arch;
    VEC_FOR_EACH (arch, toolchain->archs)
        if (arch_runs_on(*arch, gpu->arch) && arch_number(*arch) > arch_number(newest))
            newest = *arch;
    return newest;
}

bool gpu_suits_toolchain(const GpuOffer *gpu, const ToolchainOffer *toolchain, Text *why)
{
    if (toolchain_arch_for(toolchain, gpu))
        return !gpu_driver_is_too_old(gpu, toolchain_cuda_major(toolchain), why);
    if (why)
        text_printf(why, "the toolchain %s lacks %s; name one that has it with --toolchain", toolchain->name,
                    gpu->arch);
    return false;
}

static unsigned cuda_major_needed(const Offer *offer, const Needs *needs)
{
    return needs->pin.key ? needs->pin.cuda_major : toolchain_cuda_major(offer_toolchain(offer, needs->toolchain));
}

bool gpu_meets(const Offer *offer, const GpuOffer *gpu, const Needs *needs)
{
    return gpu_is_suited(gpu, needs) && !gpu->out_of_service &&
           !gpu_driver_is_too_old(gpu, cuda_major_needed(offer, needs), NULL);
}

void offer_explain(const Offer *offer, const Needs *needs, Text *text)
{
    VEC_FOR_EACH (gpu, offer->gpus) {
        bool may_suit = gpu_is_suited(gpu, needs) || (needs->on == TARGET_GPU && !gpu_is_known(gpu));
        if (!may_suit || gpu_meets(offer, gpu, needs))
            continue;
        text_printf(text, "%sthe %s of %s cannot be used: ", text->length ? "; " : "", gpu->name, offer->host);
        if (gpu->out_of_service)
            text_add(text, gpu->problem ? gpu->problem : "it is out of service");
        else
            gpu_driver_is_too_old(gpu, cuda_major_needed(offer, needs), text);
    }
}

const ToolchainOffer *offer_toolchain(const Offer *offer, const char *wanted)
{
    VEC_FOR_EACH (toolchain, offer->toolchains)
        if (toolchain_name_matches(toolchain->name, wanted))
            return toolchain;
    return NULL;
}

bool offer_meets(const Offer *offer, const Needs *needs)
{
    bool has_device = needs->on == TARGET_NONE || (needs->on == TARGET_SIM && offer->simulates);

    VEC_FOR_EACH (gpu, offer->gpus)
        has_device |= gpu_meets(offer, gpu, needs);
    VEC_FOR_EACH (tag, needs->tags)
        if (!strings_have(offer->tags, *tag))
            return false;
    VEC_FOR_EACH (refusal, offer->refusals)
        if (text_equal(refusal->key, needs->pin.key))
            return false;
    return has_device && (needs->pin.key ? offer->takes_pins : offer_toolchain(offer, needs->toolchain) != NULL);
}

void needs_describe(const Needs *needs, Text *text)
{
    const char *joint = " with";

    text_add(text, needs->on == TARGET_SIM ? "an agent that simulates" : "an agent");
    if (needs->on == TARGET_GPU) {
        text_printf(text, " with a working %s GPU", needs->arch);
        if (needs->model)
            text_printf(text, ", the %s", needs->model);
        if (needs->sm_count)
            text_printf(text, " of %u multiprocessors", needs->sm_count);
        joint = needs->model ? ", and" : " and";
    }
    if (needs->toolchain) {
        text_printf(text, "%s the toolchain %s", joint, needs->toolchain);
        if (needs->pin.hash)
            text_printf(text, " of hash %.12s", needs->pin.hash);
        joint = " and";
    }
    VEC_FOR_EACH (tag, needs->tags) {
        text_printf(text, "%s the tag %s", joint, *tag);
        joint = " and";
    }
}
