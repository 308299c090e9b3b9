import os
import socket


def process_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"
