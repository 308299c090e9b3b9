"""A real outbound proxy on loopback, which tunnels only to one port of loopback."""

import re
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

from tests.support.programs import find_program, free_port, is_listening, wait_until


@contextmanager
def tinyproxy(folder, target_port, allowed=("localhost", "127.0.0.1")):
    port, log = free_port(), folder / "tinyproxy.log"
    (folder / "allowed").write_text("".join(f"^{host}$\n" for host in allowed))
    (folder / "tinyproxy.conf").write_text(
        f"Port {port}\nListen 127.0.0.1\nTimeout 60\nLogLevel Connect\nBasicAuth ana s3cr3t\n"
        f'ConnectPort {target_port}\nFilter "{folder}/allowed"\nFilterDefaultDeny Yes\nLogFile "{log}"\n'
    )
    command = [find_program("tinyproxy"), "-d", "-c", folder / "tinyproxy.conf"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: is_listening(port), "tinyproxy")
            yield SimpleNamespace(
                url=f"http://ana:s3cr3t@127.0.0.1:{port}",
                asked_for=lambda: re.findall(r"CONNECT (\S+):\d+ HTTP", log.read_text()),
            )
        finally:
            process.kill()
