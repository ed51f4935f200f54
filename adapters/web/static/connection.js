export const OFFLINE = "Not connected. If Panelist was restarted, open the new address that it printed.";

/** The socket to Panelist. The server answers each request with one "done" event, in turn. */
export class Connection {
  #socket;
  #waiting = [];
  #retryDelay = 250;

  constructor({ onOpen, onClose, onEvent }) {
    Object.assign(this, { onOpen, onClose, onEvent });
    this.#connect();
  }

  /** Send a request. The promise resolves to `{ error, result }`, where `error` is "" on success. */
  send(request) {
    return new Promise((resolve) => {
      const text = JSON.stringify({ id: crypto.randomUUID(), ...request }, (_, value) =>
        typeof value === "string" ? value.toWellFormed() : value);
      this.#waiting.push({ text, resolve, type: request.type });
      if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(text);
    });
  }

  #connect() {
    this.#socket = new WebSocket(`ws://${location.host}/socket${location.search}`);
    this.#socket.onopen = () => {
      this.#retryDelay = 250;
      const unanswered = this.#waiting.splice(0);
      this.onOpen();
      // A message keeps its id, so the server ignores one that it already has.
      for (const request of unanswered) {
        this.#waiting.push(request);
        this.#socket.send(request.text);
      }
    };
    this.#socket.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      if (event.type === "done") this.#waiting.shift().resolve(event);
      else this.onEvent(event);
    };
    this.#socket.onclose = () => {
      // Only a message is safe to send again. A command may already have run.
      for (const request of this.#waiting) {
        if (request.type !== "say") request.resolve({ error: OFFLINE });
      }
      this.#waiting = this.#waiting.filter((request) => request.type === "say");
      this.onClose();
      setTimeout(() => this.#connect(), this.#retryDelay);
      this.#retryDelay = Math.min(this.#retryDelay * 2, 5000);
    };
  }
}
