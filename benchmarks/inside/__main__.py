import json
import os
import sys
from contextlib import redirect_stdout
from importlib import import_module

import django
from django.conf import settings
from django.core.management import call_command

from benchmarks.inside import clock

call = json.loads(sys.argv[1])
os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
django.setup()
settings.WAKE_WORKERS = False
module, function = call["function"].split(".")
if module != "upgrade":  # which needs the database as it is
    call_command("migrate", verbosity=0, skip_checks=True)
if call["cpu"]:
    clock.count_cpu()
with redirect_stdout(sys.stderr):
    result = getattr(import_module(f"benchmarks.inside.{module}"), function)(**call["arguments"])
print(json.dumps(result))
