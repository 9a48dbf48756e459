/* Puts a text file of the repository into the binary, as the string `name`.
 * The Makefile finds each use, which must stand on one line, and rebuilds when the file changes,
 * past any compiler cache. */
#ifndef COMMON_BASE_EMBED_H
#define COMMON_BASE_EMBED_H

#define EMBED_FILE(name, path)                                                                 \
    __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection\n"); \
    extern const char name[] __attribute__((visibility("hidden")))

#endif
