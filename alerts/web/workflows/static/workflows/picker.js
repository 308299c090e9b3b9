// Picking channels and their recipients, in the alert editor and in bulk.
(() => {
  const { on, pending } = tocsin;
  const all = (root, selector) => [...root.querySelectorAll(selector)];
  const fold = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  const matches = (row, search) => fold(search).split(/\s+/).every((word) => fold(row.dataset.words).includes(word));
  const element = (name, properties) => Object.assign(document.createElement(name), properties);

  // Channels

  const tickOf = (channel) => channel.querySelector("[name=channel]");
  const fieldOf = (channel) => `recipients-${channel.dataset.channel}`;
  const recipientsOf = (channel) => all(channel, "[type=hidden]").map((input) => input.value);
  const savedOf = (channel) => pending.storedValues(tickOf(channel).form, fieldOf(channel));

  on("input", "[data-channel-search]", ({ form, value }) => {
    for (const row of all(form, "[data-channel]")) row.hidden = !matches(row, value);
    const anyIn = (root) => Boolean(root.querySelector("[data-channel]:not([hidden])"));
    for (const group of all(form, "[data-channel-group]")) group.hidden = !anyIn(group);
    form.querySelector("[data-no-channel]").hidden = anyIn(form);
  });
  // Enter would save the form that these are in.
  on("keydown", "[data-channel-search], #recipients input", (_, event) => {
    if (event.key === "Enter") event.preventDefault();
  });

  on("change", "[name=channel]", (tick) => {
    const channel = tick.closest("[data-channel]");
    const fields = channel.querySelector("[data-recipients]");
    if (!fields) return;
    if (tick.checked) {
      // The tick counts only once the window has recipients for it.
      tick.checked = false;
      openRecipients(channel, "Add channel");
    } else {
      fields.disabled = fields.hidden = true;
    }
    changed(channel);
  });
  const changed = (channel) => tickOf(channel).form.dispatchEvent(new Event("change", { bubbles: true }));

  on("pending:shown", "form", (form) => {
    const departed = new Set(all(document, "#recipients [data-departed] input").map((box) => box.value));
    for (const list of all(form, "[data-recipients] ul")) {
      const channel = list.closest("[data-channel]");
      const [saved, picked] = [new Set(savedOf(channel)), new Set(recipientsOf(channel))];
      const items = [...new Set([...saved, ...picked])].sort().map((address) => {
        const item = element("li", { textContent: `${address} ` });
        if (departed.has(address)) {
          item.append(element("span", { className: "t-badge t-warn", textContent: "No longer an active user" }), " ");
        }
        // On a new channel, the channel's own tag says it all.
        if (saved.size) pending.tag(item.appendChild(element("span")), saved.has(address), picked.has(address));
        return item;
      });
      list.replaceChildren(...items);
    }
  });

  // Remove alerts is a save without channels, so it meets conflicts and failures as Save does.
  let removing = false;
  on("click", "[data-remove-alerts]", ({ form }) => {
    removing = true;
    htmx.trigger(form, "submit");
    removing = false;
  });
  on("htmx:configRequest", "#alert-form", (_, { detail }) => {
    if (removing) for (const name of ["channel", "rotation"]) delete detail.parameters[name];
  });

  // The recipients window

  let editing = null;
  const dialog = () => document.getElementById("recipients");
  const part = (selector) => dialog().querySelector(selector);
  const boxes = () => all(dialog(), "li input:enabled");
  const ticked = () => boxes().filter((box) => box.checked);

  function openRecipients(channel, action) {
    editing = channel;
    const [saved, picked] = [new Set(savedOf(channel)), new Set(recipientsOf(channel))];
    for (const box of all(dialog(), "li input")) {
      box.checked = picked.has(box.value);
      box.disabled = "departed" in box.closest("li").dataset && !saved.has(box.value);
    }
    part("[type=search]").value = "";
    part("[data-selected-only]").checked = false;
    part("[data-for]").textContent = channel.dataset.name;
    part("[data-accept]").textContent = action;
    showRecipients();
    dialog().showModal();
  }

  function showRecipients() {
    const [search, selectedOnly] = [part("[type=search]").value, part("[data-selected-only]").checked];
    for (const row of all(dialog(), "li")) {
      const box = row.querySelector("input");
      row.hidden = box.disabled || !matches(row, search) || (selectedOnly && !box.checked);
    }
    const count = ticked().length;
    part("ul").hidden = !part("li:not([hidden])");
    part("[data-nobody]").hidden = !part("ul").hidden;
    part("[data-picked]").textContent = count ? `${count} selected` : "Pick at least one recipient";
    part("[data-picked]").className = count ? "t-subtle" : "t-error";
    part("[data-accept]").disabled = !count;
  }

  on("click", "[data-edit-recipients]", (button) => openRecipients(button.closest("[data-channel]"), "Done"));
  on("input", "#recipients", showRecipients);

  // Select all takes those that the search shows; Clear takes everyone.
  on("click", "[data-pick]", ({ dataset }) => {
    for (const box of boxes()) box.checked = dataset.pick === "all" && (box.checked || !box.closest("li").hidden);
    showRecipients();
  });

  on("click", "#recipients [data-accept]", () => {
    const fields = editing.querySelector("[data-recipients]");
    for (const input of all(fields, "[type=hidden]")) input.remove();
    fields.prepend(...ticked().map(({ value }) => element("input", { type: "hidden", name: fieldOf(editing), value })));
    fields.disabled = fields.hidden = false;
    tickOf(editing).checked = true;
    dialog().close();
    changed(editing);
  });
})();
