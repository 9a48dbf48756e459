#include "common/net/join.h"

#include "common/base/yaml.h"

static void write_entry(Text *text, const char *key, const char *value)
{
    json_t *quoted = json_text(value);

    text_printf(text, "%s: ", key);
    json_write(text, quoted);
    text_add(text, "\n");
    json_decref(quoted);
}

void join_write(const Join *join, Text *text)
{
    text_add(text, "# For `kfarm agent --join FILE`. It holds a secret key: keep it at mode 0600.\n");
    write_entry(text, "name", join->name);
    write_entry(text, "coordinator", join->coordinator);
    write_entry(text, "coordinator_key", join->coordinator_key.hex);
    write_entry(text, "secret_key", join->secret_key.hex);
}

static bool read_key(const Yaml *root, const char *name, Key *key, Error *err)
{
    const Yaml *node = yaml_get(root, name);

    return node && (wire_parse_key(node->text, key) ||
                    yaml_error(err, node, "%s must be %d hex digits; copy the join file again", name, KEY_DIGITS));
}

bool join_load(Arena *arena, const char *path, Join *join, Error *err)
{
    static const char *const keys[] = {"name", "coordinator", "coordinator_key", "secret_key", NULL};
    const Yaml *root = yaml_load(arena, path, err);

    if (!root || (root->kind != YAML_NULL && !yaml_check_keys(root, "a join file", keys, err)))
        return false;
    for (const char *const *key = keys; *key; key++)
        if (!yaml_get(root, *key))
            return yaml_error(err, root, "this join file lacks '%s'; make one with `kfarm invite NAME --dir DIR`",
                              *key);
    return yaml_get_text(root, "name", &join->name, err) &&
           yaml_get_text(root, "coordinator", &join->coordinator, err) &&
           read_key(root, "coordinator_key", &join->coordinator_key, err) &&
           read_key(root, "secret_key", &join->secret_key, err);
}
