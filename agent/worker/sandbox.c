#include "agent/worker/sandbox.h"

#include "common/base/file.h"
#include "common/base/json.h"
#include "common/base/path.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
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

/* The kernel's interface is spelt out, since the headers at hand may be older than the kernel that kfarm runs on.
 * Calls as new as these have one number on both architectures. */
enum { CALL_IO_URING_SETUP = 425, CALL_PIDFD_GETFD = 438 };
enum { CALL_PIDFD_SEND_SIGNAL = 424, CALL_FCHMODAT2 = 452 };
enum { CALL_SETXATTRAT = 463, CALL_REMOVEXATTRAT = 466, CALL_FILE_SETATTR = 469 };
enum { CALL_CREATE_RULESET = 444, CALL_ADD_RULE = 445, CALL_RESTRICT_SELF = 446 };
enum { ASK_FOR_VERSION = 1, RULE_PATH_BENEATH = 1, SCOPE_SOCKETS_AND_SIGNALS = 3 };

typedef struct __attribute__((packed)) {
    uint64_t allowed_access;
    int32_t parent_fd;
} PathRule;

/* Landlock denies only the rights that a ruleset names, and each version added some. */
enum { RIGHT_EXECUTE = 1 << 0, RIGHT_WRITE_FILE = 1 << 1, RIGHT_READ_FILE = 1 << 2, RIGHT_READ_FOLDER = 1 << 3 };
enum { RIGHTS_1 = (1 << 13) - 1, RIGHT_REFER = 1 << 13, RIGHT_TRUNCATE = 1 << 14 };
enum {
    FILE_READING = RIGHT_READ_FILE | RIGHT_EXECUTE,
    FILE_RIGHTS = FILE_READING | RIGHT_WRITE_FILE | RIGHT_TRUNCATE,
    READING = FILE_READING | RIGHT_READ_FOLDER,
};

static const char *const system_paths[] = {
    "/usr/bin", "/usr/lib", "/usr/lib64",       "/usr/libexec",   "/usr/local/lib", "/bin",
    "/lib",     "/lib64",   "/etc/ld.so.cache", "/etc/localtime", "/dev/urandom",   "/sys/devices/system/cpu",
};

int sandbox_landlock_version(void)
{
    long version = syscall(CALL_CREATE_RULESET, NULL, 0, ASK_FOR_VERSION);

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
    PathRule rule = {.allowed_access = folder_exists(path) ? rights : rights & FILE_RIGHTS,
                     .parent_fd = open(path, O_PATH | O_CLOEXEC)};

    if (rule.parent_fd < 0)
        return true;
    bool ok = syscall(CALL_ADD_RULE, ruleset, RULE_PATH_BENEATH, &rule, 0) == 0;
    close(rule.parent_fd);
    return ok;
}

static bool is_system_path(const char *real)
{
    for (size_t i = 0; i < COUNT_OF(system_paths); i++)
        if (text_starts_with(real, system_paths[i]) && strchr("/", real[strlen(system_paths[i])]))
            return true;
    return false;
}

/* Landlock judges a link by its target, and package managers lay toolkits out as trees of links. The system's own
 * links are not followed: some lead to its private keys. `seen` has the folders that were walked. */
static bool allow_link_targets(Arena *arena, int ruleset, const char *folder, json_t *seen)
{
    DIR *listing = is_system_path(folder) || json_object_get(seen, folder) ? NULL : opendir(folder);
    bool ok = true;

    if (!listing)
        return true;
    json_object_set_new_nocheck(seen, folder, json_true());
    for (const struct dirent *entry; ok && (entry = readdir(listing));) {
        if (entry->d_type == DT_REG || entry->d_name[0] == '.')
            continue;
        const char *path = path_join(arena, folder, entry->d_name), *real = path_real(arena, path);
        /* A link back up the tree would open all that lies beside the toolkit. */
        if (real && !text_starts_with(path, path_join(arena, real, "")))
            ok = (text_equal(real, path) || allow(ruleset, real, READING)) &&
                 allow_link_targets(arena, ruleset, real, seen);
    }
    closedir(listing);
    return ok;
}

static bool allow_reading(int ruleset, Strings folders)
{
    Arena *arena = arena_new();
    json_t *seen = json_object();
    bool ok = true;

    VEC_FOR_EACH (folder, folders) {
        const char *real = path_real(arena, *folder);
        ok = ok && (!real || (allow(ruleset, real, READING) && allow_link_targets(arena, ruleset, real, seen)));
    }
    json_decref(seen);
    arena_free(arena);
    return ok;
}

static bool restrict_files(const Confinement *confinement, int version)
{
    uint64_t all = RIGHTS_1 | (version >= 2 ? RIGHT_REFER : 0) | (version >= 3 ? RIGHT_TRUNCATE : 0);
    uint64_t handled[3] = {all, 0, SCOPE_SOCKETS_AND_SIGNALS};
    int ruleset = (int)syscall(CALL_CREATE_RULESET, handled, version >= 6 ? sizeof handled : sizeof all, 0);
    bool ok =
        ruleset >= 0 && allow(ruleset, confinement->scratch, all & ~RIGHT_EXECUTE) && allow(ruleset, "/dev/null", all);

    for (size_t i = 0; ok && i < COUNT_OF(system_paths); i++)
        ok = allow(ruleset, system_paths[i], READING);
    ok = ok && allow_reading(ruleset, confinement->readable) && syscall(CALL_RESTRICT_SELF, ruleset, 0) == 0;
    if (ruleset >= 0)
        close(ruleset);
    return ok;
}

#define REFUSE BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)
#define REFUSE_NUMBER(number) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), REFUSE
#define REFUSE_CALL(name) REFUSE_NUMBER(SYS_##name)

/* These look at the lower half of an argument. They settle the call, so it can have only one such rule. */
#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define ALLOW_ONLY_WITH(name, argument, mask, value)                             \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 5), LOAD(args[argument]), \
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, mask), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1), ALLOW, REFUSE
#define ALLOW_ONLY_ON(name, pid) ALLOW_ONLY_WITH(name, 0, UINT32_MAX, (uint32_t)(pid))
#define REFUSE_COMMANDS(name, one, other)                                                                           \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 6), LOAD(args[1]), REFUSE_NUMBER(one), REFUSE_NUMBER(other), \
        ALLOW

static bool add_filter(struct sock_filter *filter, unsigned short count)
{
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){count, filter}) == 0;
}

/* No network, no reaching into other processes, and no way round Landlock. */
static bool restrict_calls(void)
{
    struct sock_filter filter[] = {
        LOAD(arch),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, NATIVE_CALLS, 1, 0),
        REFUSE,
        LOAD(nr),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, FIRST_X32_CALL, 0, 1),
        REFUSE,
        REFUSE_CALL(socket),
        REFUSE_NUMBER(CALL_IO_URING_SETUP),
        REFUSE_CALL(ptrace),
        REFUSE_CALL(process_vm_readv),
        REFUSE_CALL(process_vm_writev),
        REFUSE_NUMBER(CALL_PIDFD_GETFD),
        REFUSE_CALL(open_by_handle_at),
        REFUSE_CALL(mount),
        REFUSE_CALL(setns),
        REFUSE_CALL(unshare),
        REFUSE_CALL(bpf),
        REFUSE_CALL(keyctl),
        REFUSE_CALL(init_module),
        REFUSE_CALL(finit_module),
        ALLOW,
    };

    return add_filter(filter, COUNT_OF(filter));
}

/* Landlock does not guard a file's mode, owner, times or attributes, and guards signals only from version 6. The filter
 * of restrict_calls stays in force, and refuses the calls of other architectures. */
bool sandbox_tighten(Error *err)
{
    struct sock_filter filter[] = {
        LOAD(nr),
#ifdef __x86_64__
        REFUSE_CALL(chmod),
        REFUSE_CALL(chown),
        REFUSE_CALL(lchown),
        REFUSE_CALL(utime),
        REFUSE_CALL(utimes),
        REFUSE_CALL(futimesat),
#endif
        REFUSE_CALL(fchmod),
        REFUSE_CALL(fchmodat),
        REFUSE_NUMBER(CALL_FCHMODAT2),
        REFUSE_CALL(fchown),
        REFUSE_CALL(fchownat),
        REFUSE_CALL(utimensat),
        REFUSE_CALL(truncate),
        REFUSE_CALL(setxattr),
        REFUSE_CALL(lsetxattr),
        REFUSE_CALL(fsetxattr),
        REFUSE_NUMBER(CALL_SETXATTRAT),
        REFUSE_CALL(removexattr),
        REFUSE_CALL(lremovexattr),
        REFUSE_CALL(fremovexattr),
        REFUSE_NUMBER(CALL_REMOVEXATTRAT),
        REFUSE_NUMBER(CALL_FILE_SETATTR),
        /* The worker raises the signal that ended a compile. */
        ALLOW_ONLY_ON(tgkill, getpid()),
        REFUSE_CALL(kill),
        REFUSE_CALL(tkill),
        REFUSE_CALL(rt_sigqueueinfo),
        REFUSE_CALL(rt_tgsigqueueinfo),
        REFUSE_NUMBER(CALL_PIDFD_SEND_SIGNAL),
        REFUSE_COMMANDS(fcntl, F_SETOWN, F_SETOWN_EX),
        REFUSE_COMMANDS(ioctl, FIOSETOWN, SIOCSPGRP),
        ALLOW_ONLY_ON(prlimit64, 0),
        ALLOW_ONLY_ON(sched_setaffinity, 0),
        REFUSE_CALL(setpriority),
        REFUSE_CALL(ioprio_set),
        REFUSE_CALL(sched_setscheduler),
        REFUSE_CALL(sched_setparam),
        REFUSE_CALL(sched_setattr),
        /* The agent ends a worker by its group. */
        REFUSE_CALL(setsid),
        REFUSE_CALL(setpgid),
        /* One of a pair for datagrams could still send to any socket that has a path. */
        ALLOW_ONLY_WITH(socketpair, 1, ~(uint32_t)(SOCK_CLOEXEC | SOCK_NONBLOCK), SOCK_STREAM),
        REFUSE_CALL(shmget),
        REFUSE_CALL(shmat),
        REFUSE_CALL(shmctl),
        REFUSE_CALL(semget),
        REFUSE_CALL(semop),
        REFUSE_CALL(semtimedop),
        REFUSE_CALL(semctl),
        REFUSE_CALL(msgget),
        REFUSE_CALL(msgsnd),
        REFUSE_CALL(msgrcv),
        REFUSE_CALL(msgctl),
        REFUSE_CALL(mq_open),
        REFUSE_CALL(mq_unlink),
        REFUSE_CALL(add_key),
        REFUSE_CALL(request_key),
        ALLOW,
    };

    return add_filter(filter, COUNT_OF(filter)) || error_system(err, "cannot tighten the sandbox: %s", strerror(errno));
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
