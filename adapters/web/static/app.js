// Connects the page's parts to the server's events.
import { Composer } from "./composer.js";
import { openForm, select } from "./controls.js";
import { avatar, byId, element, withFocusKey, redraw } from "./dom.js";
import { Connection } from "./connection.js";
import * as messages from "./messages.js";

const OFFLINE = "Not connected. If Panelist was restarted, open the new address that it printed.";
let room = "";
let pages = 1;
let lastReply = null;
const newRoom = () => crypto.randomUUID().slice(0, 13);

async function request(fields) {
  const error = await connection.send({ room, ...fields });
  byId("error").textContent = error;
  return error;
}

const run = (text) => request({ type: "command", text });

async function submitForm(text, fields) {
  lastReply = null;
  const error = await request({ type: "command", text, fields });
  return error || (lastReply?.failed ? lastReply.text : "");
}

function readRoom() {
  if (!/^#[\w-]{1,64}$/.test(location.hash)) history.replaceState(null, "", `#${newRoom()}`);
  room = location.hash.slice(1);
}

function enter() {
  readRoom();
  pages = 1;
  request({ type: "enter" });
}

function showSidebar(open) {
  document.body.classList.toggle("side-open", open);
  byId("show-side").ariaExpanded = String(open);
}

function agentRow({ name, label, face, description, entry }) {
  const onclick = () => {
    showSidebar(false);
    composer.mention(name);
  };
  const words = element("span", {}, element("b", {}, label), element("small", {}, description));
  const button = element("button", { type: "button", onclick, disabled: !entry, title: description }, avatar(name, face), words);
  return element("li", {}, withFocusKey(name, button));
}

function roomRow({ id, title }) {
  const ariaCurrent = id === room ? "page" : null;
  return element("li", {}, withFocusKey(id, element("a", { href: `#${id}`, ariaCurrent, title }, title)));
}

function describeTask({ agent, tool }) {
  if (!agent) return "Waiting for the team…";
  return tool ? `${agent} is using ${tool}…` : `${agent} is writing…`;
}

const handlers = {
  state({ team, agents, menu, rooms, commands, height }) {
    Object.assign(composer, { agents, commands });
    const title = rooms.find(({ id }) => id === room)?.title;
    byId("title").textContent = title ?? "New room";
    document.title = title ? `${title} · Panelist` : "Panelist";
    byId("team-name").textContent = team || "Panelist";
    byId("faces").replaceChildren(...agents.slice(0, 6).map(({ name, face }) => avatar(name, face)));
    redraw(byId("agents"), agents.map(agentRow));
    redraw(byId("rooms"), rooms.map(roomRow));
    const speakerMenus = menu.filter(({ command }) => command === "speaker");
    redraw(byId("speaker"), speakerMenus.map((one) => select(one, run)));
    messages.refreshMenus(menu, run);
    if (height) byId("scroller").style.flex = `0 1 ${height}px`;
  },
  messages(event) {
    byId("earlier").hidden = !event.more;
    messages.showAll(event.messages, run, pages > 1);
  },
  message: (event) => messages.show(event, run),
  removed: ({ id }) => messages.remove(id),
  reply(event) {
    lastReply = event;
    if (event.failed && byId("dialog").open) return;
    if (event.form) openForm(event.form, submitForm);
    else messages.showReply(event, run).querySelector(".menu select")?.focus();
  },
  activity({ tasks }) {
    const waiting = tasks.length > 1 ? ` ${tasks.length - 1} more in the queue.` : "";
    byId("status").textContent = tasks.length ? describeTask(tasks[0]) + waiting : "";
    if (!tasks.length && document.activeElement === byId("stop")) byId("text").focus();
    byId("stop").hidden = !tasks.length;
  },
};

const connection = new Connection({
  onOpen: enter,
  onClose() {
    byId("error").textContent = OFFLINE;
  },
  onEvent(event) {
    if (event.room === room) handlers[event.type](event);
  },
});

const composer = new Composer(async (text) => {
  if (byId("error").textContent === OFFLINE) return false;
  messages.scrollToEnd();
  return !(await request({ type: "say", text }));
});

readRoom();
addEventListener("hashchange", () => {
  showSidebar(false);
  enter();
  byId("text").focus();
});
addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || event.defaultPrevented || event.isComposing || byId("dialog").open) return;
  if (document.body.classList.contains("side-open")) showSidebar(false);
  else if (!byId("stop").hidden) run("stop");
});
byId("new-room").onclick = () => (location.hash = newRoom());
byId("show-side").onclick = () => showSidebar(!document.body.classList.contains("side-open"));
byId("menu").onclick = () => run("menu");
byId("stop").onclick = () => run("stop");
byId("earlier").onclick = () => request({ type: "enter", pages: ++pages });
