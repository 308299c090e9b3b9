// The rule form offers only what its sources allow. The server checks the same when it saves.
(() => {
  const { on } = tocsin;
  const form = () => document.getElementById("rule-form");
  const all = (selector) => [...form().querySelectorAll(selector)];
  const changed = () => form().dispatchEvent(new Event("change", { bubbles: true }));
  let rowsAdded = 0;

  function show() {
    const sources = all("[name=source]:checked").map((box) => box.value);
    for (const part of all("[data-fits]")) {
      const fits = (source) => part.dataset.fits.split(" ").includes(source);
      part.hidden = !sources.some(fits) || (Boolean(part.closest("[data-fits-all]")) && !sources.every(fits));
    }
    for (const part of all("[data-with-source]")) part.hidden = !sources.length;
    for (const part of all("[data-without-source]")) part.hidden = Boolean(sources.length);
    for (const fields of all("[data-follows]")) fields.disabled = !document.getElementById(fields.dataset.follows).checked;
  }
  show();
  document.addEventListener("htmx:afterSwap", show);
  // Capturing, so that the fields are switched before anything else reads the form.
  document.addEventListener("change", show, true);

  // Rows

  on("click", "[data-add]", (button) => {
    const rows = document.getElementById(button.dataset.add);
    rows.insertAdjacentHTML("beforeend", button.nextElementSibling.innerHTML.replaceAll("__row__", `new${++rowsAdded}`));
    const row = rows.lastElementChild;
    htmx.process(row);
    changed();
    (row.querySelector("textarea") ?? row.querySelector("select, fieldset [type=checkbox]"))?.focus();
  });

  // A saved row stays, tagged as Removing.
  function drop(box) {
    box.checked = false;
    box.closest("[data-new]")?.remove();
  }
  on("click", "[data-toggle]", (button) => {
    const box = document.getElementById(button.dataset.toggle);
    const section = button.closest("section");
    if (box.checked) drop(box);
    else box.checked = true;
    changed();
    if (!button.isConnected) section.querySelector(":not([hidden]) > [data-add]").focus();
  });

  on("input", "[data-narrows]", (search) => {
    for (const label of search.nextElementSibling.children) {
      label.hidden = !label.textContent.toLowerCase().includes(search.value.trim().toLowerCase());
    }
  });

  // Changing the sources says first what it clears.

  let asked = null;
  on("click", "[name=source]", (box, event) => {
    const lists = ["filter", "trigger", ...(box.checked ? [] : ["destination"])];
    const cleared = lists.filter((name) => all(`[name=${name}]:checked`).length);
    if (!cleared.length) return;
    event.preventDefault();
    asked = { box, cleared };
    form().querySelector("[data-cleared]").textContent = new Intl.ListFormat("en-GB").format(cleared.map((name) => `${name}s`));
    document.getElementById("confirm-sources").showModal();
  });
  on("click", "[data-change-sources]", () => {
    for (const name of asked.cleared) all(`[name=${name}]:checked`).forEach(drop);
    for (const value of all("[name^=trigger-]")) value.checked = false;
    asked.box.checked = !asked.box.checked;
    changed();
  });
})();
