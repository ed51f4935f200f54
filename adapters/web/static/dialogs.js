// The one modal dialog, and the forms and questions that are shown in it.
import { button, byId, element } from "./dom.js";

const dialog = byId("dialog");

export const closeButton = (label = "Close") => button(label, () => dialog.close());

export function openDialog(title, ...children) {
  dialog.replaceChildren(element("h2", { id: "dialog-title", dir: "auto" }, title), ...children);
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("input, textarea")?.focus();
  // The focus may be on a button at the end, and the browser scrolls to it.
  dialog.scrollTop = 0;
}

/**
 * A form. `submit(values)` resolves to an error's text, which is shown beside what was typed.
 * Until it has resolved, the form cannot be submitted again.
 */
export function form(fields, submit, { action = "Save", cancel = "Cancel" } = {}) {
  const inputs = fields.map(({ name, value = "", required = false, long, placeholder = "" }) =>
    element(long ? "textarea" : "input", { name, value, required, placeholder, dir: "auto", ...(long && { rows: 4 }) }));
  const problem = element("p", { className: "problem", role: "alert" });
  const send = element("button", { type: "submit", className: "primary", onclick: (event) => event.detail < 2 }, action);
  const onsubmit = async (event) => {
    event.preventDefault();
    if (send.ariaDisabled) return;
    send.ariaDisabled = "true";
    problem.textContent = await submit(Object.fromEntries(inputs.map((input) => [input.name, input.value])));
    send.ariaDisabled = null;
  };
  const labels = inputs.map((input, index) => element("label", {}, fields[index].label, input));
  return element("form", { onsubmit }, ...labels, problem, element("div", { className: "buttons" }, send, closeButton(cancel)));
}

/** Open a form that closes once `submit` has succeeded. */
export function openForm(title, fields, submit, labels) {
  const node = form(fields, async (values) => {
    const error = await submit(values);
    // The answer may have been another form, which has taken this one's place.
    if (!error && node.isConnected) dialog.close();
    return error;
  }, labels);
  openDialog(title, node);
}

/** Ask before doing something that cannot be undone. */
export function confirm(title, text, label, action) {
  const proceed = async () => {
    dialog.close();
    await action();
  };
  const choices = [closeButton("Cancel"), button(label, proceed, { className: "danger" })];
  openDialog(title, element("p", { dir: "auto" }, text), element("div", { className: "buttons" }, ...choices));
}
