"""Set everything up, then run the tests. This script's arguments go to pytest."""

import os
import sys

from environment import ROOT, prepare, run

# The workers fill the cores, so a pool of threads in each would only contend.
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")

if __name__ == "__main__":
    workers = ["--numprocesses=logical", "--maxprocesses=8", "--dist=worksteal"]
    command = [prepare("test"), "-m", "pytest", *workers, *sys.argv[1:]]
    run(*command, cwd=ROOT, env=ONE_THREAD | dict(os.environ))
