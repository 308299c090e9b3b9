// Offers placeholders and helpers inside an open {{ tag, in any field with data-complete.
(() => {
  const { on } = window.tocsin;
  const words = JSON.parse(document.getElementById("completion-words").textContent);
  const list = Object.assign(document.createElement("ul"), { id: "completions", className: "tpl-words" });
  list.setAttribute("role", "listbox");
  list.setAttribute("aria-label", "Placeholders and helpers");
  let open = null; // { field, tag, matches, index }

  // The tag that the caret is in, and the word being typed.
  function tagAt({ value, selectionStart }) {
    const inside = value.slice(0, selectionStart).match(/\{\{~?([^{}\n]*)$/)?.[1];
    if (inside === undefined || /^\s*[!/]/.test(inside) || inside.split('"').length % 2 === 0) return null;
    const typed = inside.match(/[#\w.]*$/)[0];
    const before = inside.slice(0, inside.length - typed.length);
    return { typed, isFirst: !before.trim(), inParentheses: /\(\s*$/.test(before), isNested: before.includes("(") };
  }

  function matchesFor({ typed, isFirst, inParentheses }) {
    const wanted = typed.toLowerCase();
    const fitting = words.filter(
      ({ word, usage }) =>
        word.toLowerCase().includes(wanted) && (usage ? isFirst || (inParentheses && word[0] !== "#") : !inParentheses),
    );
    const later = ({ word }) => !word.toLowerCase().startsWith(wanted);
    return fitting.sort((a, b) => later(a) - later(b));
  }

  function offer(field) {
    const tag = tagAt(field);
    const matches = tag ? matchesFor(tag) : [];
    close();
    if (!matches.length) return;
    open = { field, tag, matches, index: 0 };
    list.replaceChildren(...matches.map(option));
    field.after(list);
    field.setAttribute("aria-controls", list.id);
    place(field);
    highlight(0);
  }

  function option({ word, usage, hint }, index) {
    const item = Object.assign(document.createElement("li"), { id: `completion-${index}` });
    item.setAttribute("role", "option");
    item.append(Object.assign(document.createElement("code"), { textContent: usage ?? word }));
    if (hint) item.append(Object.assign(document.createElement("small"), { textContent: hint }));
    return item;
  }

  // Under the caret's line. A browser does not say where that is, so an unseen copy of the text is measured.
  function place(field) {
    let bottom = field.offsetHeight;
    if (field.tagName === "TEXTAREA") {
      const { font, padding } = getComputedStyle(field);
      const mirror = Object.assign(document.createElement("div"), { className: "tpl-mirror" });
      Object.assign(mirror.style, { font, padding, width: `${field.clientWidth}px` });
      mirror.textContent = field.value.slice(0, field.selectionStart);
      field.after(mirror);
      bottom = Math.min(bottom, mirror.offsetHeight - field.scrollTop);
      mirror.remove();
    }
    list.style.top = `${field.offsetTop + bottom}px`;
  }

  function highlight(index) {
    list.children[open.index].setAttribute("aria-selected", false);
    open.index = (index + open.matches.length) % open.matches.length;
    const item = list.children[open.index];
    item.setAttribute("aria-selected", true);
    item.scrollIntoView({ block: "nearest" });
    open.field.setAttribute("aria-activedescendant", item.id);
  }

  function close() {
    open?.field.removeAttribute("aria-activedescendant");
    open?.field.removeAttribute("aria-controls");
    open = null;
    list.remove();
  }

  function accept(index) {
    const { field, tag, matches } = open;
    const { word, usage } = matches[index];
    const start = field.selectionStart - tag.typed.length;
    const rest = field.value.slice(field.selectionStart);
    const isClosed = /^[^{\n]*\}\}/.test(rest);
    const closing = isClosed ? "" : word[0] === "#" ? `}}{{/${word.slice(1)}}}` : "}}";
    const head = usage ? `${word} ` : word;
    field.setSelectionRange(start, field.selectionStart + rest.match(/^[\w.]*/)[0].length * isClosed);
    // Unlike setting the value, this keeps the browser's undo.
    document.execCommand("insertText", false, head + closing);
    const caret = start + head.length + (usage || tag.isNested ? 0 : closing.length);
    field.setSelectionRange(caret, caret);
    if (usage) offer(field);
    else close();
  }

  on("input", "[data-complete]", offer);
  on("focusout", "[data-complete]", close);
  on("click", "[data-complete]", close);
  on("keydown", "[data-complete]", (_, event) => {
    if (!open || event.isComposing) return;
    if (["ArrowLeft", "ArrowRight", "Home", "End"].includes(event.key)) return close();
    const action = {
      ArrowDown: () => highlight(open.index + 1),
      ArrowUp: () => highlight(open.index - 1),
      Enter: () => accept(open.index),
      Tab: () => accept(open.index),
      Escape: close,
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  });
  list.addEventListener("mousedown", (event) => {
    event.preventDefault(); // or the field would lose its caret
    const item = event.target.closest("li");
    if (item) accept([...list.children].indexOf(item));
  });
})();
