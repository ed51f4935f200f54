export const byId = (id) => document.getElementById(id);

/** Create an element. A child that is a string is inserted as text, never as markup. */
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

/** Replace the children. If one had the focus, it moves to the new one with the same key. */
export function redraw(parent, children) {
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...children);
  if (key) parent.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus();
}

/** Give a control the key by which `redraw` finds its replacement. */
export function withFocusKey(key, node) {
  node.dataset.key = key;
  return node;
}
