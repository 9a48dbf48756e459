#include "common/base/printable.h"

#include "common/base/memory.h"

#include <string.h>

/* Unicode's categories Cc, Zl and Zp, and its property Bidi_Control. None takes more than three bytes. */
static const unsigned controls[][2] = {{0x01, 0x1f},     {0x7f, 0x9f},     {0x061c, 0x061c},
                                       {0x200e, 0x200f}, {0x2028, 0x202e}, {0x2066, 0x2069}};

/* The code point that starts here; 0 within a character, or if it has four bytes. */
static unsigned code_point(const unsigned char *at)
{
    if (*at < 0x80)
        return *at;
    if (*at >> 5 == 6)
        return (*at & 0x1fU) << 6 | (at[1] & 0x3fU);
    return *at >> 4 == 14 && at[1] ? (*at & 0x0fU) << 12 | (at[1] & 0x3fU) << 6 | (at[2] & 0x3fU) : 0;
}

static unsigned control_at(const char *text, const char *allowed)
{
    unsigned c = code_point((const unsigned char *)text);

    for (size_t i = 0; i < COUNT_OF(controls); i++)
        if (c >= controls[i][0] && c <= controls[i][1] && !strchr(allowed, *text))
            return c;
    return 0;
}

unsigned printable_find_control(const char *text, const char *allowed)
{
    unsigned control = 0;

    for (; *text && !control; text++)
        control = control_at(text, allowed);
    return control;
}

void printable_replace(char *text, const char *allowed, char mark)
{
    char *to = text;

    while (*text) {
        unsigned control = control_at(text, allowed);
        size_t length = strnlen(text, control < 0x80 ? 1 : control < 0x800 ? 2 : 3);
        *to++ = (char)(control ? mark : *text);
        text += length;
    }
    *to = '\0';
}
