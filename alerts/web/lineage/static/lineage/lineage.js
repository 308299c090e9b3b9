// Zooming, dragging and tracing in the lineage graph. The server draws it.
(() => {
  const READABLE = 0.8;
  const WHOLE_FROM = 0.65; // seeing all of it is worth smaller letters
  const REFRESH_MS = 30000;
  const place = () => document.getElementById("lineage");
  const canvas = () => place()?.querySelector(".l-canvas");
  const drawing = () => canvas().firstElementChild;
  const boxOf = (id) => place().querySelector(`[data-asset="${id}"]`);
  const centreOf = (element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return { x: x + width / 2, y: y + height / 2 };
  };
  let scale = 1;

  const fitting = () => {
    const { width, height } = drawing().viewBox.baseVal;
    const room = parseFloat(getComputedStyle(canvas()).maxHeight) || canvas().clientHeight;
    return Math.min(1, (canvas().offsetWidth - 4) / width, (room - 4) / height);
  };

  function resize(to) {
    const { width, height } = drawing().viewBox.baseVal;
    scale = Math.min(2, Math.max(Math.min(fitting(), 0.5), to));
    drawing().setAttribute("width", width * scale);
    drawing().setAttribute("height", height * scale);
  }

  // What is at that point of the screen stays there.
  function zoom(to, at = centreOf(canvas())) {
    const before = drawing().getBoundingClientRect();
    const [x, y] = [(at.x - before.x) / scale, (at.y - before.y) / scale];
    resize(to);
    const after = drawing().getBoundingClientRect();
    canvas().scrollBy(after.x + x * scale - at.x, after.y + y * scale - at.y);
  }

  function bring(box, to = centreOf(canvas())) {
    const from = centreOf(box.firstElementChild);
    canvas().scrollBy(from.x - to.x, from.y - to.y);
  }

  // Lights the asset with all that it depends on and all that depends on it.
  function trace(box) {
    if (!canvas()) return;
    canvas().classList.toggle("l-tracing", Boolean(box));
    canvas().querySelectorAll(".l-traced").forEach((one) => one.classList.remove("l-traced"));
    const lines = box ? [...canvas().querySelectorAll("[data-from]")] : [];
    for (const [near, far] of box ? [["from", "to"], ["to", "from"]] : []) {
      const reached = new Set([box.dataset.asset]);
      for (const id of reached) {
        boxOf(id).classList.add("l-traced");
        for (const line of lines.filter((one) => one.dataset[near] === id)) {
          line.classList.add("l-traced");
          reached.add(line.dataset[far]);
        }
      }
    }
  }

  // Set before a redrawing that keeps the zoom, and keeps one asset where it is on the screen.
  let anchor = null;
  let lastBroken = -1;

  function start() {
    const kept = anchor;
    anchor = null;
    const box = kept && boxOf(kept.id);
    if (kept?.focus) box?.querySelector("a").focus({ preventScroll: true });
    if (!canvas()) return;
    place().querySelector("[data-zoom=broken]").hidden = !canvas().querySelector("[data-broken]");
    resize(box ? scale : fitting() > WHOLE_FROM ? fitting() : READABLE);
    const current = canvas().querySelector("[aria-current]")?.parentNode;
    if (box) bring(box, kept.at);
    else if (current) bring(current);
  }

  function redraw(url, box, focus) {
    anchor = box && { id: box.dataset.asset, at: centreOf(box.firstElementChild), focus };
    htmx.ajax("GET", url, { source: place(), target: place(), swap: "innerHTML" });
  }

  tocsin.on("click", "#lineage [data-redraw]", (link, event) => {
    if (event.metaKey || event.ctrlKey) return;
    event.preventDefault();
    redraw(link.getAttribute("href"), link.closest("[data-asset]"), true);
  });

  tocsin.on("click", "#lineage [data-zoom]", (button) => {
    const how = button.dataset.zoom;
    if (how !== "broken") return zoom({ in: scale * 1.3, out: scale / 1.3, fit: fitting() }[how]);
    const broken = canvas().querySelectorAll("[data-broken]");
    const box = broken[++lastBroken % broken.length];
    resize(Math.max(READABLE, scale));
    bring(box);
    trace(box);
  });

  for (const type of ["pointerover", "focusin"]) {
    tocsin.on(type, "#lineage .l-canvas", (_, event) => trace(event.target.closest(".l-box")));
  }
  for (const type of ["pointerout", "focusout"]) tocsin.on(type, "#lineage .l-box", () => trace(null));

  tocsin.on("keydown", "#lineage .l-canvas", (_, event) => {
    const to = { "+": scale * 1.3, "=": scale * 1.3, "-": scale / 1.3, 0: fitting() }[event.key];
    if (to && !event.ctrlKey && !event.metaKey) zoom(to);
  });

  let isDragging = false;
  document.addEventListener("pointerdown", ({ target, pointerType, button }) => {
    isDragging = pointerType === "mouse" && !button && target.closest(".l-canvas svg") && !target.closest("a");
  });
  document.addEventListener("pointermove", ({ buttons, movementX, movementY }) => {
    if (isDragging && buttons) canvas()?.scrollBy(-movementX, -movementY);
  });

  // A touchpad's pinch arrives as the wheel with Ctrl.
  function onWheel(event) {
    if (!event.ctrlKey || !event.target.closest(".l-canvas")) return;
    event.preventDefault();
    zoom(scale * Math.exp(-Math.max(-25, Math.min(25, event.deltaY)) / 100), { x: event.clientX, y: event.clientY });
  }

  function refresh() {
    const here = place()?.querySelector("[data-here]")?.dataset.here;
    if (!here || document.hidden || place().matches(":hover, :focus-within")) return;
    redraw(here, place().querySelector("[data-asset]"), false);
  }

  // A page that refreshes moves the graph, and a browser then forgets how far it was scrolled.
  let scrolled = [0, 0];
  document.addEventListener("htmx:beforeSwap", () => canvas() && (scrolled = [canvas().scrollLeft, canvas().scrollTop]));
  document.addEventListener("htmx:afterSwap", ({ target }) => (target === place() ? start() : canvas()?.scrollTo(...scrolled)));
  document.addEventListener("acted", refresh);
  setInterval(refresh, REFRESH_MS);
  place()?.addEventListener("wheel", onWheel, { passive: false });
  if (place()) start();
  tocsin.onNewWidth(() => canvas() && start());
})();
