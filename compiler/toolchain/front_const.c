/* PTX does not say which variables are const, so the front end is asked, by a static_assert after the source. */
#include "compiler/toolchain/entry.h"
#include "compiler/toolchain/front.h"

static const char traits[] =
    "template <class T> struct kfarm_traits { static const bool is_const = false, has_members = true; };\n"
    "template <class T> struct kfarm_traits<const T> {\n"
    "    static const bool is_const = true, has_members = __is_class(T) || __is_union(T);\n"
    "};\n"
    "template <class T> struct kfarm_traits<const volatile T> : kfarm_traits<void> {};\n"
    "template <class T> struct kfarm_element : kfarm_traits<T> {};\n"
    "template <class T, decltype(sizeof 0) N> struct kfarm_element<T[N]> : kfarm_element<T> {};\n";

static bool holds(Arena *arena, FrontRequest request, const char *symbol, const char *condition)
{
    FrontOutput output;
    Error unused;

    request.appendix =
        arena_printf(arena, "%stypedef kfarm_element<decltype(%s)> kfarm_it;\nstatic_assert(%s, \"\");\n", traits,
                     entry_source_name(arena, symbol), condition);
    return front_compile(arena, &request, &output, &unused);
}

/* C++ cannot tell whether a type has a mutable member. So a struct is trusted only if the source compiles without
 * that keyword. */
static FrontRequest without_mutable(Arena *arena, FrontRequest request)
{
    request.options.capacity = request.options.count;
    VEC_PUSH(arena, request.options, "-Dmutable=%");
    return request;
}

bool front_is_const(const FrontRequest *request, const char *symbol)
{
    Arena *arena = arena_new();
    bool is_const = !text_equal(front_name(request->toolchain, request->source, request->front_end), "ptx") &&
                    (holds(arena, *request, symbol, "kfarm_it::is_const && !kfarm_it::has_members") ||
                     holds(arena, without_mutable(arena, *request), symbol, "kfarm_it::is_const"));

    arena_free(arena);
    return is_const;
}
