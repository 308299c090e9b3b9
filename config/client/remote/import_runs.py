"""Load runs from a CSV or JSON Lines file."""

from __future__ import annotations

import os
import zlib
from argparse import ArgumentParser
from pathlib import Path

from config.client.environment import client_settings
from config.client.failure import CommandFailedError
from config.client.remote.following import follow
from config.client.remote.terminal import OwnTerminal, acting_on, print_error
from config.client.server import Server

LARGEST_FILE = 500 * 2**20
LARGEST_UPLOAD = 20 * 2**20  # as for any body, so that a proxy lets it through
TABLE_OPTIONS = ("timezone", "date_order", "decimal_mark", "column", "status")
_IF_CUT_SHORT = "Some rows may be stored. Import the file again for the rest; nothing is stored twice."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file")
    parser.add_argument(
        "--environment",
        default=client_settings().get("TOCSIN_ENVIRONMENT") or "",
        help="of the rows that name none (default: TOCSIN_ENVIRONMENT, or production)",
    )
    parser.add_argument("--timezone", help="for times that name none (default: UTC)")
    parser.add_argument("--date-order", metavar="dmy|mdy", help="for dates such as 01/02/2027")
    parser.add_argument("--decimal-mark", metavar="MARK", help=". or , as in 1,234")
    parser.add_argument(
        "--column", action="append", metavar="FIELD=NAME", help="where a field is; A+B joins two"
    )
    parser.add_argument("--status", action="append", metavar="WORD=STATUS", help="what a word means")


def parser() -> ArgumentParser:
    add_arguments(made := ArgumentParser("tocsin import_runs", description=__doc__))
    return made


def main(arguments: list[str], server: Server) -> int:
    options = vars(parser().parse_args(arguments))
    print_error(acting_on(server.address))
    try:
        body = _zipped(options["file"])
    except OSError as error:
        raise CommandFailedError(f"{options['file']}: {error.strerror}. Nothing was stored.") from None
    except KeyboardInterrupt:
        raise CommandFailedError("Interrupted. Nothing was stored.") from None
    follow(server, "/commands/import_runs", _IF_CUT_SHORT, body, options)
    return 0


def too_large(file: str) -> str:
    return (
        f"{file}: a server takes {LARGEST_FILE // 2**20} MB at once, and {LARGEST_UPLOAD // 2**20} MB when "
        "zipped; split the file, or import it on the server. Nothing was stored."
    )


def _zipped(file: str) -> bytes:
    packer, body, read = zlib.compressobj(wbits=31), bytearray(), 0
    with Path(file).open("rb") as stream, OwnTerminal() as terminal:
        size = os.fstat(stream.fileno()).st_size  # a pipe has none
        while True:
            block = stream.read(2**20)
            body += packer.compress(block) if block else packer.flush()
            read += len(block)
            if read > LARGEST_FILE or len(body) > LARGEST_UPLOAD:
                raise CommandFailedError(too_large(file))
            if not block:
                return bytes(body)
            terminal.progress("Packing", min(1, read / size) if size else 0)
