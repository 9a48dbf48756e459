#include "cli/tables/search.h"

#include "cli/tables/output.h"
#include "common/data/status.h"
#include "plan/search/objectives.h"
#include "results/formats/export.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_LISTED = 8, MOST_EFFECTS = 8 };
#define NOTABLE_RATIO 1.01

typedef VEC(const Contender *) Contenders;

/* The baseline may be no trial, so the front is that of the ranking. */
static Contenders find_front(const Tuner *tuner, const Ranking *ranking)
{
    Trials ranked = {.objectives = tuner->settings.objectives.count};
    Contenders front = {0};

    VEC_FOR_EACH (contender, ranking->contenders)
        VEC_PUSH(tuner->arena, ranked.costs, contender->costs);
    for (size_t i = 0; i < ranked.costs.count; i++)
        if (trials_on_front(&ranked, i))
            VEC_PUSH(tuner->arena, front, &ranking->contenders.items[i]);
    return front;
}

static Effects find_effects(const Tuner *tuner)
{
    return effects_estimate(tuner->arena, &tuner->variants.domain, search_trials(tuner->search));
}

static json_t *speedup_json(const Contender *contender)
{
    return json_pack("{sososososo}", "ratio", json_figure(contender->speedup), "low", json_figure(contender->low),
                     "high", json_figure(contender->high), "within_noise",
                     isnan(contender->low) ? json_null() : json_boolean(contender_within_noise(contender)), "time_from",
                     json_text(json_get_text(contender->result, "time_from")));
}

static json_t *unseated_json(const Ranking *ranking)
{
    json_t *list = json_array();

    VEC_FOR_EACH (unseated, ranking->unseated)
        json_array_append_new(list, json_pack("{sOsOssso}", "variant", json_object_get(unseated->result, "variant"),
                                              "params", json_object_get(unseated->result, "params"), "status",
                                              status_name(unseated->status), "message", json_text(unseated->message)));
    return list;
}

json_t *summary_json(const Tuner *tuner, const Ranking *ranking)
{
    const Contender *best = ranking->contenders.count ? ranking->contenders.items : NULL;
    json_t *finalists = json_array(), *front = tuner->settings.objectives.count > 1 ? json_array() : json_null();
    Contenders undominated = json_is_array(front) ? find_front(tuner, ranking) : (Contenders){0};

    for (size_t i = 0; best && i < ranking->finalists; i++)
        json_array_append_new(finalists,
                              json_pack("{sOsoso}", "variant", json_object_get(best[i].result, "variant"), "time_us",
                                        json_figure(best[i].final_time_us), "speedup", speedup_json(&best[i])));
    VEC_FOR_EACH (contender, undominated)
        json_array_append(front, (*contender)->result);
    json_t *summary =
        json_pack("{sIsIsbsssIsosO?sO?sosososo}", "run", (json_int_t)tuner->submission.run, "evaluations",
                  (json_int_t)json_object_size(tuner->results), "complete", !tuner->cut_by, "strategy",
                  strategy_names[tuner->settings.strategy], "seed", (json_int_t)tuner->settings.seed, "objectives",
                  json_strings(tuner->settings.objectives), "best", best ? best->result : NULL, "baseline",
                  tuner_baseline_result(tuner), "speedup", best ? speedup_json(best) : json_null(), "finalists",
                  finalists, "front", front, "effects", effects_json(find_effects(tuner)));
    json_object_set_new(summary, "failed_finalists", unseated_json(ranking));
    json_set_text(summary, "verdict", verdict_names[ranking_verdict(tuner, ranking)]);
    return summary;
}

static const char *name_of(Arena *arena, const json_t *result)
{
    Text name = {0};

    export_variant_name(result, &name);
    if (text_equal(json_get_text(result, "variant"), json_get_text(result, "baseline")))
        text_add(&name, " (baseline)");
    return text_finish(&name, arena);
}

static const char *time_mark(const json_t *result)
{
    return text_equal(json_get_text(result, "time_from"), "model") ? "~" : "";
}

static void add_figure(Table *table, const char *mark, double figure, int decimals, const char *unit)
{
    table_add(table, isnan(figure) ? "" : arena_printf(table->arena, "%s%.*f%s", mark, decimals, figure, unit));
}

static bool needs_own_column(const char *objective)
{
    const char *shown[] = {"registers", "spill_bytes", "shared_bytes", "occupancy", OBJECTIVE_TIME};

    return !strings_have((Strings){.items = shown, .count = COUNT_OF(shown)}, objective);
}

/* The name comes last: with flags and passes in it, it can be wider than a terminal. */
static const char *const *headings_for(Arena *arena, Strings objectives)
{
    static const char *const first[] = {">registers", ">spill", ">shared", ">occupancy"};
    static const char *const last[] = {">time us", ">vs baseline", "95% interval", "variant", NULL};
    Strings headings = {0};

    for (size_t i = 0; i < COUNT_OF(first); i++)
        VEC_PUSH(arena, headings, first[i]);
    VEC_FOR_EACH (objective, objectives)
        if (needs_own_column(*objective))
            VEC_PUSH(arena, headings, arena_printf(arena, ">%s", *objective));
    for (size_t i = 0; i < COUNT_OF(last); i++)
        VEC_PUSH(arena, headings, last[i]);
    return headings.items;
}

static void add_row(Table *table, const Contender *contender, Strings objectives)
{
    const json_t *result = contender->result;
    const char *mark = text_equal(json_get_text(result, "resources_from"), "estimate") ? "~" : "";

    add_figure(table, mark, objectives_figure(result, "registers"), 0, "");
    add_figure(table, mark, objectives_figure(result, "spill_bytes"), 0, "");
    add_figure(table, mark, objectives_figure(result, "shared_bytes"), 0, "");
    add_figure(table, mark, 100 * objectives_figure(result, "occupancy"), 0, "%");
    VEC_FOR_EACH (objective, objectives)
        if (needs_own_column(*objective))
            add_figure(table, mark, objectives_figure(result, *objective), 0, "");
    add_figure(table, time_mark(result),
               isnan(contender->final_time_us) ? json_get_figure(result, "time_us") : contender->final_time_us, 2, "");
    add_figure(table, time_mark(result), contender->speedup, 2, "x");
    table_add(table,
              isnan(contender->low) ? "" : arena_printf(table->arena, "%.3f to %.3f", contender->low, contender->high));
    table_add(table, name_of(table->arena, result));
}

static void print_leaders(const Tuner *tuner, const Ranking *ranking)
{
    Strings objectives = tuner->settings.objectives;
    Table table = {.arena = tuner->arena, .headings = headings_for(tuner->arena, objectives)};

    if (objectives.count > 1) {
        Contenders front = find_front(tuner, ranking);
        printf("The Pareto front of %s:\n", strings_join(tuner->arena, objectives, ", "));
        VEC_FOR_EACH (contender, front)
            add_row(&table, *contender, objectives);
    } else {
        VEC_FOR_EACH (contender, ranking->contenders)
            if (contender - ranking->contenders.items < MOST_LISTED ||
                contender->result == tuner_baseline_result(tuner))
                add_row(&table, contender, objectives);
    }
    table_print(&table);
    if (ranking->contenders.count && *export_rates(tuner->arena, ranking->contenders.items->result))
        printf("The best reaches %s.\n", export_rates(tuner->arena, ranking->contenders.items->result));
}

void summary_print_effects(Arena *arena, Effects effects)
{
    static const char *const headings[] = {"axis", ">estimated effect", "best value", "worst value", NULL};
    Table table = {.arena = arena, .headings = headings};

    VEC_FOR_EACH (effect, effects) {
        if (effect->ratio < NOTABLE_RATIO || effect - effects.items >= MOST_EFFECTS)
            break;
        table_add(&table, effect->axis);
        add_figure(&table, "", effect->ratio, 2, "x");
        table_add(&table, *effect->best ? effect->best : "(none)");
        table_add(&table, *effect->worst ? effect->worst : "(none)");
    }
    if (table.cells.count) {
        putchar('\n');
        table_print(&table);
    }
}

static void describe_winner(const Tuner *tuner, const Contender *best, Text *text)
{
    const char *against = json_get_text(best->result, "checked_against");

    text_printf(text, "\nBest: %s\n", name_of(tuner->arena, best->result));
    if (against)
        text_printf(text, "Checked against: %s\n", against);
    else
        text_printf(text, "Not checked: %s\n", json_get_string(best->result, "message"));
    if (contender_is_specialised(best))
        text_add(text, "It is specialised, and right for this launch only; --export adds a check and a fallback.\n");
    if (best->result == tuner_baseline_result(tuner) || isnan(best->speedup))
        return;
    if (*time_mark(best->result))
        text_printf(text, "Speed-up: ~%.2fx, an estimate for the gpu sizes; confirm it on a GPU\n", best->speedup);
    else if (isnan(best->low))
        text_printf(text, "Speed-up: %.3fx, from one measurement\n", best->speedup);
    else
        text_printf(text, "Speed-up: %.3fx (95%% interval %.3f to %.3f)%s\n", best->speedup, best->low, best->high,
                    contender_within_noise(best) ? ", which is within noise" : "");
}

/* How many ended in each way, and why the first of each kind could not win. */
static void describe_trials(const Tuner *tuner, Text *text)
{
    Text counts = {0};
    const char *id;
    json_t *result;

    for (Status status = 0; status < STATUS_COUNT; status++) {
        size_t count = 0;
        const json_t *example = NULL;
        json_object_foreach (tuner->results, id, result) {
            if (!text_equal(json_get_text(result, "status"), status_name(status)))
                continue;
            count++;
            if (!example && status != STATUS_PASS &&
                (status != STATUS_UNCHECKED || result != tuner_baseline_result(tuner)))
                example = result;
        }
        if (count)
            text_printf(&counts, "%s %zu %s", counts.length ? "," : ":", count, status_name(status));
        if (example)
            text_printf(text, "\n%s, for example %s:\n    %.500s\n", status_name(status),
                        name_of(tuner->arena, example), json_get_string(example, "message"));
    }
    text_printf(text, "\nRun %" PRId64 " tried %zu of ", tuner->submission.run, json_object_size(tuner->results));
    if (tuner->variants.domain.is_listed)
        text_printf(text, "%zu variants", MAX(tuner->variants.domain.rows.count, json_object_size(tuner->results)));
    else
        text_printf(text, "up to %.10g variants", domain_product(&tuner->variants.domain));
    text_printf(text, "%s\n", text_string(&counts));
    text_free(&counts);
}

void summary_print(const Tuner *tuner, const Ranking *ranking)
{
    const Domain *domain = &tuner->variants.domain;
    Text text = {0};

    describe_trials(tuner, &text);
    if (ranking->contenders.count) {
        print_leaders(tuner, ranking);
        summary_print_effects(tuner->arena, find_effects(tuner));
        describe_winner(tuner, ranking->contenders.items, &text);
    }
    if (domain->is_listed && domain->rows.count <= BACKEND_COUNT)
        text_add(&text, "This case has little to search; --flags auto adds the built-in flag space.\n");
    output_safely(stdout, text.data);
    text_free(&text);
}
