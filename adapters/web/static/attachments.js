// The files that wait to be sent with the next message. They are picked, pasted or dropped.
import { button, byId, element } from "./dom.js";

export class Attachments {
  #byRoom = new Map();
  #room = "";

  constructor() {
    const picker = byId("picker");
    byId("attach").onclick = () => picker.click();
    picker.onchange = () => {
      this.add(picker.files);
      picker.value = "";
      byId("text").focus();
    };
    byId("text").onpaste = (event) => {
      // Cells copied from a spreadsheet come as text and as a picture. The text is what is meant.
      if (!event.clipboardData.getData("text/plain")) this.add(event.clipboardData.files);
    };
    document.ondragover = (event) => {
      if (event.dataTransfer.types.includes("Files")) event.preventDefault();
    };
    document.ondrop = (event) => {
      if (!event.dataTransfer.files.length) return;
      event.preventDefault();
      this.add(event.dataTransfer.files);
    };
  }

  enter(room) {
    this.#room = room;
    this.#draw();
  }

  add(files, room = this.#room) {
    this.#byRoom.set(room, [...this.#of(room), ...files]);
    this.#draw();
  }

  /** Return the room's files, and empty its list. */
  take() {
    const files = this.#of(this.#room);
    this.#byRoom.delete(this.#room);
    this.#draw();
    return files;
  }

  #of(room) {
    return this.#byRoom.get(room) ?? [];
  }

  #draw() {
    byId("attached").replaceChildren(...this.#of(this.#room).map((file) => {
      const remove = () => this.add(this.take().filter((other) => other !== file));
      return element("li", {}, file.name, button("✕", remove, { className: "quiet", ariaLabel: `Remove ${file.name}` }));
    }));
  }
}

/** Store a message's files on the server. Resolves to an error's text, or to "" on success. */
export async function upload(files, room, message) {
  for (const file of files) {
    const query = new URLSearchParams({ room, message, name: file.name.toWellFormed() });
    try {
      const response = await fetch(`/files${location.search}&${query}`, { method: "POST", body: file });
      if (!response.ok) return await response.text();
    } catch {
      return `${file.name} could not be sent. Check that it is a file, and that it has not been moved.`;
    }
  }
  return "";
}
