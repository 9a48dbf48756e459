#include "results/formats/junit.h"

#include "common/base/printable.h"
#include "results/formats/changes.h"
#include "results/formats/export.h"
#include "results/formats/formats.h"

#include <string.h>

typedef struct {
    const json_t *result; /* or a change, where the run lacks the variant; NULL for the run as a whole */
    const char *element;  /* NULL for a pass */
    const char *type, *message;
} TestCase;

typedef VEC(TestCase) TestCases;

/* XML 1.0 has no way to write most control characters. */
static void add_attribute(Text *out, const char *name, const char *value)
{
    Text shown = {0};

    text_add(&shown, value);
    printable_replace(shown.data, "\t\r\n", '?');
    text_printf(out, " %s=\"", name);
    for (const char *c = shown.data; *c; c++) {
        if (strchr("<>&\"\t\r\n", *c))
            text_printf(out, "&#%d;", *c);
        else
            text_add_bytes(out, c, 1);
    }
    text_add(out, "\"");
    text_free(&shown);
}

/* JUnit has no element for an expected or accepted failure, and pytest too calls it skipped. */
static const char *const elements[OUTCOME_COUNT] = {[OUTCOME_NOT_COMPARED] = "error",
                                                    [OUTCOME_FAILED] = "failure",
                                                    [OUTCOME_REGRESSED] = "failure",
                                                    [OUTCOME_ACCEPTED] = "skipped",
                                                    [OUTCOME_SKIPPED] = "skipped"};

static TestCase test_of(Arena *arena, const VariantOutcome *outcome)
{
    const Result *result = outcome->result;
    TestCase test = {.element = elements[outcome->kind], .type = "regression"};
    Strings lines = {0};

    VEC_FOR_EACH (change, outcome->changes) {
        VEC_PUSH(arena, lines, change_sentence(arena, *change));
        test.result = *change;
    }
    const char *more = !lines.count ? outcome->reason : result ? result->message : NULL;
    if (result && !lines.count)
        test.type = outcome->kind == OUTCOME_NOT_COMPARED && result_tried(result) ? "not-compared"
                                                                                  : status_name(result->status);
    if (more)
        VEC_PUSH(arena, lines, more);
    test.result = result ? result->json : test.result;
    test.message = strings_join(arena, lines, "\n");
    return test;
}

/* Where no variant's error says that the run is incomplete, a test of the whole does. */
static TestCases tests_of(Arena *arena, const Verdict *verdict)
{
    TestCases tests = {0};

    VEC_FOR_EACH (outcome, verdict->outcomes)
        VEC_PUSH(arena, tests, test_of(arena, outcome));
    if (verdict->kind == VERDICT_INCOMPLETE && !verdict->counts[OUTCOME_NOT_COMPARED])
        VEC_PUSH(arena, tests, (TestCase){NULL, "error", "incomplete", verdict->reason ?: ""});
    return tests;
}

static const char *suite_of(const TestCase *test)
{
    return test->result ? json_get_string(test->result, "suite") : "kfarm";
}

static void add_test_case(Text *out, const TestCase *test)
{
    const json_t *result = test->result;
    Text name = {0}, group = {0};

    text_printf(&group, "%s.%s", suite_of(test), result ? json_get_string(result, "case") : "verdict");
    if (result) {
        text_printf(&name, "%s [", json_get_string(result, "case"));
        export_variant_name(result, &name);
        text_printf(&name, ", %s, %s]", json_get_string(result, "arch"), json_get_string(result, "toolchain"));
    } else {
        text_add(&name, "the run is complete");
    }
    text_add(out, "    <testcase");
    add_attribute(out, "classname", group.data);
    add_attribute(out, "name", name.data);
    /* An estimate would pass for a measurement here. */
    if (text_equal(json_get_text(result, "time_from"), "gpu"))
        text_printf(out, " time=\"%.9f\"", json_get_figure(result, "time_us") * 1e-6);
    if (test->element) {
        text_printf(out, ">\n      <%s", test->element);
        if (strcmp(test->element, "skipped") != 0)
            add_attribute(out, "type", test->type);
        add_attribute(out, "message", test->message);
    }
    text_add(out, test->element ? "/>\n    </testcase>\n" : "/>\n");
    text_free(&name);
    text_free(&group);
}

static bool is_of(const TestCase *test, const char *suite)
{
    return !suite || text_equal(suite, suite_of(test));
}

/* Of one suite's tests, or with NULL of all. */
static void add_counts(Text *out, TestCases tests, const char *suite)
{
    size_t count = 0, failures = 0, errors = 0, skipped = 0;

    VEC_FOR_EACH (test, tests) {
        if (!is_of(test, suite))
            continue;
        count++;
        failures += text_equal(test->element, "failure");
        errors += text_equal(test->element, "error");
        skipped += text_equal(test->element, "skipped");
    }
    text_printf(out, " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\"", count, failures, errors);
    /* Jenkins's schema has no such attribute for the whole. */
    if (suite)
        text_printf(out, " skipped=\"%zu\"", skipped);
    text_add(out, ">\n");
}

void junit_export(const json_t *run, Text *out)
{
    Arena *arena = arena_new();
    Verdict verdict = format_verdict(arena, run);
    TestCases tests = tests_of(arena, &verdict);
    Strings suites = {0};

    VEC_FOR_EACH (test, tests)
        if (!strings_have(suites, suite_of(test)))
            VEC_PUSH(arena, suites, suite_of(test));
    text_add(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites");
    add_attribute(out, "name", json_get_text(run, "label") ? json_get_string(run, "label") : "kfarm");
    add_counts(out, tests, NULL);
    VEC_FOR_EACH (suite, suites) {
        text_add(out, "  <testsuite");
        add_attribute(out, "name", *suite);
        add_counts(out, tests, *suite);
        VEC_FOR_EACH (test, tests)
            if (is_of(test, *suite))
                add_test_case(out, test);
        text_add(out, "  </testsuite>\n");
    }
    text_add(out, "</testsuites>\n");
    arena_free(arena);
}
