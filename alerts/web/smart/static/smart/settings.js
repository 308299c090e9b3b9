// Reset to inherit, and the tags on overrides that are not saved yet.
(() => {
  const { on, pending } = tocsin;

  function showOverrides(form) {
    for (const button of form.querySelectorAll("[data-reset]")) {
      const field = document.getElementById(button.dataset.reset);
      button.hidden = !field.value;
      pending.tag(button.nextElementSibling, Boolean(pending.storedValues(form, field.name)[0]), !button.hidden);
    }
  }
  on("pending:shown", "#smart-form", showOverrides);

  on("click", "[data-reset]", (button) => {
    const field = document.getElementById(button.dataset.reset);
    field.value = "";
    field.dispatchEvent(new Event("input", { bubbles: true }));
    field.focus();
  });

  on("input", ".s-setting", (row) => {
    row.querySelector(".t-error")?.remove();
    row.querySelector("[aria-invalid]")?.removeAttribute("aria-invalid");
  });
  on("htmx:afterSettle", "#smart-form", (form, { target }) => {
    if (target === form) form.querySelector("[aria-invalid]")?.focus();
  });
})();
