/* The suite is written last and in one step, so a capture that is killed leaves none. */
#include "workflows/capture/capture.h"

#include "common/base/file.h"
#include "common/base/path.h"
#include "common/base/signals.h"
#include "common/data/entry_name.h"
#include "workflows/capture/answers.h"
#include "workflows/capture/case_text.h"
#include "workflows/capture/program.h"
#include "workflows/capture/refresh.h"
#include "workflows/runs/run.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#define SUITE_OPENING "# Written by kfarm capture. The files in " DATA_FOLDER "/ hold the program's data.\n"
#define RECORDS_FOLDER ".records"
#define DRAFT_FILE ".draft.yaml"

/* Each case costs seconds to tune, so past a kernel's first few, a shape must have this share of its time. */
#define LEAST_SHARE 0.05
enum { SURE_SHAPES = 3 };
enum { MAX_SUITE_BYTES = 16 << 20, MAX_NAME_LENGTH = 60 };

typedef struct {
    const CaptureRequest *request;
    Arena *arena;
    const char *records, *data;
    Answers answers;
    RunRequest replay;
    Client *client; /* started for the first replay */
    Strings names;
    Text cases, previous;
    Error *err;
} Capturer;

static const char *in_folder(const Capturer *capturer, const char *name)
{
    return path_join(capturer->arena, capturer->request->folder, name);
}

/* The last capture stays whole, under another name. */
static bool set_previous_aside(Capturer *capturer)
{
    const char *suite = in_folder(capturer, "suite.yaml"), *previous = in_folder(capturer, "previous.yaml");
    const char *last = file_exists(suite) ? suite : file_exists(previous) ? previous : NULL;

    if (last && !file_read(last, MAX_SUITE_BYTES, &capturer->previous, capturer->err))
        return false;
    if (last ? !text_starts_with(text_string(&capturer->previous), SUITE_OPENING)
             : path_glob(capturer->arena, capturer->request->folder, "*").count > folder_exists(capturer->data))
        return error_input(capturer->err, "%s holds files that are no capture's; name a new folder",
                           capturer->request->folder);
    return last != suite || rename(suite, previous) == 0 ||
           error_system(capturer->err, "cannot rename %s: %s", suite, strerror(errno));
}

static bool read_suite_to_refresh(Capturer *capturer)
{
    const char *suite = in_folder(capturer, "suite.yaml");

    return file_exists(suite)
               ? file_read(suite, MAX_SUITE_BYTES, &capturer->previous, capturer->err)
               : error_input(capturer->err, "there is no %s whose inputs could be kept; capture the program first",
                             suite);
}

/* Gives the descriptor that holds its lock, or -1. */
static int open_folder(Capturer *capturer)
{
    const char *folder = capturer->request->folder;
    Error *err = capturer->err;

    if (!folder_make_private(folder, err))
        return -1;
    int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const char *real = path_real(capturer->arena, folder);
    bool ok = (lock >= 0 && real) || error_input(err, "cannot open %s: %s", folder, strerror(errno));

    ok = ok && (flock(lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
                error_input(err, "another capture is writing to %s; name a new folder", folder));
    if (ok) {
        capturer->records = path_join(capturer->arena, real, RECORDS_FOLDER);
        capturer->data = in_folder(capturer, DATA_FOLDER);
        folder_remove(capturer->records);
    }
    if (ok && (capturer->request->keeps_inputs ? read_suite_to_refresh(capturer) : set_previous_aside(capturer)) &&
        folder_make_private(capturer->records, err))
        return lock;
    if (lock >= 0)
        close(lock);
    return -1;
}

/* It suits --case, which takes a glob. */
static const char *new_name(Capturer *capturer, const char *kernel)
{
    char *stem = arena_copy(capturer->arena, kernel, MIN(strlen(kernel), MAX_NAME_LENGTH));
    const char *name = stem;

    for (char *c = stem; *c; c++)
        *c = isalnum((unsigned char)*c) || strchr("<>:,.", *c) ? *c : '_';
    for (unsigned n = 2; strings_have(capturer->names, name); n++)
        name = arena_printf(capturer->arena, "%s-%u", stem, n);
    return name;
}

static bool keep_files(const Capturer *capturer, CaseDraft *draft)
{
    Arena *arena = capturer->arena;
    bool ok = case_write_source(arena, capturer->data, draft, capturer->err);

    for (size_t i = 0; ok && i < draft->launch.head.region_count; i++) {
        const Region *region = &draft->launch.regions[i];
        ok = data_keep(arena, capturer->records, capturer->data, region->before, region->bytes, capturer->err) &&
             data_keep(arena, capturer->records, capturer->data, region->after, region->bytes, capturer->err);
    }
    return ok;
}

static bool write_suite(const Capturer *capturer, const char *file, const char *cases)
{
    const char *program = path_name(capturer->request->program.items[0]);
    Text text = {0};

    text_add(&text, SUITE_OPENING "suite: ");
    json_write_string(&text, *program ? program : "capture");
    text_printf(&text, "\ncases:\n%s", cases);
    bool ok = file_write(in_folder(capturer, file), text.data, text.length, FILE_SECRET, capturer->err);
    text_free(&text);
    return ok;
}

/* `problem` gets NULL if the case gives what the program got. `wrong` gets the lines that say which arrays differ. */
static bool replay(Capturer *capturer, const char *text, const char **problem, const char **wrong)
{
    Arena *arena = capturer->arena;
    Error why;

    if (!capturer->client) {
        signals_catch();
        capturer->client = client_start(&capturer->replay, capturer->err);
    }
    if (!capturer->client || !write_suite(capturer, DRAFT_FILE, text))
        return false;
    json_t *run = run_through(capturer->client, &capturer->replay, &why);
    const json_t *result = json_array_get(json_object_get(run, "results"), 0);
    const char *status = json_get_string(result, "status"), *message = json_get_string(result, "message");

    *wrong = text_equal(status, "wrong") ? arena_printf(arena, "\n%s", message) : "";
    if (!run)
        *problem = arena_printf(arena, "it could not be replayed: %s", why.text);
    else if (**wrong)
        *problem = arena_printf(
            arena,
            "its replay gave other bits, as happens when it has a race or when another stream writes to its memory: %s",
            message);
    else if (text_equal(status, "pass") || text_equal(status, "unchecked"))
        *problem = NULL;
    else
        *problem = arena_printf(arena, "its replay ended as '%s': %s", status, message);
    json_decref(run);
    return !signals_stop_request() || error_system(capturer->err, "interrupted, so no suite was written");
}

/* `again` gets whether it is worth another replay. */
static bool widen_wrong(Capturer *capturer, const CaseDraft *draft, const Leeways *leeways, const char *wrong,
                        bool *again)
{
    *again = false;
    for (size_t i = 0; *wrong && i < draft->launch.head.region_count; i++) {
        if (!strstr(wrong, arena_printf(capturer->arena, "\n%s[", case_region_name(capturer->arena, draft, i))))
            continue;
        if (!leeways_widen(leeways, i, again, capturer->err))
            return false;
        if (!*again)
            break;
    }
    return true;
}

static bool add_case(Capturer *capturer, CapturedKernel *kernel, const CapturedCode *code, const Tally *tally,
                     const char **problem)
{
    CaseDraft draft = {new_name(capturer, entry_shorten(capturer->arena, kernel->seen->name)), .kernel = kernel->seen,
                       .code = code, .tally = tally};
    Leeways leeways = {capturer->arena, capturer->data, code, .launch = &draft.launch};
    const char *text = NULL, *wrong, *first_problem = NULL;

    if (!records_read_launch(capturer->arena, capturer->records, tally->snapshot, &draft.launch, capturer->err) ||
        !keep_files(capturer, &draft) || !leeways_start(&leeways, capturer->err))
        return false;
    draft.leeways = leeways.regions;
    for (bool again = true; again;) {
        text = case_text(capturer->arena, &draft);
        if (!replay(capturer, text, problem, &wrong) || !widen_wrong(capturer, &draft, &leeways, wrong, &again))
            return false;
        first_problem = first_problem ? first_problem : *problem;
    }
    if (*problem) {
        *problem = first_problem;
        return true;
    }
    text_add(&capturer->cases, text);
    VEC_PUSH(capturer->arena, capturer->names, draft.name);
    VEC_PUSH(capturer->arena, kernel->cases, draft.name);
    kernel->leeway = MAX(kernel->leeway, leeways_widest(&leeways));
    return true;
}

static bool add_cases(Capturer *capturer, CapturedKernel *kernel, const Examined *examined)
{
    kernel->is_hot = true;
    kernel->lacks_ptx = examined && !examined->refusal && !examined->code.is_ptx;
    VEC_FOR_EACH (tally, kernel->seen->tallies) {
        if (kernel->cases.count >= SURE_SHAPES && tally_gpu_us(tally) < LEAST_SHARE * kernel->seen->gpu_us)
            break;
        const char *problem = examined && examined->refusal ? examined->refusal : reason_text(tally->unsaved);
        if (examined && digest_is_set(tally->snapshot) && !add_case(capturer, kernel, &examined->code, tally, &problem))
            return false;
        if (problem && *problem && !strings_have(kernel->problems, problem))
            VEC_PUSH(capturer->arena, kernel->problems, problem);
    }
    return true;
}

static void prepare_replays(Capturer *capturer)
{
    static const Backend vendor = BACKEND_VENDOR;
    RunRequest *replay = &capturer->replay;

    *replay = capturer->request->run;
    replay->place = (Place){.db = place_scratch((Place){0}).db};
    replay->watcher = NULL;
    replay->suites = (Strings){0};
    VEC_PUSH(capturer->arena, replay->suites, in_folder(capturer, DRAFT_FILE));
    replay->selection = (Selection){.backend = &vendor, .files.stays_local = true};
    replay->job.memory_checks_only = replay->job.no_estimate = true;
}

static bool write_cases(Capturer *capturer, Capture *capture)
{
    SeenKernels seen = {0};
    unsigned chosen = 0;

    if (!records_read_kernels(capturer->arena, capturer->records, &seen, capturer->err))
        return false;
    prepare_replays(capturer);
    VEC_FOR_EACH (each, seen) {
        const Examined *examined = answers_find(&capturer->answers, each->id);
        CapturedKernel kernel = {.seen = each};
        if ((!examined || examined->is_chosen) && chosen++ < capturer->request->top &&
            !add_cases(capturer, &kernel, examined))
            return false;
        capture->launches += each->launches;
        capture->gpu_us += each->gpu_us;
        VEC_PUSH(capturer->arena, capture->kernels, kernel);
    }
    if (!capturer->cases.length)
        return true;
    capture->suite = in_folder(capturer, "suite.yaml");
    return write_suite(capturer, "suite.yaml", capturer->cases.data);
}

static bool run_program(Capturer *capturer, Capture *capture)
{
    Program program = {capturer->request->program, capturer->records, .answer = answers_give,
                       .context = &capturer->answers};

    return program_run(capturer->arena, &program, &capture->status, capturer->err);
}

static bool refresh_cases(Capturer *capturer, Capture *capture)
{
    const char *suite = in_folder(capturer, "suite.yaml"), *old = text_string(&capturer->previous);
    SeenKernels seen = {0};

    if (!refresh_finds_built(&capturer->answers, capturer->request->program.items[0], suite, old, &seen)) {
        seen = (SeenKernels){0};
        if (!run_program(capturer, capture) ||
            !records_read_kernels(capturer->arena, capturer->records, &seen, capturer->err))
            return false;
    }
    if (capture->status)
        return true;
    capture->suite = suite;
    return refresh_suite(&capturer->answers, seen, suite, old, capturer->data, &capturer->cases, capturer->err) &&
           file_write(suite, capturer->cases.data, capturer->cases.length, FILE_SECRET, capturer->err);
}

bool capture_program(const CaptureRequest *request, Capture *capture, Error *err)
{
    Capturer capturer = {request, request->run.arena, .err = err};
    int lock = open_folder(&capturer);
    bool ok = lock >= 0;

    *capture = (Capture){0};
    if (ok) {
        capturer.answers = (Answers){capturer.arena, capturer.records, request->wanted, .skipped = request->skipped,
                                     .saves_nothing = request->keeps_inputs};
        ok = request->keeps_inputs
                 ? refresh_cases(&capturer, capture)
                 : run_program(&capturer, capture) && (WIFSIGNALED(capture->status) || write_cases(&capturer, capture));
        client_close(capturer.client);
        unlink(in_folder(&capturer, DRAFT_FILE));
        folder_remove(capturer.records);
        if (!request->keeps_inputs)
            capture->data_bytes = data_prune(capturer.arena, capturer.data, text_string(&capturer.cases),
                                             text_string(&capturer.previous));
        close(lock);
    }
    text_free(&capturer.cases);
    text_free(&capturer.previous);
    return ok;
}
