/* Learns what a toolchain is: its version, its architectures and its hashes. */
#include "compiler/toolchain/toolchain.h"

#include "common/base/background.h"
#include "common/base/file.h"
#include "common/base/path.h"
#include "common/base/process.h"
#include "common/data/occupancy.h"
#include "common/net/blobs.h"
#include "common/net/message.h"
#include "compiler/toolchain/locate.h"

#include <fts.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_INIT_BYTES = 1 << 20 };

static const Field fields[] = {
    FIELD(Toolchain, offer, RECORD, .record = &toolchain_offer_record),
    FIELD(Toolchain, nvrtc, OPTIONAL),
    FIELD(Toolchain, builtins, OPTIONAL),
    FIELD(Toolchain, clang, OPTIONAL),
    FIELD(Toolchain, ptxas, OPTIONAL),
    FIELD(Toolchain, nvcc, OPTIONAL),
    FIELD(Toolchain, host_compiler, OPTIONAL),
    FIELD(Toolchain, spare_clang, OPTIONAL),
    FIELD(Toolchain, triton, OPTIONAL),
    FIELD(Toolchain, stand_in_arch, OPTIONAL),
    FIELD(Toolchain, include_dirs, STRINGS),
    FIELD(Toolchain, headers_hash, HASH),
    FIELD(Toolchain, stamp, HASH),
    FIELD(Toolchain, has_script, BOOL),
    FIELD(Toolchain, flags, STRINGS),
};
const Record toolchain_record = RECORD_OF(Toolchain, fields);

/* The change time is there because a copy can keep both size and modification time. */
static void add_stamp(Text *stamps, const char *path, const struct stat *info)
{
    text_printf(stamps, "%s %lld %lld.%ld %lld.%ld\n", path, (long long)info->st_size, (long long)info->st_mtime,
                info->st_mtim.tv_nsec, (long long)info->st_ctime, info->st_ctim.tv_nsec);
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

Hash toolchain_stamp(Arena *arena, Strings roots)
{
    char **paths = ARENA_ARRAY(arena, char *, roots.count + 1);
    Text stamps = {0};

    for (size_t i = 0; i < roots.count; i++)
        paths[i] = arena_strdup(arena, roots.items[i]);
    FTS *walk = roots.count ? fts_open(paths, FTS_LOGICAL | FTS_NOCHDIR, by_name) : NULL;
    for (FTSENT *entry; walk && (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F)
            add_stamp(&stamps, entry->fts_path, entry->fts_statp);
    if (walk)
        fts_close(walk);
    return hash_string(text_finish(&stamps, arena));
}

Strings toolchain_binaries(Arena *arena, const Toolchain *toolchain)
{
    const char *named[] = {toolchain->nvrtc, toolchain->builtins, toolchain->clang, toolchain->ptxas};
    Strings binaries = {0}, libraries = {0};

    for (size_t i = 0; i < COUNT_OF(named); i++)
        if (named[i])
            VEC_PUSH(arena, binaries, named[i]);
    if (toolchain->triton)
        VEC_PUSH(arena, binaries, path_join(arena, toolchain->triton, TRITON_LIBRARY));
    /* A distribution's clang is a stub over these. */
    if (toolchain->clang)
        libraries = path_glob(arena, path_folder(arena, path_real(arena, toolchain->clang)),
                              "../lib/{libclang-cpp.so*,libLLVM*.so*}");
    VEC_FOR_EACH (library, libraries) {
        const char *real = path_real(arena, *library);
        if (real && !strings_have(binaries, real))
            VEC_PUSH(arena, binaries, real);
    }
    return binaries;
}

static const char *ask(Arena *arena, const char *const *argv, Error *err)
{
    Text output = {0};
    int status = 0;
    bool ran = process_run(argv, &output, &status, err);
    const char *answer = text_finish(&output, arena);

    if (ran && status != 0)
        error_system(err, "%s %s %s: %.300s", argv[0], argv[1], process_describe_end(status).text, answer);
    return ran && status == 0 ? answer : NULL;
}

static const char *version_after(Arena *arena, const char *text, const char *mark)
{
    const char *at = text ? strstr(text, mark) : NULL;

    return at ? arena_copy(arena, at + strlen(mark), strspn(at + strlen(mark), "0123456789.")) : "unknown";
}

const char *toolchain_triton_release(Arena *arena, const char *package)
{
    Text text = {0};

    file_read(path_join(arena, package, "__init__.py"), MOST_INIT_BYTES, &text, &(Error){0});
    const char *line = strstr(text_finish(&text, arena), "__version__ = ");
    return line ? version_after(arena, line + strcspn(line, "0123456789"), "") : "unknown";
}

static Strings archs_in(Arena *arena, const char *text)
{
    Strings archs = {0};

    for (const char *at = text; (at = strstr(at, "sm_")); at += 3) {
        const char *arch = arena_copy(arena, at, 3 + strspn(at + 3, "0123456789af"));
        if (arch_number(arch) && !strings_have(archs, arch))
            VEC_PUSH(arena, archs, arch);
    }
    return archs;
}

static bool describe_ptxas(Arena *arena, const char *ptxas, ToolchainOffer *offer, Strings *versions, Error *err)
{
    const char *banner = ask(arena, (const char *[]){ptxas, "--version", NULL}, err);
    const char *help = banner ? ask(arena, (const char *[]){ptxas, "--help", NULL}, err) : NULL;

    if (!help)
        return false;
    const char *option = strstr(help, "\n--gpu-name"), *values = option ? strstr(option, "Allowed values") : NULL;
    if (values)
        offer->archs = archs_in(arena, arena_copy(arena, values, strcspn(values, ".")));
    offer->name = arena_printf(arena, "cuda-%s", version_after(arena, banner, ", V"));
    VEC_PUSH(arena, *versions, arena_printf(arena, "ptxas %s", version_after(arena, banner, ", V")));
    return true;
}

static bool describe_clang(Arena *arena, const char *clang, ToolchainOffer *offer, Strings *versions, Error *err)
{
    const char *answer = ask(arena, (const char *[]){clang, "--target=nvptx64", "--print-supported-cpus", NULL}, err);
    Strings known = answer ? archs_in(arena, answer) : (Strings){0}, both = {0};

    if (!answer)
        return false;
    VEC_FOR_EACH (arch, known)
        if (toolchain_knows_arch(offer, *arch))
            VEC_PUSH(arena, both, *arch);
    offer->archs = both;
    const char *version = version_after(arena, answer, "version ");
    offer->name = offer->name ? arena_printf(arena, "clang-%s-%s", version, offer->name)
                              : arena_printf(arena, "clang-%s", version);
    VEC_PUSH(arena, *versions, arena_printf(arena, "clang %s", version));
    return true;
}

/* The library's own file name has the patch level; pip's does not, but its builtins' has the minor version. */
static const char *nvrtc_version(Arena *arena, const Toolchain *toolchain)
{
    const char *own = version_after(arena, path_name(toolchain->nvrtc), ".so.");

    return strchr(own, '.') || !toolchain->builtins ? own
                                                    : version_after(arena, path_name(toolchain->builtins), ".so.");
}

static bool describe_versions(Arena *arena, Toolchain *toolchain, Error *err)
{
    ToolchainOffer *offer = &toolchain->offer;
    Strings versions = {0};

    *offer = (ToolchainOffer){0};
    if (toolchain->nvrtc)
        VEC_PUSH(arena, versions, arena_printf(arena, "nvrtc %s", nvrtc_version(arena, toolchain)));
    if ((toolchain->ptxas && !describe_ptxas(arena, toolchain->ptxas, offer, &versions, err)) ||
        (toolchain->clang && !describe_clang(arena, toolchain->clang, offer, &versions, err)))
        return false;
    if (toolchain->triton) {
        const char *release = toolchain_triton_release(arena, toolchain->triton);
        VEC_PUSH(arena, versions, arena_printf(arena, "triton %s", release));
        if (!toolchain->nvrtc && !toolchain->clang)
            offer->name = arena_printf(arena, "triton-%s", release);
    }
    if (!offer->name)
        offer->name = toolchain->nvrtc ? arena_printf(arena, "cuda-%s", nvrtc_version(arena, toolchain)) : "none";
    offer->version = strings_join(arena, versions, ", ");
    return true;
}

typedef struct {
    const char *path;
    Background work;
    bool ok;
    Hash hash;
    Error err;
} Hashing;

static void *hash_binary(void *context)
{
    Hashing *hashing = context;

    hashing->ok = hash_file(hashing->path, &hashing->hash, &hashing->err);
    return NULL;
}

/* The first command on a new cache waits for this, so the binaries are hashed side by side, and while they are asked.
 */
static bool describe(Arena *arena, Toolchain *toolchain, Strings binaries, Error *err)
{
    Hashing *hashings = ARENA_ARRAY(arena, Hashing, binaries.count);
    Strings hashes = {0};

    for (size_t i = 0; i < binaries.count; i++) {
        hashings[i].path = binaries.items[i];
        background_start(&hashings[i].work, hash_binary, &hashings[i]);
    }
    bool ok = describe_versions(arena, toolchain, err);
    for (Hashing *hashing = hashings; hashing < hashings + binaries.count; hashing++) {
        background_wait(&hashing->work);
        if (ok && !hashing->ok)
            *err = hashing->err;
        ok &= hashing->ok;
        VEC_PUSH(arena, hashes, hashing->hash.hex);
    }
    toolchain->offer.hash = arena_strdup(arena, hash_string(strings_join(arena, hashes, " ")).hex);
    return ok;
}

static bool recall_or_describe(Arena *arena, const char *memo, Toolchain *toolchain, Error *err)
{
    Message note = {0};
    Error unused;

    BlobPath path = blobs_path(memo ? memo : "", toolchain->stamp);
    bool known = memo && message_load(path.text, &note) &&
                 record_decode(arena, &toolchain_offer_record, note.head, &toolchain->offer, &unused);
    message_clear(&note);
    if (known || !describe(arena, toolchain, toolchain_binaries(arena, toolchain), err))
        return known;
    note.head = record_encode(&toolchain_offer_record, &toolchain->offer);
    if (memo && folder_make(memo, &unused))
        message_save(path.text, &note, &unused);
    message_clear(&note);
    return true;
}

/* Debian 12's clang ends at sm_86. With no ptxas the product is PTX, which any later GPU runs. */
static void offer_later_archs(Arena *arena, Toolchain *toolchain)
{
    ToolchainOffer *offer = &toolchain->offer;

    if (!toolchain->clang || toolchain->ptxas || toolchain_knows_arch(offer, "sm_90"))
        return;
    toolchain->stand_in_arch = toolchain_default_arch(offer);
    if (!toolchain_knows_arch(offer, "sm_89"))
        VEC_PUSH(arena, offer->archs, "sm_89");
    VEC_PUSH(arena, offer->archs, "sm_90");
}

static bool is_script(const char *program)
{
    char start[2] = "";
    int fd = program ? file_open(program, &(uint64_t){0}, &(Error){0}) : -1;

    if (fd < 0)
        return false;
    bool is_read = file_read_at(fd, start, sizeof start, 0);
    close(fd);
    return is_read && memcmp(start, "#!", sizeof start) == 0;
}

/* Debian's nvcc is a script too, but the programs behind it are among the files that a build depends on. */
static bool hides_nvcc(Arena *arena, const char *nvcc)
{
    return is_script(nvcc) &&
           !file_exists(path_join(arena, path_folder(arena, nvcc), "../lib/nvidia-cuda-toolkit/bin/nvcc"));
}

bool toolchain_learn(Arena *arena, const char *memo, Toolchain *toolchain, Error *err)
{
    ToolchainOffer *offer = &toolchain->offer;

    toolchain->headers_hash = arena_strdup(arena, toolchain_stamp(arena, toolchain->include_dirs).hex);
    toolchain->stamp = arena_strdup(arena, toolchain_stamp(arena, toolchain_binaries(arena, toolchain)).hex);
    toolchain->has_script =
        is_script(toolchain->ptxas) || is_script(toolchain->clang) || hides_nvcc(arena, toolchain->nvcc);
    if (!recall_or_describe(arena, toolchain->has_script ? NULL : memo, toolchain, err))
        return false;
    offer_later_archs(arena, toolchain);
    if (toolchain->flags.count) {
        offer->version = arena_printf(arena, "%s, with %s", offer->version, strings_join(arena, toolchain->flags, " "));
        offer->hash = arena_strdup(
            arena,
            hash_string(arena_printf(arena, "%s\n%s", offer->hash, strings_join(arena, toolchain->flags, "\n"))).hex);
    }
    return true;
}

bool toolchain_open(Arena *arena, const char *spec, const char *memo, Toolchain *toolchain, Error *err)
{
    return toolchain_locate(arena, spec, toolchain, err) && toolchain_learn(arena, memo, toolchain, err);
}

bool toolchain_has_changed(const Toolchain *toolchain)
{
    Arena *arena = arena_new();
    bool changed = !text_equal(toolchain->stamp, toolchain_stamp(arena, toolchain_binaries(arena, toolchain)).hex);

    arena_free(arena);
    return changed;
}

void toolchain_copy(Arena *arena, const Toolchain *from, Toolchain *to)
{
    json_t *copy = record_encode(&toolchain_record, from);
    Error unused;

    record_decode(arena, &toolchain_record, copy, to, &unused);
    json_decref(copy);
}
