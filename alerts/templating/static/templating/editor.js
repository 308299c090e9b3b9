// Around the template's fields: results that never describe an older text, and the way to a faulty line.
(() => {
  const { on } = window.tocsin;
  const byId = (id) => document.getElementById(id);
  let refresh;

  function changed() {
    byId("template-problems").replaceChildren();
    clearTimeout(refresh);
    if (byId("template-preview").children.length) refresh = setTimeout(() => htmx.trigger("#preview-button", "refresh"), 500);
  }
  on("input", "[data-complete], [name=template]", changed);

  on("htmx:configRequest", "[data-template-tools]", (tools, { detail }) => {
    detail.parameters.preview_tab = tools.querySelector("[role=tab][aria-selected=true]")?.textContent ?? "";
  });

  on("click", "[data-show-line]", ({ dataset }) => {
    const field = byId(dataset.in);
    const lines = field.value.split("\n").slice(0, dataset.showLine);
    const end = lines.join("\n").length;
    field.setSelectionRange(end - lines.at(-1).length, end);
    field.focus();
  });
})();
