"""What the clients' tests share."""

import os
import sys

TOKEN = "tocsin_0123456789abcdef"
BARE_PYTHON = (os.environ.get("CLIENT_PYTHON", sys.executable), "-S")  # without any installed package
