// Renders templates with handlebars.js. Reads {context, templates} and writes the list of results.
const Handlebars = require(process.argv[2]);

const holds = (value) => Array.isArray(value) || Boolean(value);
const equal = (a, b) => a != null && a === b;
Handlebars.registerHelper({
  eq: equal,
  and: (a, b) => holds(a) && holds(b),
  or: (a, b) => holds(a) || holds(b),
  not: (a) => !holds(a),
  length: (list) => list.length,
  filter: (list, { hash }) =>
    list.filter((item) => Object.entries(hash).every(([key, value]) => equal(item[key], value))),
});

// Escaping belongs to the target. The noEscape option would not do: it adds up adjacent numbers.
Handlebars.Utils.escapeExpression = (value) => (value == null ? "" : String(value));

const { context, templates } = JSON.parse(require("fs").readFileSync(0, "utf8"));
const results = templates.map((source) => {
  try {
    return Handlebars.compile(source, { compat: true })(context);
  } catch (error) {
    return null;
  }
});
process.stdout.write(JSON.stringify(results));
