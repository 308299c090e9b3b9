"""`tocsin` with its clock moved: the seconds to add, then the usual arguments."""

import sys
import time

import time_machine

from config.cli import main

time_machine.travel(time.time() + float(sys.argv.pop(1))).start()
main()
