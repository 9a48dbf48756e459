#include "compiler/toolchain/instances.h"

#include "common/base/text.h"

#include <string.h>

#define VARIABLE "kfarm_instance"

const char *instances_declare(Arena *arena, Strings instances)
{
    Text text = {0};

    for (size_t i = 0; i < instances.count; i++)
        text_printf(&text, "__device__ void *" VARIABLE "%zu = (void *)%s;\n", i, instances.items[i]);
    return text_finish(&text, arena);
}

/* ".global .u64 kfarm_instance0 = NAME;" */
Strings instances_take(Arena *arena, char *ptx)
{
    Strings symbols = {0};

    for (char *start; (start = strstr(ptx, arena_printf(arena, VARIABLE "%zu = ", symbols.count)));) {
        const char *symbol = strchr(start, '=') + strlen("= ");
        VEC_PUSH(arena, symbols, arena_copy(arena, symbol, strcspn(symbol, ";")));
        while (start > ptx && start[-1] != '\n')
            start--;
        memset(start, ' ', strcspn(start, "\n"));
    }
    return symbols;
}
