#include "agent/inventory.h"
#include "agent/worker/sandbox.h"
#include "cli/command.h"
#include "cli/tables/output.h"
#include "common/base/path.h"
#include "common/base/process.h"
#include "common/net/protocol.h"
#include "compiler/toolchain/sass.h"
#include "results/store/db.h"

static json_t *describe_toolchain(const Toolchain *toolchain, const char *spec)
{
    json_t *described = record_encode(&toolchain_offer_record, &toolchain->offer);

    json_set_text(described, "spec", spec);
    json_set_text(described, "nvrtc", toolchain->nvrtc);
    json_set_text(described, "clang", toolchain->clang);
    json_set_text(described, "nvcc", toolchain->nvcc);
    json_set_text(described, "host_compiler", toolchain->host_compiler);
    json_set_text(described, "ptxas", toolchain->ptxas);
    json_object_set_new(described, "include_dirs", json_strings(toolchain->include_dirs));
    return described;
}

/* Gives the default one. */
static ToolchainOffer examine_toolchains(const Options *options, const char *cache, json_t *findings)
{
    Arena *arena = options->arena;
    Strings specs =
        options->values[OPTION_TOOLCHAIN].count ? options->values[OPTION_TOOLCHAIN] : toolchain_discover(arena);
    json_t *toolchains = json_object_get(findings, "toolchains");
    Toolchain first = {0}, toolchain;
    Error err;

    VEC_FOR_EACH (spec, specs) {
        if (!toolchain_open(arena, *spec, path_join(arena, cache, "toolchains"), &toolchain, &err)) {
            json_append_text(findings, "missing", err.text);
            continue;
        }
        first = json_array_size(toolchains) ? first : toolchain;
        json_array_append_new(toolchains, describe_toolchain(&toolchain, *spec));
    }
    if (!first.nvrtc && !first.clang)
        json_append_text(findings, "missing",
                         "No front end: only .ptx sources can run. Install the CUDA toolkit or clang.");
    else if (!first.nvrtc)
        json_append_text(
            findings, "missing",
            "No NVRTC: clang compiles, without CUDA's headers. Install the CUDA toolkit, or set CUDA_HOME.");
    else if (!first.include_dirs.count)
        json_append_text(findings, "missing", "No CUDA headers: kernels cannot include CUB, cuda_fp16.h and the like.");
    if (!first.nvcc || !first.host_compiler)
        json_append_text(
            findings, "missing",
            first.nvcc
                ? "No host compiler for nvcc: a file with host code or host headers cannot be compiled. Install g++, "
                  "or set NVCC_CCBIN."
                : "No nvcc: a file with host code or host headers cannot be compiled. Install the whole CUDA toolkit.");
    if (!first.ptxas)
        json_append_text(findings, "missing",
                         "No ptxas: registers and spills are estimates. Install the CUDA toolkit, or set CUDA_HOME.");
    return first.offer;
}

static void examine_gpu(Arena *arena, GpuOffer *gpu, const ToolchainOffer *toolchain, json_t *findings)
{
    const char *unwatched = gpu_is_known(gpu) ? inventory_try_gpu(arena, gpu) : NULL;
    Text why = {0};

    if (gpu->problem)
        text_add(&why, gpu->problem);
    else
        gpu_suits_toolchain(gpu, toolchain, &why);
    if (why.length)
        json_append_text(findings, "missing", arena_printf(arena, "The %s cannot be used: %s.", gpu->name, why.data));
    if (unwatched)
        json_append_text(
            findings, "missing",
            arena_printf(arena, "Throttling and other processes on the %s would go unseen: %s.", gpu->name, unwatched));
    json_array_append_new(json_object_get(findings, "gpus"), record_encode(&gpu_offer_record, gpu));
    text_free(&why);
}

static void examine_devices(Arena *arena, const ToolchainOffer *toolchain, json_t *findings)
{
    Offer offer = {0};
    Error err;

    Worker lister = {0};
    bool found = inventory_ask_for_gpus(&lister, &err) && inventory_await_gpus(&lister, arena, &offer, &err);
    worker_stop(&lister);
    if (!found)
        json_append_text(findings, "missing", arena_printf(arena, "No GPU: %s. Runs take the simulator.", err.text));
    VEC_FOR_EACH (gpu, offer.gpus)
        examine_gpu(arena, gpu, toolchain, findings);
    if (!sandbox_landlock_version())
        json_append_text(findings, "missing",
                         "No Landlock: on a farm, a kernel's #include could read any file that its agent can.");
    if (!sandbox_has_seccomp())
        json_append_text(findings, "missing", "No seccomp: on a farm, a compiler could reach the network.");
}

static void print_gpu(const json_t *gpu, Text *text)
{
    text_printf(text, "  %s", json_get_string(gpu, "name"));
    if (json_get_text(gpu, "driver"))
        text_printf(text, ", %s, driver %s", json_get_string(gpu, "arch"), json_get_string(gpu, "driver"));
    text_add(text, json_get_bool(gpu, "out_of_service") ? " (out of service)\n" : "\n");
}

static void print_findings(const json_t *findings)
{
    const json_t *sandbox = json_object_get(findings, "sandbox");
    Text text = {0};

    text_printf(&text, "kfarm %s, %d cores, cache in %s\n\nToolchains (the first is the default)\n", KFARM_VERSION,
                (int)json_get_int(findings, "cores"), json_get_string(findings, "cache"));
    JSON_FOR_EACH (toolchain, json_object_get(findings, "toolchains"))
        text_printf(&text, "  %s: %s (--toolchain %s)\n", json_get_string(toolchain, "name"),
                    json_get_string(toolchain, "version"), json_get_string(toolchain, "spec"));
    text_add(&text, json_array_size(json_object_get(findings, "toolchains")) ? "" : "  none\n");
    if (json_get_text(findings, "nvdisasm"))
        text_printf(&text, "\nMachine code is read by\n  %s\n", json_get_text(findings, "nvdisasm"));
    text_add(&text, "\nDevices\n");
    JSON_FOR_EACH (gpu, json_object_get(findings, "gpus"))
        print_gpu(gpu, &text);
    text_printf(&text,
                "  the simulator\n\nSandbox for a farm agent's workers\n  resource limits: active\n  Landlock: %s\n  "
                "seccomp: %s\n",
                json_get_bool(sandbox, "landlock") ? "active" : "not in this kernel",
                json_get_bool(sandbox, "seccomp") ? "active" : "not in this kernel");
    JSON_FOR_EACH (missing, json_object_get(findings, "missing"))
        text_printf(&text, "%s  %s\n", missing_index ? "" : "\nMissing\n", json_string_value(missing));
    output_safely(stdout, text.data);
    text_free(&text);
}

static int examine(const Options *options, Error *err)
{
    const char *cache = agent_config_defaults(options->arena).cache;
    json_t *findings = json_pack("{sssisos[]s[]s{sbsbsisb}s[]}", "version", KFARM_VERSION, "cores",
                                 process_core_count(), "cache", json_text(cache), "toolchains", "gpus", "sandbox",
                                 "resource_limits", true, "landlock", sandbox_landlock_version() > 0, "landlock_abi",
                                 sandbox_landlock_version(), "seccomp", sandbox_has_seccomp(), "missing");

    (void)err;
    ToolchainOffer toolchain = examine_toolchains(options, cache, findings);
    json_set_text(findings, "nvdisasm", sass_find_reader(options->arena));
    if (!json_get_text(findings, "nvdisasm"))
        json_append_text(findings, "missing",
                         "No nvdisasm: the dashboard and `explain --sass` show no machine code. " SASS_READER_ADVICE);
    examine_devices(options->arena, &toolchain, findings);
    Error old_sqlite;
    if (!db_check_library(&old_sqlite))
        json_append_text(findings, "missing", old_sqlite.text);
    if (option_text(options, OPTION_JSON))
        output_json(findings);
    else
        print_findings(findings);
    json_decref(findings);
    return EXIT_FINE;
}

const Command command_doctor = {
    .name = "doctor",
    .operands = "",
    .summary = "List the toolchains, devices and sandbox that this machine has, and what is missing.",
    .example = "kfarm doctor",
    .options = "toolchain json",
    .run = examine,
};
