/* Reading and writing device files. */
#include "common/data/device.h"

#include "common/base/embed.h"
#include "common/base/yaml.h"
#include "common/data/occupancy.h"

#include <stddef.h>
#include <string.h>
#include <strings.h>

EMBED_FILE(device_h100, "configs/devices/h100.yaml");
EMBED_FILE(device_h200, "configs/devices/h200.yaml");

static const struct {
    const char *name, *drivers_name, *text;
} built_in[] = {{"h100", "NVIDIA H100 80GB HBM3", device_h100}, {"h200", "NVIDIA H200", device_h200}};

#define REQUIRED(key, meaning) {#key, meaning, offsetof(DeviceFile, key), false},
#define OPTIONAL(key, meaning) {#key, meaning, offsetof(DeviceFile, key), true},
static const struct {
    const char *key, *meaning;
    size_t offset;
    bool is_optional;
} figures[] = {DEVICE_FIGURES(REQUIRED) OPTIONAL_DEVICE_FIGURES(OPTIONAL)};

#define X(key, meaning) #key,
static const char *const keys[] = {"name", "arch", "sm_count", "l2_mb",
                                   DEVICE_FIGURES(X) OPTIONAL_DEVICE_FIGURES(X) NULL};
#undef X

double *device_figure(DeviceFile *device, const char *key)
{
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        if (text_equal(figures[i].key, key))
            return (double *)((char *)device + figures[i].offset);
    return NULL;
}

static bool is_optional(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        if (text_equal(figures[i].key, key))
            return figures[i].is_optional;
    return false;
}

static bool read_file(Arena *arena, const char *path, const char *text, DeviceFile *device, Error *err)
{
    const Yaml *root = yaml_parse(arena, path, text, strlen(text), err);
    *device = (DeviceFile){0};
    if (!root || !yaml_check_keys(root, "a device", keys, err))
        return false;
    for (const char *const *key = keys; *key; key++) {
        double *figure = device_figure(device, *key);
        if (!yaml_get(root, *key) && !is_optional(*key))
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

bool device_parse(Arena *arena, const char *path, const char *text, DeviceFile *device, Error *err)
{
    DeviceFile h100;

    if (!read_file(arena, path, text, device, err) || !read_file(arena, "h100.yaml", device_h100, &h100, err))
        return false;

    double clock = device->cycles_per_ns / h100.cycles_per_ns, size = (double)device->sm_count / h100.sm_count;
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        double *figure = device_figure(device, figures[i].key), like = *device_figure(&h100, figures[i].key);
        if (*figure == 0)
            *figure = text_ends_with(figures[i].key, "_per_ns") ? like * clock * size : like / clock;
    }
    return true;
}

const char *device_built_in_text(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(built_in); i++)
        if (strcasecmp(name, built_in[i].name) == 0 || strcasecmp(name, built_in[i].drivers_name) == 0)
            return built_in[i].text;
    return NULL;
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
        if (!(value > 0) && figures[i].is_optional)
            continue;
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
