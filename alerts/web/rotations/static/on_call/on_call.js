// The rotation form. A layer's people are one field, so that their order counts as a change.
(() => {
  const { on } = tocsin;
  const fieldOf = (layer) => layer.querySelector("input");
  const peopleOf = (layer) => fieldOf(layer).value.split(" ").filter(Boolean);

  function draw(layer) {
    const labels = new Map([...layer.querySelector("select").options].map(({ value, text }) => [value, text]));
    const items = peopleOf(layer).map((address, position, all) => {
      const item = document.getElementById("person").content.firstElementChild.cloneNode(true);
      item.firstElementChild.textContent = `${position + 1}. ${labels.get(address) ?? `${address} (no longer an active user)`}`;
      for (const button of item.querySelectorAll("button")) {
        button.ariaLabel = button.title = `${button.dataset.label}: ${address}`;
        button.disabled = !all[position + Number(button.dataset.move)];
      }
      return item;
    });
    layer.querySelector("ol").replaceChildren(...items);
  }

  function edit(field, value) {
    field.value = value;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }

  function store(layer, people) {
    edit(fieldOf(layer), people.join(" "));
    draw(layer);
  }

  on("change", "[data-people] select", (select) => {
    const layer = select.closest("[data-people]");
    if (select.value) store(layer, [...peopleOf(layer), select.value]);
    select.value = "";
  });

  on("click", "[data-people] [data-move]", (button) => {
    const [layer, item, step] = [button.closest("[data-people]"), button.closest("li"), Number(button.dataset.move)];
    const [people, position] = [peopleOf(layer), [...item.parentElement.children].indexOf(item)];
    const taken = people.splice(position, 1);
    if (step) people.splice(position + step, 0, ...taken);
    store(layer, people);
    const moved = step && layer.querySelectorAll("li")[position + step];
    const same = moved && (moved.querySelector(`[data-move="${step}"]:enabled`) ?? moved.querySelector(":enabled"));
    (same || layer.querySelector("select")).focus();
  });

  // To the script that notices unsaved changes, every file looks alike.
  on("change", "#rotation-form [type=file]", (file) => edit(file.form.elements["chosen-file"], file.value));

  const drawAll = (root) => root.querySelectorAll("[data-people]").forEach(draw);
  on("htmx:load", "#rotation-form", (form, { target }) => target === form && drawAll(form));
  drawAll(document);
})();
