// Connects the page's parts to the server's events.
import { upload } from "./attachments.js";
import { Composer } from "./composer.js";
import { Connection, OFFLINE } from "./connection.js";
import { select } from "./controls.js";
import { askForDecision } from "./decisions.js";
import { confirm, openForm } from "./dialogs.js";
import { avatar, byId, onPress, redraw } from "./dom.js";
import * as messages from "./messages.js";
import { showDetails, showNotes, showSchedules, showUsage } from "./reports.js";
import * as sidebar from "./sidebar.js";

let room = "";
let messagePages = 1;
let roomPages = 1;
let openTasks = [];
let maxCharacters = Infinity;
const newRoom = () => crypto.randomUUID().slice(0, 13);

function showError(error) {
  byId("error").textContent = error;
}

/** Send a request, and pass its result to `use`. Resolves to whether it succeeded. */
async function request(fields, use = () => {}) {
  const { error, result } = await connection.send({ room, ...fields });
  showError(error);
  if (!error) use(result);
  return !error;
}

/** Show a command's answer. A public one needs nothing, because it arrives as a message. */
function showAnswer(reply) {
  if (!reply || reply.public) return;
  if (!reply.form) return messages.showReply(reply, run);
  const { title, fields, command } = reply.form;
  openForm(title, fields, (values) => runInDialog(command, values, showAnswer));
}

const run = (text) => request({ type: "command", text }, showAnswer);

/** Run a command whose failure belongs in the open dialog. Resolves to the error's text, or "". */
async function runInDialog(text, fields, use) {
  const { error, result } = await connection.send({ room, type: "command", text, fields });
  if (error || result.failed) return error || result.text;
  await use(result);
  return "";
}

/** Open the notes or the schedules, and open them again after each change. */
function openList(type, show) {
  const change = (command) => runInDialog(command, null, () => openList(type, show));
  return request({ type }, (items) => show(items, change));
}

async function listRooms() {
  const { error, result } = await connection.send({ room, type: "rooms", text: byId("search").value, pages: roomPages });
  if (!error) sidebar.showRooms(result, room, askToErase);
}

function askToErase(id, title) {
  confirm("Erase this room?", `Everything in “${title}” is deleted for good.`, "Erase", async () => {
    await request({ room: id, type: "command", text: "erase room confirm" }, showAnswer);
    composer.discardDraft(id);
  });
}

const messageActions = {
  run,
  retry: (turn) => request({ type: "retry", text: turn }),
  details: (turn) => request({ type: "details", text: turn }, showDetails),
};

const agentActions = {
  mention: (name) => composer.mention(name),
  edit: (name) => run(`agent edit ${name}`),
  remove: (name) => confirm(`Remove ${name}?`, "It leaves the team in every room. What it wrote stays.", "Remove", () => run(`agent remove ${name}`)),
};

function describeTask({ agent, tool }) {
  if (messages.awaitsApproval()) return "Waiting for your approval…";
  if (!agent) return "Waiting for the team…";
  return tool ? `${agent} is using ${tool}…` : `${agent} is writing…`;
}

function showStatus() {
  const waiting = openTasks.length > 1 ? ` ${openTasks.length - 1} more in the queue.` : "";
  byId("status").textContent = openTasks.length ? describeTask(openTasks[0]) + waiting : "";
}

const handlers = {
  setup({ commands, height, limit }) {
    composer.commands = commands;
    maxCharacters = limit;
    if (height) byId("scroller").style.flex = `0 1 ${height}px`;
  },
  team({ name, agents, teams }) {
    Object.assign(composer, { agents, teams });
    byId("team-name").textContent = name || "Panelist";
    byId("faces").replaceChildren(...agents.slice(0, 6).map(avatar));
    sidebar.showAgents(agents, agentActions);
  },
  settings({ title, menu }) {
    byId("title").textContent = title || "New room";
    document.title = title ? `${title} · Panelist` : "Panelist";
    const speakerMenus = menu.filter(({ command }) => command === "speaker");
    redraw(byId("speaker"), speakerMenus.map((one) => select(one, run)));
    messages.refreshMenu(menu, run);
  },
  rooms_changed: listRooms,
  messages(event) {
    byId("earlier").hidden = !event.more;
    messages.update(event, messageActions);
    showStatus();
  },
  reply: showAnswer,
  activity({ tasks }) {
    openTasks = tasks;
    showStatus();
    if (!tasks.length && document.activeElement === byId("stop")) byId("text").focus();
    byId("stop").hidden = !tasks.length;
  },
};

const enter = () => request({ type: "enter", pages: messagePages });

const connection = new Connection({
  onOpen: enter,
  onClose: () => showError(OFFLINE),
  onEvent(event) {
    if (event.room === room) handlers[event.type](event);
  },
});

const composer = new Composer(async (text, files) => {
  if (byId("error").textContent === OFFLINE) return false;
  if (text.length > maxCharacters) {
    showError(`A message has at most ${maxCharacters.toLocaleString("en")} characters. Attach a longer text as a file.`);
    return false;
  }
  const message = { type: "say", room, id: crypto.randomUUID(), text };
  messages.closeReply();
  messages.scrollToEnd();
  const error = files.length ? await upload(files, message.room, message.id) : "";
  if (error) showError(error);
  return !error && request(message, showAnswer);
});

function openRoomInAddress() {
  if (!/^#[\w-]{1,64}$/.test(location.hash)) history.replaceState(null, "", `#${newRoom()}`);
  room = location.hash.slice(1);
  messagePages = 1;
  messages.clear();
  composer.enter(room);
}

openRoomInAddress();
addEventListener("hashchange", () => {
  openRoomInAddress();
  enter();
});
addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || event.defaultPrevented || event.isComposing || byId("dialog").open) return;
  if (sidebar.isOpen()) sidebar.show(false);
  else if (!messages.closeReply() && !byId("stop").hidden && event.target !== byId("search")) run("stop");
});
byId("search").oninput = () => {
  roomPages = 1;
  listRooms();
};

const buttonActions = {
  "new-room": () => (location.hash = newRoom()),
  "add-agent": () => run("agent add"),
  notes: () => openList("notes", showNotes),
  schedules: () => openList("schedules", showSchedules),
  decide: () => askForDecision((command) => runInDialog(command, null, showAnswer)),
  decisions: () => run("decisions"),
  summary: () => run("summary"),
  usage: () => request({ type: "usage" }, showUsage),
  menu: () => run("menu"),
  stop: () => run("stop"),
  earlier() {
    messagePages++;
    return enter();
  },
  "more-rooms"() {
    roomPages++;
    return listRooms();
  },
};
for (const [id, action] of Object.entries(buttonActions)) onPress(byId(id), action);
