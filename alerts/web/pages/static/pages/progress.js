// A control with data-progress asks for something slow. `progress.py` sends how far it is, and then the result.
(() => {
  const { on, causeOf } = tocsin;
  const CONTROL = "[data-progress]";
  const COMMENT = /<!--([\d.]+) ([^>]*)-->$/;
  const END = "<!--end-->";
  let running = null;

  const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

  function stop() {
    running?.xhr.abort();
  }

  function follow(control, { detail: { xhr, target } }) {
    stop();
    const title = element("span", { className: "t-subtle", textContent: "Starting" });
    const bar = element("progress", { ariaLabel: "Progress", value: 0 });
    const button = element("button", { type: "button", className: "t-button t-small", textContent: "Stop" });
    const panel = element("div", { className: "t-progress" });
    panel.append(title, bar, button);
    // Before the old result and not in its place, since the control may be a part of that.
    target.prepend(panel);
    panel.scrollIntoView({ block: "center" });
    running = { xhr, target };

    button.addEventListener("click", () => {
      stop();
      control.focus();
    });
    xhr.addEventListener("progress", () => {
      const [, share, text] = xhr.responseText.slice(-200).match(COMMENT) ?? [];
      if (!share) return;
      bar.value = share;
      if (title.textContent !== text) title.textContent = text; // or a screen reader would repeat it
    });
    xhr.addEventListener("loadend", () => {
      panel.remove();
      if (running?.xhr === xhr) running = null;
    });
  }
  on("htmx:beforeSend", CONTROL, follow);

  function fail(target, cause) {
    target.replaceChildren(element("p", { className: "t-note t-bad", role: "alert", textContent: cause }));
  }
  document.addEventListener("htmx:beforeSwap", (event) => {
    const { xhr, target } = event.detail;
    if (xhr !== running?.xhr || !xhr.responseText.startsWith("<!--") || xhr.responseText.endsWith(END)) return;
    event.preventDefault();
    fail(target, "The connection was lost. Try again.");
  });
  for (const type of ["htmx:responseError", "htmx:sendError"]) {
    document.addEventListener(
      type,
      (event) => {
        if (event.detail.xhr !== running?.xhr) return;
        event.preventDefault(); // no toast
        fail(running.target, causeOf(running.xhr));
      },
      true,
    );
  }

  // The result would be true only of the values that were sent, and is for a place that is still in sight.
  for (const type of ["input", "change"]) on(type, "form[data-pending]", stop);
  document.addEventListener("close", ({ target }) => running && target.contains(running.target) && stop(), true);
  document.addEventListener("htmx:afterSwap", () => running && !running.target.isConnected && stop());
  addEventListener("pagehide", stop);
})();
