// The team and the list of rooms. On a phone they are in a drawer.
import { avatar, button, byId, element, redraw, withFocusKey } from "./dom.js";

export const isOpen = () => document.body.classList.contains("side-open");

export function show(open) {
  document.body.classList.toggle("side-open", open);
  byId("show-side").ariaExpanded = String(open);
}

byId("show-side").onclick = () => show(!isOpen());
byId("backdrop").onclick = () => show(false);
// Choosing anything closes the drawer, even the room that is already open.
byId("side").addEventListener("click", (event) => {
  if (event.target.closest("a, button:not(#more-rooms)")) show(false);
});

function iconButton(icon, label, action) {
  return withFocusKey(label, button(icon, action, { className: "quiet", ariaLabel: label, title: label }));
}

export function showAgents(agents, { mention, edit, remove }) {
  redraw(byId("agents"), agents.map((agent) => {
    const { name, label, description, entry } = agent;
    const main = button(avatar(agent), () => mention(name), { className: "agent", disabled: !entry, title: description });
    main.append(element("span", {}, element("b", {}, label), element("small", {}, description)));
    return element(
      "li",
      {},
      withFocusKey(name, main),
      iconButton("✎", `Edit ${name}`, () => edit(name)),
      iconButton("✕", `Remove ${name}`, () => remove(name)),
    );
  }));
}

export function showRooms({ rooms, more }, current, erase) {
  redraw(byId("rooms"), rooms.map(({ id, title }) => {
    const link = element("a", { href: `#${id}`, ariaCurrent: id === current ? "page" : null, title, dir: "auto" }, title);
    return element("li", {}, withFocusKey(id, link), iconButton("✕", `Erase the room “${title}”`, () => erase(id, title)));
  }));
  byId("more-rooms").hidden = !more;
  byId("no-rooms").textContent = !rooms.length && byId("search").value ? "No room has those words." : "";
}
