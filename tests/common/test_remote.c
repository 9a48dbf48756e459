#include "common/net/remote.h"

#include "common/base/memory.h"
#include "tests/unit.h"

TEST(links_have_only_host_and_path)
{
    static const char *const cases[][2] = {
        {"https://github.com/acme/kernels.git", "https://github.com/acme/kernels/commit/abc1"},
        {"https://github.com/acme/kernels/", "https://github.com/acme/kernels/commit/abc1"},
        {"git@github.com:acme/kernels.git", "https://github.com/acme/kernels/commit/abc1"},
        {"ssh://git@ssh.github.com:443/acme/kernels.git", "https://github.com/acme/kernels/commit/abc1"},
        {"git://code.example/kernels", "https://code.example/kernels/commit/abc1"},
        {"http://forge:3000/acme/kernels.git", "http://forge:3000/acme/kernels/commit/abc1"},
        {"git@gitlab.com:acme/gpu/kernels.git", "https://gitlab.com/acme/gpu/kernels/-/commit/abc1"},
        {"https://ann@bitbucket.org/acme/kernels.git", "https://bitbucket.org/acme/kernels/commits/abc1"},
        {"git@ssh.dev.azure.com:v3/acme/gpu/kernels", "https://dev.azure.com/acme/gpu/_git/kernels/commit/abc1"},
        {"https://SECRET@code.example/k.git", "https://code.example/k/commit/abc1"},
        {"https://ann:SE@CR/ET@code.example/k.git", "https://code.example/k/commit/abc1"},
        {"https://code.example/k.git?token=SECRET", "https://code.example/k/commit/abc1"},
        {"https://code.example/k.git#SECRET", "https://code.example/k/commit/abc1"},
        {"https://ann:12/34?56@code.example/k.git", NULL},
        {"https://code.example/k.git?token=a@SECRET.example/b", NULL},
        {"https://code.example/k.git;token=SECRET", NULL},
        {"work:acme/kernels.git", NULL},
        {"/srv/git/kernels.git", NULL},
        {"../kernels", NULL},
        {"file:///srv/git/kernels.git", NULL},
        {"https://code.example/", NULL},
        {"", NULL},
    };
    Arena *arena = arena_new();

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(remote_commit_url(arena, cases[i][0], "abc1") ?: "none", cases[i][1] ?: "none");
    arena_free(arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(links_have_only_host_and_path)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
