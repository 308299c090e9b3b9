// The pages for alerts and mutes.
(() => {
  const { on } = tocsin;
  const byId = (id) => document.getElementById(id);
  const REFRESH_MS = 5000;

  // Refreshing

  const live = byId("live");
  if (live) {
    let shown = null;
    const refresh = () => htmx.trigger(live, "refresh");
    const refreshIfIdle = () => document.hidden || live.classList.contains("htmx-request") || refresh();
    setInterval(refreshIfIdle, REFRESH_MS);
    document.addEventListener("visibilitychange", refreshIfIdle);
    document.addEventListener("acknowledged", refresh);

    live.addEventListener("htmx:beforeSwap", ({ detail }) => {
      if (detail.requestConfig.elt !== live || detail.xhr.status !== 200) return;
      byId("stale").hidden = true;
      // Replacing what has not changed would only take away the text that someone is selecting.
      if (detail.serverResponse === shown) detail.shouldSwap = false;
      shown = detail.serverResponse;
    });
    // An incident that someone has opened stays open.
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

  // The count of open alerts in the tab's title

  if (byId("states")) {
    const title = document.title;
    const showCount = () => {
      const count = Number(byId("states").dataset.openCount);
      document.title = count ? `(${count}) ${title}` : title;
    };
    live.addEventListener("htmx:afterSwap", showCount);
    showCount();
  }

  // Selecting. The selection lives here, so it outlasts a refresh, even one that pushes a row off the page.

  const bar = byId("selection");
  if (bar) {
    const selected = new Set();
    let matching = null; // {count, newest}, once every alert that the filters match is selected
    const boxes = () => [...live.querySelectorAll(".alert .pick input")];
    const clear = () => {
      selected.clear();
      matching = null;
    };

    function show() {
      for (const row of live.querySelectorAll(".alert.settled")) selected.delete(row.dataset.alert);
      for (const box of boxes()) {
        box.checked = matching ? Number(box.value) <= matching.newest : selected.has(box.value);
      }
      const ticked = boxes().filter((box) => box.checked).length;
      const wholePage = ticked > 0 && ticked === boxes().length;
      Object.assign(byId("select-page") ?? {}, { checked: wholePage, indeterminate: ticked > 0 && !wholePage });

      const count = matching?.count ?? selected.size;
      const open = Number(byId("states").dataset.openCount);
      bar.hidden = count === 0 && !bar.note.value;
      byId("with-followers").hidden = !live.querySelector("[data-cause] :checked");
      bar.followers.disabled = byId("with-followers").hidden;
      byId("selected-count").textContent = `${count.toLocaleString("en")} selected`;
      byId("select-matching").hidden = !wholePage || open <= count;
      byId("select-matching").textContent = `Select all ${open.toLocaleString("en")}`;
    }

    on("change", ".pick input", (changed) => {
      if (changed.id === "select-page") {
        clear();
        for (const box of boxes()) box.checked = changed.checked;
      }
      matching = null;
      for (const box of boxes()) selected[box.checked ? "add" : "delete"](box.value);
      show();
    });
    on("click", "#select-matching", () => {
      const { openCount, newest } = byId("states").dataset;
      matching = { count: Number(openCount), newest: Number(newest) };
      show();
    });
    const reset = () => {
      clear();
      bar.reset();
      show();
    };
    on("click", "#clear-selection", reset);
    bar.addEventListener("acknowledged", reset);
    bar.addEventListener("htmx:configRequest", ({ detail: { formData } }) => {
      if (matching) {
        formData.set("filters", location.search.slice(1));
        formData.set("up_to", matching.newest);
      } else {
        for (const id of selected) formData.append("alert", id);
      }
    });
    live.addEventListener("htmx:afterSwap", show);
    show();
  }

  // Filters

  on("click", "#unfold-filters", (button) => {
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
