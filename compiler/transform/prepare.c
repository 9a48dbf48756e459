/* Records what only the code as it came can tell, and then cleans it up. */
#include "compiler/transform/simplify.h"

void prepare_function(IrFunction *fn, bool contract)
{
    ir_remove_dead(fn);
    cfg_refresh(fn);

    if (contract)
        contraction_pin(fn);
    approximations_note(fn);
    simplify_basic(fn);
}
