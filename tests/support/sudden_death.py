"""SIGKILL at an exact moment: just before a process's n-th change to some files."""

import os
import signal
import sys
import traceback
import warnings

_CHANGES = {"open", "os.link", "os.mkdir", "os.remove", "os.rename", "os.rmdir", "shutil.rmtree"}


def dies_doing(work, folder, moment):
    """Run `work` in a forked process. False if it finished before the moment came."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child:
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, -signal.SIGKILL)
        return code != 0

    def watch(event, arguments):
        nonlocal moment
        if event not in _CHANGES or (event == "open" and not arguments[2] & os.O_CREAT):
            return
        # A relative name is one that `rmtree` is removing.
        if str(folder) in str(arguments) or not os.path.isabs(str(arguments[0])):  # noqa: PTH117
            if event != "os.mkdir" or not os.path.exists(arguments[0]):  # noqa: PTH110
                moment -= 1
            if moment < 0:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)
    try:
        work()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)
