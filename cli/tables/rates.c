#include "cli/tables/rates.h"

#include "results/formats/export.h"

#include <inttypes.h>
#include <math.h>

static void add_rate(Table *table, const char *mark, double rate, const char *unit)
{
    int decimals = rate >= 100 || *unit ? 0 : rate >= 10 ? 1 : 2;

    table_add(table, rate > 0 ? arena_printf(table->arena, "%s%.*f%s", mark, decimals, rate, unit) : "");
}

static bool is_counted(const json_t *rates, const char *key)
{
    return text_equal(json_get_text(rates, key), "simulator");
}

bool rates_are_counted(const json_t *result)
{
    const json_t *rates = json_object_get(result, "rates");

    return is_counted(rates, "bytes_from") || is_counted(rates, "flops_from");
}

void rates_add_cells(Table *table, const json_t *result)
{
    const json_t *rates = json_object_get(result, "rates");
    bool is_modelled = text_equal(json_get_text(result, "time_from"), "model");
    bool rough_bytes = is_modelled || is_counted(rates, "bytes_from");
    bool rough_flops = is_modelled || is_counted(rates, "flops_from");
    double gb = json_get_figure(rates, "gb_per_s"), tflop = json_get_figure(rates, "tflop_per_s");
    bool is_of_flops =
        tflop / json_get_figure(rates, "peak_tflop_per_s") > fmax(gb / json_get_figure(rates, "peak_gb_per_s"), 0);

    add_rate(table, rough_bytes ? "~" : "", gb, "");
    add_rate(table, rough_flops ? "~" : "", tflop, "");
    add_rate(table, (is_of_flops ? rough_flops : rough_bytes) ? "~" : "", 100 * json_get_figure(rates, "share_of_peak"),
             "%");
}

void rates_print_hardware(Arena *arena, const json_t *results)
{
    static const char *const keys[] = {"instructions", "bank_conflicts", "l1_sectors", "l2_sectors", "dram_bytes"};
    Table table = {.arena = arena,
                   .headings = (const char *const[]){"run", "case", "variant", ">warp instructions", ">bank conflicts",
                                                     ">L1 sectors", ">L2 sectors", ">DRAM bytes", NULL}};

    JSON_FOR_EACH (result, results) {
        const json_t *hardware = json_object_get(json_object_get(result, "counters"), "hardware");
        Text name = {0};
        if (!hardware)
            continue;
        export_variant_name(result, &name);
        table_add(&table,
                  json_get_int(result, "run") ? arena_printf(arena, "%" PRId64, json_get_int(result, "run")) : "");
        table_add(&table, json_get_string(result, "case"));
        table_add(&table, text_finish(&name, arena));
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            table_add(&table, json_object_get(hardware, keys[i])
                                  ? arena_printf(arena, "%.0f", json_get_figure(hardware, keys[i]))
                                  : "");
    }
    if (table.cells.count)
        puts("\nThe hardware's counters, from Nsight Compute:");
    table_print(&table);
}
