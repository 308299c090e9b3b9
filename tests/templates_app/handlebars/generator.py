"""Random well-formed templates. They avoid only the differences listed in docs/template-language.md."""

CONTEXT = {
    "title": 'Orders <b> &amp; "more"',
    "name": "root",
    "zero": 0,
    "empty": "",
    "ratio": 0.25,
    "whole": 3.0,
    "yes": True,
    "no": False,
    "nothing": None,
    "none": [],
    "blank": {},
    "trueCount": 7,
    "nullable": "maybe",
    "elsewhere": "there",
    "two words": "spaced",
    "tags": ["pii", "gold", "daily"],
    "counts": {"passed": 12, "failed": 2},
    "owner": {"name": "Ana", "team": {"name": "Finance", "size": 4}},
    "runs": [
        {"name": "load", "failed": True, "steps": [{"id": 21}, {"id": 22, "name": "copy"}]},
        {"name": "", "failed": False, "steps": []},
        {"name": None, "title": "inner"},
    ],
}
SCALARS = [
    *("title", "name", "zero", "empty", "ratio", "whole", "yes", "no", "nothing", "missing", "id", "failed"),
    *("trueCount", "nullable", "elsewhere", "[two words]", "owner.name", "owner/team/size", "missing.deeper"),
    *("tags.[1]", "tags.[9]", "tags.length", "title.length", "runs.[0].name", "team.name", "this.name"),
    *("./title", "../name", "../../name", "../owner.name", "@root.name", "@root.owner.team.name"),
    *("@index", "@key", "@first", "@last", "@../index", "@../last"),
]
COLLECTIONS = ["tags", "runs", "steps", "counts", "none", "blank", "missing", "../tags", "@root.runs"]
OBJECTS = ["owner", "owner.team", "team", "blank", "nothing", "runs.[0]", "@root.owner", "counts"]
CONSTANTS = ['"load"', "'Ana'", '"a }} \\" b"', '""', "0", "7", "-2", "0.25", "true", "false", "null"]
TEXTS = ["", "", "a", " b ", "\n", "\n", "  ", "\n  ", "\t\n", "c\n", "\n\n", " d\n e", "x < y", "{ z }."]
ODD_TAGS = [
    "{{! note }}",
    "{{!-- a }} b --}}",
    "{{~! x ~}}",
    "{{!--\nlong\n--~}}",
    "\\{{name}}",
    "\\\\{{name}}",
]


class Generator:
    def __init__(self, chance):
        self.chance = chance
        self.pick = chance.choice

    def template(self, depth=0, names=()):
        parts = [
            self.part(depth, names) + self.pick(TEXTS) for _ in range(self.chance.randint(depth == 0, 3))
        ]
        return self.pick(TEXTS) + "".join(parts)

    def part(self, depth, names):
        roll = self.chance.random()
        if roll < 0.1:
            return self.pick(ODD_TAGS)
        if roll < 0.55 or depth == 3:
            value = self.call(names) if roll < 0.2 else self.scalar(names)
            if self.chance.random() < 0.3:
                return self.tag(self.pick(["{{{}}}", "&{}"]).format(value)) + "."
            return self.tag(self.pick(["{}", " {} "]).format(value))
        return self.block(depth, names)

    def tag(self, inside, tildes=True):
        left, right = (self.pick(["~", "", "", "", "", ""]) if tildes else "" for _ in range(2))
        return "{{" + left + inside + right + "}}"

    def scalar(self, names):
        return self.pick(names) if names and self.chance.random() < 0.4 else self.pick(SCALARS)

    def argument(self, names):
        roll = self.chance.random()
        return (
            f"({self.call(names)})"
            if roll < 0.15
            else self.pick(CONSTANTS)
            if roll < 0.4
            else self.scalar(names)
        )

    def call(self, names):
        match self.pick(["eq", "and", "or", "not", "lookup", "filter"]):
            case "not":
                return f"not {self.argument(names)}"
            case "lookup":
                return f"lookup @root.{self.pick(['tags', 'counts'])} {self.pick(['@index', '@key', '1'])}"
            case "filter":
                return f"length (filter @root.runs {self.pick(['name=', 'failed = '])}{self.argument(names)})"
            case name:
                return f"{name} {self.argument(names)}{self.pick([' ', '  ', chr(10)])}{self.argument(names)}"

    def opening(self, depth, names):
        """A block's first tag, and the placeholders that its parameters add."""
        name = self.pick(["if", "if", "unless", "each", "each", "with"])
        item, index = f"item{depth}", f"i{depth}"
        if name in ("if", "unless"):
            value = self.pick([self.argument(names), self.pick(COLLECTIONS), "zero includeZero=true"])
            return f"{name} {value}", ()
        value = self.pick(COLLECTIONS if name == "each" else [*OBJECTS, "title", "ratio", "empty"])
        if self.chance.random() < 0.5:
            return f"{name} {value}", ("this",) if value in ("tags", "title") and not depth else ()
        if name == "each":
            return f"each {value} as |{item} {index}|", (f"{item}.name", index)
        return f"with {value} as | {item} |", (f"{item}.name",)

    def block(self, depth, names):
        names = tuple(name for name in names if name != "this")
        if self.chance.random() < 0.2:
            sign, inside, added = (
                self.pick("#^"),
                self.pick([*COLLECTIONS, *OBJECTS, "yes", "no", "ratio"]),
                (),
            )
        else:
            sign, (inside, added) = "#", self.opening(depth, names)
        if sign == "^" and self.chance.random() < 0.5:
            first, second = (self.template(depth + 1, names) for _ in range(2))
            return ".".join(["", "{{^" + inside + "}}", first, "{{else}}", second, "{{/" + inside + "}}", ""])
        source = self.tag(sign + inside) + self.template(depth + 1, names + added)
        links = self.pick([0, 0, 0, 1, 2]) if sign == "#" else 0
        for _ in range(links):
            chained, added = self.opening(depth, names)
            source += self.tag(f"else {chained}", tildes=False) + self.template(depth + 1, names + added)
        if sign == "#" and self.chance.random() < 0.5:
            source += self.tag(self.pick(["else", " else ", "^"])) + self.template(depth + 1, names)
        closing = self.tag("/" + inside.split()[0], tildes=not links)
        return source + (f".{closing}." if links else closing)
