// The message box, with completion of @agents and /commands.
import { Attachments } from "./attachments.js";
import { avatar, byId, element } from "./dom.js";

const box = byId("text");
const list = byId("choices");
const fold = (text) => text.normalize("NFKC").toLowerCase();
const draftKey = (room) => `draft:${room}`;

export class Composer {
  agents = [];
  teams = [];
  commands = [];
  #room = "";
  #attachments = new Attachments();
  #choices = [];
  #active = 0;
  #start = 0;

  /** `send(text, files)` resolves to whether the server accepted the message. */
  constructor(send) {
    byId("composer").onsubmit = async (event) => {
      event.preventDefault();
      const [room, text, files] = [this.#room, box.value, this.#attachments.take()];
      if (!text.trim() && !files.length) return;
      this.#set("", 0);
      if (!(await send(text, files))) this.#giveBack(room, text, files);
    };
    box.onclick = () => this.#suggest();
    box.oninput = () => {
      this.#saveDraft(this.#room, box.value);
      this.#suggest();
    };
    box.onblur = () => this.#offer([]);
    box.onkeydown = (event) => this.#key(event);
  }

  /** Show what was typed and attached in this room, and not sent. */
  enter(room) {
    this.#room = room;
    this.#attachments.enter(room);
    const draft = sessionStorage.getItem(draftKey(room)) ?? "";
    this.#set(draft, draft.length);
  }

  discardDraft(room) {
    this.#saveDraft(room, "");
    if (room === this.#room) this.enter(room);
  }

  #giveBack(room, text, files) {
    this.#attachments.add(files, room);
    if (room === this.#room) this.#set(text + box.value, text.length);
    else this.#saveDraft(room, text + (sessionStorage.getItem(draftKey(room)) ?? ""));
  }

  #saveDraft(room, text) {
    try {
      if (text) sessionStorage.setItem(draftKey(room), text);
      else sessionStorage.removeItem(draftKey(room));
    } catch {
      byId("error").textContent = "This draft is too long for the browser to keep over a reload.";
    }
  }

  mention(name) {
    this.#start = box.selectionStart;
    const space = /\S$/.test(box.value.slice(0, this.#start)) ? " " : "";
    this.#insert(`${space}@${name} `);
  }

  #set(text, caret) {
    box.value = text;
    this.#saveDraft(this.#room, text);
    box.focus();
    box.setSelectionRange(caret, caret);
    this.#resize();
    this.#offer([]);
  }

  #insert(text) {
    const head = box.value.slice(0, this.#start) + text;
    this.#set(head + box.value.slice(box.selectionEnd), head.length);
  }

  #resize() {
    box.style.height = "auto";
    box.style.height = `${box.scrollHeight}px`;
  }

  #key(event) {
    if (event.isComposing) return;
    if (this.#choices.length && this.#keyInList(event)) {
      event.preventDefault();
    } else if (event.key === "Enter" && !event.shiftKey) {
      event.preventDefault();
      box.form.requestSubmit();
    }
  }

  /** Handle a key while suggestions are showing, and return whether it was used. */
  #keyInList({ key, shiftKey }) {
    const count = this.#choices.length;
    const { text } = this.#choices[this.#active];
    // Enter sends a name or a command that is already typed in full.
    const typed = fold(box.value.slice(this.#start, box.selectionStart));
    const complete = [typed, typed.replace("/", "/panel ")].includes(fold(text.trim()));
    if (key === "ArrowDown") this.#offer(this.#choices, (this.#active + 1) % count);
    else if (key === "ArrowUp") this.#offer(this.#choices, (this.#active + count - 1) % count);
    else if (key === "Escape") this.#offer([]);
    else if (key === "Tab" && !shiftKey) this.#insert(text);
    else if (key === "Enter" && !shiftKey && !complete) this.#insert(text);
    else return false;
    return true;
  }

  #suggest() {
    this.#resize();
    const before = box.value.slice(0, box.selectionStart);
    const mention = before.match(/(?<![\p{L}\p{N}@])@([\p{L}\p{N}\p{M}_.-]*)$/u);
    // A command may follow "/" or "/panel ". A half-typed "/panel" matches every command.
    const command = before.match(/^\/(?:panel\s+|p(?:a(?:n(?:el?)?)?)$)?([a-z ]*)$/i);
    this.#start = mention?.index ?? 0;
    if (mention) this.#offer(this.#agentsLike(fold(mention[1])));
    else this.#offer(command ? this.#commandsLike(fold(command[1])) : []);
  }

  #agentsLike(typed) {
    const everyone = { name: "panel", label: "panel", face: "👥", description: "The whole team" };
    const teams = this.teams.map(({ name, description }) => ({ name, label: name, face: "👥", description }));
    return [...this.agents.filter((agent) => agent.entry), ...teams, everyone]
      .filter(({ name, label }) => fold(name).startsWith(typed) || fold(label).startsWith(typed))
      .sort((a, b) => (fold(b.name) === typed) - (fold(a.name) === typed))
      .map((one) =>
        ({ text: `@${one.name} `, parts: [avatar(one), element("b", {}, one.label), element("small", {}, one.description)] }));
  }

  #commandsLike(typed) {
    return this.commands
      .filter(({ name }) => name.startsWith(typed))
      .map(({ name, hint, summary }) =>
        ({ text: `/panel ${name} `, parts: [element("b", {}, `/panel ${name}`), hint, element("small", {}, summary)] }));
  }

  #offer(choices, active = 0) {
    this.#choices = choices;
    this.#active = active;
    list.hidden = !choices.length;
    list.replaceChildren(...choices.map(({ text, parts }, index) => {
      // A click would come too late: by then the box has lost the focus and the list is gone.
      const onmousedown = (event) => {
        event.preventDefault();
        this.#insert(text);
      };
      const ariaSelected = String(index === active);
      return element("li", { id: `choice-${index}`, role: "option", ariaSelected, onmousedown }, ...parts);
    }));
    list.children[active]?.scrollIntoView({ block: "nearest" });
    if (choices.length) box.setAttribute("aria-activedescendant", `choice-${active}`);
    else box.removeAttribute("aria-activedescendant");
  }
}
