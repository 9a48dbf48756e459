/* Reading and writing device files. */
#include "common/data/device.h"

#include "common/base/embed.h"
#include "common/base/yaml.h"
#include "common/data/occupancy.h"

#include <stddef.h>
#include <string.h>

EMBED_FILE(device_h100, "configs/devices/h100.yaml");

#define X(key, meaning) {#key, meaning, offsetof(DeviceFile, key)},
static const struct {
    const char *key, *meaning;
    size_t offset;
} figures[] = {DEVICE_FIGURES(X)};
#undef X

#define X(key, meaning) #key,
static const char *const keys[] = {"name", "arch", "sm_count", "l2_mb", DEVICE_FIGURES(X) NULL};
#undef X

double *device_figure(DeviceFile *device, const char *key)
{
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        if (text_equal(figures[i].key, key))
            return (double *)((char *)device + figures[i].offset);
    return NULL;
}

bool device_parse(Arena *arena, const char *path, const char *text, DeviceFile *device, Error *err)
{
    const Yaml *root = yaml_parse(arena, path, text, strlen(text), err);
    *device = (DeviceFile){0};
    if (!root || !yaml_check_keys(root, "a device", keys, err))
        return false;
    for (const char *const *key = keys; *key; key++) {
        double *figure = device_figure(device, *key);
        if (!yaml_get(root, *key))
            return yaml_error(err, root, "the device has no `%s`; `kfarm calibrate` writes a whole file", *key);
        if (figure && !yaml_get_number(root, *key, 1e-3, 1e9, figure, err))
            return false;
    }
    if (!yaml_get_text(root, "name", &device->name, err) || !yaml_get_text(root, "arch", &device->arch, err) ||
        !yaml_get_count(root, "sm_count", 1, MAX_DEVICE_COUNT, &device->sm_count, err) ||
        !yaml_get_count(root, "l2_mb", 1, MAX_DEVICE_COUNT, &device->l2_mb, err))
        return false;
    if (!arch_limits(arch_number(device->arch)))
        return yaml_error(err, yaml_get(root, "arch"), "`%s` is not a known architecture, such as sm_90", device->arch);
    return true;
}

bool device_built_in(Arena *arena, const char *arch, DeviceFile *device, Error *err)
{
    if (!device_parse(arena, "h100.yaml", device_h100, device, err))
        return false;
    return arch_number(arch) == arch_number(device->arch) ||
           error_input(err, "no device file for %s is built in; give one with --device", arch);
}

bool device_print(const DeviceFile *device, Text *out, Error *err)
{
    text_printf(out,
                "# Written by `kfarm calibrate`. A rate is for the whole GPU.\nname: \"%s\"\narch: %s\nsm_count: "
                "%u\nl2_mb: %u\n\n",
                device->name, device->arch, device->sm_count, device->l2_mb);
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        double value = *(const double *)((const char *)device + figures[i].offset);
        if (!(value > 0))
            return error_input(err, "there is no measurement of %s", figures[i].key);
        text_printf(out, "%s: %-*.*f # %s\n", figures[i].key, 32 - (int)strlen(figures[i].key),
                    value < 100    ? 3
                    : value < 1000 ? 1
                                   : 0,
                    value, figures[i].meaning);
    }
    return true;
}
