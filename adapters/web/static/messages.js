// The list of messages, and the panel for a command's answer. The server has sanitized `html`.
import { buttons, select } from "./controls.js";
import { tallyTable } from "./decisions.js";
import { avatar, button, byId, element, patch, redraw, timestamp } from "./dom.js";

const scroller = byId("scroller");
const list = byId("messages");
const panel = byId("reply");
const OWNER = "User";
/** The article of each message on the page, by the message's id. */
const articles = new Map();
let isNewRoom = true;

export function scrollToEnd() {
  scroller.scrollTop = scroller.scrollHeight;
}

const distanceFromEnd = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;

// A picture that loads, a panel that opens or a growing reply must not push the end out of view.
let following = true;
let lastTop = 0;
scroller.onscroll = () => {
  if (distanceFromEnd() < 40) following = true;
  else if (scroller.scrollTop < lastTop) following = false;
  lastTop = scroller.scrollTop;
};
const follower = new ResizeObserver(() => following && scrollToEnd());
follower.observe(list);
follower.observe(scroller);

function text(html) {
  const node = element("div", { className: "text", innerHTML: html });
  // Each block takes the direction of its own language. Code always runs left to right.
  for (const block of node.children) block.dir = block.tagName === "PRE" ? "ltr" : "auto";
  for (const scrolling of node.querySelectorAll("pre, table")) scrolling.tabIndex = 0;
  return node;
}

function fileLink({ id, name, picture }) {
  const href = `/files/${encodeURIComponent(id)}${location.search}`;
  const preview = picture ? [element("img", { src: href, alt: "" })] : [];
  return element("li", {}, element("a", { href, download: name }, ...preview, name));
}

/** The buttons under a reply, or under the notice of an agent's failure. */
function replyActions({ id, kind, name, state, cut, canRetry }, actions) {
  const isFinishedTurn = state === "failed" || (kind === "agent" && state !== "planned");
  const quiet = (label, action) => button(label, action, { className: "quiet", value: id });
  const nodes = [];
  if (isFinishedTurn && canRetry) nodes.push(quiet("Retry", () => actions.retry(id)));
  if (isFinishedTurn) nodes.push(quiet("Details", () => actions.details(id)));
  if (cut) nodes.unshift(quiet("Continue", () => actions.run("continue")));
  return element("div", { className: "actions", hidden: !nodes.length, role: "group", ariaLabel: `Reply of ${name}` }, ...nodes);
}

function author(message) {
  const { kind, name, label } = message;
  if (kind === "agent") return { label, picture: avatar(message) };
  if (kind === "notice") return { label: "Panelist", picture: element("img", { className: "avatar", src: "/static/icon.svg", alt: "" }) };
  // A schedule's task is written in another name than the owner's.
  const called = name === OWNER ? "You" : name;
  return { label: called, picture: avatar({ name: called, face: [...called][0] ?? "" }) };
}

function article(message, actions) {
  const { label, picture } = author(message);
  const marks = message.state === "stopped" ? [element("span", { className: "mark" }, "Stopped")] : [];
  return element(
    "article",
    { className: message.state === "failed" ? "notice failed" : message.kind, ariaLabel: label, ariaBusy: String(message.state === "planned") },
    picture,
    element("p", { className: "byline" }, element("b", { dir: "auto" }, label), timestamp(message.time), ...marks),
    message.tally ? element("div", { className: "card" }, tallyTable(message.tally), text(message.html)) : text(message.html),
    element("ul", { className: "files", hidden: !message.files.length }, ...message.files.map(fileLink)),
    buttons(message.buttons, actions.run),
    replyActions(message, actions),
  );
}

function announce(node) {
  const announcer = byId("announcer");
  announcer.append(element("p", {}, `${node.ariaLabel}: ${node.querySelector(".text").textContent}`));
  if (announcer.children.length > 3) announcer.firstChild.remove();
}

export const awaitsApproval = () => Boolean(list.querySelector('button[value^="approve "]'));

/** Empty the page for another room. */
export function clear() {
  articles.clear();
  list.replaceChildren();
  byId("announcer").replaceChildren();
  closeReply();
  isNewRoom = following = true;
}

/** Show the messages in `order`. Only those in `messages` are new or have changed. */
export function update({ order, messages }, actions) {
  const [firstShown, fromEnd] = [list.firstChild, scroller.scrollHeight - scroller.scrollTop];
  const wanted = new Set(order);
  for (const [id, node] of articles) {
    if (wanted.has(id)) continue;
    node.remove();
    articles.delete(id);
    byId("announcer").replaceChildren();
  }
  const finished = [];
  for (const message of messages) {
    const [node, drawn] = [articles.get(message.id), article(message, actions)];
    const isNews = message.kind !== "person" && message.state !== "planned" && node?.ariaBusy !== "false";
    if (node) patch(node, drawn);
    else articles.set(message.id, drawn);
    if (isNews) finished.push(message.id);
  }
  // Moving an article would drop a selection in it, so only those out of place are moved.
  order.forEach((id, index) => {
    if (list.children[index] !== articles.get(id)) list.insertBefore(articles.get(id), list.children[index] ?? null);
  });
  const showsEarlier = firstShown?.isConnected && firstShown !== list.firstChild;
  if (showsEarlier) scroller.scrollTop = scroller.scrollHeight - fromEnd;
  else if (!isNewRoom) finished.forEach((id) => announce(articles.get(id)));
  isNewRoom = false;
}

/** Show a private answer to a command. It is not part of the room, so it has its own panel. */
export function showReply(reply, run) {
  const runAndClose = (command) => {
    closeReply();
    return run(command);
  };
  const node = element(
    "article",
    { className: reply.failed ? "notice failed" : "notice", ariaLabel: "Panelist" },
    // On a phone, menus below a long text would be out of view.
    element("div", { className: "menu", hidden: !reply.menu.length }, ...reply.menu.map((menu) => select(menu, run))),
    text(reply.html),
    buttons(reply.buttons, runAndClose),
  );
  panel.replaceChildren(button("✕", closeReply, { className: "quiet", ariaLabel: "Close the answer" }), node);
  panel.hidden = false;
  panel.scrollTop = 0;
  announce(node);
  node.querySelector(".menu select")?.focus();
}

/** Close the panel, and return whether it was open. */
export function closeReply() {
  const wasOpen = !panel.hidden;
  if (panel.contains(document.activeElement)) byId("text").focus();
  panel.hidden = true;
  panel.replaceChildren();
  return wasOpen;
}

/** Keep an open control panel in step with the room's settings. */
export function refreshMenu(menus, run) {
  const menu = panel.querySelector(".menu:not([hidden])");
  if (menu) redraw(menu, menus.map((one) => select(one, run)));
}
