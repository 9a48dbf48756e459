/* cmocka, with the headers that it needs before it. */
#ifndef TESTS_UNIT_H
#define TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>

/* Declares a test that needs no fixture. */
#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_contains(text, part)                                               \
    do {                                                                          \
        const char *text_ = (text), *part_ = (part);                              \
        if (!text_ || !strstr(text_, part_))                                      \
            fail_msg("\"%s\" is not in \"%s\"", part_, text_ ? text_ : "(null)"); \
    } while (0)

#endif
