"""A pytest plugin that has another platform's build do the work of the extension modules.

`--server` is the command that starts server.c, under an emulator. The tests and their references
run here. So do draws, kernels from formulas and whatever needs BLAS, which the server lacks.
"""

import shlex
import subprocess
import threading

import numpy as np
import pytest

from fastops import _core
from fastops.core.kernel import built_in
from fastops.gp import _native

GAUSSIAN_PROCESS = NEEDS_BLAS = -1


def as_words(*numbers):
    return np.array(numbers, np.int64).tobytes()


class Server:
    def __init__(self, command):
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.target = self.process.stdout.readline().decode().strip()
        self.lock, self.answered = threading.Lock(), 0

    def run(self, kernel, words, inputs, our_outputs):
        """The server's outputs, which have the shapes of ours."""
        outputs = [np.full_like(x, 1234.5) for x in our_outputs]
        blocks = [words.tobytes()]
        for array in [*(np.array(x, order="C") for x in inputs), *outputs]:
            blocks += [as_words(*array.shape), as_words(*array.strides), array.tobytes()]
        request = as_words(kernel, len(inputs), len(inputs) + len(outputs))
        with self.lock:
            self.process.stdin.write(request + b"".join(as_words(len(b)) + b for b in blocks))
            self.process.stdin.flush()
            (status,) = np.frombuffer(self.process.stdout.read(8), np.int64)
            if status == NEEDS_BLAS:
                return our_outputs
            assert status == 0
            for output in outputs:
                output.flat = np.frombuffer(self.process.stdout.read(output.nbytes))
            self.answered += 1
        return outputs


def pytest_addoption(parser):
    parser.addoption("--server")
    parser.addoption("--server-targets", help="the instruction sets that it may pick")


@pytest.fixture(scope="session", autouse=True)
def foreign_platform(pytestconfig):
    server = Server(shlex.split(pytestconfig.option.server))
    assert server.target in pytestconfig.option.server_targets.split(",")
    numbers = {built_in(name).identifier: i for i, name in enumerate(_core.BUILT_IN)}
    run_here, run_gp_here = _core.run, _native.run

    def run(words, inputs, bit_generator=None):
        outputs = run_here(words, inputs, bit_generator)
        if bit_generator or words[0] not in numbers:
            return outputs
        return server.run(numbers[words[0]], words, inputs, outputs)

    def run_gp(words, inputs):
        return server.run(GAUSSIAN_PROCESS, words, inputs, run_gp_here(words, inputs))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_core, "run", run)
        patch.setattr(_native, "run", run_gp)
        yield
    server.process.communicate()
    assert server.answered and server.process.returncode == 0
