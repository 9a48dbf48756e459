#include "common/base/library.h"

#include <dlfcn.h>
#include <string.h>

bool library_load(const char *path, const LibrarySymbol *symbols, Error *err)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);

    if (!library)
        return error_system(err, "%s", dlerror());
    for (; symbols->name; symbols++) {
        void *function = dlsym(library, symbols->name);
        if (!function)
            return error_system(err, "%s is too old: it lacks %s", path, symbols->name);
        memcpy(symbols->place, &function, sizeof function);
    }
    return true;
}

void library_load_optional(const char *path, const LibrarySymbol *symbols)
{
    Error unused;

    for (; symbols->name; symbols++)
        library_load(path, (LibrarySymbol[]){*symbols, LIBRARY_END}, &unused);
}
