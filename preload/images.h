/* From a module or a library to the code that it was loaded from. */
#ifndef PRELOAD_IMAGES_H
#define PRELOAD_IMAGES_H

#include "preload/format.h"

/* `image` is NULL if the code is not known. It may be freed after the call. */
void images_add(void *handle, const void *image);
void images_add_file(void *handle, const char *path);

/* The module is the library's, in some context. */
void images_add_module(void *module, void *library);

void images_remove(void *handle);

/* All zeros if the code is not known. While recording, this saves the image. */
Digest images_digest(void *module);

/* It changes whenever a function's handle may have come to mean another. */
uint64_t images_epoch(void);

/* Whether the module was loaded by that epoch, and has not been unloaded. */
bool images_is_loaded_since(void *module, uint64_t since);

#endif
