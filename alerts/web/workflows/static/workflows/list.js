// The Workflows page: the toolbar's bell, and selecting cards.
(() => {
  const { on } = tocsin;
  const boxes = () => [...document.querySelectorAll("[data-select]")];

  on("click", "[data-alerts-only]", ({ form, dataset }) => {
    form.elements.alerts_only.value = dataset.alertsOnly;
    form.requestSubmit();
  });

  // `all` means every workflow that the filters match, on any page.
  function showSelection(all) {
    const bar = document.getElementById("selection");
    const ids = boxes().filter((box) => box.checked).map((box) => box.dataset.select);
    const count = all ? Number(bar.dataset.matching) : ids.length;
    bar.elements.workflows.value = ids.join(" ");
    bar.elements.all.value = all ? "1" : "";
    bar.querySelector("[data-selected-count]").textContent = `${count.toLocaleString("en")} selected`;
    bar.hidden = !count;
  }

  function selectAll(all) {
    for (const box of boxes()) box.checked = all;
    showSelection(all);
  }

  on("change", "[data-select]", () => showSelection(false));
  on("click", "[data-select-all]", () => selectAll(true));
  on("click", "[data-select-none]", () => selectAll(false));
})();
