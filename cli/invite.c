/* `invite` and `revoke`. They work on the coordinator's folder, whether or not it is running. */
#include "cli/command.h"
#include "common/base/file.h"
#include "coordinator/keyring.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static Keyring *open_keyring(const Options *options, bool may_be_new, Error *err)
{
    const char *dir = option_text(options, OPTION_DIR);

    if (!dir || !*dir)
        error_input(err, "give --dir DIR, the coordinator's folder");
    else if (!may_be_new && !file_exists(arena_printf(options->arena, "%s/coordinator.key", dir)))
        error_input(err, "%s is no coordinator's folder", dir);
    else
        return keyring_open(dir, err);
    return NULL;
}

/* `kfarm invite NAME > FILE` should not leave a key that others can read. */
static bool deliver(const char *path, const Text *join_file, Error *err)
{
    struct stat info;

    if (path)
        return file_write(path, join_file->data, join_file->length, FILE_SECRET, err);
    if (fstat(STDOUT_FILENO, &info) == 0 && S_ISREG(info.st_mode))
        fchmod(STDOUT_FILENO, 0600);
    return file_write_all(STDOUT_FILENO, join_file->data, join_file->length) ||
           error_system(err, "cannot write the join file");
}

static int invite(const Options *options, Error *err)
{
    const char *name = options->operands.items[0];
    Keyring *keyring = open_keyring(options, true, err);
    Text join_file = {0};
    Error unused;
    bool invited = keyring && keyring_invite(keyring, name, option_text(options, OPTION_ADDRESS), &join_file, err);
    bool ok = invited && deliver(option_text(options, OPTION_OUTPUT), &join_file, err);

    if (invited && !ok)
        keyring_revoke(keyring, name, &unused);
    text_free(&join_file);
    keyring_free(keyring);
    return ok ? EXIT_FINE : EXIT_WITH_ERROR;
}

static int end_invitation(const Options *options, Error *err)
{
    Keyring *keyring = open_keyring(options, false, err);
    bool ok = keyring && keyring_revoke(keyring, options->operands.items[0], err);

    if (ok)
        printf("Revoked %s. Its jobs go to other agents.\n", options->operands.items[0]);
    keyring_free(keyring);
    return ok ? EXIT_FINE : EXIT_WITH_ERROR;
}

const Command command_invite = {
    .name = "invite",
    .operands = "NAME",
    .summary = "Admit an agent, and print its join file.",
    .example = "kfarm invite gpu1 --dir /var/lib/kfarm > gpu1.yaml",
    .options = "dir address output",
    .fewest_operands = 1,
    .most_operands = 1,
    .run = invite,
};

const Command command_revoke = {
    .name = "revoke",
    .operands = "NAME",
    .summary = "End an agent's key, and its connection if it has one.",
    .example = "kfarm revoke gpu1 --dir /var/lib/kfarm",
    .options = "dir",
    .fewest_operands = 1,
    .most_operands = 1,
    .run = end_invitation,
};
