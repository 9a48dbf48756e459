/* Builds the tree from libyaml's events. An alias shares its anchor's node, and only a finished node can be
 * named, so the tree has no cycle; weights bound what a walk of it can cost. */
#include "common/base/yaml.h"

#include "common/base/json.h"
#include "common/base/saved_text.h"

#include <string.h>
#include <yaml.h>

typedef struct {
    Arena *arena;
    const char *path, *bytes;
    yaml_parser_t parser;
    yaml_event_t event;
    json_t *anchors; /* name to position in `anchored` */
    YamlList anchored;
    Error *err;
} Reader;

static const Yaml *read_node(Reader *reader, unsigned depth);

static unsigned line_at(const char *bytes, size_t offset)
{
    unsigned line = 1;

    for (size_t i = 0; i < offset; i++)
        line += bytes[i] == '\n';
    return line;
}

/* Whether the line has a ${ outside quotes. */
static bool has_bare_substitution(const char *bytes, unsigned line)
{
    bool quoted = false;

    for (; *bytes && line; bytes++) {
        line -= *bytes == '\n';
        quoted ^= line == 1 && (*bytes == '"' || *bytes == '\'');
        if (line == 1 && !quoted && text_starts_with(bytes, "${"))
            return true;
    }
    return false;
}

static bool syntax_error(const Reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    const char *problem = parser->problem;
    unsigned line = (unsigned)parser->problem_mark.line + 1;

    if (!problem)
        return error_system(reader->err, "out of memory");
    if (parser->error == YAML_READER_ERROR)
        return error_at(reader->err, reader->path, line_at(reader->bytes, parser->problem_offset),
                        "%s; save the file as UTF-8 text", problem);
    const char *pasted = strstr(reader->bytes, NO_BREAK_SPACE);
    if (pasted)
        return error_at(reader->err, reader->path, line_at(reader->bytes, (size_t)(pasted - reader->bytes)),
                        "not valid YAML: " NO_BREAK_SPACE_ADVICE);
    if (text_starts_with(reader->bytes, "```"))
        return error_at(reader->err, reader->path, 1, "not valid YAML: remove the Markdown fence, the lines with ```");
    if (parser->context && strstr(parser->context, "flow") && has_bare_substitution(reader->bytes, line))
        return error_at(reader->err, reader->path, line,
                        "not valid YAML: inside { } or [ ], quote a value that has ${...} in it, as in \"${T}\"");
    const char *advice = strstr(problem, "cannot start any token") || strstr(problem, "tab")
                             ? "indent with spaces, not tabs, and quote a value that begins with % or @"
                         : text_equal(parser->context, "while scanning an alias")
                             ? "put a value that begins with * in quotes"
                             : "check the indentation, brackets and quotes";
    if (!parser->context)
        return error_at(reader->err, reader->path, line, "not valid YAML: %s; %s", problem, advice);
    return error_at(reader->err, reader->path, line, "not valid YAML: %s, %s that starts on line %zu; %s", problem,
                    parser->context, parser->context_mark.line + 1, advice);
}

static bool advance(Reader *reader)
{
    yaml_event_delete(&reader->event);
    return yaml_parser_parse(&reader->parser, &reader->event) || syntax_error(reader);
}

/* They would become part of the value, unseen. */
static bool check_not_pasted(const Reader *reader, const Yaml *node)
{
    if (text_starts_with(node->text, NO_BREAK_SPACE) || text_ends_with(node->text, NO_BREAK_SPACE))
        return yaml_error(reader->err, node, NO_BREAK_SPACE_ADVICE);
    if (text_starts_with(node->text, "\u201c") || text_starts_with(node->text, "\u2018"))
        return yaml_error(reader->err, node, "this value begins with a curly quote; write plain ones, \" or '");
    return true;
}

static bool read_scalar(Reader *reader, Yaml *node)
{
    const char *text = (const char *)reader->event.data.scalar.value;
    const char *tag = (const char *)reader->event.data.scalar.tag;

    if (strlen(text) != reader->event.data.scalar.length)
        return yaml_error(reader->err, node, "this value holds a NUL character; remove it");
    /* Dropping the tag would turn the constraint !SHARED || PAD into something else. */
    if (tag && tag[0] == '!')
        return yaml_error(reader->err, node, "YAML takes '%s' for a tag; put the whole value in quotes", tag);
    node->text = arena_strdup(reader->arena, text);
    node->quoted = reader->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE || text_equal(tag, YAML_STR_TAG);
    bool null = !node->quoted && (!*text || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0);
    node->kind = null ? YAML_NULL : YAML_SCALAR;
    return node->quoted || check_not_pasted(reader, node);
}

static const Yaml *read_child(Reader *reader, Yaml *parent, unsigned depth)
{
    const Yaml *child = read_node(reader, depth + 1);

    if (!child || !advance(reader))
        return NULL;
    parent->weight += child->weight + 1;
    if (parent->weight <= YAML_MAX_NODES)
        return child;
    yaml_error(reader->err, parent, "with its aliases expanded this has more than the limit of %d values; split it",
               YAML_MAX_NODES);
    return NULL;
}

static bool read_list(Reader *reader, Yaml *list, unsigned depth)
{
    list->kind = YAML_LIST;
    while (reader->event.type != YAML_SEQUENCE_END_EVENT) {
        const Yaml *item = read_child(reader, list, depth);
        if (!item)
            return false;
        VEC_PUSH(reader->arena, list->items, item);
    }
    return true;
}

/* `seen` holds the line of each key so far. */
static void add_entry(Reader *reader, Yaml *map, json_t *seen, const Yaml *key, const Yaml *value)
{
    json_set_int(seen, key->text, key->line);
    VEC_PUSH(reader->arena, map->keys, key);
    VEC_PUSH(reader->arena, map->items, value);
}

/* The map's own keys win, and then the earlier of the merged maps. */
static bool merge_into(Reader *reader, Yaml *map, json_t *seen, const Yaml *merged)
{
    YamlList sources = yaml_as_list(reader->arena, merged);

    VEC_FOR_EACH (source, sources) {
        if ((*source)->kind != YAML_MAP)
            return yaml_error(reader->err, *source, "'<<' takes a map or a list of maps");
        for (size_t i = 0; i < (*source)->keys.count; i++)
            if (!json_object_get(seen, (*source)->keys.items[i]->text))
                add_entry(reader, map, seen, (*source)->keys.items[i], (*source)->items.items[i]);
    }
    return true;
}

static bool read_entries(Reader *reader, Yaml *map, json_t *seen, unsigned depth)
{
    const Yaml *merged = NULL;

    while (reader->event.type != YAML_MAPPING_END_EVENT) {
        const Yaml *key = read_child(reader, map, depth);
        const Yaml *value = key ? read_child(reader, map, depth) : NULL;
        if (!value)
            return false;
        if (key->kind == YAML_LIST || key->kind == YAML_MAP)
            return yaml_error(reader->err, key, "a key must be a plain name");
        if (json_object_get(seen, key->text))
            return yaml_error(reader->err, key, "duplicate key '%s', first given on line %d; keep one of them",
                              key->text, (int)json_get_int(seen, key->text));
        if (strcmp(key->text, "<<") == 0 && !key->quoted) {
            json_set_int(seen, key->text, key->line);
            merged = value;
        } else {
            add_entry(reader, map, seen, key, value);
        }
    }
    return merge_into(reader, map, seen, merged);
}

static bool read_map(Reader *reader, Yaml *map, unsigned depth)
{
    json_t *seen = json_object();

    map->kind = YAML_MAP;
    bool ok = read_entries(reader, map, seen, depth);
    json_decref(seen);
    return ok;
}

static const Yaml *read_alias(Reader *reader, const Yaml *place)
{
    const char *name = (const char *)reader->event.data.alias.anchor;

    if (json_object_get(reader->anchors, name))
        return reader->anchored.items[json_get_int(reader->anchors, name)];
    yaml_error(reader->err, place, "the alias *%s has no finished anchor &%s before it", name, name);
    return NULL;
}

static const char *anchor_of(Reader *reader)
{
    const yaml_event_t *event = &reader->event;
    const yaml_char_t *anchor = event->type == YAML_SCALAR_EVENT          ? event->data.scalar.anchor
                                : event->type == YAML_MAPPING_START_EVENT ? event->data.mapping_start.anchor
                                                                          : event->data.sequence_start.anchor;

    return anchor ? arena_strdup(reader->arena, (const char *)anchor) : NULL;
}

/* Starts at the node's first event and ends at its last. */
static const Yaml *read_node(Reader *reader, unsigned depth)
{
    Yaml *node = ARENA_NEW(reader->arena, Yaml);
    yaml_event_type_t type = reader->event.type;

    *node = (Yaml){.file = reader->path, .line = (unsigned)reader->event.start_mark.line + 1, .text = ""};
    if (type == YAML_ALIAS_EVENT)
        return read_alias(reader, node);
    if (depth > YAML_MAX_DEPTH) {
        yaml_error(reader->err, node, "this is nested deeper than the limit of %d levels", YAML_MAX_DEPTH);
        return NULL;
    }
    const char *anchor = anchor_of(reader);
    bool ok = type == YAML_SCALAR_EVENT          ? read_scalar(reader, node)
              : type == YAML_MAPPING_START_EVENT ? advance(reader) && read_map(reader, node, depth)
                                                 : advance(reader) && read_list(reader, node, depth);
    if (ok && anchor) {
        json_set_int(reader->anchors, anchor, (int64_t)reader->anchored.count);
        VEC_PUSH(reader->arena, reader->anchored, node);
    }
    return ok ? node : NULL;
}

static const Yaml *read_stream(Reader *reader)
{
    Yaml *empty = ARENA_NEW(reader->arena, Yaml);
    const Yaml *root = empty;

    *empty = (Yaml){.file = reader->path, .line = 1, .text = ""};
    while (advance(reader)) {
        if (reader->event.type == YAML_STREAM_END_EVENT)
            return root;
        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        const Yaml *document = advance(reader) ? read_node(reader, 0) : NULL;
        if (!document)
            return NULL;
        if (document->kind != YAML_NULL && root != empty) {
            yaml_error(reader->err, document, "a second YAML document starts here; put it in a file of its own");
            return NULL;
        }
        if (document->kind != YAML_NULL)
            root = document;
    }
    return NULL;
}

const Yaml *yaml_parse(Arena *arena, const char *path, const char *bytes, size_t size, Error *err)
{
    Reader reader = {
        .arena = arena, .path = arena_strdup(arena, path), .bytes = bytes, .anchors = json_object(), .err = err};

    if (!yaml_parser_initialize(&reader.parser))
        abort();
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)bytes, size);
    const Yaml *root = read_stream(&reader);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    json_decref(reader.anchors);
    return root;
}

const Yaml *yaml_load(Arena *arena, const char *path, Error *err)
{
    Text contents = {0};
    const Yaml *root = NULL;

    if (saved_text_read(path, YAML_MAX_BYTES, &contents, err))
        root = yaml_parse(arena, path, contents.data, contents.length, err);
    text_free(&contents);
    return root;
}
