#include "results/formats/junit.h"

#include "results/formats/changes.h"
#include "results/formats/export.h"
#include "results/judge/compare.h"
#include "results/judge/provenance.h"

#include <string.h>

typedef struct {
    const json_t *result;
    const char *element; /* NULL for a pass */
    const char *type, *message;
} TestCase;

typedef VEC(TestCase) TestCases;

/* XML 1.0 has no way to write most control characters. */
static void add_attribute(Text *out, const char *name, const char *value)
{
    text_printf(out, " %s=\"", name);
    for (const char *c = value; *c; c++) {
        if (strchr("<>&\"\t\r\n", *c))
            text_printf(out, "&#%d;", *c);
        else
            text_add_bytes(out, (unsigned char)*c < ' ' ? "?" : c, 1);
    }
    text_add(out, "\"");
}

/* JUnit has no element for an expected failure, and pytest too calls it skipped. */
static TestCase judge_status(const json_t *result)
{
    const char *element = rules_failed(result)                                                             ? "failure"
                          : result_has_status(result, STATUS_NOT_RUN)                                      ? "error"
                          : result_has_status(result, STATUS_SKIPPED) || json_get_bool(result, "expected") ? "skipped"
                                                                                                           : NULL;

    return (TestCase){result, element, json_get_string(result, "status"), json_get_string(result, "message")};
}

/* A failure that is no open regression was accepted on this night or an earlier one. */
static TestCase judge_night(Arena *arena, const json_t *result, const json_t *regressions)
{
    TestCase test = judge_status(result);
    Strings lines = {0};
    bool is_open = false;

    for (Metric metric = 0; json_object_size(regressions) && metric < METRIC_COUNT; metric++) {
        const json_t *change = json_object_get(regressions, compare_change_id(result, metric).hex);
        if (change)
            VEC_PUSH(arena, lines, change_sentence(arena, change));
        is_open |= change_is_open(change);
    }
    if (!lines.count && !rules_failed(result))
        return test;
    if (*test.message)
        VEC_PUSH(arena, lines, test.message);
    return (TestCase){result, is_open ? "failure" : "skipped", "regression", strings_join(arena, lines, "\n")};
}

static TestCases judge_all(Arena *arena, const json_t *run)
{
    const json_t *night = json_object_get(run, "night");
    json_t *regressions = json_object();
    TestCases tests = {0};

    JSON_FOR_EACH (change, json_object_get(night, "changes"))
        if (text_equal(json_get_text(change, "verdict"), "regression"))
            json_object_set(regressions, json_get_string(change, "id"), change);
    JSON_FOR_EACH (result, json_object_get(run, "results"))
        VEC_PUSH(arena, tests, night ? judge_night(arena, result, regressions) : judge_status(result));
    json_decref(regressions);
    return tests;
}

static void add_test_case(Text *out, const TestCase *test)
{
    const json_t *result = test->result;
    Text name = {0}, group = {0};

    text_printf(&group, "%s.%s", json_get_string(result, "suite"), json_get_string(result, "case"));
    text_printf(&name, "%s [", json_get_string(result, "case"));
    export_variant_name(result, &name);
    text_printf(&name, ", %s, %s]", json_get_string(result, "arch"), json_get_string(result, "toolchain"));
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
    return !suite || text_equal(suite, json_get_text(test->result, "suite"));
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
    text_printf(out, " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\">\n", count, failures, errors,
                skipped);
}

void junit_export(const json_t *run, Text *out)
{
    Arena *arena = arena_new();
    TestCases tests = judge_all(arena, run);
    Strings suites = {0};

    VEC_FOR_EACH (test, tests)
        if (!strings_have(suites, json_get_string(test->result, "suite")))
            VEC_PUSH(arena, suites, json_get_string(test->result, "suite"));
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
