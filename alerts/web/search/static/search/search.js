// The search box: a combobox in a dialog. Focus stays in the field, and the arrow keys mark an option.
(() => {
  const { on } = tocsin;
  const byId = (id) => document.getElementById(id);
  const field = () => document.querySelector("#search input");
  const options = () => [...byId("search-options").querySelectorAll("[role=option]")];
  const marked = () => byId("search-options").querySelector("[aria-selected=true]");
  let answered = null; // the text that the options are for
  let waitingToGo = false; // Enter came before they did

  function open() {
    if (!byId("search")) {
      document.body.append(byId("search-template").content);
      htmx.process(byId("search"));
    }
    if (!byId("search").open) byId("search").showModal();
    waitingToGo = false;
    field().select();
    htmx.trigger(field(), "ask");
  }

  function mark(option) {
    for (const other of options()) other.setAttribute("aria-selected", other === option);
    field().setAttribute("aria-activedescendant", option.id);
    option.scrollIntoView({ block: "nearest" });
  }

  const plainClick = (event) => !(event.ctrlKey || event.metaKey || event.shiftKey);
  on("click", "#search-opener", (_, event) => {
    if (!plainClick(event)) return;
    event.preventDefault();
    open();
  });

  document.addEventListener("keydown", (event) => {
    if (!byId("search-opener") || event.defaultPrevented) return;
    const modified = event.ctrlKey || event.metaKey;
    const typing = event.target.closest("textarea, select, [contenteditable], input:not([type=checkbox], [type=radio])");
    if (modified ? event.key === "k" && !event.altKey : event.key === "/" && !typing) {
      event.preventDefault();
      event.stopPropagation(); // the theme would move the focus to an admin list's own search
      open();
    }
  });

  on("htmx:afterSwap", "#search-options", (_, { detail }) => {
    answered = detail.requestConfig.parameters.q;
    mark(options()[0]);
    if (waitingToGo && answered === field().value && byId("search").open) marked().click();
  });

  on("input", "#search input", () => (waitingToGo = false));
  on("keydown", "#search input", (input, event) => {
    if (event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && marked()) {
      event.preventDefault();
      const all = options();
      mark(all.at((all.indexOf(marked()) + step) % all.length));
    } else if (event.key === "Enter") {
      waitingToGo = answered !== input.value;
      if (waitingToGo) htmx.trigger(input, "ask");
      else marked().click();
    }
  });

  on("pointermove", "#search [role=option]:not([aria-selected=true])", (option, { pointerType }) => {
    if (pointerType === "mouse") mark(option);
  });
  // The dialog itself is hit only through its backdrop. It also closes on leaving, for the way back.
  on("click", "#search", (dialog, event) => {
    if (event.target === dialog || (event.target.closest("[role=option]") && plainClick(event))) dialog.close();
  });
})();
