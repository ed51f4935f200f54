export const byId = (id) => document.getElementById(id);

/** Create an element. A child that is a string is inserted as text, never as markup. */
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** An agent's face: the picture from its character card, or else an emoji or an initial. */
export function avatar({ name, face, picture }) {
  if (picture) return element("img", { className: "avatar", src: `/avatars/${encodeURIComponent(name)}${location.search}`, alt: "" });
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

/**
 * A button. While its `action` runs, further presses do nothing. Neither does the second click of
 * a double click, which may land on a button that has only just appeared.
 */
export function button(label, action, properties = {}) {
  return onPress(element("button", { type: "button", ...properties }, label), action);
}

export function onPress(node, action) {
  node.onclick = async (event) => {
    if (event.detail > 1 || node.ariaDisabled) return;
    node.ariaDisabled = "true";
    try {
      await action();
    } finally {
      node.ariaDisabled = null;
    }
  };
  return node;
}

/** Make `node` look like `wanted`, keeping what they share. A selection in its text survives. */
export function patch(node, wanted) {
  if (node.isEqualNode(wanted)) return;
  // A button's action is not in its markup, so a changed button is replaced whole.
  if (node.nodeName !== wanted.nodeName || node.nodeName === "BUTTON") {
    node.replaceWith(wanted);
  } else if (node.nodeType === Node.TEXT_NODE) {
    let shared = 0;
    while (shared < node.length && node.data[shared] === wanted.data[shared]) shared++;
    node.replaceData(shared, node.length - shared, wanted.data.slice(shared));
  } else {
    patchAttributes(node, wanted);
    const [children, wantedChildren] = [[...node.childNodes], [...wanted.childNodes]];
    wantedChildren.forEach((child, index) => (children[index] ? patch(children[index], child) : node.append(child)));
    for (const extra of children.slice(wantedChildren.length)) extra.remove();
  }
}

function patchAttributes(node, wanted) {
  for (const name of node.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (node.getAttribute(name) === value) continue;
    // The content security policy forbids the style attribute, but allows the style object.
    if (name === "style") node.style.cssText = value;
    else node.setAttribute(name, value);
  }
}

export function timestamp(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  const text = date.toLocaleString([], { timeStyle: "short", ...(!today && { dateStyle: "medium" }) });
  return element("time", { dateTime: date.toISOString() }, text);
}
