#include "cli/request.h"

#include "cli/tables/progress.h"
#include "common/base/file.h"
#include "common/base/saved_text.h"
#include "common/data/device.h"
#include "common/data/occupancy.h"

#include <ctype.h>
#include <string.h>

enum { MAX_PRIORITY = 1000000 };

Place request_place(const Options *options)
{
    return place_choose(option_text(options, OPTION_FARM), option_text(options, OPTION_DB));
}

static bool read_choices(const Options *options, RunRequest *request, Error *err)
{
    Backend *backend = option_text(options, OPTION_BACKEND) ? ARENA_NEW(options->arena, Backend) : NULL;
    SizeSet *sizes = option_text(options, OPTION_SIZES) ? ARENA_NEW(options->arena, SizeSet) : NULL;

    request->selection.backend = backend;
    request->sizes = sizes;
    return option_choice(options, OPTION_BACKEND, backend_names, backend, err) &&
           option_choice(options, OPTION_SIZES, size_set_names, sizes, err) &&
           option_choice(options, OPTION_ON, device_choice_names, &request->on, err);
}

static bool read_archs(const Options *options, Strings *archs, Error *err)
{
    VEC_FOR_EACH (given, options->values[OPTION_ARCH]) {
        char *arch = arena_printf(options->arena, "%s%s", isdigit((unsigned char)**given) ? "sm_" : "", *given);
        for (char *c = arch; *c; c++)
            *c = (char)tolower((unsigned char)*c);
        if (!arch_number(arch))
            return option_error(options, OPTION_ARCH,
                                arena_printf(options->arena,
                                             options->origins[OPTION_ARCH]
                                                 ? "takes a list such as [sm_80, sm_90], not '%s'"
                                                 : "takes one name such as sm_90, not '%s'; repeat it for several",
                                             *given),
                                err);
        VEC_PUSH(options->arena, *archs, arch);
    }
    return true;
}

/* The file's text travels with each job, and is checked here so that a mistake in it is the user's to see. */
static bool read_device_file(const Options *options, JobOptions *job, Error *err)
{
    const char *path = option_text(options, OPTION_DEVICE);
    DeviceFile device;
    Text text = {0};

    if (!path)
        return true;
    if (!file_exists(path) && (job->device_file = device_built_in_text(path)))
        return true;
    if (!file_exists(path) && !strpbrk(path, "./"))
        return error_input(
            err, "--device takes " BUILT_IN_DEVICES ", or a file from `kfarm calibrate`, and '%s' is neither", path);

    bool read = saved_text_read(path, MAX_DEVICE_FILE_BYTES, &text, err);
    job->device_file = text_finish(&text, options->arena);
    return read && device_parse(options->arena, path, job->device_file, &device, err);
}

static bool read_job_options(const Options *options, JobOptions *job, Error *err)
{
    static const char *const check_names[] = {"all", "memory", NULL};
    unsigned checks = 0;
    bool ok = option_choice(options, OPTION_CHECKS, check_names, &checks, err) && read_device_file(options, job, err) &&
              option_number(options, OPTION_TIMEOUT, 0.001, 1e6, &job->timeout_seconds, err);

    job->compile_seconds = option_text(options, OPTION_TIMEOUT) ? 0 : job->compile_seconds;
    job->memory_checks_only = checks == 1;
    job->counters = option_text(options, OPTION_COUNTERS) != NULL;
    job->no_estimate = option_text(options, OPTION_NO_ESTIMATE) != NULL;
    return ok;
}

static void copy_texts(const Options *options, RunRequest *request)
{
    request->suites = options->operands;
    request->selection = (Selection){.cases = options->values[OPTION_CASE],
                                     .sets = options->values[OPTION_SET],
                                     .kernels = {options->values[OPTION_FLAGS], option_text(options, OPTION_BLOCK)},
                                     .files.stays_local = !request->place.farm};
    request->toolchains = options->values[OPTION_TOOLCHAIN];
    request->tags = options->values[OPTION_TAG];
    request->config = option_text(options, OPTION_CONFIG);
    request->command = options->command_line;
    request->label = option_text(options, OPTION_LABEL);
    request->commit = option_text(options, OPTION_COMMIT);
    request->branch = option_text(options, OPTION_BRANCH);
}

bool request_read(const Options *options, RunRequest *request, Error *err)
{
    double priority = 0;

    *request = request_defaults(options->arena);
    request->place = request_place(options);
    request->watcher = progress_new(options->arena);
    copy_texts(options, request);
    bool ok = read_choices(options, request, err) && read_job_options(options, &request->job, err) &&
              option_count(options, OPTION_JOBS, 1, MAX_AGENT_JOBS, &request->workers, err) &&

              read_archs(options, &request->archs, err) &&
              option_number(options, OPTION_PRIORITY, -MAX_PRIORITY, MAX_PRIORITY, &priority, err) &&
              option_number(options, OPTION_WAIT, 0, 1e9, &request->wait_seconds, err);
    request->priority = (int)priority;
    return ok;
}
