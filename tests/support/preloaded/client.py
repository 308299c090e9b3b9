"""Has the server run a module on this process's streams, and ends as that did: ADDRESS MODULE ARGUMENTS."""

import marshal
import os
import socket
import sys

with socket.socket(socket.AF_UNIX) as server, server.makefile("rwb") as stream:
    server.connect(sys.argv[1])
    socket.send_fds(server, [b"."], [0, 1, 2])
    marshal.dump((sys.argv[2:], dict(os.environ), os.getcwd(), os.umask(0)), stream)  # noqa: PTH109 (slow to import)
    stream.flush()
    sys.exit(int(stream.read()))
