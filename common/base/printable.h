/* Characters that a terminal or a page obeys rather than shows: controls, line ends, and marks that turn the
 * direction of writing. */
#ifndef COMMON_BASE_PRINTABLE_H
#define COMMON_BASE_PRINTABLE_H

/* The first such code point in `text` that is not among the ASCII characters `allowed`, or 0. */
unsigned printable_find_control(const char *text, const char *allowed);

/* Puts `mark` in place of each of them. */
void printable_replace(char *text, const char *allowed, char mark);

#endif
