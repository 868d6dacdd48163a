"""Run part of a test in a process that may be killed. A fork is many times quicker than a new interpreter."""

import itertools
import os
import signal
import sys
import traceback


def forked(work):
    """Start `work` in a copy of this process, and give its id."""
    child = os.fork()
    if child == 0:
        try:
            work()
            os._exit(0)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    return child


def survived(child):
    """Whether it ran to its end. A failure that is not a kill fails the test."""
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return code == 0


def survives(work, *, killed_at=0, events=("os.rename", "os.remove", "open")):
    """Whether `work` ends before it is killed, just ahead of its nth change to a ledger's file."""
    changes = itertools.count(1)

    def die(event, args):
        changing = event in events and (event != "open" or args[1] in ("a", "x"))
        if changing and "harness" in str(args[0]) and next(changes) == killed_at:
            os.kill(os.getpid(), signal.SIGKILL)

    return survived(forked(lambda: (sys.addaudithook(die), work())))
