export const byId = (id) => document.getElementById(id);

/** An element with properties and children. A string child is always text. */
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function avatar(name, face) {
  const node = element("span", { className: "avatar", ariaHidden: "true" }, face);
  const hue = [...name].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 360, 0);
  node.style.setProperty("--hue", hue);
  return node;
}

/** Draw `children` anew, and keep the focus on the control that has the same key. */
export function redraw(parent, children) {
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...children);
  if (key) parent.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus();
}

export function keyed(key, node) {
  node.dataset.key = key;
  return node;
}
