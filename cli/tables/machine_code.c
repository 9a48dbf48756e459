#include "cli/tables/machine_code.h"

#include "cli/tables/output.h"

#include <inttypes.h>
#include <string.h>

static void add_instructions(Text *text, const json_t *line, const char *key, char sign)
{
    JSON_FOR_EACH (instr, json_object_get(line, key))
        text_printf(text, "  %c %04" PRIx64 "  %s%s\n", sign, (uint64_t)json_get_int(instr, "offset"),
                    json_get_string(instr, "text"), json_get_bool(instr, "spill") ? "  // spill" : "");
}

static void add_heading(Text *text, const json_t *line, bool is_comparison)
{
    const char *source = json_get_string(line, "source");
    int64_t count = json_get_int(line, "new_count");

    if (json_get_text(line, "file"))
        text_printf(text, "\n%s:%" PRId64 "%s: %.200s", json_get_text(line, "file"), json_get_int(line, "line"),
                    is_comparison && !count ? " of the old source" : "", source + strspn(source, " \t"));
    else
        text_add(text, "\nFrom no line of yours");
    if (is_comparison)
        text_printf(text, "  (instructions: %" PRId64 " to %" PRId64 ")", json_get_int(line, "old_count"), count);
    text_add(text, "\n");
}

void machine_code_print(const json_t *lines, bool is_comparison)
{
    Text text = {0};

    text_add(&text, !is_comparison ? "\nMachine code by source line:\n"
                    : json_array_size(lines)
                        ? "\nMachine code that differs by more than its order and its registers:\n"
                        : "\nEach line has the same machine code, apart from its order and its registers.\n");
    JSON_FOR_EACH (line, lines) {
        add_heading(&text, line, is_comparison);
        add_instructions(&text, line, "instructions", ' ');
        add_instructions(&text, line, "removed", '-');
        add_instructions(&text, line, "added", '+');
    }
    output_safely(stdout, text.data);
    text_free(&text);
}
