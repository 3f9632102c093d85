"""The parent's loop. The other end is `processes.forked`.

A request is one byte that carries two descriptors: a socket for this child alone, and the pipe for
its output. On that socket the runner sends a line of JSON, and gets two lines back: the child's
id, and then its exit code.
"""

import array
import json
import os
import signal
import socket
from typing import Any, Dict, Tuple


def serve(runner: socket.socket) -> Tuple[Dict[str, Any], int]:
    """Fork for each request, until the runner is gone. A child returns its request and its pipe."""
    handler = signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The system then clears the keepers.
    while True:
        descriptors = array.array("i")
        byte, extras, _, _ = runner.recvmsg(1, socket.CMSG_SPACE(2 * descriptors.itemsize))
        if not byte:
            os._exit(0)
        descriptors.frombytes(extras[0][2])
        line, output = descriptors
        if os.fork() == 0:
            runner.close()
            signal.signal(signal.SIGCHLD, handler or signal.SIG_DFL)
            return _keep(line, output), output
        os.close(line)
        os.close(output)


def _keep(line: int, output: int) -> Dict[str, Any]:
    """Fork the child, and stay to report its end, which thus does not depend on the parent."""
    with open(line, "rb", closefd=False) as file:
        request: Dict[str, Any] = json.loads(file.readline().decode())
    pid = os.fork()
    if pid == 0:
        os.close(line)
        os.setsid()
        return request
    try:
        os.close(output)
        os.write(line, b"%d\n" % pid)
        _, status = os.waitpid(pid, 0)
        code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
        os.write(line, b"%d\n" % code)
    finally:
        os._exit(0)
