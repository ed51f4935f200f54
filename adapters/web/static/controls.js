// Menus, buttons and forms. Using one produces a command line, which is passed to `run`.
import { byId, element, withFocusKey } from "./dom.js";

export function buttons(list, run) {
  const nodes = list.map(({ label, command, danger }) =>
    element("button", { type: "button", className: danger ? "danger" : "", onclick: () => run(command) }, label));
  return nodes.length ? [element("div", { className: "buttons" }, ...nodes)] : [];
}

export function select({ label, command, options, chosen, multiple }, run) {
  if (!multiple) {
    const choices = options.map((name) => new Option(name, name, false, chosen.includes(name)));
    const menu = withFocusKey(command, element("select", { ariaLabel: label }, ...choices));
    menu.onchange = () => run(`${command} ${menu.value}`);
    return element("label", { className: "select" }, element("span", {}, label), menu);
  }
  const boxes = options.map((name) =>
    withFocusKey(`${command} ${name}`, element("input", { type: "checkbox", value: name, checked: chosen.includes(name) })));
  const onchange = () => run([command, ...boxes.filter((box) => box.checked).map((box) => box.value)].join(" "));
  const labels = boxes.map((box) => element("label", {}, box, box.value));
  return element("fieldset", { onchange }, element("legend", {}, label), ...labels);
}

/** Open a form. If `submit(command, values)` resolves to an error's text, the form stays open. */
export function openForm({ title, command, fields }, submit) {
  const dialog = byId("dialog");
  const inputs = fields.map(({ name, value, required, long }) =>
    element(long ? "textarea" : "input", { name, value, required, ...(long && { rows: 5 }) }));
  const problem = element("p", { className: "problem", role: "alert" });
  const onsubmit = async (event) => {
    event.preventDefault();
    const values = Object.fromEntries(inputs.map((input) => [input.name, input.value]));
    problem.textContent = await submit(command, values);
    if (!problem.textContent) dialog.close();
  };
  dialog.replaceChildren(element(
    "form",
    { onsubmit },
    element("h2", { id: "dialog-title" }, title),
    ...inputs.map((input, index) => element("label", {}, fields[index].label, input)),
    problem,
    element(
      "div",
      { className: "buttons" },
      element("button", { type: "submit", className: "primary" }, "Save"),
      element("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
    ),
  ));
  if (!dialog.open) dialog.showModal();
}
