/* Records what only the code as it came can tell, once it is rid of copies and dead code. */
#include "compiler/transform/approximations.h"
#include "compiler/transform/products.h"
#include "compiler/transform/simplify.h"

const IrInstr *prepare_function(IrFunction *fn)
{
    ir_remove_dead(fn);
    cfg_refresh(fn);
    simplify_basic(fn);
    products_hold(fn);
    return approximations_note(fn);
}
