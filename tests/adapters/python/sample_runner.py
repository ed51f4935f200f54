"""Runs scripts one after another, each in a fork, so that the slow imports are paid for once.

For each line of JSON on stdin, it prints the child's process id and then its exit status.
"""

import gc
import json
import os
import runpy
import signal
import sys

import panelist


def become(job):
    os.chdir(job["folder"])
    os.environ.update(job["environment"])
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.dup2(os.open(job["input"], os.O_RDONLY), 0)
    output = os.open(job["output"], os.O_WRONLY | os.O_APPEND)
    os.dup2(output, 1)
    os.dup2(output, 2)
    runpy.run_path(job["script"], run_name="__main__")
    sys.exit()


if __name__ == "__main__":
    for name in panelist.__all__:
        getattr(panelist, name)
    gc.freeze()  # or each child's collector would copy every page
    with os.fdopen(os.dup(0)) as jobs:
        for line in jobs:
            if not (child := os.fork()):
                become(json.loads(line))
            print(child, flush=True)
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
