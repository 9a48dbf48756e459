#include "plan/suite/texture.h"

#include <inttypes.h>

/* What sm_70 and its successors allow, by rank. One that is read by tex1D is held to less, once the code is known. */
static const uint64_t most_texels[MAX_TEXTURE_RANK][MAX_TEXTURE_RANK] = {
    {1 << 28}, {131072, 65536}, {16384, 16384, 16384}};

struct TextureSpec {
    const Yaml *node;
    Formulas dims;
    Texture texture;
};

/* One mode for all dimensions, or one for each. A GPU applies the second to a 1-D texture too, so a list may go on. */
static bool read_address(Arena *arena, const Yaml *node, Texture *texture, Error *err)
{
    static const char *const names[ADDRESS_COUNT + 1] = {"wrap", "clamp", "mirror", "border", NULL};
    YamlList modes = yaml_as_list(arena, yaml_get(node, "address"));

    if (modes.count > MAX_TEXTURE_RANK || (modes.count > 1 && modes.count < texture->rank))
        return yaml_error(err, modes.items[0], "address takes one mode, or one for each of the %u dims", texture->rank);
    for (size_t i = 0; i < MAX_TEXTURE_RANK; i++) {
        Yaml one = {.kind = YAML_MAP};
        texture->address[i] = ADDRESS_CLAMP;
        if (modes.count && i < MAX(modes.count, texture->rank))
            yaml_put(arena, &one, node->keys.items[yaml_find(node, "address")], modes.items[MIN(i, modes.count - 1)]);
        if (!yaml_get_choice(&one, "address", names, &texture->address[i], err))
            return false;
    }
    return true;
}

bool texture_read(Arena *arena, const Case *c, const Yaml *argument, const TextureSpec **spec, Error *err)
{
    static const char *const keys[] = {"dims", "filter", "address", "normalized", "channels", "read", "fetch", NULL};
    static const char *const filters[] = {"point", "linear", NULL}, *const reads[] = {"element", "normalized", NULL};
    const Yaml *node = yaml_get(argument, "texture");
    unsigned filter = 0, read = 0;
    bool fetch = false;

    if (!node)
        return true;
    TextureSpec *made = ARENA_NEW(arena, TextureSpec);
    Texture *texture = &made->texture;
    *made = (TextureSpec){.node = node, .texture.channels = 1};
    *spec = made;
    if (!yaml_check_keys(node, "a texture", keys, err) ||
        !formulas_parse(arena, node, "dims", c->names, &made->dims, err))
        return false;
    if (made->dims.count > MAX_TEXTURE_RANK)
        return yaml_error(err, node, "a texture has at most three dims: [width, height, depth]");
    texture->rank = (unsigned)MAX(made->dims.count, 1);
    if (!yaml_get_choice(node, "filter", filters, &filter, err) || !yaml_get_choice(node, "read", reads, &read, err) ||
        !yaml_get_bool(node, "normalized", &texture->normalized, err) || !yaml_get_bool(node, "fetch", &fetch, err) ||
        !yaml_get_count(node, "channels", 1, MAX_TEXTURE_CHANNELS, &texture->channels, err) ||
        !read_address(arena, node, texture, err))
        return false;
    texture->linear = filter;
    texture->reads_unit = read;
    texture->access = fetch ? ACCESS_BY_INDEX : yaml_get(node, "fetch") ? ACCESS_BY_COORDINATE : ACCESS_OPEN;
    if (fetch && texture->rank > 1)
        return yaml_error(err, node, "'fetch: true' is for tex1Dfetch, so the texture has one dimension");
    return texture->channels != 3 || yaml_error(err, node, "a texture has 1, 2 or 4 channels; pad each texel to 4");
}

static bool check_type(const TextureSpec *spec, const Arg *arg, Error *err)
{
    const Texture *texture = &spec->texture;
    bool is_float = dtype_is_float(arg->type);

    if (arg->struct_bytes || dtype_size(arg->type) > 4 || !dtype_is_of_numpy(arg->type))
        return yaml_error(err, spec->node,
                          "a texture holds f32, f16 or integers of up to 32 bits, and '%s' has none of these",
                          arg->name);
    if (texture->reads_unit && (is_float || dtype_size(arg->type) > 2))
        return yaml_error(err, spec->node, "'read: normalized' is for 8-bit and 16-bit integers, not %s",
                          dtype_names[arg->type]);
    return !texture->linear || is_float || texture->reads_unit ||
           yaml_error(err, spec->node,
                      "'filter: linear' gives floats, so it needs a floating-point type, or 8-bit or "
                      "16-bit integers and 'read: normalized'");
}

bool texture_resolve(const TextureSpec *spec, const Point *point, Arg *arg, Error *err)
{
    Texture *texture = &arg->texture;
    uint64_t dims[MAX_TEXTURE_RANK] = {arg->count / spec->texture.channels, 1, 1};

    *texture = spec->texture;
    for (size_t i = 0; i < spec->dims.count && i < MAX_TEXTURE_RANK; i++)
        if (!formula_whole(&spec->dims.items[i], point->values, 1, most_texels[texture->rank - 1][i], &dims[i], err))
            return false;
    if (!dims[0] || dims[0] > most_texels[0][0])
        return yaml_error(err, spec->node,
                          "the texture '%s' needs dims, such as [width, height], or a count of up to %" PRIu64,
                          arg->name, most_texels[0][0]);
    uint64_t count = dims[0] * dims[1] * dims[2] * texture->channels;
    if (count > MAX_BUFFER_BYTES / dtype_size(arg->type))
        return yaml_error(err, spec->node, "the texture '%s' is over the limit of %" PRIu64 " bytes", arg->name,
                          MAX_BUFFER_BYTES);
    if (arg->count && arg->count != count)
        return yaml_error(err, spec->node,
                          "'%s' has %" PRIu64 " elements, but its texture's dims and channels make %" PRIu64
                          "; make them agree",
                          arg->name, arg->count, count);
    arg->count = count;
    texture->dims = (Dim3){(uint32_t)dims[0], (uint32_t)dims[1], (uint32_t)dims[2]};
    texture->element_bytes = (unsigned)dtype_size(arg->type);
    texture->is_float = dtype_is_float(arg->type);
    texture->is_signed = dtype_is_signed(arg->type);
    return check_type(spec, arg, err);
}
