/* A machine whose driver does not load: has it no GPU, or one that cannot be used? */
#include "agent/gpu/driver.h"
#include "tests/unit.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static bool has_device_file;

/* Only root could make the real one. */
int access(const char *name, int type)
{
    if (text_equal(name, "/dev/nvidiactl"))
        return has_device_file ? 0 : -1;
    return faccessat(AT_FDCWD, name, type, 0);
}

TEST(a_gpu_without_its_library_is_unusable_and_not_absent)
{
    Error err;

    if (dlopen("libcuda.so.1", RTLD_LAZY))
        skip();
    assert_null(driver_list_gpus(&err));

    has_device_file = true;
    json_t *gpus = driver_list_gpus(&err);
    assert_int_equal(json_array_size(gpus), 1);
    assert_contains(json_get_string(json_array_get(gpus, 0), "problem"), "could not be loaded");
    json_decref(gpus);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_gpu_without_its_library_is_unusable_and_not_absent)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
