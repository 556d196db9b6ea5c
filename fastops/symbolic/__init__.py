"""From a formula to a compiled kernel.

`formula` checks the user's input, `lowering` turns it into a `graph` that is stable in the tails,
`derivatives` adds the partials, `stages` and `printing` make a density file, and `loading` makes
that a kernel. `fisher`, `draws` and `distribution` are built on the kernel.
"""

from fastops.optional import require

require("sympy", "fo.from_sympy")
require("platformdirs", "fo.from_sympy")

from fastops.symbolic.compiled import CompiledFormula, from_sympy  # noqa: E402

__all__ = ["CompiledFormula", "from_sympy"]
