/* Feeds each reader the files in tests/fuzz/inputs/READER. It must accept those named good-*, and refuse the rest. */
#include "common/base/file.h"
#include "common/base/path.h"
#include "tests/fuzz/readers.h"
#include "tests/unit.h"

enum { LARGEST_INPUT = 1 << 20 };

static void feed_all(void **state)
{
    const char *reader = *state;
    Arena *arena = arena_new();
    Error err;
    const char *folder = folder_make_temporary(arena, &err);
    Strings inputs = path_glob(arena, path_join(arena, "tests/fuzz/inputs", reader), "*");

    assert_true(folder && inputs.count);
    VEC_FOR_EACH (path, inputs) {
        Text bytes = {0};
        assert_true(file_read(*path, LARGEST_INPUT, &bytes, &err));
        bool accepted = fuzz_feed(reader, folder, bytes.data, bytes.length);
        if (accepted != text_starts_with(path_name(*path), "good-"))
            fail_msg("%s was %s", *path, accepted ? "accepted" : "refused");
        text_free(&bytes);
    }
    folder_remove(folder);
    arena_free(arena);
}

int main(void)
{
#define X(reader) {.name = #reader, .test_func = feed_all, .initial_state = #reader},
    const struct CMUnitTest tests[] = {FUZZ_READERS(X)};
#undef X

    return cmocka_run_group_tests(tests, NULL, NULL);
}
