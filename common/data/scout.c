#include "common/data/scout.h"

/* The kernels are those of the front end's PTX, so all of a file's scouts can share one compile. */
void scout_prepare(json_t *variant, bool quiet, Strings globs)
{
    json_object_set_new(variant, "scout",
                        json_pack("{sIsbso}", "backend", (json_int_t)json_get_int(variant, "backend"), "quiet", quiet,
                                  "globs", json_strings(globs)));
    json_object_del(variant, "backend");
}
