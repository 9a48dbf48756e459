#include "workflows/import/log_sources.h"

#include "workflows/import/origin.h"

/* A step and the lines up to the next one. */
typedef struct {
    Step step;
    size_t first, end;
    size_t counts[LINE_KIND_COUNT];
    Strings archs; /* that ptxas named */
} Span;

typedef VEC(Span) Spans;

static bool has_output(const Span *span)
{
    return span->counts[LINE_UNIT] || span->counts[LINE_ENTRY] || span->counts[LINE_USED];
}

/* A verbose build prints the command behind its announcement, and ninja behind a failure. */
static bool restates(const Span *span, const Step *step)
{
    const Step *first = &span->step;

    return step->is_command && !step->is_buffered && (!first->is_command || first->is_buffered) && !has_output(span) &&
           first->sources.count == 1 && step->sources.count == 1 &&
           origin_same_stem(first->sources.items[0].path, step->sources.items[0].path);
}

static Spans find_spans(Arena *arena, const LogStream *stream)
{
    Spans spans = {0};

    VEC_PUSH(arena, spans, (Span){.step.stage = STAGE_UNCERTAIN});
    for (size_t i = 0; i < stream->lines.count; i++) {
        const LogLine *line = &stream->lines.items[i];
        Span *span = &spans.items[spans.count - 1];
        if (line->kind == LINE_STEP && restates(span, line->step)) {
            span->step.archs = line->step->archs;
            span->step.stage = line->step->stage;
            span->step.is_verbose = line->step->is_verbose;
            span->step.is_command = true;
        } else if (line->kind == LINE_STEP) {
            VEC_PUSH(arena, spans, (Span){.step = *line->step, .first = i});
            span = &spans.items[spans.count - 1];
        }
        if (line->kind == LINE_ENTRY && !strings_have(span->archs, line->arch))
            VEC_PUSH(arena, span->archs, line->arch);
        span->counts[line->kind]++;
        span->end = i + 1;
    }
    return spans;
}

/* ptxas runs once for each source and architecture. */
static size_t units_of_a_source(const Span *span)
{
    return MAX(span->archs.count, span->step.archs.count);
}

static bool has_too_much(const Span *span)
{
    return span->step.sources.count && span->counts[LINE_ENTRY] &&
           span->counts[LINE_UNIT] > span->step.sources.count * units_of_a_source(span);
}

static bool shows_overlap(Spans spans)
{
    bool owed = false; /* an earlier step has yet to print what it must */

    VEC_FOR_EACH (span, spans) {
        if (span->counts[LINE_PARALLEL] ||
            (!span->step.is_buffered && (has_too_much(span) || (owed && has_output(span)))))
            return true;
        owed |= span->step.is_verbose && !span->step.is_buffered && !span->counts[LINE_FAILURE] && !has_output(span);
    }
    return false;
}

static void assign(const LogStream *stream, const Span *span, bool is_parallel, Owner *owners)
{
    const Step *step = &span->step;
    size_t sources = step->sources.count, each = units_of_a_source(span), units = 0;
    bool trusted = step->is_buffered ? !has_too_much(span) : !is_parallel;

    for (size_t i = span->first; i < span->end; i++) {
        units += stream->lines.items[i].kind == LINE_UNIT;
        owners[i] = (Owner){.stage = trusted ? step->stage : STAGE_UNCERTAIN};
        if (!trusted)
            continue;
        if (sources == 1)
            owners[i].origin = step->sources.items[0];
        else if (units && span->counts[LINE_UNIT] == sources * each)
            owners[i].origin = step->sources.items[(units - 1) / each];
        owners[i].origin.label = step->label;
        owners[i].only_arch = step->archs.count == 1 ? step->archs.items[0] : NULL;
    }
}

Owner *log_sources_find(Arena *arena, const LogStream *stream, bool *is_parallel)
{
    Spans spans = find_spans(arena, stream);
    Owner *owners = ARENA_ARRAY(arena, Owner, stream->lines.count);

    *is_parallel = shows_overlap(spans);
    VEC_FOR_EACH (span, spans)
        assign(stream, span, *is_parallel, owners);
    return owners;
}
