// The pages for incidents, alerts and mutes.
(() => {
  const { on } = tocsin;
  const byId = (id) => document.getElementById(id);
  const REFRESH_SECONDS = 5;

  // Refreshing

  const live = byId("live");
  if (live) {
    let shown = null;
    const refresh = () => htmx.trigger(live, "refresh");
    const refreshIfIdle = () => document.hidden || live.classList.contains("htmx-request") || refresh();
    setInterval(refreshIfIdle, 1000 * (live.dataset.refreshSeconds ?? REFRESH_SECONDS));
    document.addEventListener("visibilitychange", refreshIfIdle);
    document.addEventListener("acted", refresh);

    live.addEventListener("htmx:beforeSwap", ({ detail }) => {
      if (detail.requestConfig.elt !== live || detail.xhr.status !== 200) return;
      byId("stale").hidden = true;
      // Replacing what has not changed would only take away the text that someone is selecting.
      if (detail.serverResponse === shown) detail.shouldSwap = false;
      shown = detail.serverResponse;
    });
    // Followers that someone has unfolded stay unfolded.
    let unfolded = [];
    live.addEventListener("htmx:beforeSwap", () => (unfolded = [...live.querySelectorAll(".followers [open]")]));
    live.addEventListener("htmx:afterSwap", () => unfolded.forEach(({ id }) => byId(id)?.setAttribute("open", "")));
    for (const type of ["htmx:responseError", "htmx:sendError"]) {
      live.addEventListener(type, (event) => {
        if (event.target !== live) return;
        event.preventDefault(); // one note, instead of a toast every few seconds
        byId("stale").hidden = false;
      });
    }
  }

  // The count of open incidents in the tab's title

  if (byId("states")) {
    const title = document.title;
    const showCount = () => {
      const count = Number(byId("states").dataset.openCount);
      document.title = count ? `(${count}) ${title}` : title;
    };
    live.addEventListener("htmx:afterSwap", showCount);
    showCount();
  }

  // Work on incidents. The form offers what suits the traits of those at hand: a state, "follower" and "unsent".

  const form = document.querySelector("form.actions");
  function offer(traits) {
    const has = (words) => words.split(" ").some((word) => traits.includes(word));
    for (const part of form.querySelectorAll("[data-for]")) part.hidden = !has(part.dataset.for);
    for (const part of form.querySelectorAll("[data-unless]")) part.hidden = has(part.dataset.unless);
  }
  form?.addEventListener("acted", () => form.reset());
  // Enter in a list of choices would press the form's first button, which acknowledges.
  on("keydown", "form.actions select", (select, event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    if (select.value) select.nextElementSibling.click();
  });
  if (byId("actions")) {
    const show = () => offer(live.querySelector("[data-traits]").dataset.traits.split(" "));
    live.addEventListener("htmx:afterSwap", show);
    show();
  }

  // Selecting. The selection lives here, so it outlasts a refresh, even one that pushes a row off the page.

  const bar = byId("selection");
  if (bar) {
    const selected = new Map(); // each incident's traits, by its id
    let matching = null; // {count, newest}, once every open incident that the filters match is selected
    const boxes = () => [...live.querySelectorAll(".alert .pick input")];
    const boxesOf = (section) => [...section.querySelectorAll(".alert .pick input:not([data-folded])")];
    const pick = (box, on) => (on ? selected.set(box.value, box.dataset.traits) : selected.delete(box.value));

    function show() {
      const openSection = live.querySelector("[data-needs-attention]");
      const openBoxes = openSection ? boxesOf(openSection) : [];
      for (const box of boxes()) {
        if (selected.has(box.value)) pick(box, true);
        box.checked = matching ? openBoxes.includes(box) && Number(box.value) <= matching.newest : selected.has(box.value);
      }
      for (const all of live.querySelectorAll("header .pick input")) {
        const own = boxesOf(all.closest("section"));
        const ticked = own.filter((box) => box.checked).length;
        all.checked = ticked > 0 && ticked === own.length;
        all.indeterminate = ticked > 0 && !all.checked;
        all.disabled = own.length === 0;
      }

      const count = matching?.count ?? selected.size;
      const open = Number(byId("states").dataset.openCount);
      bar.hidden = count === 0 && !bar.note.value;
      offer(matching || !count ? ["open"] : [...selected.values()].join(" ").split(" "));
      byId("selected-count").textContent = `${count.toLocaleString("en")} incident${count === 1 ? "" : "s"} selected`;
      byId("select-matching").hidden = !openSection?.querySelector("header :checked") || open <= count;
      byId("select-matching").textContent = `Select all ${open.toLocaleString("en")} open`;
    }

    on("change", ".pick input", (changed) => {
      if (matching) for (const box of boxes()) pick(box, box.checked);
      matching = null;
      const meant = changed.closest(".alert") ? [changed] : boxesOf(changed.closest("section"));
      for (const box of meant) pick(box, changed.checked);
      show();
    });
    on("click", "#select-matching", () => {
      const { openCount, newest } = byId("states").dataset;
      selected.clear();
      matching = { count: Number(openCount), newest: Number(newest) };
      show();
    });
    const reset = () => {
      selected.clear();
      matching = null;
      bar.reset();
      show();
    };
    on("click", "#clear-selection", reset);
    bar.addEventListener("acted", reset);
    bar.addEventListener("htmx:configRequest", ({ detail: { formData } }) => {
      if (matching) {
        formData.set("filters", location.search.slice(1));
        formData.set("up_to", matching.newest);
      } else {
        for (const id of selected.keys()) formData.append("incident", id);
      }
    });
    live.addEventListener("htmx:afterSwap", show);
    show();
  }

  // Filters

  on("click", "#unfold-filters, #unfold-actions", (button) => {
    button.setAttribute("aria-expanded", button.getAttribute("aria-expanded") === "false");
  });
  if ([...document.querySelectorAll("#more-filters [name]")].some((field) => field.value)) {
    byId("unfold-filters").click();
  }
  // A time reports a change with each digit, so it is applied when it is left or on Enter.
  for (const field of document.querySelectorAll(".moment input")) {
    field.addEventListener("change", (event) => event.stopPropagation());
    field.addEventListener("blur", () => field.value === field.defaultValue || field.form.requestSubmit());
  }
  byId("id_time")?.addEventListener("change", () => {
    for (const field of document.querySelectorAll(".moment input")) field.value = "";
  });
  byId("filters")?.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (!value) formData.delete(name);
  });

  // The length of a mute

  on("click", "[data-hours]", ({ form, dataset }) => {
    form.elements.end.valueAsNumber = form.elements.start.valueAsNumber + dataset.hours * 3600_000;
  });
})();
