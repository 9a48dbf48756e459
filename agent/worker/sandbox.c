#include "agent/worker/sandbox.h"

#include "common/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#if defined(__x86_64__)
#define NATIVE_CALLS AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define NATIVE_CALLS AUDIT_ARCH_AARCH64
#else
#error "CUDA's hosts are x86-64 and AArch64"
#endif

enum { MAX_FILE_BYTES = 1 << 30, FIRST_X32_CALL = 0x40000000 };

/* Landlock denies only the rights that a ruleset names. Each version added some; Debian's header lacks the later. */
enum { RIGHTS_1 = (1 << 13) - 1, RIGHT_REFER = 1 << 13, RIGHT_TRUNCATE = 1 << 14, SCOPE_SOCKETS_AND_SIGNALS = 3 };
enum {
    FILE_READING = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_EXECUTE,
    FILE_RIGHTS = FILE_READING | LANDLOCK_ACCESS_FS_WRITE_FILE | RIGHT_TRUNCATE,
    READING = FILE_READING | LANDLOCK_ACCESS_FS_READ_DIR,
};

static const char *const system_paths[] = {
    "/usr/bin", "/usr/lib", "/usr/lib64",       "/usr/libexec",   "/usr/local/lib", "/bin",
    "/lib",     "/lib64",   "/etc/ld.so.cache", "/etc/localtime", "/dev/urandom",   "/sys/devices/system/cpu",
};

int sandbox_landlock_version(void)
{
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);

    return (int)MAX(version, 0);
}

bool sandbox_has_seccomp(void)
{
    uint32_t action = SECCOMP_RET_ERRNO;

    return syscall(SYS_seccomp, SECCOMP_GET_ACTION_AVAIL, 0, &action) == 0;
}

/* A path that does not exist needs no rule. */
static bool allow(int ruleset, const char *path, uint64_t rights)
{
    struct landlock_path_beneath_attr rule = {.allowed_access = folder_exists(path) ? rights : rights & FILE_RIGHTS,
                                              .parent_fd = open(path, O_PATH | O_CLOEXEC)};

    if (rule.parent_fd < 0)
        return true;
    bool ok = syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
    close(rule.parent_fd);
    return ok;
}

static bool restrict_files(const Confinement *confinement, int version)
{
    uint64_t all = RIGHTS_1 | (version >= 2 ? RIGHT_REFER : 0) | (version >= 3 ? RIGHT_TRUNCATE : 0);
    uint64_t handled[3] = {all, 0, SCOPE_SOCKETS_AND_SIGNALS};
    int ruleset = (int)syscall(SYS_landlock_create_ruleset, handled, version >= 6 ? sizeof handled : sizeof all, 0);
    bool ok = ruleset >= 0 && allow(ruleset, confinement->scratch, all & ~LANDLOCK_ACCESS_FS_EXECUTE) &&
              allow(ruleset, "/dev/null", all);

    for (size_t i = 0; ok && i < COUNT_OF(system_paths); i++)
        ok = allow(ruleset, system_paths[i], READING);
    VEC_FOR_EACH (path, confinement->readable)
        ok = ok && allow(ruleset, *path, READING);
    ok = ok && syscall(SYS_landlock_restrict_self, ruleset, 0) == 0;
    if (ruleset >= 0)
        close(ruleset);
    return ok;
}

#define REFUSE BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)
#define REFUSE_CALL(name) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), REFUSE

/* No network, no reaching into other processes, and no way round Landlock. */
static bool restrict_calls(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, NATIVE_CALLS, 1, 0),
        REFUSE,
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, FIRST_X32_CALL, 0, 1),
        REFUSE,
        REFUSE_CALL(socket),
        REFUSE_CALL(io_uring_setup),
        REFUSE_CALL(ptrace),
        REFUSE_CALL(process_vm_readv),
        REFUSE_CALL(process_vm_writev),
        REFUSE_CALL(pidfd_getfd),
        REFUSE_CALL(open_by_handle_at),
        REFUSE_CALL(mount),
        REFUSE_CALL(setns),
        REFUSE_CALL(unshare),
        REFUSE_CALL(bpf),
        REFUSE_CALL(keyctl),
        REFUSE_CALL(init_module),
        REFUSE_CALL(finit_module),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(filter), filter}) == 0;
}

static void lower_limit(int resource, uint64_t most)
{
    struct rlimit limit;

    if (getrlimit(resource, &limit) == 0 && most < limit.rlim_cur)
        setrlimit(resource, &(struct rlimit){most, most});
}

bool sandbox_enter(const Confinement *confinement, Error *err)
{
    int landlock = sandbox_landlock_version();

    lower_limit(RLIMIT_CORE, 0);
    lower_limit(RLIMIT_FSIZE, MAX_FILE_BYTES);
#ifndef __SANITIZE_ADDRESS__ /* ASan maps terabytes */
    if (confinement->memory_bytes)
        lower_limit(RLIMIT_DATA, confinement->memory_bytes);
#endif
    unsetenv("KFARM_TOKEN");
    setenv("TMPDIR", confinement->scratch, 1);
    if (!confinement->sandboxed)
        return true;
    return (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && (!landlock || restrict_files(confinement, landlock)) &&
            (!sandbox_has_seccomp() || restrict_calls())) ||
           error_system(err, "cannot enter the sandbox: %s", strerror(errno));
}
