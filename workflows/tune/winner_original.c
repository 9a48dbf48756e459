/* Two modules would each have their own __device__ and __constant__ variables, and a program that went from one to the
 * other would lose its state. So the launcher's module holds both kernels. */
#include "workflows/tune/winner_original.h"

#include "common/data/facts.h"
#include "compiler/ptx/ptx.h"
#include "workflows/runs/lab.h"

bool exported_code_fetch(Client *client, json_t *result, ExportedCode *code, Error *err)
{
    const char *ptx_hash = json_get_text(result, "ptx_hash"), *cubin_hash = json_get_text(result, "cubin_hash");

    *code = (ExportedCode){.result = result};
    if (!ptx_hash)
        return error_system(err, "%s",
                            json_get_text(result, "message")
                                ? json_get_text(result, "message")
                                : "the code was too large to be stored; `kfarm compile` builds it");
    return client_artefact(client, ptx_hash, &code->ptx, err) &&
           (!cubin_hash || client_artefact(client, cubin_hash, &code->cubin, err));
}

void exported_code_free(ExportedCode *code)
{
    json_decref(code->result);
    text_free(&code->ptx);
    text_free(&code->cubin);
    *code = (ExportedCode){0};
}

static bool compile(Lab *lab, const Needs *needs, const Variant *variant, ExportedCode *code, Error *err)
{
    lab_add(lab, needs, (Yardsticks){0}, variant, 1);

    json_t *results = lab_run(lab, err);
    bool ok = results && exported_code_fetch(lab->client, json_incref(json_array_get(results, 0)), code, err);
    json_decref(results);
    return ok;
}

/* nvcc makes up new names for what is internal each time that it runs. Their order stays. */
static void take_names(PtxModule *original, const PtxModule *winner)
{
    for (size_t i = 0; i < MIN(original->variables.count, winner->variables.count); i++)
        if (!ptx_find_variable(winner, original->variables.items[i]->name))
            original->variables.items[i]->name = winner->variables.items[i]->name;
    for (size_t i = 0; i < MIN(original->functions.count, winner->functions.count); i++)
        if (!ptx_find_function(winner, original->functions.items[i]->name))
            original->functions.items[i]->name = winner->functions.items[i]->name;
}

static bool join(Arena *arena, const ExportedCode *winner, const ExportedCode *original, Text *both, Error *err)
{
    PtxModule *module = ptx_parse(arena, "the winner's PTX", text_string(&winner->ptx), err);
    PtxModule *other = module ? ptx_parse(arena, "the original PTX", text_string(&original->ptx), err) : NULL;
    Facts facts = facts_read(arena, text_string(&winner->ptx));

    if (!other)
        return false;
    take_names(other, module);
    VEC_FOR_EACH (function, other->functions) {
        PtxFunction kernel = **function;

        kernel.name = arena_printf(arena, "%s" ORIGINAL_SUFFIX, kernel.name);
        kernel.id = (unsigned)module->functions.count;
        kernel.declared_early = false;
        if (kernel.is_entry && kernel.has_body)
            VEC_PUSH(arena, module->functions, arena_copy(arena, &kernel, sizeof kernel));
    }
    facts_print(&facts, both);
    ptx_print(module, both);
    return true;
}

/* An experiment's result has only what was measured. */
static void identify(json_t *original, const json_t *winner)
{
    static const char *const same[] = {"suite", "case", "rival", "entry", "params", "flags", "sizes", "source"};

    for (size_t i = 0; i < COUNT_OF(same); i++)
        json_object_set(original, same[i], json_object_get(winner, same[i]));
    json_set_text(original, "backend", backend_names[BACKEND_VENDOR]);
    json_object_set_new(original, "passes", json_object());
}

bool original_build(const Tuner *tuner, const Variant *variant, const ExportedCode *winner, ExportedCode *original,
                    ExportedCode *both, Error *err)
{
    Needs needs = *tuner->plan.targets.items;
    Variant plain = {.suite_file = variant->suite_file,
                     .files = variant->files,
                     .entry = variant->entry,
                     .flags = variant->flags,
                     .launch = variant->launch,
                     .front_end = variant->front_end};
    SourceFile file;
    Text joined = {0};
    Lab lab;

    needs.on = TARGET_NONE;
    needs.arch = json_get_string(winner->result, "arch");
    lab_open(&lab, tuner->client, tuner->request, &tuner->plan);
    lab.plan.options.drops_code = false;

    Variant pair = {.suite_file = "",
                    .files = {&file, 1, 1},
                    .entry = json_get_string(winner->result, "symbol"),
                    .flags = variant->flags};
    bool ok = compile(&lab, &needs, &plain, original, err) && join(lab.arena, winner, original, &joined, err) &&
              lab_file(&lab, "launcher.ptx", &joined, &file, err) && compile(&lab, &needs, &pair, both, err);
    if (ok)
        identify(original->result, winner->result);
    text_free(&joined);
    lab_close(&lab);
    return ok;
}
