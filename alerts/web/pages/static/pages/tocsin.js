// Behaviour that any page can ask for with a data attribute. docs/contributing.md lists them.
(() => {
  const on = (type, selector, handle) =>
    document.addEventListener(type, (event) => {
      const element = event.target.closest?.(selector);
      if (element) handle(element, event);
    });

  function toast(text, tone = "good") {
    document.querySelector(".t-toast")?.remove();
    const note = document.createElement("div");
    note.className = `t-toast t-note t-${tone}`;
    note.setAttribute("role", tone === "bad" ? "alert" : "status");
    note.textContent = text;
    // Everything outside an open dialog is inert and lies behind it.
    ([...document.querySelectorAll("dialog[open]")].pop() ?? document.body).append(note);
    setTimeout(() => note.remove(), tone === "bad" ? 10000 : 4000);
  }

  // htmx

  htmx.config.defaultSettleDelay = 0; // new buttons do nothing until they have settled
  htmx.config.historyCacheSize = 0;
  htmx.config.refreshOnHistoryMiss = true;
  htmx.config.responseHandling.unshift({ code: "409|422", swap: true });

  document.addEventListener("htmx:configRequest", ({ detail }) => {
    // From the cookie, because signing in again in another tab replaces the token.
    const token = document.cookie.match(/(?:^|; )(?:tocsin_)?csrftoken=([^;]+)/)?.[1];
    if (!token || detail.verb === "get") return;
    detail.headers["X-CSRFToken"] = token;
    delete detail.parameters.csrfmiddlewaretoken;
  });

  function causeOf(xhr) {
    if (xhr.getResponseHeader("Content-Type")?.startsWith("text/plain")) return xhr.responseText;
    return xhr.status ? "Something went wrong. Try again." : "Tocsin cannot be reached.";
  }
  for (const type of ["htmx:responseError", "htmx:sendError", "htmx:timeout"]) {
    document.addEventListener(type, (event) => event.defaultPrevented || toast(causeOf(event.detail.xhr), "bad"));
  }
  document.addEventListener("toast", ({ detail }) => toast(detail.value, detail.tone));

  // Dialogs

  on("click", "[data-open]", (button) => document.getElementById(button.dataset.open).showModal());
  on("click", "[data-close]", (button) => {
    // As Escape does, so that one listener can object to both.
    const dialog = button.closest("dialog");
    if (dialog.dispatchEvent(new Event("cancel", { cancelable: true }))) dialog.close();
  });
  on("htmx:afterSwap", "dialog[data-open-on-swap]", (dialog) => dialog.open || dialog.showModal());

  // Tabs

  function selectTab(chosen) {
    for (const tab of chosen.parentElement.querySelectorAll("[role=tab]")) {
      tab.setAttribute("aria-selected", tab === chosen);
      tab.tabIndex = tab === chosen ? 0 : -1;
      document.getElementById(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
    }
  }
  on("click", ".t-tabs [role=tab]", selectTab);
  on("keydown", ".t-tabs [role=tab]", (tab, { key }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (!step) return;
    const tabs = [...tab.parentElement.querySelectorAll("[role=tab]")];
    const next = tabs.at((tabs.indexOf(tab) + step) % tabs.length);
    next.focus();
    next.click();
  });

  // A phone has room for only some of the menu's tabs. The page has no size until the theme shows it.
  document.addEventListener("DOMContentLoaded", () => {
    const tab = document.querySelector("#page-tabs [aria-current]");
    if (!tab) return;
    const strip = tab.parentElement;
    const centre = () => tab.offsetLeft - strip.offsetLeft - (strip.clientWidth - tab.clientWidth) / 2;
    new ResizeObserver(() => (strip.scrollLeft = centre())).observe(strip);
  });

  // Unfold's user menu and sidebar switch are not buttons, so a keyboard could not reach them.
  const UNFOLD_SWITCHES = "#nav-sidebar :is(div, span, a:not([href]))[x-on\\:click]";
  document.addEventListener("DOMContentLoaded", () => {
    for (const control of document.querySelectorAll(UNFOLD_SWITCHES)) {
      Object.assign(control, { tabIndex: 0, role: "button" });
      if (control.textContent.trim() === "dock_to_right") control.ariaLabel = "Menu";
    }
  });
  on("keydown", UNFOLD_SWITCHES, (control, event) => {
    if (event.target !== control || !["Enter", " "].includes(event.key)) return;
    event.preventDefault();
    control.click();
  });

  // The admin's layout marks no main content for a screen reader to jump to.
  document.addEventListener("DOMContentLoaded", () => {
    if (!document.querySelector("main")) document.getElementById("content")?.setAttribute("role", "main");
  });

  // The admin's picker of several rows hides the labelled field, and draws one without a label.
  function labelPickers() {
    for (const box of document.querySelectorAll("select[multiple] + .select2 .select2-search__field")) {
      box.ariaLabel = box.closest(".select2").previousElementSibling.labels[0]?.textContent.trim();
    }
  }
  addEventListener("load", () => window.django?.jQuery?.(labelPickers)); // its turn comes after the pickers'

  // The admin wires up a list's checkboxes once, and a search that goes on replaces them.
  on("htmx:load", "#changelist-form", (form) => {
    const boxes = form.querySelectorAll("input.action-select");
    if (boxes.length) Actions(boxes, { parent: form });
  });

  // Small helpers

  on("change", "form[data-submit-on-change]", (form) => form.requestSubmit());

  // A finger cannot hover, so a tap shows the tooltip.
  on("click", "[aria-disabled=true][title]", (button) => toast(button.title, "plain"));

  on("click", "[data-copy]", async (button) => {
    const source = document.getElementById(button.dataset.copy);
    getSelection().selectAllChildren(source);
    // Plain http has no clipboard interface.
    await (navigator.clipboard?.writeText(source.textContent) ?? document.execCommand("copy"));
    toast("Copied");
  });

  // As when a phone is turned. Its height alone changes at every scroll, when the address bar hides.
  function onNewWidth(handler) {
    let width = innerWidth;
    addEventListener("resize", () => {
      if (innerWidth !== width) handler();
      width = innerWidth;
    });
  }

  window.tocsin = { on, toast, causeOf, onNewWidth };
})();
