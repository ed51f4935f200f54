// Buttons and menus. Using one produces a command line, which is passed to `run`.
import { button, element, withFocusKey } from "./dom.js";

export function buttons(list, run) {
  const nodes = list.map(({ label, command, danger }) =>
    button(label, () => run(command), { className: danger ? "danger" : "", value: command }));
  return element("div", { className: "buttons", hidden: !nodes.length }, ...nodes);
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
