// Forms whose edits wait for Save: form[data-pending]. docs/contributing.md explains the markup.
(() => {
  const { on } = tocsin;
  const FORM = "form[data-pending]";
  const QUESTION = "Discard unsaved changes?";
  // By form id, so that it outlives a form which the server draws again with its edits.
  const stored = new Map();
  const seen = new WeakSet();

  function valuesOf(form) {
    const values = new FormData(form);
    values.delete("csrfmiddlewaretoken");
    values.delete("version");
    return values;
  }

  // Sorted, because picking the same values in another order is no change.
  const spelled = (values) => JSON.stringify([...values].map(String).sort());
  const differs = (form) => !stored.has(form.id) || spelled(stored.get(form.id)) !== spelled(valuesOf(form));
  const storedValues = (form, name) => stored.get(form.id)?.getAll(name) ?? [];

  function tag(holder, was, is) {
    holder.hidden = was === is;
    holder.className = `t-badge ${is ? "t-good" : "t-bad"}`;
    holder.textContent = was === is ? "" : is ? "Adding" : "Removing";
  }

  // The admin's buttons stand outside its form.
  const footerOf = (form) => document.querySelector(`[data-pending-for="${form.id}"]`) ?? form;

  function show(form) {
    const changed = differs(form);
    for (const part of footerOf(form).querySelectorAll("[data-pending-only]")) part.hidden = !changed;
    for (const save of footerOf(form).querySelectorAll("[data-pending-save]")) save.disabled = !changed;
    if (!stored.has(form.id)) return;
    for (const holder of form.querySelectorAll("[data-pending-tag]")) {
      const box = document.getElementById(holder.dataset.pendingTag);
      tag(holder, storedValues(form, box.name).includes(box.value), box.checked);
    }
    form.dispatchEvent(new Event("pending:shown", { bubbles: true }));
  }

  function start() {
    for (const { dataset } of document.querySelectorAll("[data-pending-for]")) {
      const form = document.getElementById(dataset.pendingFor);
      form.dataset.pending = dataset.pendingState;
      form.setAttribute("autocomplete", "off"); // or going back would bring edits that pass for what is stored
    }
    for (const form of document.querySelectorAll(FORM)) {
      if (!seen.has(form) && form.dataset.pending !== "edited") stored.set(form.id, valuesOf(form));
      seen.add(form);
      show(form);
    }
  }
  for (const type of ["DOMContentLoaded", "htmx:afterSwap"]) document.addEventListener(type, start);
  for (const type of ["input", "change"]) on(type, FORM, show);
  // The admin's pickers and our shortcut buttons fill fields without either event.
  const showPlain = () => setTimeout(() => document.querySelectorAll(`${FORM}[method=post]`).forEach(show));
  for (const type of ["click", "keyup", "focus"]) addEventListener(type, showPlain, true);
  addEventListener("load", () => window.django?.jQuery?.(document).on("change", showPlain));

  // A backtest is true only of the values that it was run on.
  on("input", FORM, (form) => form.querySelector("#backtest")?.replaceChildren());

  const problemOf = (form) => form.querySelector("[data-pending-problem]");
  let reverting = null;
  on("htmx:beforeRequest", FORM, (form, { target }) => {
    if (target === form) problemOf(form).replaceChildren();
    if (target.matches("[data-pending-revert]")) reverting = form.id;
  });
  // Revert vanishes with its form, and the keyboard's place must not go with it.
  on("htmx:afterSettle", FORM, (form) => {
    if (reverting === form.id) form.querySelector("input:not([type=hidden]), select, textarea")?.focus();
    reverting = null;
  });

  for (const type of ["htmx:responseError", "htmx:sendError", "htmx:timeout"]) {
    document.addEventListener(
      type,
      (event) => {
        if (!event.target.matches(FORM)) return;
        event.preventDefault(); // no toast
        const heading = document.createElement("strong");
        heading.textContent = event.target.dataset.failure ?? "Failed to save";
        problemOf(event.target).replaceChildren(heading, " ", tocsin.causeOf(event.detail.xhr));
      },
      true,
    );
  }

  on("saved", "form", (form) => {
    if (form.matches(FORM)) {
      stored.set(form.id, valuesOf(form));
      show(form);
    }
    for (let dialog = form.closest("dialog"); dialog; dialog = dialog.parentElement.closest("dialog")) {
      dialog.close();
    }
  });

  // Leaving with edits asks first.
  const unsavedIn = (root) =>
    [...root.querySelectorAll(FORM)].some((form) => !form.closest("dialog:not([open])") && differs(form));
  document.addEventListener(
    "cancel",
    (event) => event.cancelable && unsavedIn(event.target) && !confirm(QUESTION) && event.preventDefault(),
    true,
  );
  let leavingOnPurpose = false;
  on("submit", FORM, (form, event) => (leavingOnPurpose = !event.defaultPrevented));
  on("click", "[data-pending-reload]", () => {
    leavingOnPurpose = true;
    location.replace(location.pathname + location.search);
  });
  document.addEventListener("htmx:beforeOnLoad", ({ detail }) => {
    leavingOnPurpose = Boolean(detail.xhr.getResponseHeader("HX-Redirect"));
  });
  addEventListener("beforeunload", (event) => !leavingOnPurpose && unsavedIn(document) && event.preventDefault());

  tocsin.pending = { storedValues, tag };
})();
