"""A throw-away Postfix on loopback. It has no SMTP client: whatever it accepts ends up in one folder."""

import email
import email.policy
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.certificates import certificate_file
from tests.support.programs import find_program, free_port, is_listening, wait_until

USERNAME, PASSWORD = "tocsin@localhost", "a long mail password"
_NOBODY = 65534
_SERVICES = """\
127.0.0.1:{port} inet n - n - - smtpd
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
tlsmgr unix - - n 1000? 1 tlsmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
proxymap unix - - n - - proxymap
anvil unix - - n - 1 anvil
virtual unix - n n - - virtual
postlog unix-dgram n - n - 1 postlogd
"""


class Postfix:
    """It demands STARTTLS, and relays only after a login."""

    def __init__(self):
        self._program, self._saslpasswd = find_program("postfix"), find_program("saslpasswd2")
        if os.geteuid():
            (pytest.fail if os.environ.get("CI") else pytest.skip)("Only root can start Postfix")
        self.port = free_port()

    def __enter__(self):
        self._folder = folder = Path(tempfile.mkdtemp(prefix="tocsin-postfix-"))
        folder.chmod(0o755)
        for name in ("etc/sasl", "queue", "mail"):
            (folder / name).mkdir(parents=True)
        os.chown(folder / "mail", _NOBODY, _NOBODY)
        shutil.copy(certificate_file(), folder / "server.pem")
        self._add_login()
        (folder / "etc/master.cf").write_text(_SERVICES.format(port=self.port))
        self.configure()
        self._control("start")
        wait_until(lambda: is_listening(self.port), "Postfix")
        return self

    def __exit__(self, *_):
        self._control("stop")
        shutil.rmtree(self._folder)

    def configure(self, **changes):
        """The usual settings with these changes, from the next connection on."""
        folder = self._folder
        settings = {
            "compatibility_level": "3.6",
            "queue_directory": folder / "queue",
            "data_directory": folder / "data",
            "maillog_file": folder / "log",
            "maillog_file_prefixes": folder,
            "myhostname": "localhost",
            "mydestination": "",
            "mynetworks": "",
            "alias_maps": "",
            "inet_interfaces": "127.0.0.1",
            "inet_protocols": "ipv4",
            "smtpd_peername_lookup": "no",
            "max_use": 1,  # each connection gets a new process, which reads this file
            "in_flow_delay": 0,
            "smtpd_tls_security_level": "encrypt",
            "smtpd_tls_cert_file": folder / "server.pem",
            "smtpd_sasl_auth_enable": "yes",
            "cyrus_sasl_config_path": folder / "etc/sasl",
            "smtpd_relay_restrictions": "permit_sasl_authenticated, reject_unauth_destination",
            "relay_domains": "example.org",  # the one domain whose mailboxes it knows
            "relay_recipient_maps": "inline:{ana@example.org=ok}",
            "relay_transport": "virtual",
            "default_transport": "virtual",
            "virtual_mailbox_domains": "",
            "virtual_mailbox_base": folder / "mail",
            "virtual_mailbox_maps": "static:inbox/",
            "virtual_uid_maps": f"static:{_NOBODY}",
            "virtual_gid_maps": f"static:{_NOBODY}",
        }
        draft = folder / "etc/main.cf.new"
        draft.write_text("".join(f"{name} = {value}\n" for name, value in (settings | changes).items()))
        os.utime(draft, (0, 0))  # Postfix waits for a file that has only just been written
        draft.rename(folder / "etc/main.cf")

    @property
    def channel_settings(self):
        server = {"host": "127.0.0.1", "port": self.port, "security": "starttls"}
        return server | {"username": USERNAME, "password": PASSWORD, "from_address": "tocsin@example.com"}

    def messages_to(self, address):
        files = (self._folder / "mail/inbox/new").glob("*")
        mails = (email.message_from_bytes(file.read_bytes(), policy=email.policy.default) for file in files)
        return [mail for mail in mails if mail["Delivered-To"] == address]

    def _add_login(self):
        logins = self._folder / "sasldb"
        user, realm = USERNAME.split("@")
        command = [self._saslpasswd, "-c", "-p", "-f", logins, "-u", realm, user]
        subprocess.run(command, input=PASSWORD, text=True, check=True)
        logins.chmod(0o644)
        (self._folder / "etc/sasl/smtpd.conf").write_text(
            f"pwcheck_method: auxprop\nauxprop_plugin: sasldb\n"
            f"mech_list: PLAIN LOGIN\nsasldb_path: {logins}\n"
        )

    def _control(self, action):
        done = subprocess.run([self._program, "-c", self._folder / "etc", action], stdin=subprocess.DEVNULL)
        log = self._folder / "log"
        assert done.returncode == 0, log.read_text() if log.exists() else f"postfix {action} failed"
