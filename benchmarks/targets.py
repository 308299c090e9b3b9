"""Each target is one figure over another of the same run. Figures are found by their names."""

from math import inf
from typing import NamedTuple

from benchmarks import first_apply, history, isolation, noise, storms
from benchmarks.forms import FIRST_PROGRESS
from benchmarks.systems.alerta import Alerta
from benchmarks.systems.alertmanager import Alertmanager
from benchmarks.systems.tocsin import Embedded, Production


class Target(NamedTuple):
    name: str
    figure: str
    against: str = ""  # another figure; with neither this nor a peer, the figure stands alone
    peer: str = ""  # whose that figure is, if not the same system's
    least: float = 0
    most: float = inf
    system: str | None = None  # the only one that it applies to

    @property
    def in_words(self) -> str:
        if self.least:
            return f"at least {self.least:g}"
        return f"at most {self.most:g}" if self.most < inf else "none"


SINGLE = "Single reports a second, 8 clients"
LISTS = "Reports a second, in lists of 500"
STORM = "Storm: failures delivered a second, to 200 webhooks"
FAN_OUT = "Failures delivered a second, a webhook each"
PEAK = "Memory at the peak of a storm, MB"
START = "`python -c 'import urllib.request'`, ms"
REPLAY = "Backtesting ten times as many, s"
ALERTA = Alerta.name
LINEAR = 13  # at ten times the size, with room for a sort and for noise

TARGETS = [
    Target("Single reports, against Alerta", SINGLE, peer=ALERTA, least=5),
    Target(
        "Pings, against single reports",
        "Pings a second, 8 clients",
        "Single reports a second, between rounds of pings",
        least=0.9,
    ),
    Target("Lists of 500, against Alerta", LISTS, peer=ALERTA, least=180),
    Target("Lists of 500, against Alertmanager", LISTS, peer=Alertmanager.name, least=0.25),
    Target("A storm's rate, against Alerta", STORM, peer=ALERTA, least=40),
    Target("A storm's messages", "Storm: messages for 10,000 failures", most=200),
    Target("A webhook each, against Alerta", FAN_OUT, peer=ALERTA, least=5),
    Target(
        "Time while 20 receivers hang, against none", FAN_OUT, "The same while 20 receivers hang", most=1.1
    ),
    Target(
        "A lone failure's delay, against Alerta",
        "From a lone failure to its receiver, ms",
        peer=ALERTA,
        most=3,
    ),
    Target(
        "Rate with 1,000 rules, against one",
        f"{LISTS}, with 1,000 rules",
        f"{LISTS}, with one rule",
        least=0.5,
    ),
    *(
        Target(
            f"A template as {form}, against pybars3",
            f"Templates rendered a second, {form}",
            "Templates rendered a second, pybars3",
            least=2,
        )
        for form in ("text", "HTML")
    ),
    Target("The worst page or route, large data against small", "Survey: the worst ratio", most=3),
    Target(
        "The worst list, at ten times the rows", "Survey: the worst list of ten times the rows", most=LINEAR
    ),
    Target("Pages and routes that broke", "Survey: pages and routes that broke", most=0),
    Target("Pages and routes whose queries grow", "Survey: pages and routes whose queries grow", most=0),
    Target(
        "The worst page or route, ten million runs against one", f"{history.PAGES}: the worst ratio", most=3
    ),
    *(
        Target(
            f"{name}, ten million runs against one",
            figure.format(history.TEN),
            figure.format(history.ONE),
            most=most,
        )
        for name, figure, most in (
            ("The failure check", history.CHECK, 3),
            ("A turn of retention", history.RETENTION, 3),
            ("A backup's memory", history.BACKUP_MEMORY, 1.1),
        )
    ),
    Target(
        "An upgrade's memory, against a tenth of the rows",
        history.UPGRADE_MEMORY.format(history.ONE),
        history.UPGRADE_MEMORY.format(history.TENTH),
        most=1.1,
    ),
    Target(history.SILENCE, history.SILENCE, most=6),
    Target("`tocsin run`, against importing urllib", "`tocsin run W -- true`, ms", START, most=1.5),
    Target("`tocsin status`, against importing urllib", "`tocsin status`, ms", START, most=1.5),
    Target(
        "A dbt manifest, against `json.load` and that import",
        "`tocsin report_dbt`, ms",
        "Importing requests and `json.load` of the manifest, ms",
        most=3,
    ),
    Target("Importing runs, against lists of 500", "Rows imported a second", LISTS, least=1),
    Target(
        "An import's memory, against a tenth of the rows",
        "An import's memory, MB",
        "An import's memory for a tenth of the rows, MB",
        most=1.1,
    ),
    Target("Samples, against runs in lists of 500", "Samples a second, in lists of 500", LISTS, least=0.5),
    Target(
        "Grouping at ten times the size", "Grouping ten times as many, CPU s", "Grouping, CPU s", most=LINEAR
    ),
    *(
        Target(figure(job), figure(job), most=seconds)
        for job in isolation.JOBS
        for figure, seconds in ((isolation.answer_during, 1), (isolation.delay_during, 3))
    ),
    *(
        Target(
            f"A wide storm's {what}, against a tenth", name.format(""), name.format(storms.TENTH), most=most
        )
        for what, name, most in (("CPU", storms.WIDE_CPU, LINEAR), ("memory", storms.WIDE_MEMORY, 3))
    ),
    Target("A wide storm's memory, MB", storms.WIDE_MEMORY.format(""), most=500),
    Target(
        "The first `apply`, times faster than the first release", first_apply.THEN, first_apply.NOW, least=5
    ),
    Target(noise.PAGES, noise.PAGES, most=1.2),
    Target(noise.UNTOLD, noise.UNTOLD, most=0),
    Target(noise.WRONG, noise.WRONG, most=1),
    Target(noise.LONE, noise.LONE, most=3),
    Target(noise.FIVE_PAGES, noise.FIVE_PAGES, most=6),
    Target(noise.FIVE_MESSAGES, noise.FIVE_MESSAGES, most=12),
    Target(FIRST_PROGRESS, FIRST_PROGRESS, most=1),
    Target("A backtest at ten times the size", REPLAY, "Backtesting events, s", most=LINEAR),
    Target("A backtest, against accepting its events", REPLAY, "Accepting ten times as many, s", most=1),
    Target("Memory when idle, MB", "Memory when idle, MB", most=250, system=Production.name),
    Target(
        "Embedded memory when idle, against Alerta in a storm",
        "Memory when idle, MB",
        PEAK,
        ALERTA,
        most=1,
        system=Embedded.name,
    ),
    Target("Embedded memory in a storm, against Alerta", PEAK, peer=ALERTA, most=2, system=Embedded.name),
    *(
        Target(
            f"{workers} workers against one, receivers that take {delay}",
            f"Messages a second, receivers that take {delay}, workers: {workers}",
            f"Messages a second, receivers that take {delay}, workers: 1",
            system=Production.name,
        )
        for delay in ("0.1 s", "2 s")
        for workers in (2, 4)
    ),
]
