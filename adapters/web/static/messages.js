// The list of messages. The server has sanitized every `html` field.
import { buttons, select } from "./controls.js";
import { avatar, byId, element, redraw } from "./dom.js";

const scroller = byId("scroller");
const list = byId("messages");
const DEFAULT_NAMES = { person: "You", notice: "Panelist" };

/** Make a change and scroll to the end, unless the reader has scrolled up. */
function keepAtEnd(change) {
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
  change();
  if (atEnd) scrollToEnd();
}

export function scrollToEnd() {
  scroller.scrollTop = scroller.scrollHeight;
}

function timestamp(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  const text = date.toLocaleString([], { timeStyle: "short", ...(!today && { dateStyle: "medium" }) });
  return element("time", { dateTime: date.toISOString() }, text);
}

function article(message, run) {
  const name = message.label ?? DEFAULT_NAMES[message.kind];
  const face = message.kind === "notice"
    ? element("img", { className: "avatar", src: "/static/icon.svg", alt: "" })
    : avatar(message.name ?? name, message.face ?? "Y");
  const node = element(
    "article",
    { className: message.kind, ariaLabel: name, ariaBusy: String(Boolean(message.writing)) },
    face,
    element("p", { className: "byline" }, element("b", {}, name), timestamp(message.time)),
    element("div", { className: "text", innerHTML: message.html }),
    ...buttons(message.buttons, run),
  );
  if (message.id) node.dataset.id = message.id;
  return node;
}

function announce(node) {
  const line = element("p", {}, `${node.ariaLabel}: ${node.querySelector(".text").textContent}`);
  const announcer = byId("announcer");
  announcer.append(line);
  if (announcer.children.length > 3) announcer.firstChild.remove();
}

const find = (id) => list.querySelector(`[data-id="${CSS.escape(id)}"]`);

export function showAll(messages, run, keepPlace) {
  const fromEnd = keepPlace ? scroller.scrollHeight - scroller.scrollTop : 0;
  byId("announcer").replaceChildren();
  list.replaceChildren(...messages.map((message) => article(message, run)));
  scroller.scrollTop = scroller.scrollHeight - fromEnd;
}

export function show(message, run) {
  const node = article(message, run);
  keepAtEnd(() => (find(message.id) ? find(message.id).replaceWith(node) : list.append(node)));
  if (!message.writing && message.kind !== "person") announce(node);
}

export function remove(id) {
  find(id)?.remove();
}

export function showReply(reply, run) {
  const node = article({ ...reply, kind: "notice", time: Date.now() }, run);
  node.classList.toggle("failed", reply.failed);
  if (reply.menu.length) {
    node.querySelector(".text").after(element("div", { className: "menu" }, ...reply.menu.map((menu) => select(menu, run))));
  }
  list.append(node);
  scrollToEnd();
  announce(node);
  return node;
}

/** Update the control panels further up the page, so that none shows old settings. */
export function refreshMenus(menus, run) {
  for (const panel of list.querySelectorAll(".menu")) redraw(panel, menus.map((menu) => select(menu, run)));
}
