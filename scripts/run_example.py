"""Set everything up, then run examples/drift_diffusion.py with this script's arguments."""

import sys

from environment import ROOT, prepare, run

if __name__ == "__main__":
    run(prepare("plots,nutpie"), ROOT / "examples" / "drift_diffusion.py", *sys.argv[1:])
