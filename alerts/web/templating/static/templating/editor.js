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

  // A rule's form shows the part for the template that is picked. Revert draws the form again.
  function showChoice() {
    const choice = byId("template")?.value ?? "custom";
    for (const part of document.querySelectorAll("[data-for-template]")) part.hidden = part.dataset.forTemplate !== choice;
  }
  showChoice();
  on("change", "#template", showChoice);
  document.addEventListener("htmx:afterSwap", showChoice);

  // These are no fields of the form, or looking at a preview would count as an edit.
  on("htmx:configRequest", "[data-template-tools]", (tools, { detail }) => {
    detail.parameters.preview_alert = byId("preview_alert")?.value ?? "";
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
